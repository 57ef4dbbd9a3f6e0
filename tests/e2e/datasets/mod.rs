//! Data sets: one request and one reply for each row of a table.

mod asking;
mod commands;
mod comparing;
mod exporting;
mod fetching;
pub mod kit;
mod publishing;
mod reading;
mod report;
mod scoring;
