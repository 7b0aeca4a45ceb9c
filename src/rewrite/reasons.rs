//! Why something was changed, or is not done as asked. Reasons are values, and are worded only here.

use serde::{Deserialize, Serialize};
use thiserror::Error;

use crate::memory::INDEX;
use crate::plan::{Op, Why};
use crate::text::{clip, count, some_of};

/// How many characters of a plan's text, and how many facts, a reason quotes.
const QUOTED: usize = 60;
const FACTS: usize = 3;

/// Worded to follow "refused: ".
#[derive(Clone, Debug, Error)]
pub enum Refusal {
    #[error("`{0}` is not an operation; they are reshape, archive, merge, fix, delete and add")]
    UnknownOp(Op),
    #[error("it is malformed: {}", clip(.0, 3 * QUOTED))]
    Malformed(String),
    #[error("`why` is `{0}`, not duplicate, reworded or superseded")]
    UnknownWhy(String),
    #[error("it names no source")]
    NoSource,
    #[error("it makes no note")]
    NoTarget,
    #[error("it puts no text in {0}")]
    EmptyNote(String),
    #[error("`{op}` needs a plan with \"version\": {needed}")]
    LaterVersion { op: Op, needed: u32 },
    #[error("it changes nothing")]
    NoChange,
    #[error("there is no note `{0}`")]
    NoNote(String),
    #[error("there is no span `{span}`: {note} has {lines} lines")]
    NoSpan { span: String, note: String, lines: usize },
    #[error("{0} is not in one of its own sources")]
    ForeignSpan(String),
    #[error("operation {by} already changed {note}")]
    AlreadyChanged { by: usize, note: String },

    #[error("{INDEX} cannot go, or be a target; name the lines of it that should move")]
    ChangesIndex,
    #[error("{note} is protected ({why})")]
    Protected { note: String, why: &'static str },
    #[error("{0} was not sent in full, since this run is only for what changed")]
    Unsent(String),
    #[error("{note} stays where it is, since {by}")]
    Held { note: String, by: String },
    #[error("{0} is retired, so only its links change")]
    Retired(String),
    #[error("the target {0} is in an archive folder; only code writes there")]
    TargetArchived(String),
    #[error("it would write to the archive, but {path} is {why}")]
    NoArchive { path: String, why: &'static str },
    #[error("{linker} is protected and links to {note}, which would be gone")]
    BreaksProtectedLink { linker: String, note: String },
    #[error("{linker} is protected and has a link that {target} would take over")]
    CapturesProtectedLink { linker: String, target: String },
    #[error("the target `{0}` is not a plain relative .md path inside the folder")]
    OddTarget(String),
    #[error("the target {target} collides with {other}")]
    TargetTaken { target: String, other: String },
    #[error("the target {0} is inside a folder that is named like a note")]
    TargetInsideNote(String),
    #[error("the target {target} is protected ({why})")]
    TargetProtected { target: String, why: &'static str },
    #[error("two sources define `[{0}]` differently, so one's references would reach the other's")]
    LabelsClash(String),

    #[error("its new text holds a control character")]
    ControlCharacter,
    #[error("“{}” has a placeholder that stands for no secret of its own notes", clip(.0, QUOTED))]
    ForeignSecret(String),
    #[error("its link to `{0}` leads nowhere")]
    DeadLink(String),
    #[error("`{0}` is invented: no note says it")]
    Invented(String),

    #[error("the old text of an edit, “{}”, {mismatch}", clip(.old, QUOTED))]
    EditMismatch { old: String, mismatch: Mismatch },
    #[error("an edit removes {}, and {evidence}", some_of(.facts, FACTS))]
    EditRemoves { facts: Vec<String>, evidence: NoEvidence },

    #[error(transparent)]
    Evidence(#[from] NoEvidence),
    #[error("it is deleted as a repeat, but its evidence names no other note that stays")]
    RepeatsNothing,
    #[error("another tool maintains those lines of {0}")]
    Managed(String),
    #[error("only what the user typed can found {0}, and it cites nothing of that")]
    Unfounded(String),
    #[error("it copies {0}, which this plan overrules")]
    CopiesOverruled(String),
    #[error("it states a correction that was not made")]
    StatesUnmade,
    /// The reasons why none of its items was used.
    #[error("{}", .reasons.join("; "))]
    NothingLeft { reasons: Vec<String>, can_override: bool },
}

impl Refusal {
    /// The user may know better where evidence or a fact is concerned. What protects a path, a pin, a link or a secret
    /// always holds.
    pub fn can_be_overridden(&self) -> bool {
        match self {
            Self::Invented(_) | Self::EditRemoves { .. } | Self::Evidence(_) | Self::StatesUnmade => true,
            Self::NothingLeft { can_override, .. } => *can_override,
            _ => false,
        }
    }
}

/// Why an answer cannot settle a conflict.
#[derive(Clone, Debug, Error)]
pub enum Unsettled {
    #[error("a tool left it, and only you can merge the files")]
    LeftByTool,
    #[error("it does not point at two different sentences")]
    OneSided,
    #[error("it is about a single passage, which is `true` or `false`")]
    NoSides,
    #[error("it is not about a single passage")]
    NoPassage,
    #[error("{0} is not in a note's body")]
    NotInBody(String),
    #[error("the side to keep, {0}, is in no live note of this result")]
    WinnerGone(String),
    #[error("an operation changed the losing side, and {note} would still say “{sentence}”")]
    Reworded { note: String, sentence: String },
    #[error("no side is left in a live note, so your words have no place")]
    NoPlace,
    #[error("your words cannot be used: {0}")]
    Words(Refusal),
    #[error(transparent)]
    Refused(#[from] Refusal),
}

#[derive(Clone, Copy, Debug, Error)]
pub enum Mismatch {
    #[error("is not in the text")]
    Absent,
    #[error("is in the text more than once")]
    Repeated,
    #[error("runs across two notes")]
    AcrossNotes,
}

/// Why no cited span counts.
#[derive(Clone, Debug, PartialEq, Error)]
pub enum NoEvidence {
    #[error("it cites no evidence")]
    NoneCited,
    #[error("its evidence {0} does not exist")]
    Missing(String),
    #[error("its evidence {0} was not read; pass --project, as for the prompt")]
    ProjectUnread(String),
    #[error("its evidence {0} is in an excluded note")]
    Excluded(String),
    #[error("its evidence {0} is blank")]
    Blank(String),
}

/// Why an operation, or one item of it, waits for the user's word.
#[derive(Clone, Debug, PartialEq, Error)]
pub enum Withheld {
    #[error("you rejected it")]
    Rejected,
    #[error("you rejected it before, and its notes have not changed")]
    RejectedBefore,
    #[error("it was part of a change that you undid")]
    Undone,
    #[error("--safe-only holds it back")]
    SafeOnly,
    #[error("it takes all of the {kind} note {note} out of the live notes")]
    RemovesPersonal { kind: String, note: String },
    #[error("only the assistant's own words overrule the {kind} note {note}")]
    Hearsay { kind: String, note: String },
    #[error("it changes what the {kind} note {note} says, with no evidence")]
    Unbacked { kind: String, note: String },
    #[error("it changes the {kind} note {note}, which --apply-all leaves to you")]
    Personal { kind: String, note: String },
    #[error("operation {by} changes {note} too, and waits for you")]
    Accompanies { by: usize, note: String },
}

/// What a change does to its text. Whatever leaves a live file is in the archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// Old text is no longer live, because the evidence says otherwise.
    Overruled,
    /// Old text is no longer live, as a repeat.
    Dropped,
    /// Old text was replaced, with no claim that it was wrong.
    Reworded,
    Added,
    /// A fact in new text comes from a note that the operation does not name.
    Borrowed,
    /// The guard kept text live that the plan did not keep.
    PutBack,
    /// The guard did not use wording that the plan offered.
    Discarded,
    /// It is not made until the user accepts it.
    Withheld,
    /// Old text was left out, with no claim about it.
    Archived,
    Moved,
    Relinked,
    Metadata,
}

/// The reason of one change.
#[derive(Clone, Debug, Error)]
pub enum Reason {
    #[error("corrected")]
    Corrected,
    #[error("dropped as superseded")]
    Superseded,
    #[error("{0}, although its evidence has an earlier date")]
    OnEarlierEvidence(String),
    #[error("on your word, although {0}")]
    OnYourWord(NoEvidence),
    #[error("you answered conflict {0}")]
    Answered(usize),
    #[error("dropped as {0}")]
    Repeat(Why),
    #[error("its body is word for word that of another note")]
    SecondCopy,
    #[error("the same entry stands above it")]
    RepeatedEntry,
    #[error("edited, but {0}")]
    Edited(NoEvidence),
    #[error("a new description")]
    Described,
    #[error("it repeated what was overruled")]
    Stale,
    #[error("an index entry changed")]
    EntryChanged,
    #[error("its note was merged, and has one entry")]
    EntriesJoined,
    #[error("its link was dead")]
    DeadLink,
    #[error("new text")]
    NewText,
    #[error("copied from another note")]
    Carried,
    #[error("the plan's own heading stands in for this one")]
    Reheaded,
    #[error("the description of {0}")]
    FirstDescription(String),
    #[error("a new line in the index")]
    NewEntry,
    #[error("an entry for a note that was unreachable")]
    Unreachable,
    #[error("joined from {0}")]
    Joined(String),
    #[error("`{0}` comes from a note that is not cited")]
    Borrowed(String),
    #[error("the plan neither keeps nor drops it")]
    Unmentioned,
    #[error("it is dropped as superseded, but {0}")]
    NotOverruled(NoEvidence),
    #[error("it is the note's rule, and no evidence overrules it")]
    Rule,
    #[error("you rejected its drop")]
    DropRejected,
    #[error("the {what} was not used: {why}")]
    Unused { what: &'static str, why: Refusal },
    #[error("the edit of “{}” was not used: you rejected it", clip(.0, QUOTED))]
    EditRejected(String),
    #[error("`from` and `to` are not in {0}, so all of it is kept")]
    NoExcerpt(String),
    #[error("withheld: {0}")]
    Withheld(Withheld),
    #[error("archived")]
    LeftOut,
    #[error("archived, but not as superseded: {0}")]
    OnlyArchived(NoEvidence),
    #[error("its note went to the archive")]
    EntryPutAway,
    #[error("the index had no room for its words")]
    Shortened,
    #[error("{note} came out too long for recall, so a section of it is now {part}")]
    Divided { note: String, part: String },
    #[error("the entry is now under “{0}”")]
    EntryMoved(String),
    #[error("the index had no room for this section, so it is now {0}")]
    SectionMoved(String),
    #[error("{} moved to {page}", count(*.lines, "line"))]
    Paged { lines: usize, page: String },
    #[error("the lines of the page {0} are back in the index")]
    PageReadBack(String),
    #[error("a link follows its text")]
    Relinked,
    #[error("a link now names its note exactly")]
    Respelled,
    #[error("frontmatter that could not be read as written; its values are the same")]
    Repaired,
    #[error("{} dropped to make room", count(*.0, "blank line"))]
    Tightened(usize),
    #[error("the index is saved as {INDEX} in UTF-8, so that Claude Code can load it")]
    Encoded,
}

impl Reason {
    pub fn effect(&self) -> Effect {
        match self {
            Self::Corrected
            | Self::Superseded
            | Self::OnEarlierEvidence(_)
            | Self::OnYourWord(_)
            | Self::Answered(_) => Effect::Overruled,
            Self::Repeat(_) | Self::SecondCopy | Self::RepeatedEntry => Effect::Dropped,
            Self::Edited(_)
            | Self::Described
            | Self::Stale
            | Self::EntryChanged
            | Self::EntriesJoined
            | Self::DeadLink => Effect::Reworded,
            Self::NewText
            | Self::Carried
            | Self::FirstDescription(_)
            | Self::NewEntry
            | Self::Unreachable
            | Self::Joined(_) => Effect::Added,
            Self::Borrowed(_) => Effect::Borrowed,
            Self::Unmentioned | Self::NotOverruled(_) | Self::Rule | Self::DropRejected => Effect::PutBack,
            Self::Unused { .. } | Self::EditRejected(_) | Self::NoExcerpt(_) => Effect::Discarded,
            Self::Withheld(_) => Effect::Withheld,
            Self::LeftOut | Self::OnlyArchived(_) | Self::EntryPutAway | Self::Shortened => Effect::Archived,
            Self::Divided { .. }
            | Self::Reheaded
            | Self::EntryMoved(_)
            | Self::SectionMoved(_)
            | Self::Paged { .. }
            | Self::PageReadBack(_) => Effect::Moved,
            Self::Relinked | Self::Respelled => Effect::Relinked,
            Self::Repaired | Self::Tightened(_) | Self::Encoded => Effect::Metadata,
        }
    }

    pub fn can_be_overridden(&self) -> bool {
        match self {
            Self::NotOverruled(_) | Self::OnlyArchived(_) => true,
            Self::Unused { why, .. } => why.can_be_overridden(),
            _ => false,
        }
    }
}
