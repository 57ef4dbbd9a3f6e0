//! The energy that a card used between two samples, and one measurement's share of it.

use super::gpu::Reading;
use std::time::{Duration, Instant};

/// Power between two samples further apart than this is unknown.
const MAX_GAP: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct Sample {
    at: Instant,
    power_w: Option<f64>,
    energy_mj: Option<u64>,
}

impl Sample {
    pub fn of(reading: &Reading, at: Instant) -> Self {
        Self {
            at,
            power_w: reading.power_w,
            energy_mj: reading.energy_mj,
        }
    }

    /// Joules by the card's counter, unless a reload of the driver has reset that.
    fn counted_since(self, earlier: Self) -> Option<f64> {
        let millijoules = self.energy_mj?.checked_sub(earlier.energy_mj?)?;
        Some(millijoules as f64 / 1000.0)
    }

    /// Joules by the two readings of power.
    fn estimated_since(self, earlier: Self) -> Option<f64> {
        let gap = self.at - earlier.at;
        if gap > MAX_GAP {
            return None;
        }
        Some((earlier.power_w? + self.power_w?) / 2.0 * gap.as_secs_f64())
    }
}

/// Joules, and the seconds that they cover.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sum {
    pub joules: f64,
    pub seconds: f64,
}

#[derive(Default)]
pub struct Share {
    /// By the counter, and by power for the intervals that the counter does not cover.
    counted: Sum,
    /// By power alone.
    estimated: Sum,
    has_counter_moved: bool,
}

impl Share {
    /// Adds an interval, whose energy is split equally among `sharers` measurements.
    pub fn add(&mut self, from: Sample, to: Sample, sharers: usize) {
        let counted = to.counted_since(from);
        let estimated = to.estimated_since(from);
        self.has_counter_moved |= counted > Some(0.0);

        for (sum, joules) in [
            (&mut self.counted, counted.or(estimated)),
            (&mut self.estimated, estimated),
        ] {
            if let Some(joules) = joules {
                sum.joules += joules / sharers as f64;
                sum.seconds += (to.at - from.at).as_secs_f64();
            }
        }
    }

    /// A counter moves in steps, and some never do. One that stood still has measured nothing.
    pub fn sum(&self) -> Sum {
        if self.has_counter_moved {
            self.counted
        } else {
            self.estimated
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each sample is its second, its watts and its counter in joules.
    fn half_of(samples: &[(u64, Option<f64>, Option<u64>)]) -> (f64, f64) {
        let start = Instant::now();
        let samples = samples.iter().map(|&(second, power_w, joules)| Sample {
            at: start + Duration::from_secs(second),
            power_w,
            energy_mj: joules.map(|joules| joules * 1000),
        });

        let mut share = Share::default();
        for (from, to) in samples.clone().zip(samples.skip(1)) {
            share.add(from, to, 2);
        }
        (share.sum().joules, share.sum().seconds)
    }

    #[test]
    fn the_counter_decides_wherever_it_has_measured_something() {
        let power = Some(100.0);
        let cases = [
            ("no counter", [None, None, None], 100.0),
            ("a counter", [Some(5), Some(305), Some(605)], 300.0),
            ("one step", [Some(5), Some(5), Some(605)], 300.0),
            ("a stuck counter", [Some(5), Some(5), Some(5)], 100.0),
            ("a reset", [Some(5), Some(305), Some(1)], 200.0),
            ("a failed reading", [Some(5), Some(305), None], 200.0),
        ];
        for (case, [first, second, third], joules) in cases {
            let samples = [(0, power, first), (1, power, second), (2, power, third)];
            assert_eq!(half_of(&samples), (joules, 2.0), "{case}");
        }
    }

    #[test]
    fn only_a_counter_covers_a_long_gap_or_a_card_with_no_reading_of_power() {
        let power = Some(100.0);
        assert_eq!(half_of(&[(0, power, None), (9, power, None)]), (0.0, 0.0));
        assert_eq!(
            half_of(&[(0, None, Some(0)), (9, None, Some(8))]),
            (4.0, 9.0)
        );
    }
}
