//! Statistics, comparisons and sweeps.

mod declared;
pub mod kit;
mod labels;
mod regrading;
mod scores;
mod statistics;
mod sweeps;
mod tables;
