//! A job whose server is up, as the submitter reaches it.

use super::requests::Request;
use crate::base::Result;
use crate::deploy::running::{RunningDeployment, WholeMeter};
use crate::engine::evidence::AttemptWriter;
use crate::machine::telemetry::{self, Metered};
use crate::results::operation::Description;
use crate::serve::client::Client;
use crate::serve::relay::{Relay, Relayed};
use crate::slurm::Job;
use crate::stats::energy::Energy;
use futures_util::future::try_join_all;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use std::any::Any;
use std::sync::Arc;

pub struct JobConnection {
    pub job: Arc<Job>,
    pub description: Description,
}

impl JobConnection {
    /// The one behind a client, unless its server is on this machine.
    pub fn of(client: &Client) -> Option<Arc<Self>> {
        (client.relay.clone()? as Arc<dyn Any + Send + Sync>)
            .downcast()
            .ok()
    }

    pub(super) async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.job.ask(&request, &Default::default()).await
    }
}

#[async_trait::async_trait]
impl Relay for JobConnection {
    async fn pass(&self, request: Relayed) -> Result<Json> {
        self.ask(Request::Relayed(request)).await
    }
}

/// One on each replica's node, for a measurement that uses them all.
pub struct Meters(Vec<Arc<JobConnection>>);

impl Meters {
    pub async fn start(clients: &[Client]) -> Result<Self> {
        let connections: Vec<_> = clients.iter().filter_map(JobConnection::of).collect();
        try_join_all(
            connections
                .iter()
                .map(|connection| connection.ask::<()>(Request::StartMeter)),
        )
        .await?;
        Ok(Self(connections))
    }
}

#[async_trait::async_trait]
impl WholeMeter for Meters {
    async fn read(
        self: Box<Self>,
        _: &RunningDeployment,
        writer: &AttemptWriter,
    ) -> Result<Option<Energy>> {
        let readings = try_join_all(
            self.0
                .iter()
                .map(|connection| connection.ask::<Option<Metered>>(Request::ReadMeter)),
        )
        .await?;
        for (number, metered) in (1..).zip(&readings) {
            // Two nodes' GPUs can have the same number.
            let file = if readings.len() == 1 {
                telemetry::FILE.to_owned()
            } else {
                format!("telemetry-{number}.csv")
            };
            if let Some(metered) = metered {
                fs_err::write(writer.path(&file), &metered.csv)?;
            }
        }

        let energies: Option<Vec<_>> = readings
            .into_iter()
            .map(|metered| Some(metered?.energy))
            .collect();
        Ok(energies.and_then(|energies| energies.into_iter().reduce(Energy::and)))
    }
}
