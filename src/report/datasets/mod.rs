//! A data set's result in words and tables. None of them grows with the number of its items.

mod advice;
pub mod groups;
pub mod headline;
mod set;

pub use set::{Naming, Set, is_cut};
