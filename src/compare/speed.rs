//! The arms' figures of speed, each with what it was measured under.

use super::arm::Arm;
use super::settings;
use crate::results::comparison::{Factor, Label, Measure, Rate, SpeedComparison};
use crate::results::operation::SpeedRow;
use crate::results::scorecard::{Evidence, Scorecard};
use crate::stats::Spread;
use std::collections::BTreeMap;

/// A benchmark brings its own prompts and sampling.
const OF_THE_ARM: [Factor; 3] = [Factor::Weights, Factor::Engine, Factor::Context];
const OF_THE_FIGURE: [Factor; 3] = [Factor::Gpus, Factor::Power, Factor::Concurrency];

/// Decoding after the shortest prompt, the highest concurrency, and reading the longest prompt.
pub fn of_scorecard(arm: &str, card: &Scorecard) -> BTreeMap<Measure, Rate> {
    let rows = || card.operation.speed.iter();
    let alone = || rows().filter(|row| row.load.concurrency == 1);
    let rate = |row: Option<&SpeedRow>, figure: fn(&SpeedRow) -> Option<Spread>| {
        let (row, spread) = (row?, figure(row?)?);
        let deployment = card
            .operation
            .deployments
            .iter()
            .find(|deployment| deployment.attempt == row.deployment);
        Some(Rate {
            arm: arm.to_owned(),
            tokens_per_s: spread.median,
            range: Some([spread.min, spread.max]),
            concurrency: Some(row.load.concurrency),
            prompt_tokens: Some(row.load.prompt_tokens),
            output_tokens: Some(row.load.output_tokens),
            settings: deployment
                .zip(card.setup.as_ref())
                .map(|(it, setup)| settings::of_deployment(it, setup.engine))
                .unwrap_or_default(),
        })
    };
    let batched = rows().filter(|row| row.load.concurrency > 1);
    let rates = [
        (
            Measure::SingleStream,
            rate(alone().min_by_key(|row| row.load.prompt_tokens), |row| {
                row.figures.decode_tokens_per_s
            }),
        ),
        (
            Measure::Aggregate,
            rate(batched.max_by_key(|row| row.load.concurrency), |row| {
                row.figures.aggregate_tokens_per_s
            }),
        ),
        (
            Measure::Prefill,
            rate(alone().max_by_key(|row| row.load.prompt_tokens), |row| {
                row.figures.prefill_tokens_per_s
            }),
        ),
    ];
    rates
        .into_iter()
        .filter_map(|(measure, rate)| Some((measure, rate?)))
        .collect()
}

fn label(sides: [(&Arm, &Rate); 2]) -> Label {
    let setting = |factor| {
        sides.map(|(arm, rate)| {
            if OF_THE_ARM.contains(&factor) {
                &arm.row.settings
            } else {
                &rate.settings
            }
            .get(&factor)
        })
    };
    let (differing, unknown) = settings::contrast(&[OF_THE_ARM, OF_THE_FIGURE].concat(), setting);
    let [first, second] =
        sides.map(|(_, rate)| (rate.concurrency, rate.prompt_tokens, rate.output_tokens));
    match first == second
        && sides
            .iter()
            .all(|(arm, _)| arm.row.evidence == Evidence::Measured)
    {
        true => settings::label(&differing, &unknown),
        false => Label::Operational,
    }
}

/// One for each measure that two arms have.
pub fn races(arms: &[Arm]) -> Vec<SpeedComparison> {
    let race = |measure| {
        let entries: Vec<_> = arms
            .iter()
            .filter_map(|arm| Some((arm, arm.speed.get(&measure)?)))
            .collect();
        let pairs = entries
            .iter()
            .enumerate()
            .flat_map(|(index, first)| entries[index + 1..].iter().map(|second| [*first, *second]));
        Some(SpeedComparison {
            measure,
            label: pairs.map(label).max()?,
            figures: entries.iter().map(|(_, rate)| (*rate).clone()).collect(),
        })
    };
    [Measure::SingleStream, Measure::Aggregate, Measure::Prefill]
        .into_iter()
        .filter_map(race)
        .collect()
}
