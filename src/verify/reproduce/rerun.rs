//! Compares a campaign with one that was measured anew.

use super::comparison::{Comparison, Pair, describe_grade, figures_of};
use crate::base::Result;
use crate::plan::pins::Pins;
use crate::plan::{Plan, Setup, diff};
use crate::results::scorecard::{CellScore, Scorecard};
use crate::verify::Sound;
use serde_json::{Value as Json, json};
use std::collections::HashMap;

fn differing_pins(plan: &Plan, published: &Scorecard, rerun: &Scorecard) -> Vec<String> {
    let mut then = (published.pins.clone(), published.setup.clone());
    let mut now = (rerun.pins.clone(), rerun.setup.clone());
    if let ((Some(old_pins), Some(old_setup)), (Some(new_pins), Some(new_setup))) =
        (&mut then, &mut now)
    {
        if !plan.runs_programs() {
            new_pins.sandbox = old_pins.sandbox.clone();
        }
        Pins::align(old_pins, new_pins);
        Setup::align(old_setup, new_setup);
    }

    let mut lines = Vec::new();
    let then = json!({"pins": then.0, "setup": then.1});
    let now = json!({"pins": now.0, "setup": now.1});
    diff::compare("", &then, &now, &mut lines);
    lines
}

fn describe(cell: &CellScore) -> String {
    let mut raw = cell.raw.name().to_owned();
    let mut corrected = cell.corrected.name().to_owned();
    if let Some(item) = &cell.item {
        let score = cell.numeric.score.unwrap_or_default();
        raw = describe_grade(cell.raw, cell.numeric.raw_score.unwrap_or(score), false);
        corrected = describe_grade(cell.corrected, score, item.no_answer);
    }

    let is_rescored = cell.item.is_some() && cell.numeric.raw_score.is_some();
    if cell.raw == cell.corrected && !is_rescored {
        return corrected;
    }
    format!("{raw}, corrected to {corrected}")
}

pub fn compare_with_rerun(sound: &Sound, rerun: &Scorecard) -> Result<Comparison> {
    let published = sound.scorecard()?;
    let again: HashMap<_, _> = rerun.cells.iter().map(|cell| (cell.id(), cell)).collect();
    let mut comparison = Comparison::new(sound);
    for cell in &published.cells {
        let id = cell.id();
        let reproduced = match again.get(&id) {
            Some(measured) => describe(measured),
            None => "not measured".to_owned(),
        };
        comparison.add(Pair {
            is_item: cell.item.is_some(),
            ..Pair::new(id, describe(cell), reproduced)
        });
    }

    let mut then = figures_of(&published);
    let mut now = figures_of(rerun);
    // A rerun has no freeze of its own, and may finish cohorts that the author left pending.
    if let Some(cohorts) = now.as_object_mut() {
        cohorts.retain(|name, _| !then[name].is_null());
    }
    if let Some(cohorts) = then.as_object_mut() {
        for figures in cohorts.values_mut() {
            figures["frozen"] = Json::Null;
        }
    }

    comparison.add_figures(&then, now);
    comparison.differing_environment = differing_pins(&sound.plan, &published, rerun);
    Ok(comparison)
}
