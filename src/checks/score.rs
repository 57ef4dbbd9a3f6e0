//! The `score` that a `grader` may print beside its verdict.
//!
//! It is read from a finding's details, where it has always been kept, so no stored grade changes.

use super::{Finding, Judgement, Verdict};
use crate::base::round;
use crate::base::text::shorten;
use crate::stats::scores::{is_share, mean};
use serde_json::Value as Json;

/// What graders printed as their `score`. Of several, the greatest holds for all.
#[derive(Debug, Default, PartialEq, PartialOrd)]
pub enum Scale {
    #[default]
    Unprinted,
    ZeroToOne,
    /// With what was printed.
    Other(String),
}

impl Scale {
    /// Whether it says more of the graders than `other` does.
    pub fn outranks(&self, other: &Self) -> bool {
        self > other && !matches!(other, Self::Other(_))
    }
}

fn printed_score(finding: &Finding) -> Option<&Json> {
    if finding.check.grader.is_none() || finding.verdict == Verdict::Unscored {
        return None;
    }
    finding
        .details
        .get("score")
        .filter(|score| !score.is_null())
}

impl Judgement {
    pub fn scale(&self) -> Scale {
        let mut scale = Scale::Unprinted;
        for printed in self.checks.iter().filter_map(printed_score) {
            if !printed.as_f64().is_some_and(is_share) {
                return Scale::Other(shorten(&printed.to_string(), 40));
            }
            scale = Scale::ZeroToOne;
        }
        scale
    }

    /// The mean of the printed scores, or 1 for a pass without any. It is 0 if a check without a
    /// score did not pass, and absent if a score is on another scale.
    pub fn score(&self) -> Option<f64> {
        let mut scores = Vec::new();
        let mut others_pass = true;
        for finding in &self.checks {
            match printed_score(finding) {
                Some(printed) => scores.push(printed.as_f64().filter(|score| is_share(*score))?),
                None => others_pass &= finding.verdict == Verdict::Pass,
            }
        }
        if scores.is_empty() || !others_pass {
            return Some(f64::from(others_pass));
        }
        Some(round(mean(&scores), 6))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn judged(findings: &Json) -> Judgement {
        let findings = findings.as_array().unwrap().iter().map(|finding| {
            let details = json!({"score": finding[1]});
            json!({"check": {"grader": "g"}, "verdict": finding[0], "details": details})
        });
        let checks: Vec<_> = findings.collect();
        serde_json::from_value(json!({"verdict": "fail", "checks": checks, "files": {}})).unwrap()
    }

    #[test]
    fn a_cells_score_follows_from_all_its_checks() {
        use Scale::*;
        let other = |printed: &str| Other(printed.to_owned());
        for (findings, score, scale) in [
            (json!([["pass", null]]), Some(1.0), Unprinted),
            (json!([["fail", null]]), Some(0.0), Unprinted),
            (json!([["unscored", -1]]), Some(0.0), Unprinted),
            (json!([["fail", 0.25], ["pass", 1]]), Some(0.625), ZeroToOne),
            (json!([["fail", 0.5], ["pass", null]]), Some(0.5), ZeroToOne),
            (json!([["pass", 0.5], ["fail", null]]), Some(0.0), ZeroToOne),
            (json!([["pass", 1], ["unscored", 1]]), Some(0.0), ZeroToOne),
            (json!([["fail", null], ["pass", 87]]), None, other("87")),
            (json!([["pass", "NaN"]]), None, other("\"NaN\"")),
        ] {
            let judgement = judged(&findings);
            assert_eq!(judgement.score(), score, "{findings}");
            assert_eq!(judgement.scale(), scale, "{findings}");
        }
    }
}
