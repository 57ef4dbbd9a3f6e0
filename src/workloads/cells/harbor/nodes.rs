//! The nodes that pin the images of a campaign's Harbor tasks.

use super::image;
use super::task::HarborTask;
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::pins;
use crate::engine::graph::{Edge, PoolId};
use crate::engine::nodes::{edges, node};
use crate::engine::{Digest, Graph, NodeId, Output};
use crate::plan::Plan;
use crate::plan::rules::Snapshots;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct ImagePins {
    /// By `SUITE/TASK`.
    pub each: BTreeMap<String, NodeId>,
    pub all: Option<Output<BTreeMap<String, Digest>>>,
}

pub fn add_image_pins(
    graph: &mut Graph,
    pool: PoolId,
    campaign: &Arc<LocalCampaign>,
    unpinned_plan: &Plan,
    snapshots: &Arc<Snapshots>,
    anew: bool,
) -> ImagePins {
    let mut each = BTreeMap::new();
    for (id, task) in unpinned_plan.design.tasks() {
        let Some(harbor) = &task.container else {
            continue;
        };
        let harbor = HarborTask::unpublished(
            harbor,
            snapshots,
            campaign.sandbox.kind,
            campaign.folder.store.temp_folder(),
        );
        let work = image::Pin {
            campaign: campaign.clone(),
            task: id.clone(),
            harbor,
            anew,
        };
        let pin = node(
            &campaign.folder,
            &format!("pin/image/{id}"),
            pins::STAGE,
            work,
        );
        each.insert(id, graph.add(pin.in_pool(pool), []));
    }
    if each.is_empty() {
        return ImagePins::default();
    }

    let gather = node(
        &campaign.folder,
        "pin/images",
        pins::STAGE,
        image::Gather(each.clone()),
    );
    let all = graph.add_output(gather, edges(each.values().copied(), Edge::Informs));
    ImagePins {
        each,
        all: Some(all),
    }
}
