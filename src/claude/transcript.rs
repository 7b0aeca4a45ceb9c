//! Reads what the user typed and what the assistant said from Claude Code's transcripts, in bounded memory.
//!
//! Tool results arrive as `user` records, and other records repeat the memory itself. None of that is speech.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};

/// A longer line is an image or a tool's output.
const LONGEST_LINE: usize = 8 << 20;

pub fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files = crate::store::children(folder);
    files.retain(|file| file.extension().is_some_and(|extension| extension == "jsonl") && file.is_file());
    files
}

/// The transcript that `path` is, or those in it and in the folders directly below it.
pub fn files_below(path: &Path) -> Vec<PathBuf> {
    let below = crate::store::children(path).into_iter().filter(|child| child.is_dir());
    if path.is_file() {
        vec![path.to_owned()]
    } else {
        [path.to_owned()].into_iter().chain(below).flat_map(|folder| files(&folder)).collect()
    }
}

/// Where the conversation began.
pub fn working_folder(file: &Path) -> Option<PathBuf> {
    let lines = BufReader::new(File::open(file).ok()?.take(4 << 20)).split(b'\n').map_while(Result::ok);
    lines.take(50).find_map(|line| {
        serde_json::from_slice::<Record>(without_bom(&line)).ok()?.cwd.map(|cwd| PathBuf::from(cwd.as_ref()))
    })
}

fn without_bom(line: &[u8]) -> &[u8] {
    line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line)
}

/// Gives `each` the lines of `file` in batches, with the number of the batch's first line. A line that is too long
/// comes as `!`, which is no record.
pub fn batches(file: &Path, mut each: impl FnMut(usize, &[&[u8]])) -> io::Result<()> {
    let mut file = File::open(file)?;
    let (mut buffer, mut first, mut skipping): (Vec<u8>, usize, bool) =
        (Vec::with_capacity(2 * LONGEST_LINE), 1, false);
    loop {
        let is_last = (&mut file).take(LONGEST_LINE as u64).read_to_end(&mut buffer)? == 0;
        let ends: Vec<usize> = memchr::memchr_iter(b'\n', &buffer)
            .chain((is_last && !buffer.is_empty()).then_some(buffer.len()))
            .collect();
        let starts = [0].into_iter().chain(ends.iter().map(|end| end + 1));
        let mut lines: Vec<&[u8]> = starts.zip(&ends).map(|(start, end)| &buffer[start..*end]).collect();
        if let Some(line) = lines.first_mut().filter(|_| skipping) {
            (*line, skipping) = (b"!", false);
        }
        lines.chunks(1 << 14).for_each(|batch| {
            each(first, batch);
            first += batch.len();
        });
        if is_last {
            return Ok(());
        }
        buffer.drain(..ends.last().map_or(0, |end| end + 1));
        if buffer.len() >= LONGEST_LINE {
            (skipping, ()) = (true, buffer.truncate(1));
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    #[serde(rename = "type", borrow, default)]
    kind: Cow<'a, str>,
    is_meta: Option<bool>,
    is_sidechain: Option<bool>,
    is_compact_summary: Option<bool>,
    is_api_error_message: Option<bool>,
    origin: Option<Origin>,
    timestamp: Option<String>,
    cwd: Option<Cow<'a, str>>,
    message: Option<Message>,
    attachment: Option<Attachment>,
}

#[derive(Deserialize)]
struct Origin {
    kind: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    content: Option<Prose>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attachment {
    #[serde(rename = "type", default)]
    kind: String,
    prompt: Option<Prose>,
    command_mode: Option<String>,
    is_meta: Option<bool>,
    origin: Option<Origin>,
}

/// A string, or the `text` blocks of a list. Other blocks are passed over without being copied.
struct Prose(Vec<String>);

impl<'de> Deserialize<'de> for Prose {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Block {
            #[serde(rename = "type", default)]
            kind: String,
            text: Option<String>,
        }
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Prose;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("text or a list of blocks")
            }

            fn visit_str<E>(self, text: &str) -> Result<Prose, E> {
                Ok(Prose(vec![text.to_owned()]))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut blocks: A) -> Result<Prose, A::Error> {
                let (mut texts, mut from_tool) = (Vec::new(), false);
                while let Some(block) = blocks.next_element::<Block>()? {
                    from_tool |= block.kind == "tool_result";
                    texts.extend(block.text.filter(|_| block.kind == "text"));
                }
                // Text beside a tool's result was put there by the client.
                Ok(Prose(if from_tool { Vec::new() } else { texts }))
            }
        }
        deserializer.deserialize_any(Either)
    }
}

pub enum Line {
    Speech {
        by_user: bool,
        date: Option<String>,
        text: String,
    },
    /// A message that is not speech.
    Other,
    Unknown,
    Broken,
}

pub fn read(line: &[u8]) -> Line {
    let Ok(record) = serde_json::from_slice::<Record>(without_bom(line)) else {
        return if line.trim_ascii().is_empty() { Line::Other } else { Line::Broken };
    };
    let is_human = |origin: &Option<Origin>| {
        origin.as_ref().and_then(|origin| origin.kind.as_deref()).is_none_or(|kind| kind == "human")
    };
    let is_typed = |queued: &Attachment| {
        queued.kind == "queued_command"
            && queued.is_meta != Some(true)
            && is_human(&queued.origin)
            && queued.command_mode.as_deref().is_none_or(|mode| mode == "prompt")
    };
    let prose = match record.kind.as_ref() {
        "user" | "assistant" => record.message.and_then(|message| message.content),
        "attachment" => record.attachment.filter(is_typed).and_then(|queued| queued.prompt),
        _ => return Line::Unknown,
    };
    let is_aside = [record.is_meta, record.is_sidechain, record.is_compact_summary, record.is_api_error_message]
        .contains(&Some(true));
    let texts = prose.filter(|_| !is_aside && is_human(&record.origin)).into_iter().flat_map(|prose| prose.0);
    let text = texts.map(without_client_text).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n");
    let date = record.timestamp.and_then(|stamp| Some(stamp.get(..10)?.to_owned()));
    if text.is_empty() { Line::Other } else { Line::Speech { by_user: record.kind != "assistant", date, text } }
}

/// The client wraps what it adds, such as reminders and the output of commands, in tags with a dash or underscore.
fn without_client_text(text: String) -> String {
    if text.starts_with("[Request interrupted") || text.starts_with("This session is being continued") {
        return String::new();
    }
    let (mut kept, mut rest) = (String::new(), text.as_str());
    while let Some((before, after)) = rest.split_once('<') {
        let name =
            &after[..after.find(|c: char| !(c.is_ascii_lowercase() || c == '-' || c == '_')).unwrap_or(after.len())];
        let is_clients = [
            "system-",
            "command-",
            "local-command",
            "bash-",
            "task-",
            "ide_",
            "user-prompt-",
            "teammate-",
            "tool_",
            "function_",
            "pasted_",
        ];
        kept.push_str(before);
        if is_clients.iter().any(|start| name.starts_with(start)) {
            rest = after.split_once(&format!("</{name}>")).map_or("", |(_, rest)| rest);
        } else {
            kept.push('<');
            rest = after;
        }
    }
    (kept + rest).trim().to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn speech(line: &str) -> Option<String> {
        if let Line::Speech { text, .. } = read(line.as_bytes()) { Some(text) } else { None }
    }

    #[test]
    fn only_what_was_typed_or_said_is_speech() {
        assert_eq!(
            speech(r#"{"type":"user","message":{"content":"<system-reminder>x</system-reminder> a < b"}}"#).unwrap(),
            "a < b"
        );
        assert_eq!(
            speech(r#"{"type":"attachment","attachment":{"type":"queued_command","prompt":"wait"}}"#).unwrap(),
            "wait"
        );
        for line in [
            r#"{"type":"user","message":{"content":[{"type":"tool_result","content":"x"},{"type":"text","text":"x"}]}}"#,
            r#"{"type":"user","isMeta":true,"message":{"content":"x"}}"#,
            r#"{"type":"user","message":{"content":"<bash-stdout>x</bash-stdout>"}}"#,
            r#"{"type":"attachment","attachment":{"type":"queued_command","commandMode":"task-notification","prompt":"x"}}"#,
            r#"{"type":"user","message":{"content":"x"#,
        ] {
            assert_eq!(speech(line), None, "{line}");
        }
    }

    proptest! {
        #![proptest_config(crate::fuzz::config(256))]

        #[test]
        fn a_reminder_never_becomes_speech(before in "[<>/a-z배 -]{0,20}", after in "[<>/a-z배 -]{0,20}", cut in 0usize..200) {
            let line = serde_json::json!({"type": "user", "message": {"content": format!("{before}<system-reminder>HIDDEN</system-reminder>{after}")}}).to_string();
            prop_assert!(!speech(&line).unwrap_or_default().contains("HIDDEN"));
            prop_assert!(!matches!(read(&line.as_bytes()[..cut.min(line.len() - 1)]), Line::Speech { .. }), "half a line was read");
        }
    }
}
