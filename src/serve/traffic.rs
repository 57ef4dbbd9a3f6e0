//! mmbt's requests at one server: usually all at once, and alone where the server has no room for
//! more.

use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use tokio::sync::{Semaphore, SemaphorePermit};

/// More than there can be slots.
const ALL: u32 = 1 << 20;

/// How long requests go one at a time after the server last had no room for them together.
const ONE_AT_A_TIME: Duration = Duration::from_secs(600);

pub struct Traffic {
    permits: Semaphore,
    crowded_at: Mutex<Option<Instant>>,
    /// A request has been sent while another was at the server.
    has_overlapped: AtomicBool,
    /// At this server, a new request ends the one in hand.
    interrupts: AtomicBool,
    paused_until: Mutex<Option<Instant>>,
    told_of_a_wait: Mutex<Option<Instant>>,
}

impl Default for Traffic {
    fn default() -> Self {
        Self {
            permits: Semaphore::new(ALL as usize),
            crowded_at: None.into(),
            has_overlapped: false.into(),
            interrupts: false.into(),
            paused_until: None.into(),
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
        let permit = self.permits.acquire_many(count).await.ok();
        if count == 1 && self.permits.available_permits() < ALL as usize - 1 {
            self.has_overlapped.store(true, Ordering::Relaxed);
        }

        while let Some(left) = self.rest_of_pause() {
            tokio::time::sleep(left).await;
        }
        permit
    }

    fn rest_of_pause(&self) -> Option<Duration> {
        let until = (*self.paused_until.lock())?;
        until.checked_duration_since(Instant::now())
    }

    /// Holds every request back. A rate limit counts all of them, the refused ones too.
    pub fn pause(&self, wait: Duration) {
        let mut until = self.paused_until.lock();
        *until = Instant::now().checked_add(wait).max(*until);
    }

    fn is_crowded(&self) -> bool {
        let crowded_at = *self.crowded_at.lock();
        self.interrupts.load(Ordering::Relaxed)
            || crowded_at.is_some_and(|at| at.elapsed() < ONE_AT_A_TIME)
    }

    pub fn has_overlapped(&self) -> bool {
        self.has_overlapped.load(Ordering::Relaxed)
    }

    /// For good, since trying again would cut a long reply sooner than a short one. Returns
    /// whether this is the first time.
    pub fn never_overlap_again(&self) -> bool {
        self.go_one_at_a_time();
        !self.interrupts.swap(true, Ordering::Relaxed)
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
