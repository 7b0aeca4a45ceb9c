//! What each screen says. A sentence that changes is never cut: what does not fit is left to the pager.

use std::collections::BTreeSet;

use crate::cli::changes;
use crate::cli::console::Style;
use crate::cli::preview::marked;
use crate::cli::screen::View;
use crate::plan::{News, Op};
use crate::report::statements::differing;
use crate::report::words::Mark;
use crate::report::{reversals, words};
use crate::rewrite::{Answer, Change, Decision, Effect, Id, Item, Question, Status, Verdict};
use crate::text::closest::closest;
use crate::text::{clip, count, squash};
use crate::workflow::difference::Difference;
use crate::workflow::review::Review;

/// Of the words by which a list names an item.
const LABEL_WIDTH: usize = 80;

fn section(title: &str, entries: String) -> String {
    if entries.is_empty() { entries } else { format!("\n  {}\n{entries}", Style::Bold.of(title)) }
}

/// An operation, or the item of it that `id` names.
pub fn change(review: &Review, verdict: &Verdict, id: Id) -> View {
    if id.item.is_some() { item(review, verdict, id) } else { operation(review, verdict) }
}

/// Those of an operation, or of the item of it that `id` names.
pub fn changes_of<'r>(review: &'r Review, id: Id) -> Vec<&'r Change> {
    let all = review.verdict(id).into_iter().flat_map(|verdict| &verdict.changes);
    all.filter(|change| id.item.is_none() || change.item == id.item).collect()
}

pub fn news(review: &Review, news: &News) -> View {
    let members = review.members(news);
    let changes: String = members.chunk_by(|a, b| a.operation == b.operation).map(|own| follows(review, own)).collect();
    let quotes: Vec<_> = news.evidence.iter().filter_map(|span| review.evidence(span)).collect();
    let gist = quotes.iter().map(|quote| {
        format!("  {} {}\n", Style::Dim.of(format!("{}:", quote.label())), squash(closest(&quote.text, &news.says)))
    });
    let evidence = quotes.iter().map(|quote| changes::quote("evidence:", quote));
    let says = format!("  {}\n", Style::Bold.of(&news.says));
    View {
        brief: format!("{says}{}\n{changes}", gist.collect::<String>()),
        whole: format!("{says}\n{changes}\n{}", evidence.collect::<String>()),
    }
}

/// What a piece of news does through `members`, which are of one operation.
fn follows(review: &Review, members: &[Id]) -> String {
    let Some(verdict) = review.verdict(members[0]) else { return String::new() };
    let ids: Vec<String> = members.iter().map(Id::to_string).collect();
    // A reshape may have many notes, of which the news touches one.
    let touched: BTreeSet<String> = members.iter().flat_map(|id| review.touched(*id)).collect();
    let is_yours = touched.iter().any(|note| review.report().user_notes.contains(note));
    let yours = if is_yours { Style::Yellow.of(", a note of yours") } else { String::new() };
    let notes = Style::Bold.of(Vec::from_iter(touched).join(", "));
    let mut text = format!("  {notes}{yours} ({} {})\n", verdict.op, ids.join(", "));
    text.extend(verdict.problem.iter().map(|why| aside(&format!("not applied: {why}"))));
    for id in members {
        let shown: String = changes_of(review, *id).into_iter().map(|change| sentences(review, change)).collect();
        text += &if shown.is_empty() && id.item.is_some() {
            aside(&label(review, *id)) + &dropped(review, *id)
        } else {
            shown
        };
    }
    let descriptions = verdict.changes.iter().filter(|change| verdict.op == Op::Fix && change.item.is_none());
    text + &descriptions.map(|change| sentences(review, change)).collect::<String>()
}

/// The text that a drop names, for one that has no change to show it.
fn dropped(review: &Review, id: Id) -> String {
    let Some(Item::Drop(drop)) = Item::find(review.plan(), id) else { return String::new() };
    review.quote(&drop.span).map_or(String::new(), |quote| changes::quote("drops", &quote))
}

fn aside(text: &str) -> String {
    format!("    {}\n", Style::Yellow.of(text))
}

/// A change as whole sentences, before and after. Nothing for one that changes no words.
fn sentences(review: &Review, change: &Change) -> String {
    let why = match change.effect {
        Effect::Metadata | Effect::Relinked | Effect::Borrowed | Effect::Moved if change.item.is_none() => {
            return String::new();
        }
        Effect::Discarded | Effect::Withheld | Effect::PutBack => aside(&change.reason),
        _ => String::new(),
    };
    let (old, new) = match (&change.old, &change.new) {
        (Some(old), Some(new)) => {
            let [head, tail] = review.around(old).unwrap_or_default();
            let [old, new] = [&old.text, new].map(|text| format!("{head}\n{}\n{tail}", text.trim_end()));
            differing(&old, &new).map(|sentences| sentences.join(" ")).into()
        }
        (old, new) => (unlisted(old.as_ref().map_or("", |old| &old.text)), unlisted(new.as_deref().unwrap_or(""))),
    };
    let parts = words::diff(&old, &new);
    let side = |sign: &str, text: &str, own: Mark, style: Style| {
        let parts = parts.iter().filter(|(mark, _)| [own, Mark::Same].contains(mark));
        let words: String =
            parts.map(|(mark, words)| if *mark == own { style.of(words) } else { words.clone() }).collect();
        if text.is_empty() { String::new() } else { format!("    {sign} {}\n", words.replace('\n', "").trim()) }
    };
    let removed = if change.effect == Effect::PutBack { "│" } else { "-" };
    why + &side(removed, &old, Mark::Removed, Style::Red) + &side("+", &new, Mark::Added, Style::Green)
}

/// On one line, and without a first bullet, which would read as a minus.
fn unlisted(text: &str) -> String {
    squash(text.trim_start().strip_prefix("- ").unwrap_or(text))
}

/// The notes at `paths`, as they are in the copy.
pub fn resulting(review: &Review, paths: &[String]) -> String {
    let mut seen = BTreeSet::new();
    let notes = paths.iter().filter_map(|path| review.resulting(path)).filter(|(path, _)| seen.insert(*path));
    let text: String = notes.map(|(path, text)| format!("{}\n\n{text}\n", Style::Bold.of(path))).collect();
    if text.is_empty() { "The copy has no such note.".into() } else { text }
}

fn is_reversal(change: &Change) -> bool {
    !reversals::among(std::slice::from_ref(change)).is_empty()
}

fn operation(review: &Review, verdict: &Verdict) -> View {
    // An item that has had a screen of its own is not shown again.
    let unseen = || verdict.changes.iter().filter(|change| change.decision.is_none());
    let reversed = unseen().filter(|change| is_reversal(change)).map(|change| sentences(review, change));
    let is_your_loss = |change: &&Change| {
        matches!(change.effect, Effect::Archived | Effect::Dropped)
            && change.old.as_ref().is_some_and(|old| review.report().user_notes.contains(&old.file))
    };
    let lost = unseen().filter(is_your_loss).map(|change| sentences(review, change));
    let left_out = if verdict.left_out.is_empty() { String::new() } else { format!("    {}\n", verdict.left_out) };
    let weighty = section("Changes what a note says", reversed.collect())
        + &section("Your notes lose", lost.collect())
        + &section("Left out, and kept in the archive", left_out.clone());
    let list: String =
        review.items(verdict).into_iter().map(|id| format!("     {id} {}\n", label(review, id))).collect();
    let mut written: Vec<String> = verdict.changes.iter().filter_map(new_words).collect();
    // One description may replace several.
    written.dedup();
    let mut cited: Vec<_> =
        verdict.changes.iter().filter(|_| verdict.op == Op::Add).flat_map(|change| &change.evidence).collect();
    cited.dedup_by_key(|quote| quote.span());
    let grounds: String = cited.into_iter().map(|quote| changes::quote("from", quote)).collect();
    let rest = match verdict.status {
        Status::Refused => section("It asks for", list.clone()),
        _ => {
            section("In all", tally(verdict)) + &section("New words", written.concat()) + &section("Evidence", grounds)
        }
    };
    View {
        brief: changes::heading(verdict) + &weighty + &rest,
        whole: changes::whole(verdict) + &section("Left out", left_out) + &section("Items", list),
    }
}

/// "3 passages archived, 1 new text"
fn tally(verdict: &Verdict) -> String {
    let kinds = [
        (Effect::Overruled, "passage", "overruled"),
        (Effect::Dropped, "repeat", "dropped"),
        (Effect::Archived, "passage", "archived"),
        (Effect::Reworded, "line", "reworded"),
        (Effect::Added, "text", "added"),
        (Effect::PutBack, "passage", "put back"),
        (Effect::Discarded, "wording", "not used"),
        (Effect::Withheld, "item", "withheld"),
        (Effect::Relinked, "link", "updated"),
    ];
    let counted = kinds.into_iter().filter_map(|(effect, noun, verb)| {
        let number = verdict.changes.iter().filter(|change| change.effect == effect).count();
        (number > 0).then(|| format!("{} {verb}", count(number, noun)))
    });
    let counted: Vec<String> = counted.collect();
    format!("     {}\n", if counted.is_empty() { "no word changes".into() } else { counted.join(", ") })
}

fn new_words(change: &Change) -> Option<String> {
    let is_new = matches!(change.effect, Effect::Added | Effect::Reworded) && !is_reversal(change);
    let new = change.new.as_ref().filter(|_| is_new)?;
    Some(format!("    + {}\n", Style::Green.of(squash(new))))
}

/// An item in a few words, from the plan.
fn label(review: &Review, id: Id) -> String {
    let words = clip(review.words(id).unwrap_or(""), LABEL_WIDTH);
    match Item::find(review.plan(), id) {
        Some(Item::Edit(edit)) => format!("edit “{}” → “{words}”", clip(&edit.old, LABEL_WIDTH)),
        Some(Item::Drop(drop)) => format!("drop {} as {}", drop.span, drop.why),
        Some(Item::Text(_)) => format!("new text “{words}”"),
        Some(Item::Entry(listing)) => format!("entry for {}: {words}", listing.note),
        None => String::new(),
    }
}

fn item(review: &Review, verdict: &Verdict, id: Id) -> View {
    let own: Vec<&Change> = verdict.changes.iter().filter(|change| change.item == id.item).collect();
    let quoted: String = own.iter().map(|change| changes::change(change)).collect();
    let quoted = if own.is_empty() { dropped(review, id) } else { quoted };
    let heading = changes::heading(verdict);
    let whole = format!("{heading}\n  {}\n{quoted}", label(review, id));
    let reversed = own.iter().filter(|change| is_reversal(change)).map(|change| {
        let evidence = change.evidence.iter().map(|quote| changes::quote("evidence:", quote));
        sentences(review, change) + &evidence.collect::<String>()
    });
    let reversed = section("Changes what a note says", reversed.collect());
    View { brief: if reversed.is_empty() { whole.clone() } else { heading + &reversed }, whole }
}

pub fn conflict(conflict: &Question) -> View {
    let names = if conflict.is_about_a_passage() { &["Is this still true?"][..] } else { &["First:", "Second:"] };
    let names = names.iter().chain(std::iter::repeat(&"Also:"));
    let sides = names.zip(&conflict.sentences).map(|(name, side)| {
        format!("\n  {} {}\n    {}\n", Style::Bold.of(name), Style::Dim.of(side.label()), squash(&side.text))
    });
    let closed = conflict.offers.iter().filter_map(|offer| {
        let what = match offer.answer {
            Answer::First => "Keeping the first",
            Answer::Second => "Keeping the second",
            _ => "Removing it",
        };
        Some(format!("\n  {}\n", Style::Dim.of(format!("{what} is not offered: {}.", offer.problem.as_ref()?))))
    });
    let brief = format!("  {}\n{}", conflict.question, sides.chain(closed).collect::<String>());
    View { whole: if conflict.is_about_a_passage() { brief.clone() } else { changes::conflict(conflict) }, brief }
}

/// The changed lines, under the names of their files.
pub fn differences(all: &[Difference]) -> String {
    let lines = |Difference { old, new, .. }: &Difference| -> String {
        let mut parts = words::diff(old, new);
        parts.retain(|(_, text)| !text.is_empty());
        marked(&parts).trim().lines().map(|line| format!("     {line}\n")).collect()
    };
    let file = |own: &[Difference]| {
        format!("  {}\n{}", Style::Bold.of(&own[0].file), own.iter().map(lines).collect::<String>())
    };
    let text: String = all.chunk_by(|a, b| a.file == b.file).map(file).collect();
    if text.is_empty() { "  No line of the copy changes.\n".into() } else { text }
}

/// A notice for each operation that keeps an accepted item out of the copy.
pub fn still_withheld(review: &Review) -> Vec<String> {
    let has_accepted = |verdict: &&Verdict| {
        verdict.decision.is_none() && verdict.changes.iter().any(|change| change.decision == Some(Decision::Accepted))
    };
    let notice = |Verdict { id, .. }: &Verdict| {
        format!("operation {id} is still withheld, and so are its items that you accepted; pass --accept {id}")
    };
    review.report().with_status(Status::Withheld).filter(has_accepted).map(notice).collect()
}
