//! One replica's place on the cluster. When its job is taken away, it submits another.

use super::connection::JobConnection;
use super::requests::{OpenRequest, Request};
use crate::base::{Error, Result, privacy};
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::preflight::PreflightResult;
use crate::deploy::running;
use crate::engine::ledger::{Event, Note};
use crate::results::operation::Description;
use crate::serve::client::{CHUNKS_RECEIVED, Client};
use crate::serve::replica::Host;
use crate::slurm::{Job, Place, Settings};
use parking_lot::Mutex;
use std::sync::Arc;

/// The jobs of one deployment so far.
#[derive(Default)]
pub struct Jobs {
    pub submitted: Mutex<Vec<Arc<Job>>>,
    /// Of those whose server came up.
    pub descriptions: Mutex<Vec<Description>>,
}

pub struct SlurmHost {
    pub jobs: Arc<Jobs>,
    pub campaign: Arc<LocalCampaign>,
    pub preflight: Arc<PreflightResult>,
    pub settings: Settings,
    pub deployment: String,
    pub number: usize,
    pub job: Option<Arc<Job>>,
    /// Of that job, once its server has come up.
    pub connection: Option<Arc<JobConnection>>,
}

impl SlurmHost {
    fn connection(&self) -> Option<Arc<JobConnection>> {
        self.connection
            .clone()
            .filter(|connection| !connection.job.has_ended())
    }

    async fn open_a_job(&mut self) -> Result<Arc<JobConnection>> {
        self.release().await;

        let campaign = &self.campaign;
        let number = self.number;
        let log = campaign
            .folder
            .path
            .join(&self.deployment)
            .join(format!("server-{number}.log"));
        let label = format!("{} replica {number}", campaign.folder.name);
        let job = Job::submit(
            &self.settings,
            label,
            &campaign.root,
            &log,
            &CHUNKS_RECEIVED,
        )?;
        self.job = Some(job.clone());
        self.jobs.submitted.lock().push(job.clone());
        let place = job.place().await?.clone();

        let mut serve = campaign.serve.clone();
        serve
            .operational_env
            .extend(self.preflight.variables.clone());
        let request = OpenRequest {
            root: campaign.root.clone(),
            published: campaign.folder.path.clone(),
            lock_shown: campaign.lock.shown.clone(),
            model: campaign.model.clone(),
            serve,
            setup: campaign.setup.clone(),
            plan: self.preflight.plan.clone(),
        };
        let opened = job
            .ask(&Request::Open(request.into()), &Default::default())
            .await;
        let described = opened.map_err(|error| Error {
            message: format!("on {}: {error}", place.node),
            ..error
        })?;

        let description = Description {
            attempt: self.deployment.clone(),
            operating: campaign.serve.operating(),
            job: Some(Place {
                node: privacy::mask(&place.node),
                ..place
            }),
            ..described
        };
        campaign
            .folder
            .append(Event::Note(Note::new(running::NOTE, &description)?))?;
        self.jobs.descriptions.lock().push(description.clone());

        let connection = Arc::new(JobConnection { job, description });
        self.connection = Some(connection.clone());
        Ok(connection)
    }
}

#[async_trait::async_trait]
impl Host for SlurmHost {
    async fn start(&mut self) -> Result<Client> {
        let connection = match self.connection() {
            Some(connection) => {
                connection.ask::<()>(Request::StartServer).await?;
                connection
            }
            None => self.open_a_job().await?,
        };
        let (base, model, kind): (String, _, _) = connection.ask(Request::Address).await?;
        Client::relayed(&base, model, kind, connection)
    }

    async fn has_exited(&mut self) -> bool {
        let Some(connection) = self.connection() else {
            return true;
        };
        connection.ask(Request::HasExited).await.unwrap_or(true)
    }

    fn log_tail(&self) -> String {
        self.job
            .as_ref()
            .map(|job| job.log_tail())
            .unwrap_or_default()
    }

    /// The job is kept, so that a restart does not go to the back of the queue.
    async fn stop(&mut self) {
        if let Some(connection) = self.connection() {
            let _: Result<()> = connection.ask(Request::StopServer).await;
        }
    }

    async fn release(&mut self) {
        self.connection = None;
        if let Some(job) = &self.job {
            job.give_back().await;
        }
    }

    fn eviction(&self) -> Option<Error> {
        self.job.as_ref()?.eviction()
    }
}
