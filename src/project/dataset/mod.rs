//! Reads a `dataset.yaml` and its tables into the items of a plan.

mod answer;
mod compile;
pub mod copy;
mod correction;
mod definition;
mod load;
mod question;
mod quick;
mod rows;
mod source;
mod template;
pub mod typed;

pub use load::{Earlier, Loaded, Selection};
pub use typed::is_dataset;
