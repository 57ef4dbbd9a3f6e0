//! The verdict that a `grader` prints.

use super::{Check, Defect, Finding, Verdict};
use crate::sandbox::{Ending, Output};
use regex::{Captures, Regex};
use serde_json::{Map, Value as Json};
use std::sync::LazyLock;

/// A string, a number, or a word that stands where a number should.
static VALUE: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\]|\\.)*"|[-+]?(?i-u:infinity|inf|nan)|-?[0-9][0-9.eE+-]*"#)
});

/// A pair of surrogates, one alone, or any other escape.
static ESCAPE: LazyLock<Result<Regex, regex::Error>> =
    LazyLock::new(|| Regex::new(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(\\u[dD][89a-fA-F]..)|\\."));

/// Half of a character becomes the replacement character.
fn mend_escape(found: &Captures) -> String {
    if found.get(1).is_some() {
        "\u{fffd}".to_owned()
    } else {
        found[0].to_owned()
    }
}

/// Python prints `NaN`, `Infinity` and halves of characters, which JSON lacks. They become text.
fn object_in(text: &str) -> Option<Map<String, Json>> {
    if let Ok(object) = serde_json::from_str(text) {
        return Some(object);
    }

    let escape = ESCAPE.as_ref().ok()?;

    let mended = VALUE.as_ref().ok()?.replace_all(text, |found: &Captures| {
        let value = &found[0];
        if value.starts_with('"') {
            return escape.replace_all(value, mend_escape).into_owned();
        }
        let is_unbounded = value.parse::<f64>().is_ok_and(|number| !number.is_finite());
        if is_unbounded {
            format!("\"{value}\"")
        } else {
            value.to_owned()
        }
    });
    serde_json::from_str(&mended).ok()
}

/// The whole output as one JSON object, or else the one that it ends with.
fn last_object(printed: &str) -> Option<Map<String, Json>> {
    let starts = printed.rmatch_indices("\n{").map(|(at, _)| at).take(100);
    [0].into_iter()
        .chain(starts)
        .find_map(|start| object_in(&printed[start..]))
}

fn take_reasons(said: &mut Map<String, Json>) -> Vec<String> {
    let mut given = Vec::new();
    for field in ["reasons", "reason"] {
        match said.remove(field) {
            Some(Json::Array(reasons)) => given.extend(reasons),
            Some(reason) => given.push(reason),
            None => {}
        }
    }
    given
        .into_iter()
        .map(|reason| match reason {
            Json::String(text) => text,
            other => other.to_string(),
        })
        .collect()
}

/// A `defects` of another shape is the grader's own, and stays among the details.
fn take_defects(said: &mut Map<String, Json>) -> Vec<Defect> {
    let Some(given) = said.get("defects") else {
        return Vec::new();
    };
    let Ok(defects) = serde_json::from_value(given.clone()) else {
        return Vec::new();
    };
    said.remove("defects");
    defects
}

pub fn finding_of_grader(check: &Check, output: &Output) -> Option<Finding> {
    let mut said = last_object(output.stdout.text().trim_start_matches('\u{feff}'))?;
    let word = said.remove("verdict")?.as_str()?.to_lowercase();
    let verdict = match (word.as_str(), output.ending) {
        ("pass", Ending::Exited(0)) => Verdict::Pass,
        // Many graders exit 1 to say `fail`. One that says `pass` and then fails has crashed.
        ("fail", Ending::Exited(0 | 1)) => Verdict::Fail,
        ("unscored", Ending::Exited(_)) => Verdict::Unscored,
        _ => return None,
    };

    let mut reasons = take_reasons(&mut said);
    let defects = take_defects(&mut said);
    let verdict = if verdict == Verdict::Pass && !defects.is_empty() {
        Verdict::Fail
    } else {
        verdict
    };
    let scaffold = said
        .remove("scaffold")
        .is_some_and(|scaffold| scaffold == true);
    reasons.extend(defects.iter().map(Defect::to_string));
    if reasons.is_empty() && verdict != Verdict::Pass {
        reasons.push(format!("the grader said `{}`", verdict.name()));
    }

    let details = match said.len() {
        0 => Json::Null,
        1 => said.remove("details").unwrap_or(said.into()),
        _ => said.into(),
    };
    Some(Finding {
        details,
        defects,
        scaffold,
        ..Finding::new(check, verdict, reasons)
    })
}
