//! Where an attempt at a cell runs: on this machine, or on the one that serves its replica.

use super::attempt::{self, Unstored};
use super::gate;
use crate::base::Result;
use crate::deploy::running::RunningDeployment;
use crate::engine::Stamp;
use crate::engine::ledger::Attempt;
use crate::plan::Cell;
use crate::serve::deployment::Slot;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

pub struct CellOrder<'a> {
    pub cell: &'a Cell,
    pub stamp: &'a Stamp,
    /// The attempt whose workspace the cell builds on.
    pub foundation: Option<Arc<Attempt>>,
    pub cancel: &'a CancellationToken,
}

#[async_trait::async_trait]
pub trait Runner: Sync {
    /// False for a slot whose machine is known to be gone. It would only use up an attempt.
    fn can_use(&self, _slot: &Slot) -> bool {
        true
    }

    /// Returns once the model has had its last word.
    async fn run(
        &self,
        running: &RunningDeployment,
        slot: &Slot,
        order: CellOrder<'_>,
    ) -> Result<Box<dyn Unstored>>;
}

pub struct LocalRunner;

#[async_trait::async_trait]
impl Runner for LocalRunner {
    async fn run(
        &self,
        running: &RunningDeployment,
        slot: &Slot,
        order: CellOrder<'_>,
    ) -> Result<Box<dyn Unstored>> {
        let foundation = order
            .foundation
            .map(|base| gate::workspace_of(&running.campaign.folder, &base))
            .transpose()?;
        let started = attempt::begin(running, order.cell, order.stamp, foundation).await?;
        Ok(Box::new(
            started.converse(running, slot, order.cancel).await,
        ))
    }
}
