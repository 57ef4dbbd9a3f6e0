//! The GPUs of a campaign's replicas.

use super::campaign::LocalCampaign;
use crate::base::Result;
use crate::machine::gpu::{self, Gpu};

/// Each replica's GPUs.
/// Nothing says that an endpoint is on this machine's, unless the pipeline does.
pub fn gpus_of(campaign: &LocalCampaign) -> Result<Vec<Vec<Gpu>>> {
    let starts_here = campaign.driver().starts_server() && campaign.serve.cluster.is_none();
    let mut by_replica = Vec::new();
    for named in &campaign.serve.operating().replicas {
        if named.is_empty() && starts_here {
            by_replica.push(gpu::visible());
        } else {
            by_replica.push(gpu::named(named)?);
        }
    }
    Ok(by_replica)
}

pub fn distinct(gpus: &[Vec<Gpu>]) -> Vec<Gpu> {
    let mut all = gpus.concat();
    all.sort_by_key(|gpu| gpu.index);
    all.dedup_by_key(|gpu| gpu.index);
    all
}
