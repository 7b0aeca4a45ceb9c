//! No operation touches a note with a block that another tool maintains, but the answer to a conflict could.

use anyhow::{Result, ensure};

use super::changeset::ChangeSet;
use crate::memory::Memory;
use crate::text::managed;

pub fn ensure_blocks_stay(before: &Memory, set: &ChangeSet) -> Result<()> {
    for (old, draft) in set.drafts.values().filter_map(|draft| Some((before.notes.get(&draft.path)?, draft))) {
        for lines in managed::ranges(&old.text) {
            ensure!(
                draft.text().contains(old.lines(&lines)),
                "another tool maintains lines {}-{} of {}, so they cannot be changed\n\
                 Answer the conflict with `both`, and make the change in that tool.",
                lines.start(),
                lines.end(),
                old.path
            );
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rewrite::{Answer, Options, rewrite};
    use crate::secrets::Secrets;

    #[test]
    fn an_answer_removes_no_line_of_a_block() {
        let memory = Memory::of(&[
            ("a.md", "<!-- begin jobs -->\nFerries leave at dawn.\n<!-- end jobs -->\n"),
            ("b.md", "Ferries leave at noon.\n"),
        ]);
        let plan = r#"{"operations": [], "conflicts": [{"question": "When?", "spans": ["a.md:2", "b.md:1"]}]}"#;
        let answered = |answer: Answer| {
            let options = Options { answers: [(1, answer)].into(), ..Options::default() };
            rewrite(&memory, &Secrets::of(memory.files()), &serde_json::from_str(plan).unwrap(), &options)
        };
        assert!(answered(Answer::First).is_ok());
        assert!(answered(Answer::Second).is_err_and(|error| error.to_string().contains("lines 1-3 of a.md")));
    }
}
