//! Sets the arms' figures of speed against each other.

use super::arm::Arm;
use super::settings;
use crate::results::comparison::{Factor, Label, Measure, Rate, SpeedComparison};
use crate::results::scorecard::Evidence;

/// A benchmark brings its own prompts and sampling.
const OF_THE_ARM: [Factor; 3] = [Factor::Weights, Factor::Engine, Factor::Context];
const OF_THE_FIGURE: [Factor; 3] = [Factor::Gpus, Factor::Power, Factor::Concurrency];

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
    let are_measured = sides
        .iter()
        .all(|(arm, _)| arm.row.evidence == Evidence::Measured);
    if first == second && are_measured {
        settings::label(&differing, &unknown)
    } else {
        Label::Operational
    }
}

/// Absent unless two arms have the measure.
fn comparison(arms: &[Arm], measure: Measure) -> Option<SpeedComparison> {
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
}

pub fn comparisons(arms: &[Arm]) -> Vec<SpeedComparison> {
    [Measure::SingleStream, Measure::Aggregate, Measure::Prefill]
        .into_iter()
        .filter_map(|measure| comparison(arms, measure))
        .collect()
}
