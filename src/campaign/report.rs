//! The nodes of a campaign's report: its page, and the bundles that the page loads.

use crate::engine::graph::Edge::{Informs, Keyed, OrderOnly};
use crate::engine::graph::PoolId;
use crate::engine::nodes::derive;
use crate::engine::{Folder, Graph, Node, NodeId, Output};
use crate::plan::Plan;
use crate::results::scorecard::Scorecard;
use crate::stages::bundle::{self, Gather, Part, Place};
use crate::stages::report;
use crate::workloads::cells::{grade, run};
use std::collections::HashMap;
use std::sync::Arc;

pub struct Reported<'a> {
    pub folder: &'a Arc<Folder>,
    pub draft: &'a Plan,
    pub plan: Output<Plan>,
    pub scorecard: Output<Scorecard>,
    /// The runs and the grades are among these.
    pub results: [&'a [NodeId]; 2],
    /// The page shows the claims, so they must stand.
    pub outputs: &'a [NodeId],
}

/// Returns the page's node, which waits for the bundles.
pub fn add(graph: &mut Graph, processors: PoolId, campaign: Reported) -> NodeId {
    let Reported {
        folder,
        draft,
        plan,
        scorecard,
        results,
        outputs,
    } = campaign;
    let bundles = bundle::planned(draft);
    let numbers: HashMap<_, _> = bundles
        .iter()
        .enumerate()
        .map(|(number, (place, _))| (*place, number))
        .collect();
    let mut sources = vec![vec![(plan.id(), OrderOnly)]; bundles.len()];
    for id in results.concat() {
        let Node {
            id: name, stage, ..
        } = graph.node(id);
        let parts = [
            (run::STAGE, Part::Runs),
            (grade::STAGE, Part::Grades),
            (grade::CORRECT, Part::Grades),
        ];
        let part = parts
            .into_iter()
            .find(|(known, _)| known.name == stage.name);
        if let Some(number) =
            part.and_then(|(_, part)| numbers.get(&Place::of(part, name)?).copied())
        {
            sources[number].push((id, Keyed(None)));
        }
    }
    let mut needs = vec![(plan.id(), Keyed(None)), (scorecard.id(), Keyed(None))];
    needs.extend(
        outputs
            .iter()
            .filter(|output| **output != scorecard.id())
            .map(|output| (*output, Informs)),
    );
    for ((_, bundle), sources) in bundles.into_iter().zip(sources) {
        let gather = derive(
            folder,
            &bundle.node(),
            bundle::STAGE,
            Gather {
                folder: folder.clone(),
                bundle,
            },
        );
        needs.push((
            graph.add(
                Node {
                    partial: true,
                    ..gather
                }
                .in_pool(processors),
                sources,
            ),
            Informs,
        ));
    }
    graph.add(page(folder, plan, Some(scorecard)), needs)
}

/// Its keyed sources are the plan, and the scorecard or the comparison.
pub fn page(
    folder: &Arc<Folder>,
    plan: Output<Plan>,
    scorecard: Option<Output<Scorecard>>,
) -> Node {
    derive(
        folder,
        report::NODE,
        report::STAGE,
        report::Render {
            folder: folder.clone(),
            plan,
            scorecard,
        },
    )
}
