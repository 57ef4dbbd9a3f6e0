//! An arm's figures of speed, each with what it was measured under.

use super::settings;
use crate::results::comparison::{Measure, Rate, Settings};
use crate::results::scorecard::Scorecard;
use std::collections::BTreeMap;

/// Decoding after the shortest prompt, the highest concurrency, and reading the longest prompt.
pub fn of_scorecard(arm: &str, card: &Scorecard) -> BTreeMap<Measure, Rate> {
    let rows = &card.operation.speed;
    let alone = || rows.iter().filter(|row| row.load.concurrency == 1);
    let batched = rows.iter().filter(|row| row.load.concurrency > 1);
    let chosen = [
        (
            Measure::SingleStream,
            alone().min_by_key(|row| row.load.prompt_tokens),
        ),
        (
            Measure::Aggregate,
            batched.max_by_key(|row| row.load.concurrency),
        ),
        (
            Measure::Prefill,
            alone().max_by_key(|row| row.load.prompt_tokens),
        ),
    ];

    let mut rates = BTreeMap::new();
    for (measure, row) in chosen {
        let Some(row) = row else { continue };
        let figure = match measure {
            Measure::SingleStream => row.figures.decode_tokens_per_s,
            Measure::Aggregate => row.figures.aggregate_tokens_per_s,
            Measure::Prefill => row.figures.prefill_tokens_per_s,
        };
        let Some(spread) = figure else { continue };
        let rate = Rate {
            arm: arm.to_owned(),
            tokens_per_s: spread.median,
            range: Some([spread.min, spread.max]),
            concurrency: Some(row.load.concurrency),
            prompt_tokens: Some(row.load.prompt_tokens),
            output_tokens: Some(row.load.output_tokens),
            settings: deployment_settings(card, &row.deployment).unwrap_or_default(),
        };
        rates.insert(measure, rate);
    }
    rates
}

fn deployment_settings(card: &Scorecard, attempt: &str) -> Option<Settings> {
    let mut deployments = card.operation.deployments.iter();
    let deployment = deployments.find(|deployment| deployment.attempt == attempt)?;
    Some(settings::of_deployment(
        deployment,
        card.setup.as_ref()?.engine,
    ))
}
