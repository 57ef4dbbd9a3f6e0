//! Probes each replica of a deployment, and keeps the probes as evidence.

use super::probes::{self, ProbeSession};
use super::running::RunningDeployment;
use crate::base::{Error, Result, blocking, unless_interrupted};
use crate::engine::evidence::AttemptWriter;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Digest, Inputs};
use crate::plan::{Probe, Setup};
use crate::serve::deployment::ProbeReplica;
use crate::serve::replica::Replica;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

pub const STAGE: Stage = Stage::new("warmup", 1, Kind::Observe);

pub const NODE: &str = "warmup";

/// Probes one deployment's replicas, at first and after each recovery.
pub struct Prober {
    pub live: Arc<RunningDeployment>,
    pub cancel: CancellationToken,
}

pub fn inputs_of(setup: &Setup) -> Inputs {
    setup
        .inputs()
        .with("warmup", Digest::of_json(&setup.warmup))
}

impl Prober {
    /// Whether a server that has failed a cell can no longer answer anything as the pinned model.
    pub async fn is_unfit(&self, replica: &Replica) -> bool {
        let mut interview = ProbeSession::new(&self.live.site, replica);
        interview.patience = Duration::ZERO;
        interview.chat(0).await.is_err()
            || interview.confirm_author().await.is_err()
            || self.live.confirm(replica).await.is_err()
    }

    /// Every replica's probes are let finish, so that each is on the record whole.
    /// On a cluster it returns with the first replica, and the others join when they get a node.
    pub async fn probe_all(self: &Arc<Self>) -> Result<()> {
        if self.live.platform.has_a_queue() {
            return unless_interrupted(&self.cancel, self.live.deployment.admit_all(self.clone()))
                .await?;
        }
        let replicas = self.live.deployment.replicas();
        futures_util::future::join_all(replicas.iter().map(|replica| self.probe(replica, true)))
            .await
            .into_iter()
            .collect()
    }

    /// With `restart`, the other probes run before it and again after.
    async fn run_probes(
        &self,
        replica: &Replica,
        interview: &ProbeSession<'_>,
        is_first: bool,
    ) -> Result<()> {
        let probes = &self.live.site.setup.warmup;
        for probe in probes.iter().filter(|probe| **probe != Probe::Restart) {
            interview.probe(*probe).await?;
            replica.learn_context().await?;
            self.live.deployment.confirm_context(replica)?;
        }
        if is_first && probes.contains(&Probe::Restart) {
            let began = std::time::Instant::now();
            replica
                .start()
                .await
                .map_err(|error| probes::failure(Probe::Restart, &error.first_line()))?;
            interview.exchanges.lock().push(
                json!({"probe": Probe::Restart, "seconds": crate::base::round(began.elapsed().as_secs_f64(), 3)}),
            );
            self.live.confirm(replica).await?;
            for probe in probes
                .iter()
                .filter(|probe| **probe != Probe::Restart || probes.len() == 1)
            {
                interview
                    .probe(*probe)
                    .await
                    .map_err(|error| probes::failure(Probe::Restart, &error.message))?;
            }
        }
        match replica.has_exited().await {
            true => Err(Error::failed(
                "the server has ended, so another program may have answered on its port",
            )),
            false => Ok(()),
        }
    }

    async fn probe(&self, replica: &Arc<Replica>, is_first: bool) -> Result<()> {
        let site = &self.live.site;
        let draft = AttemptWriter::begin(
            &site.folder,
            NODE,
            &STAGE.stamp(inputs_of(&site.setup).merged(&self.live.ready.pins.inputs())),
        )?;
        let interview = ProbeSession::new(site, replica);
        let probed =
            unless_interrupted(&self.cancel, self.run_probes(replica, &interview, is_first));
        let outcome = unless_interrupted(&self.live.deployment.stopping, probed)
            .await
            .flatten()
            .flatten();
        let (exchanges, failure) = (
            interview.exchanges.into_inner(),
            outcome.as_ref().err().map(Error::first_line),
        );
        let facts = json!({"probes": site.setup.warmup});
        let circumstances =
            json!({"deployment": self.live.deployment.name, "replica": replica.number});
        let attempt = blocking(move || {
            draft.write_json("probes.json", &json!({"format": 1, "exchanges": exchanges}))?;
            draft.end(&facts, circumstances, failure)
        });
        replica.set_probed_by(&attempt.await?.folder);
        match outcome {
            Err(error) if !error.is_interrupt() => Err(Error {
                message: format!("{}{}", error.message, replica.log_tail().await),
                ..error
            }),
            outcome => outcome,
        }
    }
}

#[async_trait::async_trait]
impl ProbeReplica for Prober {
    async fn probe_replica(&self, replica: &Arc<Replica>, is_first: bool) -> Result<()> {
        self.live.confirm(replica).await?;
        self.probe(replica, is_first).await
    }
}
