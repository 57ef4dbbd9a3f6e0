//! The images in which `reproduce` grades tasks that have their own. A build seldom gives the same
//! id twice, so a reader who lacks the pinned one gets what the published recipe gives here, and is
//! told so.

use super::Sound;
use crate::base::Result;
use crate::engine::Digest;
use crate::sandbox::Kind;
use crate::workloads::cells::kinds;
use crate::workloads::cells::sandboxes::SandboxContext;
use std::collections::{BTreeMap, BTreeSet};

pub struct StandIn {
    pub pinned: Digest,
    pub made: Digest,
}

/// For those of `tasks` whose pinned image cannot be had. Both go by `SUITE/TASK`.
pub async fn stand_ins(
    Sound { folder, plan, .. }: &Sound,
    tasks: &BTreeSet<String>,
    context: &SandboxContext,
    sandbox: Kind,
) -> Result<BTreeMap<String, StandIn>> {
    let mut stand_ins = BTreeMap::new();
    let Some(pins) = &plan.design.pins else {
        return Ok(stand_ins);
    };
    for (id, &pinned) in &pins.images {
        if !tasks.contains(id) {
            continue;
        }
        let Some(task) = plan.design.task(id) else {
            continue;
        };
        let made = kinds::of(task)
            .image_for_grading(id, pinned, folder, context, sandbox)
            .await?;
        if made != pinned {
            stand_ins.insert(id.clone(), StandIn { pinned, made });
        }
    }
    Ok(stand_ins)
}
