//! An attempt at a cell on a job's node. The submitter records it, and fetches its evidence.

use super::connection::JobConnection;
use super::requests::{CellRequest, CellResponse, PIECE, Request};
use crate::agent::Facts;
use crate::base::{Error, Result, blocking, files};
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::running::RunningDeployment;
use crate::engine::Digest;
use crate::engine::evidence::{AttemptWriter, RECEIPT};
use crate::engine::ledger::Attempt;
use crate::serve::deployment::Slot;
use crate::workloads::cells::attempt::{Stored, Unstored};
use crate::workloads::cells::run::WORKSPACE_FILE;
use crate::workloads::cells::runner::{CellOrder, Runner};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value as Json, json};
use std::io::Write;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// The model has had its last word, and the evidence is still on the node.
pub struct AttemptOnNode {
    campaign: Arc<LocalCampaign>,
    connection: Arc<JobConnection>,
    writer: AttemptWriter,
    /// Whether the conversation was cut, unless the node did not say.
    was_cut: Result<bool>,
    circumstances: Json,
}

/// How the fetching of a file ended, unless this machine failed.
enum Transfer {
    Complete,
    /// By a fault of the node or of the connection, which excludes the attempt.
    Failed(Error),
}

pub struct JobRunner;

#[async_trait::async_trait]
impl Runner for JobRunner {
    fn can_use(&self, slot: &Slot) -> bool {
        !JobConnection::of(&slot.client).is_some_and(|connection| connection.job.has_ended())
    }

    async fn run(
        &self,
        running: &RunningDeployment,
        slot: &Slot,
        order: CellOrder<'_>,
    ) -> Result<Box<dyn Unstored>> {
        let connection = JobConnection::of(&slot.client)
            .ok_or_else(|| Error::failed("the replica has no job"))?;
        Ok(Box::new(converse(connection, running, slot, order).await?))
    }
}

/// An attempt's workspace, by its path in the published folder.
fn workspace_of(attempt: Arc<Attempt>) -> Result<(String, Digest)> {
    Ok((
        attempt.path_of(WORKSPACE_FILE),
        attempt.digest_of(WORKSPACE_FILE)?,
    ))
}

async fn converse(
    connection: Arc<JobConnection>,
    running: &RunningDeployment,
    slot: &Slot,
    order: CellOrder<'_>,
) -> Result<AttemptOnNode> {
    let CellOrder {
        cell,
        stamp,
        foundation,
        cancel,
    } = order;
    let request = CellRequest {
        cell: cell.clone(),
        stamp: stamp.clone(),
        foundation: foundation.map(workspace_of).transpose()?,
    };

    let folder = running.campaign.folder.clone();
    let node = cell.run_node();
    let stamp = stamp.clone();
    let writer = blocking(move || AttemptWriter::begin(&folder, &node, &stamp)).await?;
    let was_cut = connection
        .job
        .ask(
            &Request::Converse(writer.name.clone(), request.into()),
            cancel,
        )
        .await;

    let mut circumstances = connection.description.machine();
    circumstances["deployment"] = json!(running.deployment.name);
    circumstances["warmup"] = json!(slot.probed_by);
    circumstances["replica"] = json!(slot.replica.number);
    Ok(AttemptOnNode {
        campaign: running.campaign.clone(),
        connection,
        writer,
        was_cut,
        circumstances,
    })
}

impl AttemptOnNode {
    async fn fetch_piece(&self, name: &str, offset: u64) -> Result<Vec<u8>> {
        let request = Request::Fetch(self.writer.name.clone(), name.to_owned(), offset);
        let text: String = self.connection.ask(request).await?;
        BASE64_STANDARD.decode(text).map_err(Error::failed)
    }

    async fn fetch(&self, name: &str, digest: Digest) -> Result<Transfer> {
        if name.contains('/') || !files::stays_inside(name) {
            let fault = Error::failed(format!("the node sent a file called `{name}`"));
            return Ok(Transfer::Failed(fault));
        }

        // What is left under this name is no part of the attempt.
        let partial = self.writer.path(files::TEMP_PREFIX);
        let mut file = fs_err::File::create(&partial)?;
        let mut offset = 0;
        loop {
            let piece = match self.fetch_piece(name, offset).await {
                Ok(piece) => piece,
                Err(fault) => return Ok(Transfer::Failed(fault)),
            };
            let length = piece.len() as u64;
            file = blocking(move || {
                file.write_all(&piece)?;
                Ok(file)
            })
            .await?;
            offset += length;
            if length < PIECE {
                break;
            }
        }

        let store = self.campaign.folder.store.clone();
        let path = self.writer.path(name);
        let name = name.to_owned();
        blocking(move || {
            if store.stats.digest(&partial)? != digest {
                let fault = Error::failed(format!("{name} was damaged on its way from the node"));
                return Ok(Transfer::Failed(fault));
            }
            fs_err::rename(partial, path)?;
            Ok(Transfer::Complete)
        })
        .await
    }

    async fn store_on_node(&self, cancel: &CancellationToken) -> Result<CellResponse> {
        if let Err(fault) = &self.was_cut {
            return Err(fault.clone());
        }
        let request = Request::Store(self.writer.name.clone());
        self.connection.job.ask(&request, cancel).await
    }

    /// Fetches the evidence. The first failed transfer replaces an outcome that was good.
    async fn fetch_all(&self, mut response: CellResponse) -> Result<CellResponse> {
        for (file, digest) in response.files.iter().filter(|(file, _)| *file != RECEIPT) {
            let transfer = self.fetch(file, *digest).await?;
            if let Transfer::Failed(fault) = transfer
                && response.outcome.is_ok()
            {
                response.outcome = Err(fault);
            }
        }

        let connection = self.connection.clone();
        let discard = Request::Discard(self.writer.name.clone());
        tokio::spawn(async move { connection.ask::<()>(discard).await });
        Ok(response)
    }

    /// Adds what only the submitter knows to the node's circumstances, and to its outcome.
    fn complete(&mut self, response: CellResponse) -> Result<Facts> {
        let CellResponse {
            outcome,
            mut circumstances,
            ..
        } = response;
        if let Some(theirs) = circumstances.as_object_mut()
            && let Some(ours) = self.circumstances.as_object_mut()
        {
            theirs.append(ours);
            std::mem::swap(theirs, ours);
        }
        let job = self
            .connection
            .description
            .job
            .as_ref()
            .map(|place| place.id.clone());
        outcome.map(|facts| Facts { job, ..facts })
    }
}

#[async_trait::async_trait]
impl Unstored for AttemptOnNode {
    fn was_cut(&self) -> bool {
        *self.was_cut.as_ref().unwrap_or(&true)
    }

    async fn store(mut self: Box<Self>, cancel: &CancellationToken) -> Result<Stored> {
        let outcome = match self.store_on_node(cancel).await {
            Ok(response) => {
                let response = self.fetch_all(response).await?;
                self.complete(response)
            }
            Err(fault) => Err(fault),
        };
        blocking(move || Stored::end(self.writer, outcome, self.circumstances)).await
    }
}
