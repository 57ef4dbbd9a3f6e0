//! The images in which `reproduce` grades Harbor tasks. A build seldom gives the same id twice, so
//! a reader who lacks the pinned one gets what the published recipe gives here, and is told so.

use super::Sound;
use crate::base::{Context, Result};
use crate::engine::Digest;
use crate::sandbox::Kind;
use crate::workloads::cells::harbor::HarborTask;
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
        let Some(task) = plan.design.task(id).and_then(|task| task.harbor.as_ref()) else {
            continue;
        };
        let harbor_task = HarborTask::published(task, folder, sandbox, context.temp_folder.clone());
        if !harbor_task.maker().has(pinned).await? {
            let made = harbor_task
                .maker()
                .make(false)
                .await
                .context(format_args!("the image of {id}"))?;
            if made != pinned {
                stand_ins.insert(id.clone(), StandIn { pinned, made });
            }
        }
    }
    Ok(stand_ins)
}
