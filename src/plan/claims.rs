//! Claims: what an author says that a campaign shows, with its figures bound to the scorecard.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::collections::BTreeMap;

/// The kind of ledger note that lists claims' ids when they are first sealed.
pub const NOTE: &str = "claims";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Independently reproduced.
    Strong,
    /// From one sound study.
    #[default]
    Provisional,
    /// Data without a conclusion.
    Held,
    Retracted,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Claim {
    pub id: String,
    /// Needed only in the project's own `claims.yaml`, and only if its evidence does not say.
    #[serde(skip_serializing)]
    pub campaign: Option<String>,
    #[serde(alias = "formerly_claimed")]
    pub text: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// Paths in the campaign's folder.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    /// A place in the scorecard, and the value that the text gives it, as typed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub figures: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub promote_to_strong_when: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retracted_in: Option<String>,
    /// Why it was retracted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// `claims.yaml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Registry {
    pub schema_version: Option<String>,
    #[serde(rename = "last_updated")]
    pub _last_updated: Option<String>,
    pub claims: Vec<Claim>,
    pub retracted: Vec<Claim>,
}

fn spelling_of(value: &Json) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// The one item that passes all of `field=value,...`.
fn only_fitting<'a>(items: &'a [Json], tests: &str) -> Option<&'a Json> {
    let mut fitting = items.iter().filter(|item| {
        tests.split(',').all(|test| {
            test.split_once('=')
                .is_some_and(|(field, typed)| spelling_of(&item[field]) == typed)
        })
    });
    let first = fitting.next()?;
    if fitting.next().is_some() {
        return None;
    }
    Some(first)
}

/// Follows `suites/smoke/cohorts/n=3/raw`. In a list, a step is an index or `field=value,...`.
fn look_up<'a>(scorecard: &'a Json, place: &str) -> Option<&'a Json> {
    let mut value = scorecard;
    for step in place.trim_matches('/').split('/') {
        value = match value {
            Json::Array(items) if step.contains('=') => only_fitting(items, step)?,
            Json::Array(items) => items.get(step.parse::<usize>().ok()?)?,
            _ => value.get(step)?,
        };
    }
    Some(value)
}

/// A number holds if the value rounds to it: `122.8` for 122.84, `81%` for 0.8056.
fn holds(value: &Json, typed: &str) -> bool {
    let (digits, scale) = typed
        .strip_suffix('%')
        .map_or((typed, 1.0), |digits| (digits, 100.0));
    match (value.as_f64(), digits.replace(',', "").parse::<f64>()) {
        (Some(value), Ok(stated)) => {
            let decimals = digits
                .split_once('.')
                .map_or(0, |(_, decimals)| decimals.len().min(12));
            (value * scale - stated).abs() <= 0.5 * 10f64.powi(-(decimals as i32)) + 1e-9
        }
        _ => spelling_of(value) == typed,
    }
}

impl Claim {
    /// Whether the text has a figure as a number of its own, and not as part of a longer one.
    pub fn states(&self, typed: &str) -> bool {
        let digits = typed.trim_end_matches('%').replace(',', "");
        if digits.parse::<f64>().is_err() {
            return true;
        }

        let plain = |number: &str| number.trim_matches(['.', ',', '%']).replace(',', "");
        let numbers = self
            .text
            .split(|c: char| !c.is_ascii_digit() && c != '.' && c != ',');
        numbers.map(plain).any(|number| number == plain(typed))
    }

    fn figure_fault(&self, scorecard: &Json, place: &str, typed: &str) -> Option<String> {
        if !self.states(typed) {
            return Some(format!(
                "binds {typed} to {place}, and its text does not say {typed}"
            ));
        }
        let Some(value) = look_up(scorecard, place) else {
            return Some(format!("says {typed}, and the scorecard has no {place}"));
        };
        if holds(value, typed) {
            return None;
        }

        let found = crate::base::text::shorten(&value.to_string(), 100);
        Some(format!("says {typed}, and {place} is {found}"))
    }

    /// What keeps the claim from standing. `exists` says whether the campaign's folder has a path.
    pub fn faults(&self, scorecard: &Json, exists: impl Fn(&str) -> bool) -> Vec<String> {
        if self.status == Status::Retracted {
            return Vec::new();
        }

        let figures = self
            .figures
            .iter()
            .filter_map(|(place, typed)| self.figure_fault(scorecard, place, typed));
        let evidence = self
            .evidence
            .iter()
            .filter(|path| !exists(path))
            .map(|path| format!("cites {path}, which the campaign does not publish"));
        figures
            .chain(evidence)
            .map(|fault| format!("the claim {} {fault}", self.id))
            .collect()
    }
}
