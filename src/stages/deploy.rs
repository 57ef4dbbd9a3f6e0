//! The lease on a campaign's servers, and the node that gives it back.

use crate::base::{Result, blocking};
use crate::cluster;
use crate::deploy::NODE;
use crate::deploy::campaign::Candidates;
use crate::deploy::preflight::PreflightResult;
use crate::deploy::running::RunningDeployment;
use crate::engine::evidence::{AttemptWriter, no_content};
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Inputs, Job, Output, Value, Values, Work};
use crate::workloads::speed::topology;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

pub const STAGE: Stage = Stage::new("deploy", 1, Kind::Lease);

/// Where there is no production to put back, stopping the servers is all of `restore`.
pub const UNDEPLOY: Stage = Stage::new("undeploy", 1, Kind::Lease);

/// A deployment on the record. It is ended however far it got.
pub struct Opened {
    draft: AttemptWriter,
    live: Arc<RunningDeployment>,
    started: Result<Vec<Json>>,
}

pub type OpenedSlot = Arc<Mutex<Option<Opened>>>;

pub struct Deploy {
    pub sites: Arc<Candidates>,
    pub preflight: Output<PreflightResult>,
    pub record: OpenedSlot,
    pub capacity: Arc<AtomicUsize>,
}

pub struct Undeploy {
    pub record: OpenedSlot,
}

#[async_trait::async_trait]
impl Work for Deploy {
    fn inputs(&self, values: &Values) -> Result<Inputs> {
        Ok(self.sites.settled(values)?.setup.inputs())
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let (site, ready) = (
            self.sites.settled(&job.values)?.clone(),
            job.values.output(self.preflight)?,
        );
        if let Some(winner) = self.sites.winner(&job.values) {
            topology::note_choice(&site.folder, &ready.pins, winner)?;
        }
        let draft = AttemptWriter::begin(&site.folder, NODE, &job.stamp)?;
        let platform = cluster::platform_for(&site.serve);
        let live = RunningDeployment::new(
            site,
            ready,
            platform,
            draft.name.clone(),
            self.capacity.clone(),
        )?;
        *self.record.lock() = Some(Opened {
            draft,
            live: live.clone(),
            started: Err(crate::base::Error::interrupted()),
        });
        let started = job.unless_interrupted(live.start()).await;
        self.record
            .lock()
            .iter_mut()
            .for_each(|opened| opened.started = started.clone());
        started.map(|_| no_content().with_detail(live))
    }
}

#[async_trait::async_trait]
impl Work for Undeploy {
    async fn make(self: Arc<Self>, _: Job) -> Result<Value> {
        let Some(Opened {
            draft,
            live,
            started,
        }) = self.record.lock().take()
        else {
            return Ok(no_content());
        };
        let stopped = live.stop().await;
        let restarts: u32 = live
            .deployment
            .replicas()
            .iter()
            .map(|replica| replica.restarts())
            .sum();
        let (circumstances, failure) = (
            live.circumstances(started.as_deref().unwrap_or_default()),
            started.err().map(|error| error.first_line()),
        );
        blocking(move || draft.end(&json!({"restarts": restarts}), circumstances, failure)).await?;
        stopped.map(|()| no_content())
    }
}
