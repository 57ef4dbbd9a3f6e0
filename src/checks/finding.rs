//! What checks found, and what that adds up to.

use super::Check;
use crate::base::is_default;
use crate::engine::Digest;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Unscored,
}

/// How far a long piece of work got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// The artifacts are not there.
    TerminalFailure,
    /// They are there, as empty forms.
    ScaffoldAndStop,
    ShippedWithDefects,
    SubstantivePass,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Defect {
    pub place: String,
    pub what: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub check: Check,
    pub verdict: Verdict,
    /// Why it did not pass. The defects are among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defects: Vec<Defect>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub scaffold: bool,
    /// Whatever else a grader printed.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub details: Json,
    /// It is unscored because this machine lacks something that another may have.
    #[serde(skip)]
    pub blames_machine: bool,
    /// It is unscored only because a step of unclear meaning failed, and the rest passed.
    #[serde(skip)]
    pub is_in_doubt: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub checks: Vec<Finding>,
    /// The files that checks name, with their digests where they exist.
    pub files: BTreeMap<String, Option<Digest>>,
    /// What programs printed. It holds times, so it is kept apart and never compared.
    #[serde(skip)]
    pub log: String,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// All checks must hold, so one that failed decides, even if another gave no verdict.
    pub fn of_all<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut verdict = Self::Pass;
        for finding in findings {
            match finding.verdict {
                Self::Fail => return Self::Fail,
                Self::Unscored => verdict = Self::Unscored,
                Self::Pass => {}
            }
        }
        verdict
    }
}

impl Class {
    pub fn name(self) -> &'static str {
        match self {
            Self::TerminalFailure => "terminal failure",
            Self::ScaffoldAndStop => "scaffold and stop",
            Self::ShippedWithDefects => "shipped with defects",
            Self::SubstantivePass => "substantive pass",
        }
    }
}

impl Defect {
    pub fn new(place: impl Into<String>, what: impl Into<String>) -> Self {
        Self {
            place: place.into(),
            what: what.into(),
        }
    }
}

impl std::fmt::Display for Defect {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}: {}", self.place, self.what)
    }
}

impl Finding {
    pub fn new(check: &Check, verdict: Verdict, reasons: impl IntoIterator<Item = String>) -> Self {
        Self {
            check: check.clone(),
            verdict,
            reasons: reasons.into_iter().collect(),
            defects: Vec::new(),
            scaffold: false,
            details: Json::Null,
            blames_machine: false,
            is_in_doubt: false,
        }
    }

    pub fn unscored(check: &Check, reason: impl Into<String>) -> Self {
        Self::new(check, Verdict::Unscored, [reason.into()])
    }

    pub fn of_machine(check: &Check, reason: String) -> Self {
        Self {
            blames_machine: true,
            ..Self::unscored(check, reason)
        }
    }

    /// A pass if there are none.
    pub fn of_defects(check: &Check, defects: Vec<Defect>) -> Self {
        let verdict = if defects.is_empty() {
            Verdict::Pass
        } else {
            Verdict::Fail
        };
        let finding = Self::new(check, verdict, defects.iter().map(Defect::to_string));
        Self { defects, ..finding }
    }
}

impl Judgement {
    /// The reasons for the verdict, most telling first.
    pub fn reasons(&self) -> impl Iterator<Item = &String> {
        let (deciding, other): (Vec<_>, Vec<_>) = self
            .checks
            .iter()
            .partition(|finding| finding.verdict == self.verdict);
        deciding
            .into_iter()
            .chain(other)
            .filter(|finding| finding.verdict != Verdict::Pass)
            .flat_map(|finding| &finding.reasons)
    }

    /// Whether the artifacts exist: by the `shipped` checks, or else by the files that checks name.
    pub fn is_shipped(&self) -> Option<bool> {
        if self.verdict == Verdict::Pass {
            return Some(true);
        }

        let gate: Vec<_> = self
            .checks
            .iter()
            .filter(|finding| finding.check.shipped)
            .collect();
        if !gate.is_empty() {
            return match Verdict::of_all(gate) {
                Verdict::Unscored => None,
                verdict => Some(verdict == Verdict::Pass),
            };
        }

        if self.files.is_empty() {
            return None;
        }
        let empty = Digest::of("");
        let mut digests = self.files.values();
        Some(digests.all(|digest| digest.is_some_and(|digest| digest != empty)))
    }

    pub fn class(&self) -> Option<Class> {
        self.class_given(self.is_shipped())
    }

    pub fn class_given(&self, is_shipped: Option<bool>) -> Option<Class> {
        match (self.verdict, is_shipped) {
            (Verdict::Pass, _) => Some(Class::SubstantivePass),
            (_, Some(false)) => Some(Class::TerminalFailure),
            (Verdict::Unscored, _) | (_, None) => None,
            _ if self.checks.iter().any(|finding| finding.scaffold) => Some(Class::ScaffoldAndStop),
            _ => Some(Class::ShippedWithDefects),
        }
    }

    /// A reason that comes without a place gets its check's file, or else the whole workspace.
    pub fn defects(&self) -> Vec<Defect> {
        let mut defects = Vec::new();
        for finding in &self.checks {
            if finding.verdict != Verdict::Fail {
                continue;
            }
            let place = finding.check.named_file().map_or(".", String::as_str);
            let unplaced = finding.reasons.len().saturating_sub(finding.defects.len());
            for reason in &finding.reasons[..unplaced] {
                defects.push(Defect::new(place, reason));
            }
            defects.extend_from_slice(&finding.defects);
        }
        defects
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_is_shown_as_it_is_stored() {
        for verdict in [Verdict::Pass, Verdict::Fail, Verdict::Unscored] {
            assert_eq!(serde_json::json!(verdict), verdict.name());
        }
    }
}
