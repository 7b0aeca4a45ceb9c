//! The experiment's arithmetic.

use std::collections::BTreeSet;

use serde::Serialize;

use super::condition::{Condition, Grade, Trial};
use super::questions::Question;
use crate::text::matches;

#[derive(Serialize)]
pub struct Score {
    pub correct: usize,
    pub partial: usize,
    pub wrong: usize,
    pub ungraded: usize,
    /// Wilson's 95% interval for the share that is correct.
    pub interval: [f64; 2],
}

#[derive(Serialize)]
pub struct Row {
    pub condition: &'static str,
    pub set: String,
    pub questions: usize,
    pub index_is_cut: bool,
    pub runs: Vec<Score>,
    pub mean_input_tokens: f64,
    pub mean_bytes_read: f64,
    pub mean_tool_calls: f64,
    /// The share of answers for which the folder was listed.
    pub listed: f64,
    /// Of answering, without grading, and whether or not the replies were cached.
    pub cost: Option<f64>,
}

#[derive(Serialize)]
pub struct Worse {
    pub id: usize,
    pub question: String,
    pub note: String,
    /// In how many runs it was correct, under the same limit.
    pub before: usize,
    pub after: usize,
    /// The rewrite overruled its evidence on purpose, so the expected answer is out of date.
    pub overruled: bool,
}

fn wilson(correct: usize, total: usize) -> [f64; 2] {
    const Z: f64 = 1.96;
    let (share, total) = (correct as f64 / total.max(1) as f64, total.max(1) as f64);
    let spread = Z * (share * (1.0 - share) / total + Z * Z / (4.0 * total * total)).sqrt();
    [-spread, spread].map(|side| ((share + Z * Z / (2.0 * total) + side) / (1.0 + Z * Z / total)).clamp(0.0, 1.0))
}

pub fn rows(conditions: &[Condition], questions: &[Question], trials: &[Trial], runs: usize) -> Vec<Row> {
    let sets: BTreeSet<&str> = questions.iter().map(|question| question.set.as_str()).collect();
    let row = |set: &str, condition: &Condition| {
        let own: Vec<&Trial> = trials
            .iter()
            .filter(|trial| trial.condition == condition.name && questions[trial.question - 1].set == set)
            .collect();
        let mean = |value: fn(&Trial) -> usize| {
            own.iter().map(|trial| value(trial)).sum::<usize>() as f64 / own.len().max(1) as f64
        };
        let score = |run: usize| {
            let with =
                |grade: Option<Grade>| own.iter().filter(|trial| trial.run == run && trial.grade == grade).count();
            let [correct, partial, wrong] =
                [Grade::Correct, Grade::Partial, Grade::Wrong].map(|grade| with(Some(grade)));
            Score { correct, partial, wrong, ungraded: with(None), interval: wilson(correct, own.len() / runs) }
        };
        Row {
            condition: condition.name,
            set: set.to_owned(),
            questions: own.len() / runs,
            index_is_cut: condition.index_is_cut(),
            runs: (1..=runs).map(score).collect(),
            mean_input_tokens: mean(|trial| trial.input_tokens),
            mean_bytes_read: mean(|trial| trial.bytes_read),
            mean_tool_calls: mean(|trial| trial.tool_calls),
            listed: mean(|trial| trial.listed.into()),
            cost: own.iter().map(|trial| trial.cost).sum(),
        }
    };
    sets.into_iter()
        .rev()
        .flat_map(|set| conditions.iter().map(move |condition| (set, condition)))
        .map(|(set, condition)| row(set, condition))
        .collect()
}

/// `overruled` holds the file and the old text of everything that the rewrite overruled.
pub fn worse(
    questions: &[Question],
    trials: &[Trial],
    [before, after]: [&str; 2],
    overruled: &[(String, String)],
) -> Vec<Worse> {
    let correct = |id: usize, condition: &str| {
        trials
            .iter()
            .filter(|trial| (trial.question, trial.condition, trial.grade) == (id, condition, Some(Grade::Correct)))
            .count()
    };
    let compared = questions.iter().zip(1..).map(|(question, id)| {
        let overlaps =
            |old: &str| !matches(old, &question.evidence).is_empty() || !matches(&question.evidence, old).is_empty();
        Worse {
            id,
            question: question.question.clone(),
            note: question.note.clone(),
            before: correct(id, before),
            after: correct(id, after),
            overruled: overruled.iter().any(|(file, old)| *file == question.note && overlaps(old)),
        }
    });
    compared.filter(|question| question.after < question.before).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_matches_the_textbook() {
        let [low, high] = wilson(15, 20);
        assert!((low - 0.5313).abs() < 0.001 && (high - 0.8881).abs() < 0.001);
    }
}
