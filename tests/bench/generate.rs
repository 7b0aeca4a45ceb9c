//! Believable folders and transcripts of any size, from a fixed seed.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};

const COMMON: &str = "the a is to of and in it for when before after never always run test build deploy check fails because user \
    file branch config error must only with from that not on by so then use keep server request change";
const SYLLABLES: [&str; 16] =
    ["ka", "lo", "mir", "ten", "su", "vra", "dol", "pi", "nex", "or", "bu", "sha", "qui", "fen", "gal", "ru"];

pub struct Writer {
    rng: Rng,
    common: Vec<&'static str>,
}

impl Writer {
    pub fn new() -> Self {
        Self { rng: Rng::with_seed(1), common: COMMON.split_whitespace().collect() }
    }

    /// Half are common words, and most others belong to the topic.
    fn word(&mut self, topic: usize) -> String {
        let number = match self.rng.u8(..10) {
            0..5 => return self.common[self.rng.usize(..self.common.len())].to_owned(),
            5..8 => topic * 13 + self.rng.usize(..30),
            _ => (self.rng.f64().powi(3) * 4096.0) as usize,
        };
        (0..4).map(|place| SYLLABLES[(number >> (4 * place)) & 15]).collect()
    }

    pub fn sentence(&mut self, topic: usize) -> String {
        let words: Vec<String> = (0..self.rng.usize(8..18)).map(|_| self.word(topic)).collect();
        let fact = match self.rng.u8(..8) {
            0 => format!(" in `src/{}/{}.rs`", self.word(topic), self.word(topic)),
            1 => format!(" since commit a{:06x}", self.rng.u32(..0xffffff)),
            2 => format!(" after {} ms", self.rng.u32(10..5000)),
            3 => format!(" on 2026-{:02}-{:02}", self.rng.u8(1..13), self.rng.u8(1..29)),
            _ => String::new(),
        };
        format!("{}{fact}.", words.join(" "))
    }

    /// `notes` notes of about `bytes` each. Every three share a topic.
    pub fn folder(&mut self, dir: &Path, notes: usize, bytes: usize) {
        fs::create_dir_all(dir).unwrap();
        let mut index = String::new();
        for at in 0..notes {
            let (topic, kind) = (at / 3, ["project", "project", "reference", "feedback"][at % 4]);
            let mut text = format!(
                "---\nname: note-{at}\ndescription: {}\nmetadata:\n  type: {kind}\n---\n",
                self.sentence(topic)
            );
            while text.len() < bytes {
                text += &format!(
                    "\n**Why:** {} {}\n\n- {}\n",
                    self.sentence(topic),
                    self.sentence(topic),
                    self.sentence(topic)
                );
            }
            text += &format!("\nSee [[note-{}]].\n", self.rng.usize(..notes));
            fs::write(dir.join(format!("note_{at}.md")), text).unwrap();
            index += &format!("- [{}](note_{at}.md) — {}\n", self.word(topic), self.sentence(topic));
        }
        fs::write(dir.join("MEMORY.md"), index).unwrap();
    }

    /// As in real transcripts, most of the bytes are tool results.
    pub fn transcript(&mut self, file: &Path, bytes: usize) {
        let mut lines = Vec::new();
        for topic in 0..400 {
            let mut text =
                |sentences: usize| (0..sentences).map(|_| self.sentence(topic % 40)).collect::<Vec<_>>().join("\n");
            lines.push(json!({"type": "user", "message": {"content": text(2)}}));
            lines.push(json!({"type": "assistant", "message": {"content": [{"type": "text", "text": text(6)}]}}));
            lines.push(json!({"type": "user", "message": {"content": [{"type": "tool_result", "content": text(50)}]}}));
            lines.push(json!({"type": "progress", "data": text(3)}));
        }
        let block: String = lines.iter().map(|line| format!("{line}\n")).collect();
        let mut file = BufWriter::new(fs::File::create(file).unwrap());
        (0..bytes.div_ceil(block.len())).for_each(|_| file.write_all(block.as_bytes()).unwrap());
    }
}

/// Merges a third of the notes in pairs, and rewords every tenth sentence of each pair, as a model that retypes would.
pub fn retype(before: &Path, after: &Path, notes: usize) {
    fs::create_dir_all(after).unwrap();
    let read = |name: &str| fs::read_to_string(before.join(name)).unwrap();
    let is_merged_away = |at: usize| at % 6 == 1;
    for at in (0..notes).filter(|at| !is_merged_away(*at)) {
        let mut text = read(&format!("note_{at}.md"));
        if at % 6 == 0 && at + 1 < notes {
            text += read(&format!("note_{}.md", at + 1)).splitn(3, "---\n").last().unwrap();
            text = text
                .split_inclusive('.')
                .enumerate()
                .map(|(at, part)| if at % 10 == 9 { part.replacen(' ', " indeed ", 2) } else { part.to_owned() })
                .collect();
        }
        fs::write(after.join(format!("note_{at}.md")), text).unwrap();
    }
    let index: String = read("MEMORY.md")
        .split_inclusive('\n')
        .enumerate()
        .filter(|(at, _)| !is_merged_away(*at))
        .map(|(_, line)| line)
        .collect();
    fs::write(after.join("MEMORY.md"), index).unwrap();
}

/// A note of `lines` lines of Japanese, each of which mentions `b.md`, and a plan that merges `b.md` away.
pub fn mentions(dir: &Path, lines: usize) -> Value {
    fs::create_dir_all(dir).unwrap();
    let steps: String = (1..=lines).map(|step| format!("手順{step}の詳細はb.mdを参照\n")).collect();
    let index = "- [A](a.md) — one\n- [B](b.md) — two\n- [Steps](steps.md) — three\n";
    for (name, text) in [("MEMORY.md", index), ("a.md", "One.\n"), ("b.md", "Two.\n"), ("steps.md", &steps)] {
        fs::write(dir.join(name), text).unwrap();
    }
    json!({"operations": [{"op": "merge", "sources": ["a.md", "b.md"], "target": "a.md"}]})
}

/// A plan for a [`Writer::folder`] of `notes` notes. Of every twelve it makes two into two others, which keep a few
/// lines and leave the rest to the archive, and archives a third whole.
pub fn reshaping(notes: usize) -> Value {
    let operations = (0..notes - 2).step_by(12).flat_map(|at| {
        let [first, second, third] = [at, at + 1, at + 2].map(|at| format!("note_{at}.md"));
        let keep = |note: &str, lines: &str| json!({"keep": format!("{note}:{lines}")});
        let parts = json!([
            {"target": first, "description": "What holds", "body": [keep(&first, "8-14"), keep(&second, "8-10")]},
            {"target": format!("part_{at}.md"), "description": "The details", "body": [keep(&second, "12-18")]},
        ]);
        [json!({"op": "reshape", "sources": [first, second], "notes": parts}), json!({"op": "archive", "note": third})]
    });
    json!({"version": 2, "operations": operations.collect::<Vec<_>>()})
}

/// One note of about `bytes` with a heading over every three paragraphs, and a plan that keeps two of the three.
pub fn many_blocks(dir: &Path, bytes: usize) -> Value {
    let mut writer = Writer::new();
    writer.folder(dir, 1, 0);
    let mut text = fs::read_to_string(dir.join("note_0.md")).unwrap();
    let (mut line, mut body) = (text.lines().count(), Vec::new());
    for block in 0.. {
        if text.len() >= bytes {
            break;
        }
        let is_heading = block % 4 == 0;
        text += &if is_heading { format!("\n## Part {block}\n") } else { format!("\n{}\n", writer.sentence(0)) };
        line += 2;
        body.extend((block % 2 == 1).then(|| json!({"keep": format!("note_0.md:{line}")})));
    }
    fs::write(dir.join("note_0.md"), text).unwrap();
    let notes = json!([{"target": "note_0.md", "description": "What holds", "body": body}]);
    json!({"version": 2, "operations": [{"op": "reshape", "sources": ["note_0.md"], "notes": notes}]})
}
