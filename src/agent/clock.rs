//! A cell's time: its model's replies and its commands. Waiting for a busy server is none of it,
//! nor is mmbt's own work.

use super::limits;
use std::time::Duration;

pub struct Clock {
    limit: Duration,
    used: Duration,
}

impl Clock {
    pub fn new(limit_s: Option<u64>) -> Self {
        Self {
            limit: Duration::from_secs(limit_s.unwrap_or(limits::MAX)),
            used: Duration::ZERO,
        }
    }

    pub fn add(&mut self, time: Duration) {
        self.used += time;
    }

    pub fn used(&self) -> Duration {
        self.used
    }

    pub fn left(&self) -> Duration {
        self.limit.saturating_sub(self.used)
    }
}
