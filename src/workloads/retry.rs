//! Further attempts at one cell or item, after the infrastructure has cut one.

use super::cells::runner::Runner;
use crate::base::error::Class;
use crate::base::{Error, Result};
use crate::deploy::prober::Prober;
use crate::engine::Job;
use crate::serve::deployment::Slot;
use std::sync::Arc;
use std::time::Duration;

/// In one build.
pub const MAX_ATTEMPTS: u32 = 4;

pub struct Retry<'a> {
    prober: &'a Arc<Prober>,
    runner: &'static dyn Runner,
    /// Of the attempt in hand, from 1.
    pub number: u32,
    last_replica: Option<usize>,
}

impl<'a> Retry<'a> {
    pub fn new(prober: &'a Arc<Prober>, runner: &'static dyn Runner) -> Self {
        Self {
            prober,
            runner,
            number: 0,
            last_replica: None,
        }
    }

    fn is_last(&self) -> bool {
        self.number >= MAX_ATTEMPTS
    }

    async fn working_slot(&self) -> Result<Slot> {
        let deployment = &self.prober.running.deployment;
        // A sick replica is the one with a free slot, and must not use up all the attempts.
        let avoid = if self.is_last() {
            self.last_replica
        } else {
            None
        };
        loop {
            let slot = deployment.slot(avoid).await?;
            if self.runner.can_use(&slot) {
                return Ok(slot);
            }
            deployment.recover(slot, false, self.prober.clone()).await;
        }
    }

    /// Waits for the slot of the next attempt.
    pub async fn slot(&mut self, job: &Job) -> Result<Slot> {
        self.number += 1;
        let slot = job.once_there(self.working_slot()).await?;
        self.last_replica = Some(slot.replica.number);
        Ok(slot)
    }

    /// Has the slot's replica looked into. Says whether another attempt follows.
    pub async fn recover(&self, job: &Job, slot: Option<Slot>, fault: &Error) -> Result<bool> {
        // Another attempt would only meet the set-up's fault again.
        let goes_on = !self.is_last() && fault.class != Class::Setup;
        let is_suspect = !goes_on || fault.class == Class::ServerStuck;
        let recovery = async {
            if let Some(slot) = slot {
                let is_stuck = is_suspect && self.prober.is_unfit(&slot.replica).await;
                let deployment = &self.prober.running.deployment;
                deployment
                    .recover(slot, is_stuck, self.prober.clone())
                    .await;
            }
            if goes_on {
                tokio::time::sleep(Duration::from_secs(1 << (self.number - 1))).await;
            }
            Ok(goes_on)
        };
        job.unless_interrupted(recovery).await
    }
}
