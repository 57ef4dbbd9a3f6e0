//! Runs one cell: the model works on a task in a sandbox, and everything is kept as evidence.

use super::harbor::image;
use super::{attempt, gate};
use crate::agent::{Facts, tools};
use crate::base::error::Class;
use crate::base::{Error, Result, console};
use crate::cluster::{JobConnection, errand};
use crate::deploy::campaign::Candidates;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::{Attempt, Ledger};
use crate::engine::{
    Digest, Folder, Inputs, Job, Key, NodeId, Recall, Stamp, Value, Values, Work, evidence,
};
use crate::plan::{Cell, Plan, Setup};
use crate::serve::deployment::Slot;
use crate::stages::warmup::Prober;
use crate::workloads::speed::topology;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rayon::prelude::*;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

/// Its version must never change: that would make every user's model run again.
pub const STAGE: Stage = Stage::new("run", 1, Kind::Observe);
pub const WORKSPACE_FILE: &str = "workspace.tar.gz";

const FOUNDATION_INPUT: &str = "the workspace that it builds on";

/// At one cell in one build.
const MAX_ATTEMPTS: u32 = 4;

static TOOLS: LazyLock<[Digest; 2]> =
    LazyLock::new(|| [false, true].map(|is_harbor| Digest::of_json(tools::definitions(is_harbor))));

/// All that the model could feel, apart from the pins.
fn inputs_of(setup: &Setup, cell: &Cell, foundation: Option<Digest>) -> Inputs {
    setup
        .inputs()
        .merged(&cell.task.optional_run_inputs())
        .with_some(FOUNDATION_INPUT, foundation)
        .with("sampling", Digest::of_json(&setup.sampling))
        .with("replicate", Digest::of_json(&cell.replicate))
        .with(cell.task.prompt_name(), cell.task.prompt)
        .with_some("system.md", cell.task.system)
        .with_some("input/", cell.task.input)
        .with_some("task.yaml", cell.task.environment())
        .with("tools", TOOLS[usize::from(cell.task.harbor.is_some())])
        .with("protocol", Digest::of_json(&setup.protocol))
}

/// The first valid attempt under a key that the cell's limits would have ended the same way.
fn result_of(ledger: &Ledger, cell: &Cell, key: Key) -> Result<Option<(Arc<Attempt>, Facts)>> {
    for attempt in ledger
        .attempts_at(&cell.run_node())
        .filter(|attempt| attempt.key == key && attempt.is_valid())
    {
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
    pub result: Option<(Arc<Attempt>, Facts)>,
    /// With the pins' inputs.
    served_by: Arc<(Arc<Setup>, Inputs)>,
    foundation: Option<Digest>,
    image: Option<Digest>,
}

impl Planned {
    /// Made when it is asked for, since it is several times the size of the rest.
    pub fn stamp(&self) -> Stamp {
        let (setup, pins) = &*self.served_by;
        STAGE.stamp(
            inputs_of(setup, &self.cell, self.foundation)
                .merged(pins)
                .with_some(image::INPUT, self.image),
        )
    }
}

fn workspace_of(attempt: &Attempt) -> Option<Digest> {
    attempt.digest_of(WORKSPACE_FILE).ok()
}

pub fn planned(plan: &Plan, ledger: &Ledger) -> Result<Vec<Planned>> {
    let (Some(pins), Some(setup)) = (&plan.design.pins, &plan.design.setup) else {
        return Ok(Vec::new());
    };
    let (images, pins, layout) = (&pins.images, pins.inputs(), topology::layout(plan, ledger)?);
    let is_settled = plan.design.topology.is_none() || layout.is_some();
    let served_by = Arc::new((layout.map_or(setup.clone(), |layout| layout.setup), pins));
    let (cells, mut starts) = (plan.design.cells(), std::collections::HashMap::new());
    let mut planned = Vec::<Planned>::with_capacity(cells.len());
    // A task comes after the one that it builds on.
    for cells in cells.chunk_by(|_, next| next.replicate > 1) {
        let (suite, task) = (&*cells[0].suite, &cells[0].task);
        let base = task
            .builds_on
            .as_ref()
            .and_then(|base| starts.get(&(suite, base.task.as_str())).copied());
        let image = images.get(&cells[0].task_id()).copied();
        let resolve = |(index, cell): (usize, &Cell)| {
            let foundation = base.and_then(|start: usize| {
                workspace_of(&planned.get(start + index)?.result.as_ref()?.0)
            });
            let own = Planned {
                cell: cell.clone(),
                result: None,
                served_by: served_by.clone(),
                foundation,
                image,
            };
            Ok(Planned {
                result: result_of(ledger, cell, own.stamp().key)?.filter(|_| is_settled),
                ..own
            })
        };
        let resolved = cells
            .par_iter()
            .enumerate()
            .with_min_len(64)
            .map(resolve)
            .collect::<Result<Vec<_>>>()?;
        starts.insert((suite, &*cells[0].task_name), planned.len());
        planned.extend(resolved);
    }
    Ok(planned)
}

/// An attempt that left the workspace on which this one was built.
pub fn foundation_of(
    folder: &Folder,
    cell: &Cell,
    attempt: &Attempt,
) -> Result<Option<Arc<Attempt>>> {
    let Some(node) = cell.foundation_node() else {
        return Ok(None);
    };
    let workspace = folder.receipt(attempt)?.stamp.inputs.get(FOUNDATION_INPUT);
    let found = folder
        .ledger()
        .attempts_at(&node)
        .find(|base| base.is_valid() && base.digest_of(WORKSPACE_FILE).ok() == workspace)
        .cloned();
    found.map(Some).ok_or_else(|| {
        Error::failed(format!(
            "the ledger has no attempt at {node} that {} builds on",
            attempt.folder
        ))
    })
}

pub struct Run {
    pub sites: Arc<Candidates>,
    pub cell: Cell,
    pub warmup: NodeId,
    pub foundation: Option<NodeId>,
}

/// A conversation that is over.
struct Over {
    was_cut: bool,
    /// The inner error is the infrastructure's, and the attempt that it cut is on the record.
    store: BoxFuture<'static, Result<Result<Arc<Attempt>>>>,
}

/// One whose job is known to be over would only use up an attempt.
async fn working_slot(prober: &Arc<Prober>, avoid: Option<usize>) -> Result<Slot> {
    loop {
        let slot = prober.live.deployment.slot(avoid).await?;
        if !JobConnection::of(&slot.client).is_some_and(|post| post.job.has_ended()) {
            return Ok(slot);
        }
        prober
            .live
            .deployment
            .recover(slot, false, prober.clone())
            .await;
    }
}

impl Run {
    async fn converse(&self, job: &Job, prober: &Prober, slot: &Slot) -> Result<Over> {
        let (live, foundation, cancel) = (
            &prober.live,
            self.foundation(&job.values)?,
            job.cancel.clone(),
        );
        if let Some(post) = JobConnection::of(&slot.client) {
            let over = errand::converse(
                post,
                live,
                slot,
                (&self.cell, &job.stamp, foundation),
                &job.cancel,
            )
            .await?;
            return Ok(Over {
                was_cut: over.was_cut(),
                store: async move { over.store(&cancel).await }.boxed(),
            });
        }
        let foundation = foundation
            .map(|base| gate::workspace_of(&live.site.folder, &base))
            .transpose()?;
        let over = attempt::begin(live, &self.cell, &job.stamp, foundation)
            .await?
            .converse(live, slot, &job.cancel)
            .await;
        Ok(Over {
            was_cut: over.was_cut(),
            store: async move { over.store(&cancel).await }.boxed(),
        })
    }

    fn foundation(&self, values: &Values) -> Result<Option<Arc<Attempt>>> {
        self.foundation.map(|node| values.detail(node)).transpose()
    }

    fn value_of(attempt: &Arc<Attempt>, facts: &Facts) -> Result<Value> {
        Ok(Value {
            tag: Some(facts.finish.name().into()),
            ..evidence::value_of(attempt)?
        })
    }
}

#[async_trait::async_trait]
impl Work for Run {
    fn inputs(&self, values: &Values) -> Result<Inputs> {
        Ok(inputs_of(
            &self.sites.settled(values)?.setup,
            &self.cell,
            self.foundation(values)?
                .and_then(|base| workspace_of(&base)),
        ))
    }

    fn recall(&self, stamp: &Stamp, _: &Values) -> Result<Recall> {
        let (ledger, node) = (self.sites.base.folder.ledger(), self.cell.run_node());
        if let Some((attempt, facts)) = result_of(&ledger, &self.cell, stamp.key)? {
            return Self::value_of(&attempt, &facts).map(Recall::Fresh);
        }
        let under_other_limits = ledger
            .attempts_at(&node)
            .rfind(|attempt| attempt.key == stamp.key && attempt.is_valid());
        let conflict = under_other_limits.and_then(|attempt| {
            attempt
                .facts::<Facts>()
                .ok()?
                .usage
                .conflict_with(&self.cell.task.limits)
        });
        drop(ledger);
        Ok(Recall::Stale(conflict.unwrap_or_else(|| {
            self.sites.base.folder.why_unobserved(&node, stamp)
        })))
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let prober = job.values.detail::<Prober>(self.warmup)?;
        let (live, deployment) = (&prober.live, &prober.live.deployment);
        let id = format!("{}:{}", self.sites.base.folder.name, self.cell.run_node());
        let mut last_replica = None;
        for number in 1.. {
            // A sick replica is the one with a free slot, and must not use up all of a cell's attempts.
            let is_last = number == MAX_ATTEMPTS;
            let slot = job
                .once_there(working_slot(&prober, last_replica.filter(|_| is_last)))
                .await?;
            let replica = slot.replica.clone();
            last_replica = Some(replica.number);
            let over = self.converse(&job, &prober, &slot).await?;
            // The next cell need not wait for this one's evidence. After a fault it must wait for the mending.
            let (slot, storing) = match over.was_cut {
                true => (Some(slot), None),
                false => {
                    let storing = live.room_to_store().await;
                    slot.finished_a_cell();
                    job.leave_pool();
                    (None, storing)
                }
            };
            let stored = over.store.await?;
            drop(storing);
            let fault = match stored {
                Ok(attempt) => {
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
            if fault.class == Class::Setup {
                // If the probes fail too, the replica is given up, and the other cells need not find that out.
                if let Some(slot) = slot {
                    let recover = async {
                        deployment
                            .recover(slot, prober.is_unfit(&replica).await, prober.clone())
                            .await;
                        Ok(())
                    };
                    job.unless_interrupted(recover).await?;
                }
                return Err(fault);
            }
            console::warn(format_args!(
                "{id}: attempt {number} of {MAX_ATTEMPTS} is excluded: {fault}"
            ));
            let recover = async {
                if let Some(slot) = slot {
                    let is_suspect = is_last || fault.class == Class::ServerStuck;
                    let is_stuck = is_suspect && prober.is_unfit(&replica).await;
                    deployment.recover(slot, is_stuck, prober.clone()).await;
                }
                tokio::time::sleep(Duration::from_secs(if is_last {
                    0
                } else {
                    1 << (number - 1)
                }))
                .await;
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
        Err(Error::failed(format!(
            "{MAX_ATTEMPTS} attempts were cut; the last: {}",
            cause.unwrap_or_default()
        ))
        .hint("finished cells are kept; build again to try this one"))
    }
}
