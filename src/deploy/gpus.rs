//! The GPUs of a campaign's replicas.

use super::campaign::LocalCampaign;
use crate::base::Result;
use crate::machine::gpu::{self, Gpu};

/// Each replica's GPUs. Nothing says that an endpoint is on this machine's, unless the pipeline does.
pub fn gpus_of(site: &LocalCampaign) -> Result<Vec<Vec<Gpu>>> {
    let of_replica = |named: &Vec<String>| match named.is_empty() {
        true if site.driver().starts_server() && site.serve.slurm.is_none() => Ok(gpu::visible()),
        _ => gpu::named(named),
    };
    site.serve
        .operating()
        .replicas
        .iter()
        .map(of_replica)
        .collect()
}

pub fn distinct(gpus: &[Vec<Gpu>]) -> Vec<Gpu> {
    let mut all = gpus.concat();
    all.sort_by_key(|gpu| gpu.index);
    all.dedup_by_key(|gpu| gpu.index);
    all
}
