//! Replies that were cut or held no answer. They fail, and say little of what a model knows.

use super::words::listed;
use crate::results::comparison::{Pair, SuiteComparison, Tally};

/// One reply in so many is many.
const MANY: usize = 20;

fn cut(tally: &Tally) -> usize {
    tally.cut.unwrap_or(0)
}

fn no_answer(tally: &Tally) -> usize {
    tally.no_answer.unwrap_or(0)
}

fn unanswered(tally: &Tally) -> usize {
    cut(tally).saturating_add(no_answer(tally))
}

/// Whether the arm that passes less has so many more of them that they may be half of the gap.
fn could_explain(behind: &Tally, ahead: &Tally) -> bool {
    let gap = ahead.passes.saturating_sub(behind.passes);
    gap > 0 && unanswered(behind).saturating_sub(unanswered(ahead)) >= gap.div_ceil(2)
}

/// A sentence, if such replies could explain a pair's difference in passes.
pub fn explanation(suite: &SuiteComparison, pair: &Pair) -> Option<String> {
    let mut arms = [&pair.first, &pair.second];
    if pair.paired.as_ref()?.difference > 0.0 {
        arms.reverse();
    }
    let [behind, ahead] = arms;
    let lower = suite.tally_of(behind)?;
    let higher = suite.tally_of(ahead)?;
    if !could_explain(lower, higher) {
        return None;
    }
    Some(format!(
        "Replies that were cut or held no answer could explain much of the gap of {} in passes: \
         {behind} has {}, and {ahead} has {}.",
        higher.passes - lower.passes,
        unanswered(lower),
        unanswered(higher)
    ))
}

/// "a (12%) and b (6%)", or nothing if no arm has many.
fn arms_with_many(suite: &SuiteComparison, replies: fn(&Tally) -> usize) -> String {
    let mut arms = Vec::new();
    for standing in &suite.standings {
        if let Some(tally) = &standing.tally
            && replies(tally) >= tally.cells.div_ceil(MANY).max(1)
        {
            let percent = 100.0 * replies(tally) as f64 / tally.cells.max(1) as f64;
            arms.push(format!("{} ({percent:.0}%)", standing.arm));
        }
    }
    listed(arms)
}

/// What a reader of the headline must know of such replies, and what to change.
pub fn warnings(suite: &SuiteComparison) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut shown = suite.pairs.iter().filter(|pair| pair.better.is_some());
    if shown.any(|pair| explanation(suite, pair).is_some()) {
        warnings
            .push("Replies that were cut or held no answer could explain much of it.".to_owned());
    }

    let arms = arms_with_many(suite, cut);
    if !arms.is_empty() {
        warnings.push(format!(
            "Many replies of {arms} were cut, and so failed: raise `limits` or the context."
        ));
    }
    let arms = arms_with_many(suite, no_answer);
    if !arms.is_empty() {
        warnings.push(format!(
            "No answer was found in many replies of {arms}: read some, and check that the prompt \
             asks for the form that the scorer reads."
        ));
    }
    let arms = arms_with_many(suite, unanswered);
    if warnings.is_empty() && !arms.is_empty() {
        warnings.push(format!(
            "Many replies of {arms} were cut or held no answer."
        ));
    }
    warnings
}
