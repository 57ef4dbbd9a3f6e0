//! A grade's checks, with those that failed first.

use crate::base::text::shorten;
use crate::checks::{Check, Finding, Verdict};
use crate::engine::{Digest, Inputs};
use serde::{Deserialize, Serialize};

const MAX_CHARS: usize = 16_000;
const MAX_CHARS_OF_ONE_TEXT: usize = 2000;

/// What is read of a grade's file.
#[derive(Deserialize)]
pub struct Stored {
    verdict: Verdict,
    checks: Vec<Finding>,
    inputs: Inputs,
}

#[derive(Serialize)]
pub struct Shown<'a> {
    file: &'a str,
    digest: Digest,
    verdict: Verdict,
    inputs: Inputs,
    has_log: bool,
    checks: Vec<ShownCheck>,
    is_cut: bool,
}

#[derive(Serialize)]
struct ShownCheck {
    check: String,
    verdict: Verdict,
    reasons: Vec<String>,
    details: Option<String>,
}

#[derive(Default)]
struct Budget {
    used: usize,
    is_cut: bool,
}

impl Budget {
    fn take(&mut self, text: &str) -> Option<String> {
        if self.used >= MAX_CHARS {
            self.is_cut = true;
            return None;
        }

        let taken = shorten(text, MAX_CHARS_OF_ONE_TEXT);
        // Even an empty text takes room in the bundle.
        self.used += taken.chars().count() + 10;
        self.is_cut |= taken != text;
        Some(taken)
    }

    fn show(&mut self, finding: &Finding) -> Option<ShownCheck> {
        let check = self.take(&described(&finding.check))?;
        let reasons = finding
            .reasons
            .iter()
            .map_while(|reason| self.take(reason))
            .collect();
        let details = if finding.details.is_null() {
            None
        } else {
            self.take(&format!("{:#}", finding.details))
        };
        Some(ShownCheck {
            check,
            verdict: finding.verdict,
            reasons,
            details,
        })
    }
}

/// Much as `grade.yaml` gives it, with its subject first.
fn described(check: &Check) -> String {
    let serde_json::Value::Object(fields) = serde_json::json!(check) else {
        return String::new();
    };
    let mut fields: Vec<_> = fields.into_iter().collect();
    fields.sort_by_key(|(name, value)| name == "contains" || !value.is_string());
    let field = |(name, value): &(String, serde_json::Value)| match value.as_str() {
        Some(text) => format!("{name}: {text}"),
        None => format!("{name}: {value}"),
    };
    fields.iter().map(field).collect::<Vec<_>>().join(", ")
}

pub fn shown(file: &str, digest: Digest, stored: Stored) -> Shown<'_> {
    let Stored {
        verdict,
        mut checks,
        inputs,
    } = stored;
    let has_log = checks.iter().any(|finding| finding.check.is_program());
    checks.sort_by_key(|finding| finding.verdict == Verdict::Pass);

    let mut budget = Budget::default();
    let checks = checks
        .iter()
        .map_while(|finding| budget.show(finding))
        .collect();
    Shown {
        file,
        digest,
        verdict,
        inputs,
        has_log,
        checks,
        is_cut: budget.is_cut,
    }
}
