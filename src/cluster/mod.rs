//! A deployment on a Slurm cluster. Each replica is a job, whose node serves the model and runs its cells.
//!
//! The node does so with the same code as a workstation, in a private folder with a ledger of its own.
//! What it finds there enters the campaign only through the mmbt that submitted the job.

pub mod errand;
pub mod node;
mod post;
mod requests;
mod station;

pub use post::{JobConnection, Meters};

use crate::base::{Error, Result, process};
use crate::deploy::campaign::LocalCampaign;
use crate::results::operation::Description;
use crate::serve::deployment::Deployment;
use crate::serve::replica::Replica;
use crate::slurm::{self, Settings};
use crate::stages::preflight::PreflightResult;
use parking_lot::Mutex;
use std::sync::Arc;

/// The jobs of one deployment so far.
#[derive(Default)]
pub struct Cluster {
    jobs: Mutex<Vec<Arc<slurm::Job>>>,
    /// Of those whose server came up.
    descriptions: Mutex<Vec<Description>>,
}

pub fn confirm_commands() -> Result<()> {
    match ["srun", "squeue", "scancel"].into_iter().find(|name| process::find_on_path(name).is_none()) {
        Some(name) => Err(Error::failed(format!("`serve.slurm` needs {name}, which is not on PATH")).hint(
            "build on the cluster, or remove `serve.slurm` to serve on this machine; no cell runs again for that",
        )),
        None => Ok(()),
    }
}

impl Cluster {
    /// Submits nothing yet.
    pub fn add_replicas(
        self: &Arc<Self>,
        deployment: &Deployment,
        site: &Arc<LocalCampaign>,
        ready: &Arc<PreflightResult>,
        settings: &Settings,
    ) -> Result<()> {
        for number in 1..=site.serve.operating().replicas.len() {
            let station = station::SlurmHost {
                cluster: self.clone(),
                site: site.clone(),
                ready: ready.clone(),
                settings: settings.clone(),
                deployment: deployment.name.clone(),
                number,
                job: None,
                machine: None,
            };
            let replica = Replica::hosted(number, station)?;
            deployment.add(replica);
        }
        Ok(())
    }

    pub fn descriptions(&self) -> Vec<Description> {
        self.descriptions.lock().clone()
    }

    /// How a job was taken away, if one was.
    pub fn eviction(&self) -> Option<Error> {
        self.jobs.lock().iter().find_map(|job| job.eviction())
    }
}
