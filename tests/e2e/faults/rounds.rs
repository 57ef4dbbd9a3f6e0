//! Runs seeded rounds side by side, and names the seed of each that fails.

use fastrand::Rng;
use parking_lot::Mutex;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};

/// A round mostly waits for processes.
const WORKERS: usize = 4;
const MAX_FAILURES: usize = 5;

pub fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| {
        number
            .parse()
            .unwrap_or_else(|_| panic!("{name} must be a number"))
    })
}

/// `is_wanted` is told how many rounds have begun.
pub fn rounds_while(is_wanted: impl Fn(u64) -> bool + Sync, round: impl Fn(u64, &mut Rng) + Sync) {
    let (first, begun, failures) = (
        setting("MMBT_FIRST_SEED").unwrap_or(0),
        AtomicU64::new(0),
        Mutex::new(Vec::new()),
    );
    let work = || {
        loop {
            let number = begun.fetch_add(1, Ordering::SeqCst);
            if !is_wanted(number) || failures.lock().len() >= MAX_FAILURES {
                return;
            }
            let seed = first + number;
            if let Err(panic) =
                catch_unwind(AssertUnwindSafe(|| round(seed, &mut Rng::with_seed(seed))))
            {
                let message = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref().copied());
                failures.lock().push(format!(
                    "MMBT_FIRST_SEED={seed} failed: {}",
                    message.unwrap_or_default()
                ));
            }
        }
    };
    std::thread::scope(|scope| (0..WORKERS).for_each(|_| drop(scope.spawn(work))));
    let failures = failures.into_inner();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

pub fn rounds(usual_count: u64, round: impl Fn(u64, &mut Rng) + Sync) {
    let count = setting("MMBT_FAULT_ROUNDS").unwrap_or(usual_count);
    rounds_while(|begun| begun < count, round);
}

/// Takes the choices in turn, so that even a short run tries them all.
pub fn in_turn<T: Copy>(seed: u64, choices: &[T]) -> T {
    choices[seed as usize % choices.len()]
}
