//! Paths inside a folder: relative, with `/`.

/// A path as a plan or a user wrote it, without spaces around it or a leading `./`.
pub fn trimmed(written: &str) -> &str {
    written.trim().trim_start_matches("./")
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn is_markdown(path: &str) -> bool {
    without_extension(path).len() != path.len()
}

pub fn without_extension(path: &str) -> &str {
    path.rsplit_once('.').filter(|(_, extension)| extension.eq_ignore_ascii_case("md")).map_or(path, |(rest, _)| rest)
}

/// Whether a file manager writes this file by itself, into any folder that it shows.
pub fn is_litter(path: &str) -> bool {
    let name = path.rsplit_once('/').map_or(path, |(_, name)| name);
    name.starts_with("._") || [".DS_Store", "Thumbs.db", "desktop.ini"].iter().any(|one| name.eq_ignore_ascii_case(one))
}

/// Whether it ends like a file's name, and not like a version number or a sentence.
pub fn has_extension(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| {
        extension.starts_with(|c: char| c.is_ascii_alphabetic()) && extension.chars().all(|c| c.is_ascii_alphanumeric())
    })
}

/// What stands before a colon in the first part of `written`: a URL's scheme, or a drive.
fn scheme(written: &str) -> Option<&str> {
    written.split(['/', '\\']).next()?.split_once(':').map(|(scheme, _)| scheme)
}

/// Whether `written` starts from the top of a disk or from a home folder, on any system.
pub fn is_absolute(written: &str) -> bool {
    written.starts_with(['/', '\\', '~', '$'])
        || scheme(written).is_some_and(|scheme| scheme.len() == 1 || scheme == "file")
}

pub fn is_url(written: &str) -> bool {
    scheme(written).is_some() && !is_absolute(written)
}

/// `written` without Markdown's escapes, as in `my\_note.md`, and with `/` for every other backslash.
pub fn unescaped(written: &str) -> String {
    let escapes = |at: usize| written[at + 1..].starts_with(['_', '(', ')', '[', ']', '*', ' ']);
    let plain = |(at, c): (usize, char)| if c == '\\' { (!escapes(at)).then_some('/') } else { Some(c) };
    written.char_indices().filter_map(plain).collect()
}

pub fn stem(path: &str) -> &str {
    without_extension(path.rsplit_once('/').map_or(path, |(_, name)| name))
}

/// `target` as written in the file `from`, seen from the top. It starts with `../` if it leaves the folder.
pub fn join(from: &str, target: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in parent(from).split('/').chain(target.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// How the file `from` writes a link to `to`.
pub fn relative(from: &str, to: &str) -> String {
    let here: Vec<&str> = parent(from).split('/').filter(|part| !part.is_empty()).collect();
    let there: Vec<&str> = to.split('/').collect();
    let shared = here.iter().zip(&there[..there.len() - 1]).take_while(|(a, b)| a == b).count();
    "../".repeat(here.len() - shared) + &there[shared..].join("/")
}

/// Whether a new note may have this path on every system.
pub fn is_plain(path: &str) -> bool {
    let is_device = |part: &str| {
        let name = part.split('.').next().unwrap_or(part).to_ascii_lowercase();
        let port = name.len() == 4 && name.ends_with(|c: char| c.is_ascii_digit());
        matches!(name.as_str(), "con" | "prn" | "aux" | "nul")
            || (port && (name.starts_with("com") || name.starts_with("lpt")))
    };
    let plain_part = |part: &str| {
        (1..=200).contains(&part.len())
            && !part.starts_with(['.', ' ', '~', '-'])
            && !part.ends_with(['.', ' '])
            && !part.contains(|c: char| c.is_control() || "\\:*?\"<>|[]#`%".contains(c))
            && !is_device(part)
    };
    path.ends_with(".md") && path.split('/').count() <= 8 && path.split('/').all(plain_part)
}

/// "a.md", "a-2.md", "a-3.md" and so on.
pub fn numbered(base: &str, gap: char) -> impl Iterator<Item = String> + use<> {
    let base = base.to_owned();
    (1..).map(move |number| if number == 1 { format!("{base}.md") } else { format!("{base}{gap}{number}.md") })
}

/// The folders above `path`, outermost first.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}
