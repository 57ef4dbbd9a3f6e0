//! The cluster as the platform of one deployment.

use super::connection::{JobConnection, Meters};
use super::host::{Jobs, SlurmHost};
use crate::base::text::last_lines;
use crate::base::{Error, Result, process};
use crate::deploy::running::{Platform, RunningDeployment, WholeMeter};
use crate::serve::client::Client;
use crate::serve::replica::Replica;
use crate::slurm::Settings;
use serde_json::Value as Json;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

/// A controller that takes longer to answer is given the benefit of the doubt.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Cluster {
    settings: Settings,
    jobs: Arc<Jobs>,
}

impl Cluster {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            jobs: Arc::default(),
        }
    }
}

#[async_trait::async_trait]
impl Platform for Cluster {
    /// It submits nothing yet, and no replica has a description: each starts in its turn.
    async fn start(self: Arc<Self>, running: &RunningDeployment) -> Result<Vec<Json>> {
        for number in 1..=running.campaign.serve.operating().replicas.len() {
            let host = SlurmHost {
                jobs: self.jobs.clone(),
                campaign: running.campaign.clone(),
                preflight: running.preflight.clone(),
                settings: self.settings.clone(),
                deployment: running.deployment.name.clone(),
                number,
                job: None,
                connection: None,
            };
            running.deployment.add(Replica::hosted(number, host)?);
        }
        Ok(Vec::new())
    }

    async fn start_meter(
        &self,
        _: &RunningDeployment,
        clients: &[Client],
    ) -> Result<Box<dyn WholeMeter>> {
        Ok(Box::new(Meters::start(clients).await?))
    }

    fn confirm_present(&self) -> Result<()> {
        for name in ["srun", "squeue", "scancel"] {
            if process::find_on_path(name).is_none() {
                let error =
                    Error::failed(format!("`serve.slurm` needs {name}, which is not on PATH"));
                return Err(error.hint(
                    "build on the cluster, or remove `serve.slurm` to serve on this machine; \
                     no cell runs again for that",
                ));
            }
        }
        Ok(())
    }

    fn has_a_queue(&self) -> bool {
        true
    }

    async fn confirm_accepted(&self, root: &Path) -> Result<()> {
        confirm_job(root, &self.settings).await
    }

    fn command(&self, line: String) -> String {
        format!("{} {line}", self.settings.shown())
    }

    fn published_command(&self, line: String) -> String {
        // The user's own flags name nodes, accounts and people.
        let without_flags = Settings {
            args: Vec::new(),
            ..self.settings.clone()
        };
        format!("{} {line}", without_flags.shown())
    }

    fn all_jobs(&self) -> Option<Json> {
        Some(
            self.jobs
                .descriptions
                .lock()
                .iter()
                .map(|job| job.machine())
                .collect(),
        )
    }

    fn jobs_of(&self, clients: &[Client]) -> Option<Json> {
        let connections = clients.iter().filter_map(JobConnection::of);
        Some(
            connections
                .map(|connection| connection.description.machine())
                .collect(),
        )
    }

    fn job_id_of(&self, client: &Client) -> Option<String> {
        let connection = JobConnection::of(client)?;
        Some(connection.description.job.as_ref()?.id.clone())
    }

    fn eviction(&self) -> Option<Error> {
        self.jobs
            .submitted
            .lock()
            .iter()
            .find_map(|job| job.eviction())
    }
}

/// Slurm says whether it would take a job, without making one.
async fn confirm_job(root: &Path, settings: &Settings) -> Result<()> {
    let mut command = std::process::Command::new("srun");
    crate::slurm::queue::clean(&mut command);
    command
        .args(settings.flags("mmbt-test"))
        .args(["--test-only", "true"])
        .current_dir(root);

    let output = tokio::process::Command::from(command)
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output();
    let Ok(output) = tokio::time::timeout(PATIENCE, output).await else {
        return Ok(());
    };
    let output = output?;
    if output.status.success() {
        return Ok(());
    }
    let printed = last_lines(&String::from_utf8_lossy(&output.stderr), 10);
    Err(
        Error::failed(format!("Slurm would refuse the job:\n{printed}"))
            .hint("check `serve.slurm`"),
    )
}
