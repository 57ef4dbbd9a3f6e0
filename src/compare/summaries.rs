//! Finds the rows of totals in the tables of imported arms.
//! An arm may well be called `all`, and a family `sum`.

use super::table::{ARM_COLUMNS, FAMILY_COLUMNS, NUMBERS};
use crate::base::Result;
use crate::plan::import::Source;
use crate::plan::table::{self, Row, tidy};
use std::collections::{BTreeMap, BTreeSet};

fn name(row: &Row, column: &str) -> String {
    row.text(column).unwrap_or_default().to_lowercase()
}

fn number(row: &Row, column: &str) -> Option<f64> {
    row.number(column).ok().flatten()
}

/// A real arm of such a name has a model, and families of its own.
fn is_summary_of_arms(row: &Row, families: &[Row]) -> bool {
    if !row.looks_like_summary("arm") {
        return false;
    }
    let is_model =
        |model: &str| model.contains(char::is_alphabetic) && !tidy::is_summary_label(model);
    let has_families = families
        .iter()
        .any(|family| name(family, "arm") == name(row, "arm"));
    !(row.text("model").is_some_and(is_model) && has_families)
}

/// Whether rows under one label, such as `Total`, sum up the `plain` rows of their arms.
fn sum_up_families(labelled: &[&Row], plain: &BTreeMap<String, Vec<&Row>>) -> Result<bool> {
    let mut could_all_be_summaries = true;
    for row in labelled {
        let others = plain.get(&name(row, "arm")).map_or(&[][..], Vec::as_slice);
        let (Some(n), Some(passes)) = (number(row, "n"), number(row, "raw_passes")) else {
            return Ok(true);
        };
        let has_other_n = others
            .first()
            .is_some_and(|other| number(other, "n") != Some(n));
        if row.text("family").is_none() || has_other_n || passes > n || passes.fract() != 0.0 {
            return Ok(true);
        }

        let total: f64 = others
            .iter()
            .filter_map(|other| number(other, "raw_passes"))
            .sum();
        let mean = total / others.len() as f64;
        could_all_be_summaries &= !others.is_empty() && (passes == total || passes == mean.round());
    }

    match labelled.first() {
        Some(row) if could_all_be_summaries => {
            let label = row.text("family").unwrap_or_default();
            Err(row
                .error(format_args!(
                    "`{label}` could be a family, or a summary of the others"
                ))
                .hint("remove its rows, or give the family another name"))
        }
        _ => Ok(false),
    }
}

/// The names in the column `family` that stand for no family.
fn summary_labels(rows: &[Row]) -> Result<BTreeSet<String>> {
    let mut plain = BTreeMap::<_, Vec<_>>::new();
    let mut labelled = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        if row.looks_like_summary("family") {
            labelled.entry(name(row, "family")).or_default().push(row);
        } else {
            plain.entry(name(row, "arm")).or_default().push(row);
        }
    }

    let mut labels = BTreeSet::new();
    for (label, rows) in labelled {
        if sum_up_families(&rows, &plain)? {
            labels.insert(label);
        }
    }
    Ok(labels)
}

/// The two tables as they are published.
pub fn tidied(
    (arms_text, arms_file): Source,
    (families_text, families_file): Source,
) -> Result<[Source; 2]> {
    let arms = table::read(&arms_text, &arms_file, &ARM_COLUMNS)?;
    let families = table::read(&families_text, &families_file, &FAMILY_COLUMNS)?;

    let (summaries, arms): (Vec<_>, Vec<_>) = arms
        .into_iter()
        .partition(|row| is_summary_of_arms(row, &families));
    let arms_text = tidy::rewrite(&arms_text, &arms, &summaries, NUMBERS)?;

    let names: BTreeSet<_> = arms.iter().map(|row| name(row, "arm")).collect();
    let (mut summaries, families): (Vec<_>, Vec<_>) = families
        .into_iter()
        .partition(|row| row.looks_like_summary("arm") && !names.contains(&name(row, "arm")));
    let labels = summary_labels(&families)?;
    let (of_families, families): (Vec<_>, Vec<_>) = families
        .into_iter()
        .partition(|row| row.looks_like_summary("family") && labels.contains(&name(row, "family")));
    summaries.extend(of_families);
    let families_text = tidy::rewrite(&families_text, &families, &summaries, NUMBERS)?;

    Ok([(arms_text, arms_file), (families_text, families_file)])
}
