//! From a project's campaigns to one graph.

pub mod assembly;
mod catalogue;
pub mod comparisons;
mod foreseen;
mod nodes;
mod report;
