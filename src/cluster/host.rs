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
    pub jobs: Mutex<Vec<Arc<Job>>>,
    /// Of those whose server came up.
    pub descriptions: Mutex<Vec<Description>>,
}

pub struct SlurmHost {
    pub cluster: Arc<Jobs>,
    pub site: Arc<LocalCampaign>,
    pub ready: Arc<PreflightResult>,
    pub settings: Settings,
    pub deployment: String,
    pub number: usize,
    pub job: Option<Arc<Job>>,
    /// Of that job, once its server has come up.
    pub machine: Option<Arc<JobConnection>>,
}

impl SlurmHost {
    fn post(&self) -> Option<Arc<JobConnection>> {
        self.machine.clone().filter(|post| !post.job.has_ended())
    }

    async fn open_a_job(&mut self) -> Result<Arc<JobConnection>> {
        self.release().await;
        let (site, number) = (&self.site, self.number);
        let log = site
            .folder
            .path
            .join(&self.deployment)
            .join(format!("server-{number}.log"));
        let label = format!("{} replica {number}", site.folder.name);
        let job = self
            .job
            .insert(Job::submit(
                &self.settings,
                label,
                &site.root,
                &log,
                &CHUNKS_RECEIVED,
            )?)
            .clone();
        self.cluster.jobs.lock().push(job.clone());
        let place = job.place().await?.clone();
        let mut serve = site.serve.clone();
        serve.operational_env.extend(self.ready.variables.clone());
        let brief = OpenRequest {
            root: site.root.clone(),
            published: site.folder.path.clone(),
            lock_shown: site.lock.shown.clone(),
            model: site.model.clone(),
            serve,
            setup: site.setup.clone(),
            plan: self.ready.plan.clone(),
        };
        let opened = job
            .ask(&Request::Open(brief.into()), &Default::default())
            .await;
        let found = opened.map_err(|error| Error {
            message: format!("on {}: {error}", place.node),
            ..error
        })?;
        let description = Description {
            attempt: self.deployment.clone(),
            operating: site.serve.operating(),
            job: Some(Place {
                node: privacy::mask(&place.node),
                ..place
            }),
            ..found
        };
        site.folder
            .append(Event::Note(Note::new(running::NOTE, &description)?))?;
        self.cluster.descriptions.lock().push(description.clone());
        Ok(self
            .machine
            .insert(Arc::new(JobConnection { job, description }))
            .clone())
    }
}

#[async_trait::async_trait]
impl Host for SlurmHost {
    async fn start(&mut self) -> Result<Client> {
        let post = match self.post() {
            Some(post) => post.ask(Request::StartServer).await.map(|()| post)?,
            None => self.open_a_job().await?,
        };
        let (base, model): (String, String) = post.ask(Request::Address).await?;
        Client::relayed(&base, model, post)
    }

    async fn has_exited(&mut self) -> bool {
        let Some(post) = self.post() else { return true };
        post.ask(Request::HasExited).await.unwrap_or(true)
    }

    fn log_tail(&self) -> String {
        self.job
            .as_ref()
            .map(|job| job.log_tail())
            .unwrap_or_default()
    }

    /// The job is kept, so that a restart does not go to the back of the queue.
    async fn stop(&mut self) {
        if let Some(post) = self.post() {
            let _: Result<()> = post.ask(Request::StopServer).await;
        }
    }

    async fn release(&mut self) {
        self.machine = None;
        if let Some(job) = &self.job {
            job.give_back().await;
        }
    }

    fn eviction(&self) -> Option<Error> {
        self.job.as_ref()?.eviction()
    }
}
