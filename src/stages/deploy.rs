//! The lease on a campaign's servers, and the node that gives it back.

use crate::base::{Result, blocking, privacy};
use crate::deploy::campaign::Candidates;
use crate::deploy::running::RunningDeployment;
use crate::engine::evidence::{AttemptWriter, no_content};
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Inputs, Job, NodeId, Value, Values, Work};
use crate::workloads::speed::topology;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

pub const STAGE: Stage = Stage::new("deploy", 1, Kind::Lease);
pub const NODE: &str = "deploy";

/// Where there is no production to put back, stopping the servers is all of `restore`.
pub const UNDEPLOY: Stage = Stage::new("undeploy", 1, Kind::Lease);

/// A deployment on the record. It is ended however far it got.
pub struct Opened {
    draft: AttemptWriter,
    live: Arc<RunningDeployment>,
    started: Result<Vec<Json>>,
}

pub type Record = Arc<Mutex<Option<Opened>>>;

pub struct Deploy {
    pub sites: Arc<Candidates>,
    pub preflight: NodeId,
    pub record: Record,
    pub capacity: Arc<AtomicUsize>,
}

pub struct Undeploy {
    pub record: Record,
}

pub fn circumstances(live: &RunningDeployment, told: &[Json]) -> Json {
    let mut commands = live.command_lines();
    if let Some(slurm) = &live.site.serve.slurm {
        // Its own flags name nodes, accounts and people.
        let without_flags = crate::slurm::Settings {
            args: Vec::new(),
            ..slurm.clone()
        };
        for command in &mut commands {
            *command = command.replacen(&slurm.shown(), &without_flags.shown(), 1);
        }
    }

    let mut replicas = json!(told);
    privacy::mask_fields(&mut replicas, &["name", "root"], privacy::mask_model_name);

    let slots = live.site.serve.slots();
    let gpus = live.gpus(None).0;
    let mut circumstances =
        json!({"slots": slots, "commands": commands, "replicas": replicas, "gpus": gpus});
    if let Some(cluster) = &live.cluster {
        circumstances["jobs"] = cluster
            .descriptions()
            .iter()
            .map(|job| job.machine())
            .collect();
    }
    circumstances
}

#[async_trait::async_trait]
impl Work for Deploy {
    fn inputs(&self, values: &Values) -> Result<Inputs> {
        Ok(self.sites.settled(values)?.setup.inputs())
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let (site, ready) = (
            self.sites.settled(&job.values)?.clone(),
            job.values
                .detail::<super::preflight::PreflightResult>(self.preflight)?,
        );
        if let Some(winner) = self.sites.winner(&job.values) {
            topology::note_choice(&site.folder, &ready.pins, winner)?;
        }
        let draft = AttemptWriter::begin(&site.folder, NODE, &job.stamp)?;
        let live = RunningDeployment::new(site, ready, draft.name.clone(), self.capacity.clone())?;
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
            circumstances(&live, started.as_deref().unwrap_or_default()),
            started.err().map(|error| error.first_line()),
        );
        blocking(move || draft.end(&json!({"restarts": restarts}), circumstances, failure)).await?;
        stopped.map(|()| no_content())
    }
}
