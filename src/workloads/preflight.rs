//! Checks the machine on which a campaign is measured: first its sandboxes, and then its server.

use super::cells;
use crate::base::Result;
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::preflight::{self, PreflightResult};
use crate::plan::Plan;
use std::sync::Arc;

pub async fn check(
    campaign: &Arc<LocalCampaign>,
    candidates: &[Arc<LocalCampaign>],
    plan: Arc<Plan>,
) -> Result<PreflightResult> {
    let programs = cells::preflight::check(campaign, &plan).await?;
    preflight::check(campaign, candidates, plan, programs).await
}
