//! The energy that a measurement took.

use crate::base::round;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Energy {
    /// This measurement's share, scaled up over any uncovered time.
    pub joules: Option<f64>,
    /// The share of the time for which power is known, on the worst-covered GPU.
    pub coverage: f64,
    /// The most measurements that shared a GPU with it at once, itself included.
    pub sharers: usize,
    pub peak_memory_mib: Option<u64>,
    pub peak_temperature_c: Option<u32>,
    /// Absent where it cannot be told.
    pub foreign_process: Option<bool>,
}

impl Energy {
    /// Of one measurement on two machines.
    pub fn and(self, other: Self) -> Self {
        Self {
            joules: self
                .joules
                .zip(other.joules)
                .map(|(one, other)| round(one + other, 2)),
            coverage: self.coverage.min(other.coverage),
            sharers: self.sharers.max(other.sharers),
            peak_memory_mib: self.peak_memory_mib.max(other.peak_memory_mib),
            peak_temperature_c: self.peak_temperature_c.max(other.peak_temperature_c),
            foreign_process: match [self.foreign_process, other.foreign_process] {
                both if both.contains(&Some(true)) => Some(true),
                [one, other] => one.and(other),
            },
        }
    }
}
