//! The nodes that pin the images of a campaign's Harbor tasks.

use super::image;
use crate::campaign::nodes::{edges, node};
use crate::deploy::campaign::LocalCampaign;
use crate::engine::graph::{Edge, PoolId};
use crate::engine::{Graph, NodeId};
use crate::plan::Plan;
use crate::plan::rules::Snapshots;
use crate::project::harbor::trial::harness;
use crate::stages::pin;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct ImagePins {
    /// By `SUITE/TASK`.
    pub each: BTreeMap<String, NodeId>,
    /// Its value holds them all.
    pub all: Option<NodeId>,
}

pub fn add(
    graph: &mut Graph,
    pool: PoolId,
    site: &Arc<LocalCampaign>,
    draft: &Plan,
    snapshots: &Arc<Snapshots>,
    anew: bool,
) -> ImagePins {
    let mut each = BTreeMap::new();
    for (id, task) in draft
        .design
        .tasks()
        .filter_map(|(id, task)| Some((id, task.harbor.as_ref()?)))
    {
        let harness = harness(
            task,
            snapshots,
            site.sandbox.kind,
            site.folder.store.temp_folder(),
        );
        let work = image::Pin {
            site: site.clone(),
            task: id.clone(),
            harness,
            anew,
        };
        let added = graph.add(
            node(&site.folder, &format!("pin/image/{id}"), pin::STAGE, work).in_pool(pool),
            [],
        );
        each.insert(id, added);
    }
    let all = (!each.is_empty()).then(|| {
        let gather = node(
            &site.folder,
            "pin/images",
            pin::STAGE,
            image::Gather(each.clone()),
        );
        graph.add(gather, edges(each.values(), Edge::Informs))
    });
    ImagePins { each, all }
}
