//! From a project's files to a graph.

pub mod assembly;
mod claims;
pub mod comparisons;
pub mod examples;
pub mod harbor;
mod import;
mod litter;
pub mod load;
pub mod matrix;
mod nodes;
pub mod project;
mod report;
pub mod rerun;
pub mod schemas;
pub mod shipped;
mod slips;
mod steps;
pub mod task;
mod unmask;
pub mod upstream;
pub mod validate;
