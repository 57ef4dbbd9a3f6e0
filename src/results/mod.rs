//! The data of scorecards and comparisons. `report` renders it.

pub mod comparison;
pub mod context;
pub mod items;
pub mod operation;
pub mod rewards;
pub mod scorecard;
