//! Harbor tasks, in containers that are built on an image of the test's own.

mod campaigns;
mod checking;
pub mod fixtures;
mod reading;
mod rewards;
mod services;
mod stalls;
