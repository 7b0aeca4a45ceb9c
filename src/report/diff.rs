//! `changes.diff`: the files' own bytes, so that `git apply` and `patch -p1` reproduce the copy.

use std::collections::BTreeSet;

use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

use crate::memory::Memory;

pub struct Changed<'a> {
    path: &'a str,
    old: Option<&'a [u8]>,
    new: Option<&'a [u8]>,
}

pub fn changed<'a>(before: &'a Memory, after: &'a Memory) -> Vec<Changed<'a>> {
    let paths: BTreeSet<&str> = before.files().chain(after.files()).map(|note| note.path.as_str()).collect();
    let bytes = |memory: &'a Memory, path: &str| memory.file(path).map(|note| note.bytes());
    paths
        .into_iter()
        .map(|path| Changed { path, old: bytes(before, path), new: bytes(after, path) })
        .filter(|file| file.old != file.new)
        .collect()
}

fn name(side: &str, path: &str) -> String {
    let path = format!("{side}/{path}");
    if path.contains([' ', '"', '\\']) {
        format!("\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        path
    }
}

pub fn render(before: &Memory, after: &Memory) -> Vec<u8> {
    // Plain headers work from inside any repository. Only git's can name an empty file, so those come last.
    let (mut diff, mut empty_files) = (Vec::new(), String::new());
    for Changed { path, old, new } in changed(before, after) {
        let (a, b) = (name("a", path), name("b", path));
        let lines = |bytes: Option<&'_ [u8]>| -> Vec<Vec<u8>> {
            bytes.unwrap_or_default().split_inclusive(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect()
        };
        let (old_lines, new_lines) = (lines(old), lines(new));
        if old_lines.is_empty() && new_lines.is_empty() {
            let what = if old.is_none() {
                "new file mode 100644\nindex 0000000..e69de29"
            } else {
                "deleted file mode 100644\nindex e69de29..0000000"
            };
            empty_files += &format!("diff --git {a} {b}\n{what}\n");
            continue;
        }
        diff.extend(
            format!("--- {}\n+++ {}\n", old.map_or("/dev/null", |_| &a), new.map_or("/dev/null", |_| &b)).bytes(),
        );
        for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines), 3) {
            diff.extend(format!("{}\n", UnifiedHunkHeader::new(&hunk)).bytes());
            for operation in hunk {
                let (old, new) = (&old_lines[operation.old_range()], &new_lines[operation.new_range()]);
                let sides = if operation.tag() == DiffTag::Equal {
                    [(b' ', old), (b' ', &[][..])]
                } else {
                    [(b'-', old), (b'+', new)]
                };
                for (sign, line) in
                    sides.into_iter().flat_map(|(sign, lines)| lines.iter().map(move |line| (sign, line)))
                {
                    diff.push(sign);
                    diff.extend(line);
                    diff.extend(if line.ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" }.bytes());
                }
            }
        }
    }
    diff.extend(empty_files.bytes());
    diff
}
