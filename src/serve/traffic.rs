//! mmbt's requests at one server: usually all at once, and alone where the server has no room for
//! more.

use parking_lot::Mutex;
use std::time::{Duration, Instant};
use tokio::sync::{Semaphore, SemaphorePermit};

/// More than there can be slots.
const ALL: u32 = 1 << 20;

/// How long requests go one at a time after the server last had no room for them together.
const ONE_AT_A_TIME: Duration = Duration::from_secs(600);

pub struct Traffic {
    permits: Semaphore,
    crowded_at: Mutex<Option<Instant>>,
    told_of_a_wait: Mutex<Option<Instant>>,
}

impl Default for Traffic {
    fn default() -> Self {
        Self {
            permits: Semaphore::new(ALL as usize),
            crowded_at: None.into(),
            told_of_a_wait: None.into(),
        }
    }
}

impl Traffic {
    /// Waits for a request's turn, which lasts until the permit is dropped.
    pub async fn enter(&self, is_alone: bool) -> Option<SemaphorePermit<'_>> {
        let count = if is_alone || self.is_crowded() {
            ALL
        } else {
            1
        };
        self.permits.acquire_many(count).await.ok()
    }

    fn is_crowded(&self) -> bool {
        self.crowded_at
            .lock()
            .is_some_and(|at| at.elapsed() < ONE_AT_A_TIME)
    }

    /// Returns whether this is the first time.
    pub fn go_one_at_a_time(&self) -> bool {
        self.crowded_at.lock().replace(Instant::now()).is_none()
    }

    /// True once a minute, however many cells are waiting.
    pub fn is_time_to_tell_of_a_wait(&self) -> bool {
        let mut told = self.told_of_a_wait.lock();
        let is_due = told.is_none_or(|told| told.elapsed() > Duration::from_secs(60));
        if is_due {
            *told = Some(Instant::now());
        }
        is_due
    }
}
