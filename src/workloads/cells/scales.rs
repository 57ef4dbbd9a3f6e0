//! Which suites keep their cells' scores.
//!
//! A suite has a score in every cell or in none, so that no mean is over a part of it. One score on
//! another scale puts the rest in doubt too, since a 1 may then be 1 out of 100.

use crate::checks::Scale;
use crate::results::rewards::{Numeric, UnusedScores};
use crate::results::scorecard::{CellScore, Scorecard};
use std::collections::BTreeMap;

#[derive(Default)]
struct Seen {
    scale: Scale,
    /// The first cell that showed the scale.
    cell: String,
    has_rewards: bool,
}

/// By suite.
#[derive(Default)]
pub struct Scales(BTreeMap<String, Seen>);

impl Scales {
    pub fn note(&mut self, cell: &CellScore, scale: Scale) {
        let seen = self.0.entry(cell.suite.clone()).or_default();
        seen.has_rewards |= cell.numeric.rewards.is_some();
        if scale.outranks(&seen.scale) {
            seen.scale = scale;
            seen.cell = cell.id();
        }
    }

    /// Takes the scores from the cells of each suite that does not keep them. Rewards stay.
    pub fn settle(&self, cells: &mut [CellScore]) {
        for cell in cells {
            let Some(seen) = self.0.get(&cell.suite) else {
                continue;
            };
            let keeps_scores = seen.scale == Scale::ZeroToOne && !seen.has_rewards;
            if !keeps_scores && cell.numeric.rewards.is_none() {
                cell.numeric = Numeric::default();
            }
        }
    }

    /// Records it for each suite whose graders printed scores that do not count.
    pub fn add_unused(self, card: &mut Scorecard) {
        for (name, seen) in self.0 {
            let printed = match seen.scale {
                Scale::Other(printed) => Some(printed),
                Scale::ZeroToOne if seen.has_rewards => None,
                Scale::ZeroToOne | Scale::Unprinted => continue,
            };
            if let Some(suite) = card.suites.get_mut(&name) {
                suite.unused_scores = Some(UnusedScores {
                    cell: seen.cell,
                    printed,
                });
            }
        }
    }
}
