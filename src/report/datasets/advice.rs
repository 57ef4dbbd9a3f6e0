//! What to change when many of a data set's replies failed for another reason than being wrong.

use super::set::{Set, has_no_answer};
use crate::agent::Finish;
use crate::agent::limits::Limit;
use crate::checks::Verdict;
use crate::results::items::CUTS;
use crate::results::scorecard::{CellScore, Score};
use crate::scorers::exact::AMONG_OTHER_WORDS;

/// From one reply in this many, a kind of failure may decide the score.
const ONE_IN: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Trouble {
    Cut,
    NoAnswer,
    Unscored,
    AmongOtherWords,
}

/// The replies with one trouble.
pub struct Count {
    pub trouble: Trouble,
    pub replies: usize,
    pub is_many: bool,
}

fn is_among_other_words(cell: &CellScore) -> bool {
    cell.corrected == Verdict::Fail && cell.reason.as_deref() == Some(AMONG_OTHER_WORDS)
}

/// The troubles that some reply had, the commonest first.
pub fn counts(set: &Set, score: &Score) -> Vec<Count> {
    let cut = score.cut();
    let no_answer = score.no_answer.unwrap_or(0);
    let wordy = set.cells().filter(|cell| is_among_other_words(cell));
    let numbers = [
        (Trouble::Cut, cut),
        (Trouble::NoAnswer, no_answer),
        (Trouble::Unscored, score.unscored),
        (Trouble::AmongOtherWords, wordy.count()),
    ];

    let is_many = |replies: usize| replies * ONE_IN >= score.cells;
    let mut counts = Vec::new();
    for (trouble, replies) in numbers {
        if replies > 0 {
            counts.push(Count {
                trouble,
                replies,
                is_many: is_many(replies),
            });
        }
    }
    counts.sort_by_key(|count| std::cmp::Reverse(count.replies));

    // Several small troubles can add up, and then the commonest is the one to mend.
    let together = counts.iter().map(|count| count.replies).sum();
    if let Some(commonest) = counts.first_mut() {
        commonest.is_many = is_many(together);
    }
    counts
}

fn for_token_limit(set: &Set) -> String {
    let Some(limit) = set.facts.limits.get(Limit::ReplyTokens) else {
        return "the server's own limit on a reply's tokens (then set `limits.reply_tokens`, so \
            that they are asked again)"
            .to_owned();
    };
    let mut cut = set
        .cells()
        .filter(|cell| cell.finish.as_deref() == Some(Finish::TokenLimit.name()));
    if cut.any(|cell| cell.provenance.tokens_estimated || cell.completion_tokens >= Some(limit)) {
        return format!("`limits.reply_tokens` (now {limit})");
    }
    format!(
        "the server's own limit, which cut them before `limits.reply_tokens` did (then change that \
         from {limit}, so that they are asked again)"
    )
}

fn limit_behind(set: &Set, finish: Finish) -> String {
    match (finish, set.facts.limits.get(Limit::WallS)) {
        (Finish::TokenLimit, _) => for_token_limit(set),
        (Finish::ContextFull, _) => "the context, in the server and as `serve.context`".to_owned(),
        (_, Some(seconds)) => format!("`limits.wall_s` (now {seconds})"),
        (_, None) => "`limits.wall_s`".to_owned(),
    }
}

/// Each limit that cut a reply, beginning with the one that cut most.
fn for_cuts(set: &Set, score: &Score) -> String {
    let mut finishes = CUTS.to_vec();
    finishes.retain(|finish| score.finishes.contains_key(finish.name()));
    finishes.sort_by_key(|finish| std::cmp::Reverse(score.finishes.get(finish.name())));

    let limits: Vec<_> = finishes
        .into_iter()
        .map(|finish| limit_behind(set, finish))
        .collect();
    format!("raise {}", limits.join(" and "))
}

fn show(set: &Set, test: fn(&CellScore) -> bool) -> String {
    let address = set.example(test).map(|cell| set.address(cell));
    format!("`mmbt show {}`", address.unwrap_or_default())
}

impl Trouble {
    /// What follows a number of replies.
    pub fn words(self) -> &'static str {
        match self {
            Self::Cut => "cut short",
            Self::NoAnswer => "with no answer found",
            Self::Unscored => "unscored",
            Self::AmongOtherWords => "failed with the answer among other words",
        }
    }

    pub fn remedy(self, set: &Set, score: &Score) -> String {
        match self {
            Self::Cut => for_cuts(set, score),
            Self::NoAnswer => format!(
                "look with {}, and change `prompt` or `score` (a new `score` needs no model)",
                show(set, has_no_answer)
            ),
            Self::Unscored => format!(
                "see why with {}",
                show(set, |cell| cell.corrected == Verdict::Unscored)
            ),
            Self::AmongOtherWords => format!(
                "look with {}, and to accept such replies set `score: contains` (that needs no \
                 model)",
                show(set, is_among_other_words)
            ),
        }
    }
}
