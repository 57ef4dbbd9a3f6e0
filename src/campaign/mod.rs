//! From a project's files to a graph.

pub mod assembly;
pub mod comparisons;
pub mod nodes;
mod report;
