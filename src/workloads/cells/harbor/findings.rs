//! What a Harbor task's tests found, in the live container or on its archived files.

use crate::base::Result;
use crate::checks::reward::rule::Rewards;
use crate::checks::{Finding, Judgement, Verdict};
use crate::engine::Digest;
use crate::engine::format::Format;
use crate::plan::Grader;
use crate::results::rewards::Numeric;
use crate::results::scorecard::Tested;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;

/// Among a finding's details.
const TESTED: &str = "tested";

/// The tests, as they ran while the container still held what its archive cannot.
#[derive(Serialize, Deserialize)]
pub struct LiveTests {
    format: Format<1>,
    not_archived: Vec<String>,
    /// Of `tests/`, and of who ran them.
    tests: Digest,
    verdict: Verdict,
    reasons: Vec<String>,
    details: Json,
    pub(super) log: String,
}

fn tests_of(grader: &Grader) -> Digest {
    Digest::of_json(&(
        grader.key,
        grader.verifier.as_ref().map(|verifier| &verifier.actor),
    ))
}

pub fn judgement_of(finding: Finding, log: String) -> Judgement {
    Judgement {
        verdict: finding.verdict,
        checks: vec![finding],
        files: BTreeMap::new(),
        log,
    }
}

/// Absent unless the archive that `grader` judged lacks something.
pub fn tested(grader: &Grader, judgement: &Judgement) -> Option<Tested> {
    grader.verifier.as_ref()?;
    let finding = judgement.checks.first()?;
    Tested::deserialize(&finding.details[TESTED]).ok()
}

/// Empty for any other kind of task.
pub fn rewards(grader: &Grader, judgement: &Judgement) -> Numeric {
    let Some(verifier) = &grader.verifier else {
        return Numeric::default();
    };
    let is_in_doubt =
        judgement.verdict == Verdict::Unscored && tested(grader, judgement) == Some(Tested::Files);
    let finding = judgement.checks.first();
    match finding.and_then(|finding| Rewards::in_details(&finding.details)) {
        Some(rewards) if !is_in_doubt => Numeric {
            score: rewards.score(&verifier.reward),
            raw_score: None,
            rewards: Some(rewards.by_key()),
        },
        _ => Numeric {
            rewards: Some(BTreeMap::new()),
            ..Numeric::default()
        },
    }
}

impl LiveTests {
    pub(super) fn of(tested: Result<Judgement>, grader: &Grader, not_archived: &[String]) -> Self {
        let mut live = Self {
            format: Format::FIRST,
            not_archived: not_archived.iter().take(100).cloned().collect(),
            tests: tests_of(grader),
            verdict: Verdict::Unscored,
            reasons: Vec::new(),
            details: Json::Null,
            log: String::new(),
        };
        match tested {
            Ok(mut judgement) => {
                live.verdict = judgement.verdict;
                live.log = judgement.log;
                if let Some(finding) = judgement.checks.pop() {
                    live.reasons = finding.reasons;
                    live.details = finding.details;
                }
            }
            Err(error) => {
                live.reasons = vec![error.first_line()];
                live.log = error.message;
            }
        }
        live
    }

    pub(super) fn are_those_of(&self, grader: &Grader) -> bool {
        self.tests == tests_of(grader)
    }

    /// By the grader's rule, which may not be the one that they ran under. Absent if they gave no
    /// reward.
    pub(super) fn finding(&self, grader: &Grader) -> Option<Finding> {
        let rewards = Rewards::in_details(&self.details)?;
        let check = grader.checks.first()?;
        let verifier = grader.verifier.as_ref()?;
        Some(rewards.finding(check, &verifier.reward))
    }

    pub(super) fn mark(&self, judgement: &mut Judgement, tested: Tested) {
        for finding in &mut judgement.checks {
            finding.details[TESTED] = json!(tested);
            finding.details["not_archived"] = json!(self.not_archived);
        }
    }

    /// The files alone may fail for what they lack, or pass because a harmful process is gone. So
    /// only a pass stands, and only if the whole container did not fail.
    pub(super) fn reconcile(&self, grader: &Grader, mut of_files: Judgement) -> Judgement {
        self.mark(&mut of_files, Tested::Files);
        let failed_live = self
            .finding(grader)
            .is_some_and(|live| live.verdict == Verdict::Fail);
        if of_files.verdict == Verdict::Pass && !failed_live {
            return of_files;
        }

        let mut reasons = Vec::new();
        if self.verdict == Verdict::Unscored {
            reasons.extend_from_slice(&self.reasons);
        }
        let lacking = self.not_archived[..self.not_archived.len().min(3)].join(", ");
        reasons.push(format!(
            "these tests give `{}` on the files, which lack {lacking}; \
             to settle it, `mmbt invalidate` every replicate of the task",
            of_files.verdict.name()
        ));

        of_files.verdict = Verdict::Unscored;
        if let Some(finding) = of_files.checks.first_mut() {
            finding.verdict = Verdict::Unscored;
            finding.reasons.splice(..0, reasons);
        }
        of_files
    }
}
