//! The lease on a campaign's servers, and the node that gives it back.

use crate::base::{Error, Result, blocking};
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
    writer: AttemptWriter,
    running: Arc<RunningDeployment>,
    started: Result<Vec<Json>>,
}

pub type OpenedSlot = Arc<Mutex<Option<Opened>>>;

pub struct Deploy {
    pub candidates: Arc<Candidates>,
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
        Ok(self.candidates.settled(values)?.setup.inputs())
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let campaign = self.candidates.settled(&job.values)?.clone();
        let preflight = job.values.output(self.preflight)?;
        if let Some(winner) = self.candidates.winner(&job.values) {
            topology::note_choice(&campaign.folder, &preflight.pins, winner)?;
        }

        let writer = AttemptWriter::begin(&campaign.folder, NODE, &job.stamp)?;
        let platform = cluster::platform_for(&campaign.serve);
        let running = RunningDeployment::new(
            campaign,
            preflight,
            platform,
            writer.name.clone(),
            self.capacity.clone(),
        )?;
        *self.record.lock() = Some(Opened {
            writer,
            running: running.clone(),
            started: Err(Error::interrupted()),
        });

        let started = job.unless_interrupted(running.start()).await;
        if let Some(opened) = self.record.lock().as_mut() {
            opened.started = started.clone();
        }
        started?;
        Ok(no_content().with_detail(running))
    }
}

#[async_trait::async_trait]
impl Work for Undeploy {
    async fn make(self: Arc<Self>, _: Job) -> Result<Value> {
        let Some(Opened {
            writer,
            running,
            started,
        }) = self.record.lock().take()
        else {
            return Ok(no_content());
        };

        let stopped = running.stop().await;
        let restarts: u32 = running
            .deployment
            .replicas()
            .iter()
            .map(|replica| replica.restarts())
            .sum();
        let circumstances = running.circumstances(started.as_deref().unwrap_or_default());
        let failure = started.err().map(|error| error.first_line());
        blocking(move || writer.end(&json!({"restarts": restarts}), circumstances, failure))
            .await?;

        stopped?;
        Ok(no_content())
    }
}
