//! A deployment on a Slurm cluster. Each replica is a job, whose node serves the model and runs its
//! cells.
//!
//! The node does so with the same code as a workstation, in a private folder with a ledger of its
//! own. What it finds there enters the campaign only through the mmbt that submitted the job.

mod connection;
mod host;
pub mod node;
mod platform;
mod requests;
mod runner;

pub use crate::slurm::VERB as NODE_VERB;
pub use crate::slurm::queue::pending as pending_jobs;

use crate::deploy::running::{Platform, ThisMachine};
use crate::plan::pipeline::Serve;
use crate::workloads::cells::runner::{LocalRunner, Runner};
use std::sync::Arc;

/// A new platform, for one deployment.
pub fn platform_for(serve: &Serve) -> Arc<dyn Platform> {
    match &serve.cluster {
        Some(settings) => Arc::new(platform::Cluster::new(settings.clone())),
        None => Arc::new(ThisMachine),
    }
}

pub fn runner_for(serve: &Serve) -> &'static dyn Runner {
    match serve.cluster {
        Some(_) => &runner::JobRunner,
        None => &LocalRunner,
    }
}
