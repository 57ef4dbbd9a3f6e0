//! One campaign's nodes and edges.

use super::assembly::Options;
use super::load::Campaign;
use super::project::Project;
use crate::base::Result;
use crate::engine::derive::{Cached, Derive};
use crate::engine::graph::Edge::{After, Keyed, OrderOnly};
use crate::engine::graph::{Edge, PoolId, Stage, When};
use crate::engine::{Folder, Graph, Node, NodeId, Work};
use crate::plan::pins::Files;
use crate::plan::{Cell, Plan, record};
use crate::stages::grade::{self, Bench, Grade, Grading, Role};
use crate::stages::pin::{Part, Pin, PinNodes};
use crate::stages::run::{Run, Serving};
use crate::stages::*;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

/// The pools that all campaigns of a build share.
#[derive(Clone, Copy)]
pub struct Pools {
    /// Has room for one deployment.
    pub machine: PoolId,
    pub processors: PoolId,
}

/// A campaign in a graph.
pub struct Placed {
    pub folder: Arc<Folder>,
    pub site: Option<Arc<Site>>,
    pub pins: Vec<NodeId>,
    pub plan: NodeId,
    pub deploy: Option<NodeId>,
    pub scorecard: NodeId,
    pub seal: NodeId,
}

struct Builder<'a> {
    graph: &'a mut Graph,
    folder: Arc<Folder>,
    pools: Pools,
    options: &'a Options,
}

/// What the audit and the scorecard wait for.
#[derive(Default)]
struct Cells {
    runs: Vec<NodeId>,
    grades: Vec<NodeId>,
    deploy: Option<NodeId>,
    restore: Option<NodeId>,
}

pub fn add(
    graph: &mut Graph,
    project: &Project,
    campaign: Campaign,
    pools: Pools,
    options: &Options,
) -> Result<Placed> {
    let Campaign { pipeline, draft, snapshots, lock, prepare_inputs } = campaign;
    let (folder, draft) = (project.folder(&draft.campaign)?, Arc::new(draft));
    let site = draft.design.setup.clone().zip(pipeline.serve).map(|(setup, serve)| {
        let is_frozen = !record::commitments(&folder.ledger()).is_empty() && options.repin.is_empty();
        let (root, model) = (project.root.clone(), pipeline.model.unwrap_or_default());
        Arc::new(Site {
            root,
            folder: folder.clone(),
            lock: lock.clone(),
            is_frozen,
            model,
            serve,
            sandbox: pipeline.sandbox,
            setup,
        })
    });
    let mut builder = Builder { graph, folder: folder.clone(), pools, options };
    let pins = site.as_ref().map(|site| builder.pins(site, prepare_inputs));
    let keyed_pins: Vec<_> = pins.iter().flat_map(keyed).collect();
    let publish = publish::Publish {
        folder: folder.clone(),
        draft: draft.clone(),
        snapshots,
        pins: pins.map(|pins| (pins, lock)),
        accepts_drift: options.accepts_drift,
    };
    let plan = builder.graph.add(builder.node("plan", publish::STAGE, publish), keyed_pins.clone());
    let cells = match site.as_ref().zip(pins) {
        Some((site, pins)) => builder.cells(site, &draft, pins, plan)?,
        None => Cells::default(),
    };

    let by_file = |nodes: &[NodeId]| nodes.iter().map(|node| (*node, Keyed(None))).collect::<Vec<_>>();
    // The ledger is read as an input, so it must be still: the deployment's record is the last to close.
    let settled = Vec::from_iter(cells.restore.map(|restore| (restore, After)));
    let audit = builder.derive(
        audit::NODE,
        audit::STAGE,
        audit::Audit { folder: folder.clone(), draft: draft.clone(), pins, plan },
    );
    let audit = builder.graph.add(
        Node { partial: true, ..audit },
        [keyed_pins.clone(), by_file(&cells.runs), settled, vec![(plan, OrderOnly)]].concat(),
    );
    let scorecard =
        builder.derive(scorecard::NODE, scorecard::STAGE, scorecard::Count { folder: folder.clone(), plan });
    let scorecard = builder
        .graph
        .add(Node { partial: true, ..scorecard }, [by_file(&[plan, audit]), by_file(&cells.grades)].concat());
    let mut outputs = vec![scorecard];
    if !draft.claims.is_empty() || !claims::published_ids(&folder)?.is_empty() {
        let claims = builder.derive(claims::NODE, claims::STAGE, claims::Claims { folder: folder.clone(), plan });
        outputs.push(builder.graph.add(claims, by_file(&[plan, scorecard])));
    }
    let seal = builder
        .graph
        .add(builder.node("seal", seal::STAGE, seal::Seal { folder: folder.clone(), plan }), by_file(&outputs));
    Ok(Placed {
        folder,
        site,
        pins: keyed_pins.iter().map(|(node, _)| *node).collect(),
        plan,
        deploy: cells.deploy,
        scorecard,
        seal,
    })
}

fn keyed(pins: &PinNodes) -> [(NodeId, Edge); 3] {
    [(pins.prepared.unwrap_or(pins.model), "model"), (pins.runtime, "runtime"), (pins.sandbox, "sandbox")]
        .map(|(node, name)| (node, Keyed(Some(name))))
}

impl Builder<'_> {
    fn node(&self, name: &str, stage: Stage, work: impl Work) -> Node {
        Node::new(format!("{}:{name}", self.folder.name), stage, work)
    }

    fn derive(&self, name: &str, stage: Stage, derive: impl Derive) -> Node {
        self.node(name, stage, Cached::new(&self.folder, name.to_owned(), derive))
    }

    fn pins(&mut self, site: &Arc<Site>, input_files: Files) -> PinNodes {
        let [model, runtime, sandbox] = Part::ALL.map(|part| {
            let pin = Pin { site: site.clone(), part, anew: self.options.repin.contains(&part) };
            self.graph.add(self.node(&format!("pin/{}", part.name()), pin::STAGE, pin), [])
        });
        let prepared = site.model.prepare.clone().map(|recipe| {
            let prepare = prepare::Prepare {
                site: site.clone(),
                recipe,
                input_files,
                model,
                anew: self.options.repin.contains(&Part::Model),
            };
            self.graph.add(self.node("prepare", prepare::STAGE, prepare), [(model, Keyed(Some("model")))])
        });
        PinNodes { model, prepared, runtime, sandbox }
    }

    fn is_for_later(&self, cell: &Cell) -> bool {
        let Options { cohort, suites, .. } = self.options;
        cohort.is_some_and(|n| cell.replicate > n)
            || !(suites.is_empty() || suites.iter().any(|suite| **suite == *cell.suite))
    }

    fn cells(&mut self, site: &Arc<Site>, draft: &Plan, pins: PinNodes, plan: NodeId) -> Result<Cells> {
        let sources = |needs: &[NodeId]| {
            keyed(&pins).into_iter().chain(needs.iter().map(|node| (*node, OrderOnly))).collect::<Vec<_>>()
        };
        let (lease, capacity) = (
            deploy::Lease::default(),
            Arc::new(AtomicUsize::new(site.serve.slots() as usize * site.serve.replica_count())),
        );
        let slots = self.graph.add_pool(capacity.clone());
        let preflight = self.node("preflight", preflight::STAGE, preflight::Preflight { site: site.clone(), plan });
        let preflight = self.graph.add(preflight.on_demand(), sources(&[plan]));
        let deploy = self.node(
            deploy::NODE,
            deploy::STAGE,
            deploy::Deploy { site: site.clone(), preflight, lease: lease.clone(), capacity },
        );
        let deploy = self.graph.add(deploy.on_demand().in_pool(self.pools.machine), sources(&[preflight]));
        let warmup = self.node(warmup::NODE, warmup::STAGE, warmup::Warmup { site: site.clone(), preflight, deploy });
        let warmup = self.graph.add(warmup.on_demand(), sources(&[deploy]));

        let frozen = record::frozen_graders(&self.folder, draft)?;
        let store = self.folder.store.clone();
        let bench =
            Arc::new(Bench { root: site.root.clone(), sandbox: site.sandbox, temp_folder: store.temp_folder(), store });
        let mut cells = Cells { deploy: Some(deploy), ..Cells::default() };
        for cell in draft.design.cells() {
            let run = Run { site: site.clone(), cell: cell.clone(), serving: Serving { preflight, deploy, warmup } };
            let mut run = self.node(&cell.run_node(), run::STAGE, run).in_pool(slots);
            // Earlier cohorts first, and within one a whole replicate of every task before the next.
            let cohort = draft.design.suites[&*cell.suite].cohorts.partition_point(|n| *n < cell.replicate);
            run.priority = ((cohort as u64) << 32) | u64::from(cell.replicate);
            run.when = if self.is_for_later(&cell) { When::Later } else { When::Stale };
            let run = self.graph.add(run, sources(&[deploy, warmup]));
            cells.runs.push(run);
            self.grades(Grading::all_of(&cell, draft, &frozen), &bench, [run, pins.sandbox, plan], &mut cells.grades);
        }
        cells.restore =
            Some(self.graph.add_release(deploy, self.node("restore", restore::STAGE, restore::Restore { lease })));
        Ok(cells)
    }

    fn grades(
        &mut self,
        gradings: Vec<Grading>,
        bench: &Arc<Bench>,
        [run, sandbox, plan]: [NodeId; 3],
        added: &mut Vec<NodeId>,
    ) {
        let decider = gradings.iter().rposition(|grading| !matches!(grading.role, Role::Frozen));
        let raw = added.len();
        for (index, grading) in gradings.into_iter().enumerate() {
            let mut sources = vec![(run, Keyed(Some(grade::RECEIPT_INPUT))), (plan, OrderOnly)];
            sources.extend(grading.grader.runs_programs().then_some((sandbox, Keyed(Some(grade::SANDBOX_INPUT)))));
            if matches!(grading.role, Role::Correction(_)) {
                sources.push((added[raw], Keyed(Some(grade::RAW_GRADE_INPUT))));
            }
            let (name, stage) = (grading.node(), grading.stage());
            let grade = Grade {
                folder: self.folder.clone(),
                bench: bench.clone(),
                grading,
                run,
                decides: decider == Some(index),
            };
            added.push(self.graph.add(self.derive(&name, stage, grade).in_pool(self.pools.processors), sources));
        }
    }
}
