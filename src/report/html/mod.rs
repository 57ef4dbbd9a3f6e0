//! `report.html` and the index: pages that load nothing from outside their folder.
//!
//! maud escapes every value, and the script builds only text nodes. Should either fail, the page's
//! policy still lets no other script or style run.

pub mod campaign;
mod cells;
mod chain;
mod chart;
pub mod comparison;
mod datasets;
pub mod index;
mod page;
mod parts;
pub mod power;
mod scores;
mod sources;
mod speed;
mod standings;
mod summary;

pub use parts::FILE;
