//! Derives a verified campaign again, or compares it with one that was measured anew.

mod comparison;
mod environment;
mod items;
mod regrade;
mod rerun;

pub use comparison::{Comparison, Pair};
pub use regrade::regrade;
pub use rerun::compare_with_rerun;
