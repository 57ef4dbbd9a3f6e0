//! Data sets: each item is one request and one reply.
//!
//! A node for each item would cost several files each. So one `ask` node and one `score` node stand
//! for a whole replicate of a set, and replies are found line by line.

mod ask;
pub mod ask_node;
mod audit;
pub mod batch;
mod count;
pub mod exclusion;
pub mod grade;
pub mod log;
mod programs;
pub mod replies;
mod score_node;
pub mod scores;
pub mod sheet;
mod workload;

pub use workload::Items;
