//! Reads a `dataset.yaml` and its tables into the items of a plan.

mod answer;
pub mod check;
mod compile;
pub mod copy;
mod correction;
mod definition;
mod load;
mod question;
mod quick;
mod rows;
pub mod scaffold;
mod source;
mod template;
pub mod typed;

pub use correction::ItemCorrectionFile;
pub use load::{Earlier, Loaded, Selection};
pub use typed::is_dataset;
