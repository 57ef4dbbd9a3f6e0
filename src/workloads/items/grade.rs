//! One reply's grade, where no program is needed to give it.

use super::sheet::Case;
use crate::agent::Finish;
use crate::base::text::{one_line, shorten};
use crate::base::{Error, Result, is_default};
use crate::checks::Verdict;
use crate::plan::dataset::Scorer;
use crate::scorers::{Key, Mark, pattern_match};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const MAX_EXTRACTED_CHARS: usize = 500;
const MAX_REASON_CHARS: usize = 300;

#[serde_with::skip_serializing_none]
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Grade {
    pub verdict: Verdict,
    /// From 0 to 1.
    pub score: f64,
    /// What the scorer read as the reply's answer.
    pub extracted: Option<String>,
    /// The reply ended normally, and the scorer found nothing in it to judge.
    #[serde(default, skip_serializing_if = "is_default")]
    pub no_answer: bool,
    pub reason: Option<String>,
}

impl Grade {
    pub fn new(verdict: Verdict, reason: Option<&str>) -> Self {
        Self {
            verdict,
            score: f64::from(verdict == Verdict::Pass),
            extracted: None,
            no_answer: false,
            reason: reason.map(|reason| shorten(&one_line(reason), MAX_REASON_CHARS)),
        }
    }

    pub fn unscored(reason: &str) -> Self {
        Self::new(Verdict::Unscored, Some(reason))
    }

    pub fn with_extracted(mut self, extracted: Option<&str>) -> Self {
        self.extracted = extracted.map(|text| shorten(text, MAX_EXTRACTED_CHARS));
        self
    }

    /// The grade of a reply that did not end normally. A cut reply fails whatever it holds, since
    /// the model had not come to its last word.
    pub fn by_ending(case: &Case) -> Option<Self> {
        let finish = case.entry.finish?;
        let detail = case.entry.detail.as_deref().unwrap_or_default();
        let reason = match finish {
            Finish::Done => return None,
            Finish::TokenLimit => "the reply was cut at its limit of tokens",
            Finish::TimeLimit => "the reply was cut at its limit of time",
            Finish::ContextFull => "the prompt and the reply did not fit in the context",
            Finish::MalformedCall => "the server could not parse the model's tool call",
            Finish::ServerError => return Some(Self::unscored(detail)),
            _ => return Some(Self::unscored(finish.why_unscored().unwrap_or(detail))),
        };
        Some(Self::new(Verdict::Fail, Some(reason)))
    }
}

impl From<Mark> for Grade {
    fn from(mark: Mark) -> Self {
        let verdict = if mark.passed {
            Verdict::Pass
        } else {
            Verdict::Fail
        };
        let grade = Self::new(verdict, mark.reason.as_deref());
        Self {
            score: mark
                .score
                .map_or(grade.score, |score| crate::base::round(score, 6)),
            no_answer: !mark.passed && mark.extracted.is_none(),
            ..grade.with_extracted(mark.extracted.as_deref())
        }
    }
}

fn by_marks(cases: &[Case], mark: impl Fn(&Case) -> Mark + Sync) -> Vec<Grade> {
    let grade = |case| Grade::by_ending(case).unwrap_or_else(|| mark(case).into());
    cases.par_iter().with_min_len(32).map(grade).collect()
}

fn builtin_mark(case: &Case, labels: &[String]) -> Mark {
    let key = Key {
        answer: &case.answer.answer,
        prompt: case.question.prompt(),
        tools: &case.question.tools,
        labels,
    };
    let scorer = case.answer.scorer;
    scorer.map_or_else(Mark::no_answer, |scorer| {
        scorer.score(&case.text(), &case.calls(), &key)
    })
}

/// Absent for a scorer that runs programs.
pub fn without_programs(scorer: &Scorer, cases: &[Case]) -> Result<Option<Vec<Grade>>> {
    Ok(match scorer {
        Scorer::Builtin { labels } => Some(by_marks(cases, |case| builtin_mark(case, labels))),
        Scorer::Regex(pattern) => {
            let pattern = regex::Regex::new(pattern).map_err(Error::failed)?;
            Some(by_marks(cases, |case| {
                let text = case.text();
                Mark::against_any(&case.answer.answer, |answer| {
                    pattern_match::score(&text, &pattern, answer)
                })
            }))
        }
        Scorer::Tests { .. } | Scorer::Program { .. } => None,
    })
}
