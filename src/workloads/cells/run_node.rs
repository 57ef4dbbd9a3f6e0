//! Runs one cell until it has a result: the model works on a task, and all is kept as evidence.

use super::attempt::Stored;
use super::run::{inputs_of, result_of, workspace_of};
use super::runner::{CellOrder, Runner};
use crate::agent::Facts;
use crate::base::error::Class;
use crate::base::{Error, Result, console};
use crate::deploy::campaign::Candidates;
use crate::deploy::prober::Prober;
use crate::deploy::running::RunningDeployment;
use crate::engine::evidence;
use crate::engine::ledger::Attempt;
use crate::engine::{Inputs, Job, Output, Recall, Stamp, Value, Values, Work};
use crate::plan::Cell;
use crate::plan::pipeline::Serve;
use crate::serve::deployment::Slot;
use crate::workloads::retry::{MAX_ATTEMPTS, Retry};
use std::sync::Arc;

pub struct Run {
    pub candidates: Arc<Candidates>,
    pub cell: Cell,
    pub warmup: Output<Prober>,
    pub foundation: Option<Output<Attempt>>,
    pub runner_for: fn(&Serve) -> &'static dyn Runner,
}

impl Run {
    fn id(&self) -> String {
        format!(
            "{}:{}",
            self.candidates.base.folder.name,
            self.cell.run_node()
        )
    }

    /// The slot comes back only if the conversation was cut, so that the next cell waits for the
    /// replica's recovery. Otherwise it need not wait for this cell's evidence.
    async fn attempt(
        &self,
        job: &Job,
        running: &RunningDeployment,
        slot: Slot,
    ) -> Result<(Stored, Option<Slot>)> {
        let order = CellOrder {
            cell: &self.cell,
            stamp: &job.stamp,
            foundation: self.foundation(&job.values)?,
            cancel: &job.cancel,
        };
        let unstored = (self.runner_for)(&running.campaign.serve)
            .run(running, &slot, order)
            .await?;
        if unstored.was_cut() {
            return Ok((unstored.store(&job.cancel).await?, Some(slot)));
        }

        let _storing = running.room_to_store().await;
        slot.finished_a_cell();
        job.leave_pool();
        Ok((unstored.store(&job.cancel).await?, None))
    }

    fn announce(&self, attempt: &Arc<Attempt>) -> Result<Value> {
        let facts: Facts = attempt.facts()?;
        if facts.history_dropped {
            console::warn(format_args!(
                "{}: the server silently dropped messages, so the cell ends as context_full; \
                 raise the server's context",
                self.id()
            ));
        }
        Self::value_of(attempt, &facts)
    }

    fn all_were_cut(&self) -> Error {
        let ledger = self.candidates.base.folder.ledger();
        let last = ledger
            .attempts_at(&self.cell.run_node())
            .next_back()
            .cloned();
        let cause = last
            .as_ref()
            .and_then(|last| last.exclusion())
            .unwrap_or_default();
        Error::failed(format!(
            "{MAX_ATTEMPTS} attempts were cut; the last: {cause}"
        ))
        .hint("finished cells are kept; build again to try this one")
    }

    fn foundation(&self, values: &Values) -> Result<Option<Arc<Attempt>>> {
        self.foundation.map(|node| values.output(node)).transpose()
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
        let campaign = self.candidates.settled(values)?;
        let foundation = self
            .foundation(values)?
            .and_then(|base| workspace_of(&base));
        Ok(inputs_of(&campaign.setup, &self.cell, foundation))
    }

    fn recall(&self, stamp: &Stamp, _: &Values) -> Result<Recall> {
        let ledger = self.candidates.base.folder.ledger();
        let node = self.cell.run_node();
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
            self.candidates.base.folder.why_unobserved(&node, stamp)
        })))
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let prober = job.values.output(self.warmup)?;
        let runner = (self.runner_for)(&prober.running.campaign.serve);
        let mut retry = Retry::new(&prober, runner);
        loop {
            let slot = retry.slot(&job).await?;
            let (stored, held_slot) = self.attempt(&job, &prober.running, slot).await?;
            let fault = match stored {
                Stored::Valid(attempt) => return self.announce(&attempt),
                Stored::Excluded(fault) if fault.is_interrupt() => return Err(fault),
                Stored::Excluded(fault) => fault,
            };
            if fault.class == Class::Setup {
                retry.recover(&job, held_slot, &fault).await?;
                return Err(fault);
            }

            console::warn(format_args!(
                "{}: attempt {} of {MAX_ATTEMPTS} is excluded: {fault}",
                self.id(),
                retry.number
            ));
            if !retry.recover(&job, held_slot, &fault).await? {
                return Err(self.all_were_cut());
            }
        }
    }
}
