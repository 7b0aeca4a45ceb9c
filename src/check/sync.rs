//! What sync tools, git and editors leave behind.

use super::{Finding, Health, Severity};
use crate::memory::{Carried, INDEX, Memory, Note};
use crate::text::unmerged;

pub fn in_file(memory: &Memory, note: &Note) -> Vec<Finding> {
    let markers = unmerged::ranges(&note.text).into_iter().map(|lines| {
        let message = format!("git left both sides of a merge here, down to line {}", lines.end());
        let fix = "keep the side that is right, and delete the other side and the marker lines";
        Finding::new("conflict-markers", Severity::Error, &note.path, *lines.start(), &message, fix)
    });
    let copy = memory.original_of(note).map(|original| {
        let message = format!("this is a sync tool's conflict copy of {}", original.path);
        let fix = format!("move what is right into {}, and delete the copy", original.path);
        Finding::new("conflict-copy", Severity::Warning, &note.path, 1, &message, &fix)
    });
    markers.chain(copy).collect()
}

/// Whether `path` is the index, and is there but could not be read.
pub fn is_unread_index(memory: &Memory, path: &str) -> bool {
    memory.index.is_none()
        && path.eq_ignore_ascii_case(INDEX)
        && memory.carried.get(path).is_some_and(|why| why.notice().is_some())
}

/// Points the finding for each file that is not text at its first stray byte. `read` gives a file's bytes.
pub fn locate_stray_bytes(health: &mut Health, memory: &Memory, read: impl Fn(&str) -> Option<Vec<u8>>) {
    let is_no_text = |finding: &&mut Finding| memory.carried.get(&finding.file) == Some(&Carried::NotText);
    for finding in health.findings.iter_mut().filter(is_no_text) {
        let Some(bytes) = read(&finding.file) else { continue };
        let valid = str::from_utf8(&bytes).map_or_else(|error| error.valid_up_to(), str::len);
        // A byte order mark or a zero byte speaks of another encoding, and not of one stray byte.
        let Some(byte) = bytes.get(valid).filter(|_| !bytes.contains(&0)) else { continue };
        finding.line = 1 + bytes[..valid].iter().filter(|byte| **byte == b'\n').count();
        finding.message = format!("the byte 0x{byte:02X} on this line is not UTF-8, so memdream cannot read this file");
        finding.fix = "retype that character, or open the file in its own encoding and save it as UTF-8".into();
    }
}
