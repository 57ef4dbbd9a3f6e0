//! Turns the panic of a library that meets a damaged file into an error.

use super::table::Table;
use crate::base::Result;
use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Runs a step of a library's reader. After an error, that reader must not be used again.
pub fn contain<T, E: Display>(table: &Table, step: impl FnOnce() -> Result<T, E>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(silence_contained_panics);

    IS_CONTAINED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(step));
    IS_CONTAINED.set(false);

    match outcome {
        Ok(result) => result.map_err(|error| table.damaged(error)),
        Err(_) => Err(table.damaged("its parts do not agree")),
    }
}

fn silence_contained_panics() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !IS_CONTAINED.get() {
            usual(panic);
        }
    }));
}
