//! A declared comparison: its nodes, and its label before anything is measured.

use super::nodes::CampaignNodes;
use crate::base::{Context, Error, Result};
use crate::compare::arm::Arm;
use crate::compare::settings;
use crate::deploy::campaign::LocalCampaign;
use crate::engine::graph::Edge::{Informs, Keyed, OrderOnly};
use crate::engine::graph::PoolId;
use crate::engine::nodes::{derive, edges, node};
use crate::engine::{Digest, Folder, Graph, Inputs, NodeId, Output, Values};
use crate::plan::compare::Declared;
use crate::plan::pins::Pins;
use crate::plan::{Plan, record};
use crate::project::comparison::{Tables, imported_arms};
use crate::project::load::Campaign;
use crate::project::root::Project;
use crate::results::comparison::{Comparison, Setting, Settings};
use crate::stages::arm::{self, CopyArm, Sealed};
use crate::stages::compare::{self, ArmCopies, Compare};
use crate::stages::pin::{Part, Pin};
use crate::stages::scorecard::operation;
use crate::stages::{publish, regrade, seal};
use crate::workloads::cells::run;
use crate::workloads::cells::score::count_cells;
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
    report.problems.first().map_or(Ok(()), |problem| {
        Err(Error::failed(format!(
            "{} does not verify: {problem}",
            report.campaign
        )))
    })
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

pub fn add(
    graph: &mut Graph,
    project: &Project,
    comparison: Campaign,
    campaigns: &[CampaignNodes],
    pool: PoolId,
    accepts_drift: bool,
) -> Result<ComparisonNodes> {
    let Campaign {
        draft,
        snapshots,
        tables,
        ..
    } = comparison;
    let declared = draft
        .design
        .compare
        .clone()
        .ok_or_else(|| Error::failed("the plan declares no comparison"))?;
    let (folder, mut guests) = (project.folder(&draft.campaign)?, Vec::new());
    let publish = publish::Publish {
        folder: folder.clone(),
        draft: Arc::new(draft),
        snapshots: Arc::new(snapshots),
        pins: None,
        accepts_drift,
    };
    let plan = graph.add_output(node(&folder, "plan", publish::STAGE, publish), []);
    let (mut arms, mut copies) = (BTreeMap::new(), BTreeMap::new());
    for name in declared.campaigns() {
        let placed = campaigns.iter().find(|placed| placed.folder.name == *name);
        let (arm, its_plan) = placed
            .map_or_else(
                || guest(project, name),
                |it| Ok((it.folder.clone(), it.draft.clone())),
            )
            .context(&folder.name)?;
        let copy = CopyArm {
            arm: arm.clone(),
            vetting: placed.is_none().then_some(vet),
        };
        let sources = [
            edges(placed.map(|it| it.seal), Keyed(Some(arm::SEAL_INPUT))),
            edges([plan.id()], OrderOnly),
        ];
        copies.insert(
            name.clone(),
            graph.add(
                derive(&folder, &arm::node(name), arm::STAGE, copy),
                sources.concat(),
            ),
        );
        guests.extend(placed.is_none().then(|| arm.clone()));
        arms.insert(name, (arm, its_plan));
    }
    let mut sources: Vec<_> = [plan.id()]
        .into_iter()
        .chain(copies.values().copied())
        .collect();
    let roster = Arc::new(ArmCopies {
        folder: folder.clone(),
        nodes: copies,
        read: Default::default(),
    });
    let plans: Vec<_> = arms
        .iter()
        .map(|(name, (_, plan))| (*name, &**plan))
        .collect();
    for errand in regrade::jobs(&declared.terms, &plans).context(&folder.name)? {
        let sides = [Some(&errand.arm), declared.terms.grader.as_ref()].map(|name| arms.get(name?));
        let [Some((arm, _)), Some((grading_arm, its_plan))] = sides else {
            continue;
        };
        let reach = crate::project::rerun::reach_of_grading(its_plan, &BTreeMap::new());
        if let Some(reach) = reach
            .first()
            .filter(|_| guests.iter().any(|guest| guest.name == grading_arm.name))
        {
            let error = Error::bad_input(format!(
                "{}: the graders of {} have no pipeline here, and reach outside the sandbox: {reach}",
                folder.name, grading_arm.name
            ));
            return Err(
                error.hint("grade with another arm's, or use `mmbt compare --grader ARM --trust`")
            );
        }
        let (name, needs) = (
            errand.node(),
            [arm, grading_arm].map(|side| (roster.nodes[&side.name], Informs)),
        );
        let work = regrade::Regrade {
            roster: roster.clone(),
            errand,
            folder: folder.clone(),
            folders: [arm.clone(), grading_arm.clone()],
            room: project.room(),
        };
        sources.push(graph.add(
            derive(&folder, &name, regrade::STAGE, work).in_pool(pool),
            needs,
        ));
    }
    let compare = graph.add(
        derive(
            &folder,
            compare::NODE,
            compare::STAGE,
            Compare { roster, plan },
        ),
        edges(sources, Keyed(None)),
    );
    let report = graph.add(
        super::report::page(&folder, plan, None),
        edges([plan.id(), compare], Keyed(None)),
    );
    let seal = graph.add(
        node(
            &folder,
            "seal",
            seal::STAGE,
            seal::Seal {
                folder: folder.clone(),
                plan,
                max_in_git: None,
            },
        ),
        [(report, Keyed(None))],
    );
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

/// Before there are pins, the pipeline's words stand for them.
fn words_for_pins(site: &Arc<LocalCampaign>) -> [Setting; 3] {
    Part::ALL.map(|part| {
        let recipe = site.model.prepare.as_ref().filter(|_| part == Part::Model);
        let shown = Pin {
            site: site.clone(),
            part,
            anew: false,
        }
        .source();
        Setting {
            digest: Digest::of_json(&(&shown, recipe)),
            shown,
        }
    })
}

/// Cells that are measured keep the deployments that served them. The others will get today's.
fn foreseen_settings(
    placed: &CampaignNodes,
    site: &Arc<LocalCampaign>,
    pins: Option<Pins>,
    values: &Values,
) -> Result<Settings> {
    let mut plan = Plan::clone(&placed.draft);
    plan.design.pins = placed.pin_nodes.and_then(|pins| pins.resolve(values).ok());
    let ledger = placed.folder.ledger();
    let (planned, mut operation) = (run::planned(&plan, &ledger)?, operation::of(&ledger)?);
    count_cells(&mut operation, &ledger, &planned);
    let used = operation
        .deployments
        .into_iter()
        .filter(|it| it.cells > 0)
        .map(|it| it.operating);
    let is_measured = !planned.is_empty() && planned.iter().all(|cell| cell.result.is_some());
    let operating = used.chain((!is_measured).then(|| site.serve.operating()));
    let mut settings = settings::of_setup(
        pins.as_ref()
            .map_or_else(|| words_for_pins(site), settings::of_pins),
        &site.setup,
    );
    settings.extend(settings::of_several(
        operating.map(|operating| settings::of_operating(&operating)),
    ));
    Ok(settings)
}

impl ComparisonNodes {
    /// The comparison as it will be, but with no results. It takes the arms to run on one machine.
    pub fn foresee(&self, campaigns: &[CampaignNodes], values: &Values) -> Result<Comparison> {
        let own: Vec<_> = campaigns
            .iter()
            .filter(|placed| {
                self.declared
                    .campaigns()
                    .any(|name| *name == placed.folder.name)
            })
            .collect();
        let are_pinned = own
            .iter()
            .filter_map(|placed| placed.pin_nodes)
            .all(|pins| pins.resolve(values).is_ok());
        let mut found = Vec::new();
        for placed in own.iter() {
            let pins = placed
                .pin_nodes
                .filter(|_| are_pinned)
                .map(|pins| pins.resolve(values))
                .transpose()?;
            // Until a topology is selected, how the arm is served is unknown.
            let site = placed
                .launchers
                .last()
                .and_then(|(_, sites)| sites.settled(values).ok());
            let settings = site
                .map(|site| foreseen_settings(placed, site, pins, values))
                .transpose()?;
            found.push(Arm::planned(
                &placed.folder.name,
                &placed.draft,
                settings.unwrap_or_default(),
            ));
        }
        let mut plans: Vec<_> = own
            .iter()
            .map(|placed| (&placed.folder.name, placed.draft.clone()))
            .collect();
        for guest in &self.guests {
            let (sealed, _) =
                Sealed::original(guest, guest.ledger().head().unwrap_or(Digest([0; 32])))?;
            found.push(sealed.arm(&guest.name));
            plans.push((&guest.name, Arc::new(sealed.plan)));
        }
        found.extend(imported_arms(&self.tables)?);
        let (mut arms, terms) = (
            compare::in_order(&self.declared, found)?,
            &self.declared.terms,
        );
        let plans: Vec<_> = plans.iter().map(|(name, plan)| (*name, &**plan)).collect();
        regrade::jobs(terms, &plans)?
            .iter()
            .for_each(|errand| errand.apply(&mut arms, &[]));
        crate::compare::compare(
            &self.folder.name,
            &arms,
            terms,
            compare::STAGE.stamp(Inputs::default()),
        )
        .context(&self.folder.name)
    }
}
