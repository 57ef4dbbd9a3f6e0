//! The nodes of a campaign's report: its page, and the bundles that the page loads.

use crate::base::Result;
use crate::engine::graph::Edge::{Informs, Keyed, OrderOnly};
use crate::engine::graph::PoolId;
use crate::engine::nodes::derive;
use crate::engine::{Folder, Graph, Node, NodeId, Output};
use crate::plan::Plan;
use crate::results::scorecard::Scorecard;
use crate::stages::bundle::{self, BundlePlace, Gather, Part};
use crate::stages::item_bundle::{GatherItems, ItemBundle, Shared};
use crate::stages::report;
use crate::workloads::cells::{grade, run};
use crate::workloads::items::scores;
use std::collections::HashMap;
use std::sync::Arc;

pub struct Reported<'a> {
    pub folder: &'a Arc<Folder>,
    pub unpinned_plan: &'a Plan,
    pub plan: Output<Plan>,
    pub scorecard: Output<Scorecard>,
    /// The runs and the grades are among these.
    pub results: [&'a [NodeId]; 2],
    /// The page shows the claims, so they must stand.
    pub outputs: &'a [NodeId],
}

/// Adds a node for each script of each data set's replicates, and returns them.
fn add_item_bundles(
    graph: &mut Graph,
    processors: PoolId,
    campaign: &Reported,
) -> Result<Vec<NodeId>> {
    let Reported { folder, plan, .. } = *campaign;
    let mut score_nodes = HashMap::new();
    for &id in campaign.results.into_iter().flatten() {
        let node = graph.node(id);
        if node.stage.name == scores::STAGE.name {
            score_nodes.insert(node.id.clone(), id);
        }
    }

    let mut added = Vec::new();
    for bundle in ItemBundle::planned(folder, campaign.unpinned_plan)? {
        let mut sources = vec![(plan.id(), OrderOnly)];
        for scoring in &bundle.scorings {
            if let Some(&id) = score_nodes.get(&format!("{}:{}", folder.name, scoring.node())) {
                sources.push((id, Keyed(None)));
            }
        }

        let shared = Shared::new(folder.clone(), plan, bundle);
        for script in shared.bundle.scripts() {
            let work = GatherItems {
                shared: shared.clone(),
                script,
            };
            let gather = derive(folder, &shared.bundle.node(script), bundle::STAGE, work);
            added.push(graph.add(gather.in_pool(processors), sources.clone()));
        }
    }
    Ok(added)
}

/// Returns the page's node, which waits for the bundles.
pub fn add(graph: &mut Graph, processors: PoolId, campaign: Reported) -> Result<NodeId> {
    let item_bundles = add_item_bundles(graph, processors, &campaign)?;
    let Reported {
        folder,
        unpinned_plan,
        plan,
        scorecard,
        results,
        outputs,
    } = campaign;
    let bundles = bundle::planned(unpinned_plan);
    let numbers: HashMap<_, _> = bundles
        .iter()
        .enumerate()
        .map(|(number, (place, _))| (*place, number))
        .collect();

    let mut sources = vec![vec![(plan.id(), OrderOnly)]; bundles.len()];
    for id in results.concat() {
        if let Some(place) = place_of(graph.node(id))
            && let Some(&number) = numbers.get(&place)
        {
            sources[number].push((id, Keyed(None)));
        }
    }

    let mut needs = vec![(plan.id(), Keyed(None)), (scorecard.id(), Keyed(None))];
    for &output in outputs {
        if output != scorecard.id() {
            needs.push((output, Informs));
        }
    }
    for ((_, bundle), sources) in bundles.into_iter().zip(sources) {
        let name = bundle.node();
        let work = Gather {
            folder: folder.clone(),
            bundle,
        };
        let mut gather = derive(folder, &name, bundle::STAGE, work);
        gather.partial = true;
        let gather = graph.add(gather.in_pool(processors), sources);
        needs.push((gather, Informs));
    }
    needs.extend(item_bundles.into_iter().map(|gather| (gather, Informs)));
    Ok(graph.add(page(folder, plan, Some(scorecard)), needs))
}

/// Which bundle shows a node's result, if the node is a run or a grade.
fn place_of(node: &Node) -> Option<BundlePlace<'_>> {
    let parts = [
        (run::STAGE, Part::Runs),
        (grade::STAGE, Part::Grades),
        (grade::CORRECT, Part::Grades),
    ];
    let (_, part) = parts
        .into_iter()
        .find(|(stage, _)| stage.name == node.stage.name)?;
    BundlePlace::of(part, &node.id)
}

/// Its keyed sources are the plan, and the scorecard or the comparison.
pub fn page(
    folder: &Arc<Folder>,
    plan: Output<Plan>,
    scorecard: Option<Output<Scorecard>>,
) -> Node {
    let work = report::Render {
        folder: folder.clone(),
        plan,
        scorecard,
    };
    derive(folder, report::NODE, report::STAGE, work)
}
