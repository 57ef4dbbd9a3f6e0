//! Probes each replica of a deployment, and keeps the probes as evidence.

use super::endpoint;
use super::probes::{self, ProbeSession};
use super::running::RunningDeployment;
use super::settings;
use crate::base::{Error, Result, blocking, unless_interrupted};
use crate::engine::evidence::AttemptWriter;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Digest, Inputs};
use crate::plan::{Probe, Setup};
use crate::serve::deployment::ProbeReplica;
use crate::serve::identity;
use crate::serve::replica::Replica;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

pub const STAGE: Stage = Stage::new("warmup", 1, Kind::Observe);

pub const NODE: &str = "warmup";

/// Probes one deployment's replicas, at first and after each recovery.
pub struct Prober {
    pub running: Arc<RunningDeployment>,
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
        let mut session = ProbeSession::new(&self.running.campaign, replica);
        session.patience = Duration::ZERO;
        session.chat(0).await.is_err()
            || session.confirm_author().await.is_err()
            || self.running.confirm(replica).await.is_err()
    }

    /// Every replica's probes are let finish, so that each is on the record whole.
    /// On a cluster it returns with the first replica, and the others join when they get a node.
    pub async fn probe_all(self: &Arc<Self>) -> Result<()> {
        if self.running.platform.has_a_queue() {
            return unless_interrupted(
                &self.cancel,
                self.running.deployment.admit_all(self.clone()),
            )
            .await?;
        }
        let replicas = self.running.deployment.replicas();
        futures_util::future::join_all(replicas.iter().map(|replica| self.probe(replica, true)))
            .await
            .into_iter()
            .collect()
    }

    /// With `restart`, the other probes run before it and again after.
    async fn run_probes(
        &self,
        replica: &Replica,
        session: &ProbeSession<'_>,
        is_first: bool,
    ) -> Result<()> {
        let campaign = &self.running.campaign;
        settings::confirm_in_force(campaign, &replica.client()).await?;
        self.running.load_model(replica).await?;

        let probes = &campaign.setup.warmup;
        for probe in probes.iter().filter(|probe| **probe != Probe::Restart) {
            session.probe(*probe).await?;
        }
        identity::confirm_fingerprint(replica)?;
        endpoint::learn_fingerprint(campaign, replica)?;

        if is_first && probes.contains(&Probe::Restart) {
            let began = std::time::Instant::now();
            replica
                .start()
                .await
                .map_err(|error| probes::failure(Probe::Restart, &error.first_line()))?;
            let seconds = crate::base::round(began.elapsed().as_secs_f64(), 3);
            let exchange = json!({"probe": Probe::Restart, "seconds": seconds});
            session.exchanges.lock().push(exchange);

            self.running.confirm(replica).await?;
            self.running.load_model(replica).await?;
            for probe in probes
                .iter()
                .filter(|probe| **probe != Probe::Restart || probes.len() == 1)
            {
                session
                    .probe(*probe)
                    .await
                    .map_err(|error| probes::failure(Probe::Restart, &error.message))?;
            }
        }

        if replica.has_exited().await {
            return Err(Error::failed(
                "the server has ended, so another program may have answered on its port",
            ));
        }
        Ok(())
    }

    async fn probe(&self, replica: &Arc<Replica>, is_first: bool) -> Result<()> {
        let campaign = &self.running.campaign;
        let inputs = inputs_of(&campaign.setup).merged(&self.running.preflight.pins.inputs());
        let writer = AttemptWriter::begin(&campaign.folder, NODE, &STAGE.stamp(inputs))?;

        let session = ProbeSession::new(campaign, replica);
        let probed = unless_interrupted(&self.cancel, self.run_probes(replica, &session, is_first));
        let outcome = unless_interrupted(&self.running.deployment.stopping, probed)
            .await
            .flatten()
            .flatten();

        let exchanges = session.exchanges.into_inner();
        let failure = outcome.as_ref().err().map(Error::first_line);
        let facts = json!({"probes": campaign.setup.warmup, "context": replica.context()});
        let circumstances =
            json!({"deployment": self.running.deployment.name, "replica": replica.number});
        let attempt = blocking(move || {
            writer.write_json("probes.json", &json!({"format": 1, "exchanges": exchanges}))?;
            writer.end(&facts, circumstances, failure)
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
        self.running.confirm(replica).await?;
        self.probe(replica, is_first).await
    }
}
