//! Runs one cell: the model works on a task in a sandbox, and everything is kept as evidence.

use super::grade::Room;
use super::live::Live;
use super::warmup::Prober;
use super::{Sites, access_of, confirm_mounts, gate, stage, topology};
use crate::agent::{self, Assignment, Facts, tools, transcript};
use crate::base::files::{self, Durability};
use crate::base::{Error, Result, blocking, console};
use crate::engine::evidence::{self, Draft};
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::{Attempt, Ledger};
use crate::engine::{Digest, Folder, Inputs, Job, Key, NodeId, Recall, Stamp, Value, Values, Work, archive};
use crate::plan::{Cell, Plan, Setup, record};
use crate::sandbox::Sandbox;
use crate::serve::deployment::Slot;
use crate::serve::fault::SILENCE;
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

/// Its version must never change: that would make every user's model run again.
pub const STAGE: Stage = stage("run", 1, Kind::Observe);
pub const WORKSPACE_FILE: &str = "workspace.tar.gz";

const FOUNDATION_INPUT: &str = "the workspace that it builds on";

/// At one cell in one build.
const MAX_ATTEMPTS: u32 = 4;

static TOOLS: LazyLock<Digest> = LazyLock::new(|| Digest::of_json(&*tools::DEFINITIONS));

/// All that the model could feel, apart from the pins.
fn inputs_of(setup: &Setup, cell: &Cell, foundation: Option<&Attempt>) -> Inputs {
    setup
        .inputs()
        .merged(&cell.task.edges())
        .with_some(FOUNDATION_INPUT, foundation.and_then(|base| base.digest_of(WORKSPACE_FILE).ok()))
        .with("sampling", Digest::of_json(&setup.sampling))
        .with("replicate", Digest::of_json(&cell.replicate))
        .with("prompt.md", cell.task.prompt)
        .with_some("system.md", cell.task.system)
        .with_some("input/", cell.task.input)
        .with_some("task.yaml", cell.task.environment())
        .with("tools", *TOOLS)
        .with("protocol", Digest::of_json(&setup.protocol))
}

/// The first valid attempt under a key that the cell's limits would have ended the same way.
fn result_of(ledger: &Ledger, cell: &Cell, key: Key) -> Result<Option<(Arc<Attempt>, Facts)>> {
    for attempt in ledger.attempts_at(&cell.run_node()).filter(|attempt| attempt.key == key && attempt.is_valid()) {
        let facts: Facts = attempt.facts()?;
        if facts.usage.conflict_with(&cell.task.limits).is_none() {
            return Ok(Some((attempt.clone(), facts)));
        }
    }
    Ok(None)
}

/// A cell of a published plan, and its result if it has one.
pub struct Planned {
    pub cell: Cell,
    pub stamp: Stamp,
    pub result: Option<(Arc<Attempt>, Facts)>,
}

pub fn planned(plan: &Plan, ledger: &Ledger) -> Result<Vec<Planned>> {
    let (Some(pins), Some(setup)) = (&plan.design.pins, &plan.design.setup) else { return Ok(Vec::new()) };
    let (pins, layout) = (pins.inputs(), topology::layout(plan, ledger)?);
    let is_settled = plan.design.topology.is_none() || layout.is_some();
    let (mut planned, mut results) = (Vec::new(), std::collections::HashMap::<String, Arc<Attempt>>::new());
    for cell in plan.design.cells() {
        let foundation = cell.foundation_node().and_then(|node| results.get(&node));
        let stamp = STAGE.stamp(
            inputs_of(layout.as_ref().map_or(setup, |layout| &layout.setup), &cell, foundation.map(Arc::as_ref))
                .merged(&pins),
        );
        let result = result_of(ledger, &cell, stamp.key)?.filter(|_| is_settled);
        results.extend(result.as_ref().map(|(attempt, _)| (cell.run_node(), attempt.clone())));
        planned.push(Planned { cell, stamp, result });
    }
    Ok(planned)
}

/// An attempt that left the workspace on which this one was built.
pub fn foundation_of(folder: &Folder, cell: &Cell, attempt: &Attempt) -> Result<Option<Arc<Attempt>>> {
    let Some(node) = cell.foundation_node() else { return Ok(None) };
    let workspace = folder.receipt(attempt)?.stamp.inputs.get(FOUNDATION_INPUT);
    let found = folder
        .ledger()
        .attempts_at(&node)
        .find(|base| base.is_valid() && base.digest_of(WORKSPACE_FILE).ok() == workspace)
        .cloned();
    found
        .map(Some)
        .ok_or_else(|| Error::failed(format!("the ledger has no attempt at {node} that {} builds on", attempt.folder)))
}

pub struct Run {
    pub sites: Arc<Sites>,
    pub cell: Cell,
    pub warmup: NodeId,
    pub foundation: Option<NodeId>,
}

impl Run {
    fn foundation(&self, values: &Values) -> Result<Option<Arc<Attempt>>> {
        self.foundation.map(|node| values.detail(node)).transpose()
    }

    /// The inner error is the infrastructure's, and the attempt that it cut is on the record.
    async fn attempt(&self, job: &Job, live: &Arc<Live>, slot: &Slot) -> Result<Result<Arc<Attempt>>> {
        let foundation =
            self.foundation(&job.values)?.map(|base| gate::workspace_of(&live.site.folder, &base)).transpose()?;
        let room = Room { foundation, ..live.site.room() };
        let own_room = room.clone();
        let (site, cell, stamp) = (live.site.clone(), self.cell.clone(), job.stamp.clone());
        let (workspace, (system, prompt), access, draft) = blocking(move || {
            let (folder, task) = (&site.folder, &cell.task);
            let workspace = folder.store.scratch()?;
            task.input.iter().try_for_each(|input| record::unpack_tree(folder, *input, workspace.path()))?;
            let text = |digest| {
                Ok::<_, Error>(
                    String::from_utf8_lossy(&folder.read_checked(&record::path(digest, record::PROMPT_FILE), digest)?)
                        .into_owned(),
                )
            };
            let prompts = (task.system.map(text).transpose()?, text(task.prompt)?);
            let access = access_of(task, &own_room, &[], |tree, to| record::unpack_tree(folder, tree, to))?;
            Ok((workspace, prompts, access, Draft::begin(folder, &cell.run_node(), &stamp)?))
        })
        .await?;

        let (site, task) = (live.site.clone(), self.cell.task.clone());
        let (folder, spec) = (site.folder.clone(), live.ready.pins.sandbox.spec.clone());
        let gate =
            gate::Checks { folder, room, sandbox: spec, task: task.clone(), workspace: workspace.path().to_owned() };
        let assignment = Assignment {
            gate: &gate,
            dependency_failure: gate::dependency_failure(&task, &access)?,
            system: system.as_deref(),
            prompt: &prompt,
            spool: draft.path(transcript::SPOOL_FILE),
            sampling: site.setup.sampling.fields(self.cell.replicate),
            limits: &task.limits,
            client: &slot.client,
            context: *slot.replica.context.lock(),
            silence: site.serve.silence(),
            cancel: &job.cancel,
        };
        let mut sandbox =
            Sandbox::new(&live.ready.pins.sandbox.spec, access, workspace.path(), &site.folder.store.temp_folder())?;
        let (transcript, meter) =
            (transcript::Writer::create(&draft.path(transcript::FILE))?, live.meter(Some(slot.replica.number)));
        let outcome = agent::converse(&assignment, &mut sandbox, transcript).await;
        let energy = live.read_meter(meter, &draft);
        sandbox.close().await;

        let programs: BTreeMap<_, _> =
            live.ready.programs.iter().filter(|(name, _)| task.programs.contains(name)).collect();
        let mut circumstances = json!({
            "deployment": live.deployment.name,
            "warmup": slot.probed_by,
            "replica": slot.replica.number,
            "url": slot.client.base,
            "gpus": live.gpus(Some(slot.replica.number)).0,
            "sampling": assignment.sampling,
            "programs": programs,
        });
        blocking(move || {
            // A mount that changed under the model makes the attempt one of no known task.
            let outcome = outcome.and_then(|facts| {
                confirm_mounts(&task, &site.root, &site.folder.store.stats).and(Ok(Facts { energy: energy?, ..facts }))
            });
            let pack = |file: &mut std::fs::File| archive::pack_workspace(workspace.path(), file);
            let left_out = files::write_with(&draft.path(WORKSPACE_FILE), Durability::Remakeable, pack)?;
            let outcome = outcome.map(|facts| Facts { not_archived: left_out.len(), ..facts });
            if !left_out.is_empty() {
                circumstances["not_archived"] =
                    json!({"count": left_out.len(), "first": left_out[..left_out.len().min(100)]});
            }
            let attempt = draft.end(
                &outcome.as_ref().ok(),
                circumstances,
                outcome.as_ref().err().map(|error| error.message.clone()),
            )?;
            Ok(outcome.map(|_| attempt))
        })
        .await
    }

    fn value_of(attempt: &Arc<Attempt>, facts: &Facts) -> Result<Value> {
        Ok(Value { tag: Some(facts.finish.name().into()), ..evidence::value_of(attempt)? })
    }
}

#[async_trait::async_trait]
impl Work for Run {
    fn inputs(&self, values: &Values) -> Result<Inputs> {
        Ok(inputs_of(&self.sites.settled(values)?.setup, &self.cell, self.foundation(values)?.as_deref()))
    }

    fn recall(&self, stamp: &Stamp, _: &Values) -> Result<Recall> {
        let (ledger, node) = (self.sites.base.folder.ledger(), self.cell.run_node());
        if let Some((attempt, facts)) = result_of(&ledger, &self.cell, stamp.key)? {
            return Self::value_of(&attempt, &facts).map(Recall::Fresh);
        }
        let under_other_limits =
            ledger.attempts_at(&node).rfind(|attempt| attempt.key == stamp.key && attempt.is_valid());
        let conflict = under_other_limits
            .and_then(|attempt| attempt.facts::<Facts>().ok()?.usage.conflict_with(&self.cell.task.limits));
        drop(ledger);
        Ok(Recall::Stale(conflict.unwrap_or_else(|| self.sites.base.folder.why_unobserved(&node, stamp))))
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let prober = job.values.detail::<Prober>(self.warmup)?;
        let deployment = &prober.live.deployment;
        let id = format!("{}:{}", self.sites.base.folder.name, self.cell.run_node());
        let mut last_replica = None;
        for number in 1.. {
            // A sick replica is the one with a free slot, and must not use up all of a cell's attempts.
            let is_last = number == MAX_ATTEMPTS;
            let slot = job.unless_interrupted(deployment.slot(last_replica.filter(|_| is_last))).await?;
            last_replica = Some(slot.replica.number);
            let fault = match self.attempt(&job, &prober.live, &slot).await? {
                Ok(attempt) => {
                    slot.finished_a_cell();
                    let facts: Facts = attempt.facts()?;
                    if facts.history_dropped {
                        console::warn(format_args!(
                            "{id}: the server silently dropped messages, so the cell ends as context_full; raise the server's context"
                        ));
                    }
                    return Self::value_of(&attempt, &facts);
                }
                Err(fault) if fault.is_interrupt() => return Err(fault),
                Err(fault) => fault,
            };
            console::warn(format_args!("{id}: attempt {number} of {MAX_ATTEMPTS} is excluded: {fault}"));
            let recover = async {
                let is_stuck = (is_last || fault.message.starts_with(SILENCE)) && prober.is_stuck(&slot.client).await;
                deployment.mend(slot, is_stuck, &*prober).await;
                tokio::time::sleep(Duration::from_secs(if is_last { 0 } else { 1 << (number - 1) })).await;
                Ok(())
            };
            job.unless_interrupted(recover).await?;
            if is_last {
                break;
            }
        }
        let cause = self
            .sites
            .base
            .folder
            .ledger()
            .attempts_at(&self.cell.run_node())
            .next_back()
            .and_then(|last| Some(last.exclusion()?.to_owned()));
        Err(Error::failed(format!("{MAX_ATTEMPTS} attempts were cut; the last: {}", cause.unwrap_or_default()))
            .hint("finished cells are kept; build again to try this one"))
    }
}
