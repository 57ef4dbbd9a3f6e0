//! TODO

pub mod cells;
pub mod speed;
