//! One attempt at a cell, in three steps. Only the first two need the server's slot.

use super::kind::{IMAGE_INPUT, LeftByModel};
use super::sandboxes::{SandboxContext, access_of};
use super::{gate, kinds};
use crate::agent::{self, Assignment, Facts, transcript};
use crate::base::files::Scratch;
use crate::base::{Error, Result, blocking, console};
use crate::checks::UnpackWorkspace;
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::running::RunningDeployment;
use crate::engine::evidence::AttemptWriter;
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Folder, Stamp};
use crate::plan::paths::confirm_mounts;
use crate::plan::{Cell, record};
use crate::sandbox::Sandbox;
use crate::serve::deployment::Slot;
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use tokio_util::sync::CancellationToken;

/// On the record, with everything that the model will find.
pub struct StartedAttempt {
    campaign: Arc<LocalCampaign>,
    cell: Cell,
    context: SandboxContext,
    system: Option<String>,
    prompt: String,
    dependency_failure: Option<String>,
    sandbox: Sandbox,
    workspace: Scratch,
    writer: AttemptWriter,
    transcript: transcript::Writer,
}

/// The model has had its last word, and the evidence is not yet stored.
pub struct UnstoredAttempt {
    campaign: Arc<LocalCampaign>,
    cell: Cell,
    sandbox: Sandbox,
    workspace: Scratch,
    writer: AttemptWriter,
    outcome: Result<Facts>,
    circumstances: Json,
}

fn prompt_text(folder: &Folder, digest: Digest) -> Result<String> {
    let bytes = folder.read_checked(&record::path(digest, record::PROMPT_FILE), digest)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// `foundation` unpacks the workspace that the cell builds on.
pub async fn begin(
    running: &RunningDeployment,
    cell: &Cell,
    stamp: &Stamp,
    foundation: Option<UnpackWorkspace>,
) -> Result<StartedAttempt> {
    let campaign = running.campaign.clone();
    let cell = cell.clone();
    let stamp = stamp.clone();
    let image = stamp.inputs.get(IMAGE_INPUT);
    let spec = kinds::of(&cell.task).sandbox(image, &running.preflight.pins.sandbox.spec);

    blocking(move || {
        let folder = &campaign.folder;
        let task = &cell.task;
        let context = SandboxContext {
            foundation,
            ..SandboxContext::of(&campaign)
        };

        let workspace = folder.store.scratch()?;
        if let Some(input) = task.input {
            record::unpack_tree(folder, input, workspace.path())?;
        }
        let system = task
            .system
            .map(|digest| prompt_text(folder, digest))
            .transpose()?;
        let prompt = prompt_text(folder, task.prompt)?;

        let access = access_of(task, &context, &[], |tree, to| {
            record::unpack_tree(folder, tree, to)
        })?;
        let dependency_failure = gate::dependency_failure(task, &access)?;
        let sandbox = Sandbox::new(&spec, access, workspace.path(), &folder.store.temp_folder())?;

        let writer = AttemptWriter::begin(folder, &cell.run_node(), &stamp)?;
        let is_sandboxed = spec.kind != crate::sandbox::Kind::None;
        let transcript = transcript::Writer::create(&writer.path(transcript::FILE), is_sandboxed)?;
        Ok(StartedAttempt {
            campaign,
            cell,
            context,
            system,
            prompt,
            dependency_failure,
            sandbox,
            workspace,
            writer,
            transcript,
        })
    })
    .await
}

impl StartedAttempt {
    pub async fn converse(
        self,
        running: &RunningDeployment,
        slot: &Slot,
        cancel: &CancellationToken,
    ) -> UnstoredAttempt {
        let Self {
            campaign,
            cell,
            context,
            system,
            prompt,
            dependency_failure,
            mut sandbox,
            workspace,
            writer,
            transcript,
        } = self;

        let gate = gate::Checks {
            folder: campaign.folder.clone(),
            context,
            sandbox: running.preflight.pins.sandbox.spec.clone(),
            task: cell.task.clone(),
            workspace: workspace.path().to_owned(),
        };
        let assignment = Assignment {
            gate: &gate,
            dependency_failure,
            system: system.as_deref(),
            prompt: &prompt,
            spool: writer.path(transcript::SPOOL_FILE),
            sampling: campaign.setup.sampling.fields(cell.replicate),
            limits: &cell.task.limits,
            slot,
            silence: campaign.serve.silence(),
            cancel,
        };

        if running.uses_the_shell.load(Ordering::Relaxed) {
            sandbox.start_early();
        }
        let meter = running.meter(Some(slot.replica.number));
        let outcome = agent::converse(&assignment, &mut sandbox, transcript).await;
        let energy = running.read_meter(meter, &writer);
        running
            .uses_the_shell
            .fetch_or(sandbox.has_run_a_command(), Ordering::Relaxed);
        // Its processes may hold a port that the next cell wants.
        if sandbox.shares_network() {
            sandbox.end_processes().await;
        }

        let programs: BTreeMap<_, _> = running
            .preflight
            .programs
            .iter()
            .filter(|(name, _)| cell.task.programs.contains(name))
            .collect();
        let circumstances = json!({
            "deployment": running.deployment.name,
            "warmup": slot.probed_by,
            "replica": slot.replica.number,
            "url": slot.client.base,
            "gpus": running.gpus(Some(slot.replica.number)).0,
            "sampling": assignment.sampling,
            "programs": programs,
        });
        let outcome = outcome.and_then(|facts| {
            Ok(Facts {
                energy: energy?,
                ..facts
            })
        });
        UnstoredAttempt {
            campaign,
            cell,
            sandbox,
            workspace,
            writer,
            outcome,
            circumstances,
        }
    }
}

/// An attempt that is on the record.
pub enum Stored {
    Valid(Arc<Attempt>),
    /// With what cut it.
    Excluded(Error),
}

impl Stored {
    /// Writes the receipt, and enters the attempt's end in the ledger.
    pub fn end(writer: AttemptWriter, outcome: Result<Facts>, circumstances: Json) -> Result<Self> {
        let excluded = outcome.as_ref().err().map(|error| error.message.clone());
        let attempt = writer.end(&outcome.as_ref().ok(), circumstances, excluded)?;
        Ok(match outcome {
            Ok(_) => Self::Valid(attempt),
            Err(error) => Self::Excluded(error),
        })
    }
}

/// A conversation that is over, here or on another machine.
#[async_trait::async_trait]
pub trait Unstored: Send {
    fn was_cut(&self) -> bool;

    /// An error is this machine's failure to store it.
    async fn store(self: Box<Self>, cancel: &CancellationToken) -> Result<Stored>;
}

#[async_trait::async_trait]
impl Unstored for UnstoredAttempt {
    fn was_cut(&self) -> bool {
        self.outcome.is_err()
    }

    async fn store(mut self: Box<Self>, cancel: &CancellationToken) -> Result<Stored> {
        let left = LeftByModel {
            sandbox: &mut self.sandbox,
            workspace: self.workspace.path(),
            attempt_folder: &self.writer.path(""),
            outcome: &mut self.outcome,
        };
        let not_archived = kinds::of(&self.cell.task)
            .keep(&self.campaign, left, cancel)
            .await?;

        for (key, bound) in self.sandbox.bounds_hit() {
            let cell = &self.cell;
            console::warn(format_args!(
                "{cell} went over its sandbox's `{key}` of {bound}, and the model was told"
            ));
            self.circumstances["bounds_hit"][key] = bound.into();
        }
        if !not_archived.is_empty() {
            let first = &not_archived[..not_archived.len().min(100)];
            self.circumstances["not_archived"] =
                json!({"count": not_archived.len(), "first": first});
        }

        blocking(move || {
            let Self {
                campaign,
                cell,
                sandbox,
                workspace,
                writer,
                outcome,
                circumstances,
            } = *self;
            let outcome = outcome.and_then(|facts| {
                // A mount that changed under the model makes the attempt one of no known task.
                confirm_mounts(&cell.task, &campaign.root, &campaign.folder.store.stats)?;
                Ok(Facts {
                    not_archived: not_archived.len(),
                    ..facts
                })
            });
            let stored = Stored::end(writer, outcome, circumstances);
            // Removing these folders takes as long as the model made it.
            drop(sandbox);
            drop(workspace);
            stored
        })
        .await
    }
}
