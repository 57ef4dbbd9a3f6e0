//! Arms that were measured elsewhere, from a table of their settings and one of their passes by
//! family.

use super::arm::Arm;
use super::family::{Family, Results, Suite};
use super::settings::known;
use crate::base::text::count;
use crate::base::{Error, Result};
use crate::plan::import::Source;
use crate::plan::table::marks::Numbers;
use crate::plan::table::{self, Row};
use crate::plan::{MAX_REPLICATES, NAME_RULE, is_name};
use crate::results::comparison::{ArmRow, Factor, Measure, Rate, Setting, Settings};
use crate::results::scorecard::Evidence;
use std::collections::BTreeMap;

/// The tables name no suite.
pub const SUITE: &str = "imported";

pub const ARM_COLUMNS: [&str; 2] = ["arm", "model"];
pub const FAMILY_COLUMNS: [&str; 4] = ["arm", "family", "n", "raw_passes"];

pub const NUMBERS: Numbers = Numbers {
    counts: &[
        "n",
        "cells",
        "raw_passes",
        "corrected_passes",
        "gpus",
        "context_tokens",
        "aggregate_concurrency",
        "aggregate_gpus",
    ],
    measures: &[
        "power_w",
        "speed_power_w",
        "temperature",
        "top_p",
        "top_k",
        "single_stream_tps",
        "aggregate_tps",
        "prefill_tps",
    ],
};

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> Option<Setting> {
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() {
        return None;
    }
    Some(Setting::of(parts.join(", ")))
}

fn hardware(row: &Row, cards_column: &str) -> Result<Option<Setting>> {
    Ok(row.whole_number(cards_column)?.map(|cards| {
        Setting::of(
            row.text("gpu")
                .map_or(count(cards as usize, "GPU"), |name| {
                    format!("{cards} x {name}")
                }),
        )
    }))
}

fn power(row: &Row, column: &str) -> Result<Option<Setting>> {
    Ok(row
        .number(column)?
        .map(|watts| Setting::of(format!("{watts} W"))))
}

fn settings_of(row: &Row) -> Result<Settings> {
    let text = |column: &str| row.text(column).map(str::to_owned);
    let named =
        |column: &str| Ok::<_, Error>(row.number(column)?.map(|value| format!("{column} {value}")));
    Ok(known([
        (
            Factor::Weights,
            joined([text("model"), text("quantization")]),
        ),
        (
            Factor::Engine,
            joined([
                text("engine"),
                text("kv_type").map(|kind| format!("{kind} cache")),
            ]),
        ),
        (
            Factor::Context,
            row.whole_number("context_tokens")?
                .map(|tokens| Setting::of(format!("{tokens} tokens"))),
        ),
        (
            Factor::Sampling,
            joined([
                named("temperature")?,
                named("top_p")?,
                named("top_k")?,
                text("mode"),
            ]),
        ),
        (Factor::Gpus, hardware(row, "gpus")?),
        (Factor::Power, power(row, "power_w")?),
        (Factor::Concurrency, joined([text("topology")])),
    ]))
}

fn speed_of(row: &Row, arm: &str) -> Result<BTreeMap<Measure, Rate>> {
    let batch = row
        .whole_number("aggregate_concurrency")?
        .and_then(|level| u32::try_from(level).ok());
    let mut speed = BTreeMap::new();
    for (measure, column, concurrency, gpus) in [
        (Measure::SingleStream, "single_stream_tps", Some(1), None),
        (
            Measure::Aggregate,
            "aggregate_tps",
            batch,
            hardware(row, "aggregate_gpus")?,
        ),
        (Measure::Prefill, "prefill_tps", None, None),
    ] {
        let Some(tokens_per_s) = row.number(column)?.map(|rate| crate::base::round(rate, 4)) else {
            continue;
        };
        let settings = known([
            (Factor::Gpus, gpus),
            (Factor::Power, power(row, "speed_power_w")?),
        ]);
        speed.insert(
            measure,
            Rate {
                arm: arm.to_owned(),
                tokens_per_s,
                range: None,
                concurrency,
                prompt_tokens: None,
                output_tokens: None,
                settings,
            },
        );
    }
    Ok(speed)
}

fn family_of(row: &Row) -> Result<Family> {
    let n = row
        .whole_number("n")?
        .filter(|n| (1..=MAX_REPLICATES.into()).contains(n));
    let n = n.ok_or_else(|| {
        row.unexpected("n", &format!("a whole number from 1 to {MAX_REPLICATES}"))
    })?;
    let passes = |column| match row.whole_number(column)? {
        Some(passes) if passes > n => {
            Err(row.unexpected(column, &format!("at most n, which is {n}")))
        }
        passes => Ok(passes.map(|passes| passes as usize)),
    };
    row.required("raw_passes")?;
    Ok(Family::of(
        n as u32,
        Results::Totals {
            raw: passes("raw_passes")?.unwrap_or_default(),
            corrected: passes("corrected_passes")?,
        },
    ))
}

/// The totals are the only guard against a family's row that was lost or mistyped.
fn check_totals(row: &Row, suite: &BTreeMap<String, Family>, file: &str) -> Result<()> {
    let totals = |of: fn(&Family) -> Option<usize>| suite.values().map(of).sum::<Option<usize>>();
    let sums = [
        ("n", suite.values().map(|family| family.n as usize).next()),
        ("cells", totals(|family| Some(family.n as usize))),
        (
            "raw_passes",
            totals(|family| {
                if let Results::Totals { raw, .. } = family.results {
                    Some(raw)
                } else {
                    None
                }
            }),
        ),
        (
            "corrected_passes",
            totals(|family| {
                if let Results::Totals { corrected, .. } = family.results {
                    corrected
                } else {
                    None
                }
            }),
        ),
    ];
    for (column, sum) in sums {
        if let Some(stated) = row
            .whole_number(column)?
            .filter(|stated| Some(*stated as usize) != sum)
        {
            let sum = sum.map_or("none".to_owned(), |sum| sum.to_string());
            return Err(row
                .error(format_args!(
                    "{column} is {stated}, and the arm's rows in {file} give {sum}"
                ))
                .hint("correct one of the two tables"));
        }
    }
    Ok(())
}

/// In the order of the first table.
pub fn read(
    (arms_text, arms_file): &Source,
    (families_text, families_file): &Source,
) -> Result<Vec<Arm>> {
    let rows = table::read(arms_text, arms_file, &ARM_COLUMNS)?;
    let mut suites = BTreeMap::new();
    for row in &rows {
        let name = row.required("arm")?;
        if !is_name(name) {
            return Err(row.unexpected("arm", NAME_RULE));
        }
        if suites
            .insert(name.to_lowercase(), BTreeMap::<String, Family>::new())
            .is_some()
        {
            return Err(row
                .error(format_args!("the arm {name} is repeated"))
                .hint("keep one row for each arm"));
        }
    }

    for row in table::read(families_text, families_file, &FAMILY_COLUMNS)? {
        let name = row.required("family")?.to_lowercase();
        let family = family_of(&row)?;
        let suite = suites.get_mut(&row.required("arm")?.to_lowercase());
        let suite =
            suite.ok_or_else(|| row.unexpected("arm", &format!("one that {arms_file} has")))?;
        if let Some(other) = suite.values().next().filter(|other| other.n != family.n) {
            return Err(row.unexpected("n", &format!("{}, as in the arm's other rows", other.n)));
        }
        if suite.insert(name.clone(), family).is_some() {
            return Err(row
                .error(format_args!("the arm has the family {name} twice"))
                .hint("keep one row"));
        }
    }

    let mut arms = Vec::new();
    for row in &rows {
        let name = row.required("arm")?;
        let suite = suites.remove(&name.to_lowercase()).unwrap_or_default();
        check_totals(row, &suite, families_file)?;
        let arm_row = ArmRow {
            name: name.to_owned(),
            title: row.text("model").map(str::to_owned),
            evidence: Evidence::Imported,
            seal: None,
            settings: settings_of(row)?,
            weights_unseen: false,
            set_aside: 0,
            note: row.text("note").map(str::to_owned),
        };
        let mut arm_suites = BTreeMap::new();
        if !suite.is_empty() {
            arm_suites.insert(SUITE.to_owned(), Suite::of_tasks(suite).into());
        }
        arms.push(Arm {
            row: arm_row,
            suites: arm_suites,
            speed: speed_of(row, name)?,
        });
    }
    Ok(arms)
}
