//! A declared comparison: its nodes, and its label before anything is measured.

use super::foreseen;
use super::nodes::CampaignNodes;
use crate::base::{Context, Error, Result};
use crate::engine::derive::Derive;
use crate::engine::graph::Edge::{Informs, Keyed, OrderOnly};
use crate::engine::graph::{PoolId, Stage};
use crate::engine::nodes::{derive, edges, node};
use crate::engine::{Digest, Folder, Graph, Inputs, Node, NodeId, Output, Values};
use crate::plan::compare::{Declared, Terms};
use crate::plan::{Plan, record};
use crate::project::comparison::{Tables, imported_arms};
use crate::project::load::Campaign;
use crate::project::rerun::reach_of_grading;
use crate::project::root::Project;
use crate::results::comparison::Comparison;
use crate::stages::arm::{self, CopyArm, SealedArm};
use crate::stages::compare::{self, ArmCopies, Compare};
use crate::stages::regrade::node::Regrade;
use crate::stages::{publish, regrade, seal};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A comparison in a graph.
pub struct ComparisonNodes {
    pub folder: Arc<Folder>,
    pub declared: Declared,
    pub plan: Output<Plan>,
    pub compare: NodeId,
    pub seal: NodeId,
    tables: Tables,
    /// The arms that have a published folder here, and no pipeline.
    guests: Vec<Arc<Folder>>,
}

fn vet(folder: &std::path::Path) -> Result<()> {
    let (report, _) = crate::verify::campaign(folder, None);
    match report.problems.first() {
        Some(problem) => Err(Error::failed(format!(
            "{} does not verify: {problem}",
            report.campaign
        ))),
        None => Ok(()),
    }
}

fn guest(project: &Project, name: &str) -> Result<(Arc<Folder>, Arc<Plan>)> {
    let folder = Arc::new(Folder::open(
        project.root.join("benchmarks").join(name),
        project.store.clone(),
    )?);
    let latest = record::latest(&folder.ledger())?;
    let plan = latest
        .map(|digest| record::read_plan(&folder, digest))
        .transpose()?
        .filter(|plan| plan.design.compare.is_none());
    let plan = plan.ok_or_else(|| {
        Error::bad_input(format!("{name} is no campaign, so it cannot be an arm"))
            .hint("name campaigns, or the arms of a sweep as NAME@ARM")
    })?;
    Ok((folder, Arc::new(plan)))
}

/// An arm that is a campaign, and the node that copies its results into the comparison.
struct CopiedArm {
    folder: Arc<Folder>,
    plan: Arc<Plan>,
    copy: NodeId,
    /// Whether it has no pipeline here.
    is_guest: bool,
}

struct Builder<'a> {
    graph: &'a mut Graph,
    project: &'a Project,
    folder: &'a Arc<Folder>,
    plan: Output<Plan>,
}

impl Builder<'_> {
    fn add_arm(&mut self, name: &str, campaigns: &[CampaignNodes]) -> Result<CopiedArm> {
        let campaign = campaigns
            .iter()
            .find(|campaign| campaign.folder.name == name);
        let is_guest = campaign.is_none();
        let (folder, plan) = match campaign {
            Some(campaign) => (campaign.folder.clone(), campaign.unpinned_plan.clone()),
            None => guest(self.project, name).context(&self.folder.name)?,
        };

        let work = CopyArm {
            arm: folder.clone(),
            vetting: if is_guest { Some(vet) } else { None },
        };
        let mut sources = Vec::new();
        if let Some(campaign) = campaign {
            sources.push((campaign.seal, Keyed(Some(arm::SEAL_INPUT))));
        }
        sources.push((self.plan.id(), OrderOnly));
        let copy = derive(self.folder, &arm::node(name), arm::STAGE, work);
        let copy = self.graph.add(copy, sources);
        Ok(CopiedArm {
            folder,
            plan,
            copy,
            is_guest,
        })
    }

    /// A stranger's graders may run only inside the sandbox.
    fn refuse_untrusted_graders(&self, arm: &CopiedArm) -> Result<()> {
        if !arm.is_guest {
            return Ok(());
        }
        let reaches = reach_of_grading(&arm.plan, &BTreeMap::new());
        let Some(reach) = reaches.first() else {
            return Ok(());
        };
        let error = Error::bad_input(format!(
            "{}: the graders of {} have no pipeline here, and reach outside the sandbox: {reach}",
            self.folder.name, arm.folder.name
        ));
        Err(error.hint("grade with another arm's, or use `mmbt compare --grader ARM --trust`"))
    }

    /// The arms are the regraded one, and the grading one.
    fn regrade<J>(
        &self,
        (name, stage): (String, Stage),
        job: J,
        arms: [&CopiedArm; 2],
        copies: &Arc<ArmCopies>,
    ) -> Node
    where
        Regrade<J>: Derive,
    {
        let work = Regrade {
            copies: copies.clone(),
            job,
            folder: self.folder.clone(),
            folders: arms.map(|arm| arm.folder.clone()),
            sandbox_context: self.project.sandbox_context(),
        };
        derive(self.folder, &name, stage, work)
    }

    fn add_regrades(
        &mut self,
        terms: &Terms,
        arms: &BTreeMap<&String, CopiedArm>,
        copies: &Arc<ArmCopies>,
        pool: PoolId,
    ) -> Result<Vec<NodeId>> {
        let plans: Vec<_> = arms.iter().map(|(name, arm)| (*name, &*arm.plan)).collect();
        let jobs = regrade::jobs(terms, &plans).context(&self.folder.name)?;
        let Some(grading_arm) = terms.grader.as_ref().and_then(|name| arms.get(name)) else {
            return Ok(Vec::new());
        };

        if !jobs.tasks.is_empty() || jobs.items.iter().any(|job| job.runs_programs()) {
            self.refuse_untrusted_graders(grading_arm)?;
        }

        let mut nodes = Vec::new();
        for job in jobs.tasks {
            let arm = &arms[&job.arm];
            let named = (job.node(), regrade::tasks::STAGE);
            nodes.push((arm, self.regrade(named, job, [arm, grading_arm], copies)));
        }
        for job in jobs.items {
            let arm = &arms[&job.arm];
            let named = (job.node(), regrade::items::STAGE);
            let node = Node {
                // Its tests use every processor, and have a limit of time.
                alone: job.runs_programs(),
                ..self.regrade(named, job, [arm, grading_arm], copies)
            };
            nodes.push((arm, node));
        }

        let mut regrades = Vec::new();
        for (arm, node) in nodes {
            let sources = edges([arm.copy, grading_arm.copy], Informs);
            regrades.push(self.graph.add(node.in_pool(pool), sources));
        }
        Ok(regrades)
    }

    /// The report and the seal. Returns the seal.
    fn add_ending(&mut self, compare: NodeId) -> NodeId {
        let page = super::report::page(self.folder, self.plan, None);
        let report = self
            .graph
            .add(page, edges([self.plan.id(), compare], Keyed(None)));

        let work = seal::Seal {
            folder: self.folder.clone(),
            plan: self.plan,
            max_in_git: None,
        };
        let seal = node(self.folder, "seal", seal::STAGE, work);
        self.graph.add(seal, [(report, Keyed(None))])
    }
}

pub fn add(
    graph: &mut Graph,
    project: &Project,
    comparison: Campaign,
    campaigns: &[CampaignNodes],
    pool: PoolId,
    accepts_drift: bool,
) -> Result<ComparisonNodes> {
    let Campaign {
        unpinned_plan,
        snapshots,
        tables,
        ..
    } = comparison;
    let declared = unpinned_plan
        .design
        .compare
        .clone()
        .ok_or_else(|| Error::failed("the plan declares no comparison"))?;
    let folder = project.folder(&unpinned_plan.campaign)?;
    let publish = publish::Publish {
        folder: folder.clone(),
        unpinned_plan: Arc::new(unpinned_plan),
        snapshots: Arc::new(snapshots),
        pins: None,
        accepts_drift,
    };
    let plan = graph.add_output(node(&folder, "plan", publish::STAGE, publish), []);
    let mut builder = Builder {
        graph,
        project,
        folder: &folder,
        plan,
    };

    let mut arms = BTreeMap::new();
    let mut guests = Vec::new();
    for name in declared.campaigns() {
        let arm = builder.add_arm(name, campaigns)?;
        if arm.is_guest {
            guests.push(arm.folder.clone());
        }
        arms.insert(name, arm);
    }
    let copies = Arc::new(ArmCopies {
        folder: folder.clone(),
        nodes: arms
            .iter()
            .map(|(&name, arm)| (name.clone(), arm.copy))
            .collect(),
        read: Default::default(),
    });

    let mut sources = vec![plan.id()];
    sources.extend(copies.nodes.values());
    sources.extend(builder.add_regrades(&declared.terms, &arms, &copies, pool)?);
    let work = Compare { copies, plan };
    let compare = derive(&folder, compare::NODE, compare::STAGE, work);
    let compare = builder.graph.add(compare, edges(sources, Keyed(None)));
    let seal = builder.add_ending(compare);

    Ok(ComparisonNodes {
        folder,
        declared,
        plan,
        compare,
        seal,
        tables,
        guests,
    })
}

impl ComparisonNodes {
    /// The comparison as it will be, but with no results. It takes the arms to run on one machine.
    pub fn foresee(&self, campaigns: &[CampaignNodes], values: &Values) -> Result<Comparison> {
        let built_here: Vec<_> = campaigns
            .iter()
            .filter(|campaign| {
                self.declared
                    .campaigns()
                    .any(|name| *name == campaign.folder.name)
            })
            .collect();
        let are_pinned = built_here
            .iter()
            .filter_map(|campaign| campaign.pin_nodes)
            .all(|pins| pins.resolve(values).is_ok());

        let mut found = Vec::new();
        let mut plans = Vec::new();
        for campaign in built_here {
            found.push(foreseen::arm(campaign, are_pinned, values)?);
            plans.push((&campaign.folder.name, campaign.unpinned_plan.clone()));
        }
        for guest in &self.guests {
            let seal = guest.ledger().head().unwrap_or(Digest([0; 32]));
            let (sealed, _) = SealedArm::original(&guest.name, guest, seal)?;
            found.push(sealed.arm);
            plans.push((&guest.name, Arc::new(sealed.plan)));
        }
        found.extend(imported_arms(&self.tables)?);

        let mut arms = compare::in_order(&self.declared, found)?;
        let terms = &self.declared.terms;
        let plans: Vec<_> = plans.iter().map(|(name, plan)| (*name, &**plan)).collect();
        let jobs = regrade::jobs(terms, &plans)?;
        for job in jobs.tasks {
            job.apply(&mut arms, &[]);
        }
        for job in jobs.items {
            job.foresee(&mut arms);
        }
        crate::compare::compare(
            &self.folder.name,
            &arms,
            terms,
            compare::STAGE.stamp(Inputs::default()),
        )
        .context(&self.folder.name)
    }
}
