//! Warns, in `build` and `plan`, of servers that differ from their pins.

use crate::base::console;
use crate::campaign::assembly::{Assembly, CampaignNodes};
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::changes::{self, Sight, Watched};
use crate::engine::outcome::{Outcomes, Status as NodeStatus};
use futures_util::future::join_all;
use std::sync::Arc;
use std::time::Duration;

/// Absent if the campaign is not pinned, or has failed to deploy and so has said why.
fn to_look_at(
    campaign: &CampaignNodes,
    outcomes: &Outcomes,
) -> Option<(Arc<LocalCampaign>, Option<Watched>)> {
    let pins = campaign.pin_nodes?.resolve(&outcomes.values).ok()?;
    let (node, candidates) = campaign.launchers.last()?;
    let status = outcomes.get(*node).map(|outcome| outcome.status);
    if matches!(status, Some(NodeStatus::Failed | NodeStatus::Skipped)) {
        return None;
    }

    let local = candidates.settled(&outcomes.values);
    let local = local.unwrap_or(&candidates.base);
    Some((local.clone(), Watched::of(local, &pins)))
}

/// Looks at all campaigns at once, and returns the endpoints among them. With `learns`, locks keep
/// the further facts that are told.
pub async fn warn_of_changes(
    assembly: &Assembly,
    outcomes: &Outcomes,
    learns: bool,
) -> Vec<Watched> {
    let campaigns: Vec<_> = assembly
        .campaigns
        .iter()
        .filter_map(|campaign| to_look_at(campaign, outcomes))
        .collect();
    let looks = campaigns
        .iter()
        .map(|(local, watched)| changes::of_campaign(local.clone(), watched.as_ref(), learns));

    for found in join_all(looks).await {
        for error in found.unwrap_or_else(|error| vec![error]) {
            console::warn(error.with_hint());
        }
    }
    campaigns
        .into_iter()
        .filter_map(|(_, watched)| watched)
        .collect()
}

/// For a build that has no graph and no runtime. Absent if a lock has something to learn.
pub fn warnings_of(endpoints: &[Watched]) -> Option<Vec<String>> {
    if endpoints.is_empty() {
        return Some(Vec::new());
    }
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build().ok()?;
    let sights = runtime.block_on(async { join_all(endpoints.iter().map(Watched::look)).await });
    // The look-up of a host's name cannot be cut short, and must not be waited for.
    runtime.shutdown_timeout(Duration::ZERO);

    let mut warnings = Vec::new();
    for sight in sights.into_iter().flatten() {
        match sight {
            Sight::NothingNew => {}
            Sight::MoreFacts(_) => return None,
            Sight::Changed(error) => warnings.push(error.with_hint()),
        }
    }
    Some(warnings)
}
