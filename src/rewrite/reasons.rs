//! Why something in a plan is not done as asked. Reasons are values, and are worded only here.

use thiserror::Error;

use crate::memory::INDEX;
use crate::plan::{Op, Why};
use crate::text::{clip, grouped, some_of};

/// How many characters of a plan's text, and how many facts, a reason quotes.
const QUOTED: usize = 60;
const FACTS: usize = 3;

/// Worded to follow "refused: ".
#[derive(Clone, Debug, Error)]
pub enum Refusal {
    #[error("`{0}` is not an operation; they are reshape, archive, merge, fix and delete")]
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
    #[error("you rejected it")]
    Rejected,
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

    #[error("{INDEX} changes only through the plan's `index`")]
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
    #[error("the new {what} was not used: {why}")]
    WordingUnused { what: &'static str, why: Box<Refusal> },

    #[error("the old text of an edit, “{}”, {mismatch}", clip(.old, QUOTED))]
    EditMismatch { old: String, mismatch: Mismatch },
    #[error("in an edit {swap}, and {evidence}")]
    EditSwaps { swap: String, evidence: NoEvidence },
    #[error("an edit removes {}, and {evidence}", some_of(.facts, FACTS))]
    EditRemoves { facts: Vec<String>, evidence: NoEvidence },
    #[error("`{date}` does not follow from the note's own date, and {evidence}")]
    EditMisdates { date: String, evidence: NoEvidence },
    #[error("it cuts text that another edit was to write elsewhere, and that one was not used")]
    EditDepends,
    #[error("`{0}` comes from an edit that was not used")]
    FromUnusedEdit(String),
    #[error("the edit of “{}” was not used: {why}", clip(.old, QUOTED))]
    EditUnused { old: String, why: Box<Refusal> },
    #[error("{}", .0.iter().map(Refusal::to_string).collect::<Vec<_>>().join("; "))]
    Each(Vec<Refusal>),

    #[error(transparent)]
    Evidence(#[from] NoEvidence),
    #[error("its only evidence is outside the folder, so the link in {0} would have nowhere to go")]
    LinkStranded(String),
    #[error("what it repeats is outside the folder and may not last, so it can only be archived")]
    RepeatsTranscript,
    #[error("it is not a repeat: {} would leave the folder with it", some_of(.0, FACTS))]
    HoldsUniqueFacts(Vec<String>),
    #[error("it is not a repeat, since its evidence says otherwise: {0}")]
    ContradictsEvidence(String),
    #[error("it is not a repeat: {0} has the same text, but its name, description or entry gives it another subject")]
    OtherSubject(String),
    #[error("a fact of its description or hook would have to move into {0}, which is protected")]
    SuccessorProtected(String),
}

impl Refusal {
    /// Whether it rests on a guess about meaning, which the user may know better. What protects a path, a pin, a link
    /// or a secret does not.
    pub fn is_heuristic(&self) -> bool {
        match self {
            Self::Invented(_)
            | Self::EditSwaps { .. }
            | Self::EditRemoves { .. }
            | Self::EditMisdates { .. }
            | Self::EditDepends
            | Self::Evidence(_)
            | Self::HoldsUniqueFacts(_)
            | Self::ContradictsEvidence(_)
            | Self::OtherSubject(_) => true,
            Self::WordingUnused { why, .. } | Self::EditUnused { why, .. } => why.is_heuristic(),
            Self::Each(all) => all.iter().any(Self::is_heuristic),
            _ => false,
        }
    }
}

/// The reason of a change that is made although `why` stands against it.
pub fn on_your_word(why: &impl std::fmt::Display) -> String {
    format!("on your word, although {why}")
}

/// Why an answer cannot settle a conflict.
#[derive(Clone, Debug, Error)]
pub enum Unsettled {
    #[error("a tool left it, and only you can merge the files")]
    LeftByTool,
    #[error("it does not point at two different sentences")]
    OneSided,
    #[error("{0} is not in a note's body")]
    NotInBody(String),
    #[error("{note} is protected ({why})")]
    Protected { note: String, why: &'static str },
    #[error("another tool maintains those lines of {0}")]
    Managed(String),
    #[error("the side to keep, {0}, is in no live note of this result")]
    WinnerGone(String),
    #[error("an operation replaced the losing side, and {note} would still say “{sentence}”")]
    Reworded { note: String, sentence: String },
    #[error("no side is left in a live note, so your words have no place")]
    NoPlace,
    #[error("your words cannot be used: {0}")]
    Words(Refusal),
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
    #[error("its evidence {span} {flaw}")]
    Flawed { span: String, flaw: Flaw },
}

impl NoEvidence {
    /// The reason of an edit that is made all the same, since it changes no exact fact.
    pub fn of_edit(&self) -> String {
        match self {
            Self::NoneCited => "edited without evidence".into(),
            Self::Flawed { .. } => format!("edited, but {self}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Error)]
pub enum Flaw {
    #[error("does not exist")]
    Missing,
    #[error("was not read; pass --project, as for the prompt")]
    ProjectUnread,
    #[error("is in the index, which cannot overrule a note")]
    InIndex,
    #[error("is in an excluded note")]
    Excluded,
    #[error("is frontmatter, blank, or removed by the plan")]
    NotLasting,
    #[error("is on another subject")]
    OffSubject,
}

/// Why an operation waits for the user's word.
#[derive(Clone, Debug, Error)]
pub enum Withheld {
    #[error("you rejected it")]
    Rejected,
    #[error("you rejected it before, and its notes have not changed")]
    RejectedBefore,
    #[error("--safe-only holds it back")]
    SafeOnly,
    #[error("it deletes a {kind} note")]
    DeletesPersonal { kind: String },
    #[error("it archives a {kind} note whole")]
    ArchivesPersonal { kind: String },
    #[error("the merged note would have {} bytes, and text of {note} would lie past what recall shows", grouped(*.bytes))]
    PastRecall { note: String, bytes: usize },
    #[error("only the assistant's own words overrule the {kind} note {note}")]
    Hearsay { kind: String, note: String },
    #[error("it leaves next to nothing of the {kind} note {note}")]
    EmptiesPersonal { kind: String, note: String },
    #[error("it changes what the {kind} note {note} says, with no evidence")]
    Unbacked { kind: String, note: String },
    #[error("--safe-only would join its notes whole, but {0}")]
    Disputed(Dispute),
}

/// How the notes of a merge contradict each other.
#[derive(Clone, Debug, Error)]
pub enum Dispute {
    #[error("the plan says that text in one of them is superseded")]
    Superseded,
    #[error("the plan corrects one of them")]
    Corrected,
    #[error("the plan lists a conflict between them")]
    Conflict,
    #[error("one says otherwise than another: {0}")]
    Words(String),
}

/// Why a block stays although the plan does not keep it.
#[derive(Clone, Debug, PartialEq, Error)]
pub enum PutBack {
    #[error("the plan neither keeps nor drops it")]
    Unmentioned,
    #[error("it is dropped as superseded, but {0}")]
    NotOverruled(NoEvidence),
    #[error("it is dropped as {why}, but the merged note says otherwise: {how}")]
    Contradicted { why: Why, how: String },
    #[error("it is dropped as {why}, but only it says {}", some_of(.facts, FACTS))]
    Unique { why: Why, facts: Vec<String> },
    #[error("the text under it is kept, and it says what that text applies to")]
    HeadsItsText,
    #[error("it is the note's rule, and nothing live says the same")]
    Rule,
    #[error("you rejected its drop")]
    Rejected,
}

impl PutBack {
    /// Whether the user may override it, and have the block dropped after all.
    pub fn is_heuristic(&self) -> bool {
        matches!(self, Self::NotOverruled(_) | Self::Contradicted { .. } | Self::Unique { .. })
    }
}
