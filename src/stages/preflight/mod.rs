//! Finds what would stop a measurement (a bad pin, a missing binary, a broken sandbox) before
//! anything on the machine is touched.

mod commands;
mod endpoint;
mod production;
mod variables;

use crate::base::Result;
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::pins::PinNodes;
use crate::deploy::preflight::PreflightResult;
use crate::engine::evidence::no_content;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Job, Value, Work};
use crate::plan::Plan;
use crate::{cluster, workloads};
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("preflight", 1, Kind::Derive);

pub struct Preflight {
    pub campaign: Arc<LocalCampaign>,
    pub candidates: Vec<Arc<LocalCampaign>>,
    /// The published plan has masked settings, which cannot be run.
    pub unpinned_plan: Arc<Plan>,
    pub pins: PinNodes,
}

#[async_trait::async_trait]
impl Work for Preflight {
    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let mut plan = Plan::clone(&self.unpinned_plan);
        let mut pins = self.pins.resolve(&job.values)?;
        pins.model = job
            .unless_interrupted(endpoint::unmasked(&self.campaign, pins.model))
            .await?;
        plan.design.pins = Some(pins);

        self.campaign.api_key()?;
        for campaign in self.candidates.iter().chain([&self.campaign]) {
            cluster::platform_for(&campaign.serve).confirm_present()?;
        }
        let checked = workloads::preflight::check(&self.campaign, &self.candidates, plan.into());
        let checked = job.unless_interrupted(checked).await?;
        let preflight = Arc::new(PreflightResult {
            variables: variables::confirm(&self.campaign)?,
            ..checked
        });

        let ways = if self.candidates.is_empty() {
            std::slice::from_ref(&self.campaign)
        } else {
            &self.candidates
        };
        job.unless_interrupted(production::confirm(&self.campaign, ways, &preflight))
            .await?;
        Ok(no_content().with_detail(preflight))
    }
}
