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
        let taken = (self.used < MAX_CHARS).then(|| shorten(text, MAX_CHARS_OF_ONE_TEXT));
        // Even an empty text takes room in the bundle.
        self.used += taken.as_ref().map_or(0, |taken| taken.chars().count() + 10);
        self.is_cut |= taken.as_deref() != Some(text);
        taken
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

pub fn shown(
    file: &str,
    digest: Digest,
    Stored {
        verdict,
        mut checks,
        inputs,
    }: Stored,
) -> Shown<'_> {
    let (has_log, mut budget) = (
        checks.iter().any(|finding| finding.check.is_program()),
        Budget::default(),
    );
    checks.sort_by_key(|finding| finding.verdict == Verdict::Pass);
    let show = |finding: &Finding| {
        Some(ShownCheck {
            check: budget.take(&described(&finding.check))?,
            verdict: finding.verdict,
            reasons: finding
                .reasons
                .iter()
                .map_while(|reason| budget.take(reason))
                .collect(),
            details: (!finding.details.is_null())
                .then(|| budget.take(&format!("{:#}", finding.details)))
                .flatten(),
        })
    };
    let checks = checks.iter().map_while(show).collect();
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
