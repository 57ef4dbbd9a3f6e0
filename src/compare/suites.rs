//! Which suites of the arms are set against each other.

use super::arm::Arm;
use super::family::Suite;
use super::table;
use crate::base::text::suggest;
use crate::base::{Error, Result};
use crate::plan::compare::Terms;
use std::collections::BTreeSet;

/// Digests, not names, say whether tasks are the same.
/// So arms of one suite each are paired whatever it is called.
pub fn suite_of<'a>(arms: &[Arm], arm: &'a Arm, name: &str) -> Option<(&'a String, &'a Suite)> {
    let mut named = arm.suites.get_key_value(name);
    if named.is_none() && has_one_suite_each(arms) {
        named = arm.suites.iter().next();
    }
    named.map(|(name, suite)| (name, &**suite))
}

fn has_one_suite_each(arms: &[Arm]) -> bool {
    arms.iter().all(|arm| arm.suites.len() <= 1)
}

fn unknown_name(what: &str, name: &str, known: BTreeSet<&str>) -> Error {
    Error::bad_input(format!("no arm has the {what} `{name}`")).hint(suggest(name, known))
}

/// Refuses a suite or a task that the terms name and no arm has.
fn check_names(arms: &[Arm], terms: &Terms, suites: &[&str]) -> Result<()> {
    let are_all_imported = suites.iter().all(|suite| *suite == table::SUITE);
    if let Some(suite) = terms.suite.as_deref()
        && !suites.contains(&suite)
        && !are_all_imported
    {
        return Err(unknown_name(
            "suite",
            suite,
            suites.iter().copied().collect(),
        ));
    }

    let suites = || arms.iter().flat_map(|arm| arm.suites.values());
    let is_known = |task: &String| suites().any(|suite| suite.families.contains_key(task));
    let Some(task) = terms.tasks.iter().find(|task| !is_known(task)) else {
        return Ok(());
    };
    let what = if suites().all(|suite| suite.is_dataset()) {
        "item"
    } else {
        "task"
    };
    let known = suites().flat_map(|suite| suite.families.keys());
    Err(unknown_name(
        what,
        task,
        known.map(String::as_str).collect(),
    ))
}

pub fn chosen<'a>(arms: &'a [Arm], terms: &'a Terms) -> Result<Vec<&'a str>> {
    let known: Vec<_> = arms
        .iter()
        .flat_map(|arm| arm.suites.keys().map(String::as_str))
        .collect();
    check_names(arms, terms, &known)?;

    let shared: BTreeSet<_> = known
        .iter()
        .copied()
        .filter(|name| known.iter().filter(|other| *other == name).count() > 1)
        .collect();

    Ok(match &terms.suite {
        Some(suite) => vec![suite.as_str()],
        None if has_one_suite_each(arms) || shared.is_empty() => {
            vec![known.first().copied().unwrap_or(table::SUITE)]
        }
        None => shared.into_iter().collect(),
    })
}
