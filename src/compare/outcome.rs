//! The little that a comparison keeps of each cell, so that it need not hold its arms' scorecards.

use super::series::Value;
use crate::checks::Verdict;
use crate::plan::compare::ScoreKind;
use crate::results::items::CUTS;
use crate::results::scorecard::CellScore;

#[derive(Clone)]
pub struct Outcome {
    raw: Value,
    corrected: Value,
    pub is_cut: bool,
    /// It repeats an earlier replicate.
    pub is_repeat: bool,
    pub was_asked: bool,
    pub wall_s: Option<f64>,
    pub tokens: Option<f64>,
}

impl Outcome {
    /// With `verdicts_are_scores`, a cell without a score has 1 for a pass and otherwise 0.
    pub fn of(cell: &CellScore, verdicts_are_scores: bool) -> Self {
        let no_answer = cell.item.as_ref().is_some_and(|item| item.no_answer);
        let [raw, corrected] = [ScoreKind::Raw, ScoreKind::Corrected].map(|kind| {
            let verdict = kind.verdict(cell);
            let mut score = cell.numeric.counted(kind);
            if verdicts_are_scores {
                score.get_or_insert(f64::from(verdict == Verdict::Pass));
            }
            Value {
                verdict,
                score,
                no_answer: no_answer && verdict != Verdict::Pass,
            }
        });
        let finish = cell.finish.as_deref();
        Self {
            raw,
            corrected,
            is_cut: CUTS.iter().any(|cut| finish == Some(cut.name())),
            is_repeat: cell.same_as.is_some(),
            was_asked: cell.was_asked(),
            wall_s: cell.wall_s,
            tokens: cell.completion_tokens.map(|tokens| tokens as f64),
        }
    }

    pub fn value(&self, kind: ScoreKind) -> Value {
        kind.pick(self.raw, self.corrected)
    }
}
