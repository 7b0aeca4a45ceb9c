//! `changes.diff`: the files' own bytes, so that `git apply` and `patch -p1` reproduce the copy.

use similar::group_diff_ops;
use similar::udiff::UnifiedHunkHeader;

use crate::memory::Memory;
use crate::text;

const CONTEXT_LINES: usize = 3;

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
    for path in before.differing(after) {
        let [old, new] = [before, after].map(|memory| memory.file(path).map(|note| note.bytes()));
        let (a, b) = (name("a", path), name("b", path));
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
        write_hunks(&mut diff, &old_lines, &new_lines);
    }
    diff.extend(empty_files.bytes());
    diff
}

/// Only LF ends a line for `patch`. similar would end one at a lone CR too, in reading lines and in writing them.
fn lines(bytes: Option<&[u8]>) -> Vec<&[u8]> {
    bytes.unwrap_or_default().split_inclusive(|byte| *byte == b'\n').collect()
}

fn write_hunks(diff: &mut Vec<u8>, old: &[&[u8]], new: &[&[u8]]) {
    for hunk in group_diff_ops(text::diff(old, new), CONTEXT_LINES) {
        diff.extend(format!("{}\n", UnifiedHunkHeader::new(&hunk)).bytes());
        for change in hunk.iter().flat_map(|run| run.iter_changes(old, new)) {
            diff.extend(change.tag().to_string().bytes());
            diff.extend(change.value());
            if !change.value().ends_with(b"\n") {
                diff.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_carriage_return_is_part_of_its_line() {
        let mut diff = Vec::new();
        write_hunks(&mut diff, &lines(Some(b"a\r\nb\rc\r")), &lines(Some(b"a\r\nd\r\n")));
        assert_eq!(diff, b"@@ -1,2 +1,2 @@\n a\r\n-b\rc\r\n\\ No newline at end of file\n+d\r\n");
    }
}
