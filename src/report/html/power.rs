//! Charts of the GPUs' power and energy.

use super::chart::{self, Row};
use super::parts;
use super::speed::{self, SPREAD_NOTE};
use crate::base::{Error, Result};
use crate::results::operation::SpeedRow;
use crate::results::scorecard::Scorecard;
use crate::stats::Spread;
use maud::Markup;
use serde::Deserialize;
use std::collections::BTreeMap;

/// One GPU's samples during one measurement of speed, in watts.
pub struct Draw {
    label: String,
    watts: Spread,
    limit: Option<f64>,
}

#[derive(Deserialize)]
struct Sample {
    gpu: u32,
    power_w: Option<f64>,
    power_limit_w: Option<f64>,
}

pub fn draws(row: &SpeedRow, telemetry: impl std::io::Read) -> Result<Vec<Draw>> {
    let mut gpus = BTreeMap::<u32, (Vec<f64>, Option<f64>)>::new();
    for sample in csv::Reader::from_reader(telemetry).deserialize() {
        let Sample {
            gpu,
            power_w,
            power_limit_w,
        } = sample.map_err(Error::failed)?;
        let (watts, limit) = gpus.entry(gpu).or_default();
        if let Some(power) = power_w {
            watts.push(power);
        }
        *limit = power_limit_w.or(*limit);
    }

    let mut draws = Vec::new();
    for (gpu, (watts, limit)) in gpus {
        if let Some(watts) = Spread::of(watts) {
            let label = format!("{}, GPU {gpu}", row.node.trim_start_matches("bench/"));
            draws.push(Draw {
                label,
                watts,
                limit,
            });
        }
    }
    Ok(draws)
}

fn draw_row(draw: &Draw) -> Row {
    let mut row = Row::of_spread(draw.label.clone(), draw.watts);
    row.other_point = draw.limit;
    if let Some(limit) = draw.limit {
        row.text += &format!(" of {}", chart::number(limit));
    }
    row
}

fn watts(draws: &[Draw]) -> Markup {
    let note = format!(
        "Samples of each whole GPU, whatever ran on it. {SPREAD_NOTE} The ring is the power limit."
    );
    chart::figure(
        "Watts while speed was measured",
        &note,
        chart::amounts(&draws.iter().map(draw_row).collect::<Vec<_>>()),
    )
}

pub(super) fn section(card: &Scorecard, draws: &[Draw]) -> Markup {
    let per_token = speed::by_concurrency(&card.operation, |row| {
        Spread::of(vec![row.joules_per_token?])
    });
    let per_cell = speed::by_task(
        card,
        |score| score.median_joules,
        |cell| cell.energy.as_ref()?.joules,
    );
    let charts = [
        watts(draws),
        chart::figure(
            "Concurrency: joules for a token",
            "All of a measurement's joules over all its tokens.",
            per_token,
        ),
        chart::figure("Joules for a cell", SPREAD_NOTE, per_cell),
    ];
    parts::titled("Power", &[parts::side_by_side(&charts)])
}
