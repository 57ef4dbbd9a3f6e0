//! Reads a project's files into plans, and writes a published plan out as a project.

pub mod claims;
pub mod comparison;
mod copy;
pub mod dataset;
pub mod examples;
pub mod harbor;
pub mod import;
pub mod litter;
pub mod load;
pub mod matrix;
mod misnamed;
mod reach;
mod reader;
pub mod rerun;
pub mod root;
pub mod schemas;
pub mod shipped;
pub mod slips;
pub mod steps;
pub mod task;
pub mod unmask;
pub mod upstream;
pub mod validate;
