//! From a project's campaigns to one graph.

pub mod assembly;
pub mod comparisons;
mod nodes;
mod report;
