//! Slurm jobs that each run this binary on a node, and answer requests from the one that submitted
//! them.
//!
//! Requests travel over `srun`'s own stdin and stdout, so Slurm authenticates them and no port is
//! opened.

mod job;
mod line;
pub mod queue;
mod settings;
pub mod worker;

pub use job::{Job, Place};
pub use settings::Settings;
pub use worker::VERB;
