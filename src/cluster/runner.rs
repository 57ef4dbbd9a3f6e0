//! An attempt at a cell on a job's node: the submitter puts it on the record, and fetches its evidence.

use super::connection::JobConnection;
use super::requests::{CellRequest, CellResponse, Request};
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
    site: Arc<LocalCampaign>,
    post: Arc<JobConnection>,
    draft: AttemptWriter,
    /// Whether the conversation was cut, unless the node did not say.
    was_cut: Result<bool>,
    circumstances: Json,
}

pub struct JobRunner;

#[async_trait::async_trait]
impl Runner for JobRunner {
    fn can_use(&self, slot: &Slot) -> bool {
        !JobConnection::of(&slot.client).is_some_and(|connection| connection.job.has_ended())
    }

    async fn run(
        &self,
        live: &RunningDeployment,
        slot: &Slot,
        order: CellOrder<'_>,
    ) -> Result<Box<dyn Unstored>> {
        let connection = JobConnection::of(&slot.client)
            .ok_or_else(|| Error::failed("the replica has no job"))?;
        Ok(Box::new(converse(connection, live, slot, order).await?))
    }
}

async fn converse(
    post: Arc<JobConnection>,
    live: &RunningDeployment,
    slot: &Slot,
    order: CellOrder<'_>,
) -> Result<AttemptOnNode> {
    let CellOrder {
        cell,
        stamp,
        foundation,
        cancel,
    } = order;
    let workspace = |base: Arc<Attempt>| {
        Ok::<_, Error>((
            base.path_of(WORKSPACE_FILE),
            base.digest_of(WORKSPACE_FILE)?,
        ))
    };
    let errand = CellRequest {
        cell: cell.clone(),
        stamp: stamp.clone(),
        foundation: foundation.map(workspace).transpose()?,
    };
    let (folder, node, stamp) = (live.site.folder.clone(), cell.run_node(), stamp.clone());
    let draft = blocking(move || AttemptWriter::begin(&folder, &node, &stamp)).await?;
    let was_cut = post
        .job
        .ask(
            &Request::Converse(draft.name.clone(), errand.into()),
            cancel,
        )
        .await;
    let mut circumstances = post.description.machine();
    circumstances["deployment"] = json!(live.deployment.name);
    circumstances["warmup"] = json!(slot.probed_by);
    circumstances["replica"] = json!(slot.replica.number);
    Ok(AttemptOnNode {
        site: live.site.clone(),
        post,
        draft,
        was_cut,
        circumstances,
    })
}

impl AttemptOnNode {
    /// The inner error is the node's or the line's, and the outer one this machine's.
    async fn fetch(&self, name: &str, digest: Digest) -> Result<Result<()>> {
        if name.contains('/') || !files::stays_inside(name) {
            return Ok(Err(Error::failed(format!(
                "the node sent a file called `{name}`"
            ))));
        }
        // What is left under this name is no part of the attempt.
        let partial = self.draft.path(files::TEMP_PREFIX);
        let (mut file, mut offset) = (fs_err::File::create(&partial)?, 0);
        loop {
            let asked = self
                .post
                .ask::<String>(Request::Fetch(
                    self.draft.name.clone(),
                    name.to_owned(),
                    offset,
                ))
                .await;
            let piece =
                match asked.and_then(|text| BASE64_STANDARD.decode(text).map_err(Error::failed)) {
                    Ok(piece) => piece,
                    Err(fault) => return Ok(Err(fault)),
                };
            let length = piece.len() as u64;
            file = blocking(move || Ok(file.write_all(&piece).map(|()| file)?)).await?;
            offset += length;
            if length < super::requests::PIECE {
                break;
            }
        }
        let (store, path, name) = (
            self.site.folder.store.clone(),
            self.draft.path(name),
            name.to_owned(),
        );
        blocking(move || match store.stats.digest(&partial)? == digest {
            true => Ok(Ok(fs_err::rename(partial, path)?)),
            false => Ok(Err(Error::failed(format!(
                "{name} was damaged on its way from the node"
            )))),
        })
        .await
    }

    async fn collect(&mut self, cancel: &CancellationToken) -> Result<Result<Facts>> {
        let name = self.draft.name.clone();
        let told = match self.was_cut.clone() {
            Ok(_) => {
                self.post
                    .job
                    .ask(&Request::Store(name.clone()), cancel)
                    .await
            }
            Err(fault) => Err(fault),
        };
        let CellResponse {
            mut outcome,
            mut circumstances,
            files,
        } = match told {
            Ok(account) => account,
            Err(fault) => return Ok(Err(fault)),
        };
        for (file, digest) in files.iter().filter(|(file, _)| *file != RECEIPT) {
            let fetched = self.fetch(file, *digest).await?;
            outcome = outcome.and_then(|facts| fetched.map(|()| facts));
        }
        let post = self.post.clone();
        tokio::spawn(async move { post.ask::<()>(Request::Discard(name)).await });
        if let (Some(theirs), Some(ours)) = (
            circumstances.as_object_mut(),
            self.circumstances.as_object_mut(),
        ) {
            theirs.append(ours);
            std::mem::swap(theirs, ours);
        }
        let job = self
            .post
            .description
            .job
            .as_ref()
            .map(|place| place.id.clone());
        Ok(outcome.map(|facts| Facts { job, ..facts }))
    }
}

#[async_trait::async_trait]
impl Unstored for AttemptOnNode {
    fn was_cut(&self) -> bool {
        *self.was_cut.as_ref().unwrap_or(&true)
    }

    async fn store(mut self: Box<Self>, cancel: &CancellationToken) -> Result<Stored> {
        let outcome = self.collect(cancel).await?;
        blocking(move || Stored::end(self.draft, outcome, self.circumstances)).await
    }
}
