//! From the targets on a command line to one graph, and the nodes in it that were asked for.

use super::catalogue::Catalogue;
use super::comparisons::{self, ComparisonNodes};
use super::nodes;
pub use super::nodes::{CampaignNodes, Options};
use crate::base::text::suggest;
use crate::base::{Error, Result};
use crate::engine::outcome::{Observer, Outcomes};
use crate::engine::scheduler::{self, Control};
use crate::engine::{Folder, Graph, NodeId, Output, Values};
use crate::plan::Plan;
use crate::plan::paths::locate;
use crate::project::load::Campaign;
use crate::project::root::Project;
use crate::results::scorecard::Scorecard;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

pub struct Assembly {
    pub graph: Graph,
    pub campaigns: Vec<CampaignNodes>,
    pub comparisons: Vec<ComparisonNodes>,
    pub targets: Vec<NodeId>,
}

/// What campaigns and comparisons have in common.
pub struct Published<'a> {
    pub folder: &'a Arc<Folder>,
    pub plan: Output<Plan>,
    /// The scorecard, or the comparison.
    pub result: NodeId,
    /// Absent for a comparison.
    pub scorecard: Option<Output<Scorecard>>,
    pub seal: NodeId,
}

/// Every model is prepared before any is served, so two with the same output would both be served
/// the model that was prepared last.
fn check_outputs(project: &Project, campaigns: &[Campaign]) -> Result<()> {
    let mut makers = BTreeMap::new();
    for campaign in campaigns {
        let Some(model) = &campaign.pipeline.model else {
            continue;
        };
        let Some(recipe) = &model.prepare else {
            continue;
        };

        let name = &campaign.unpinned_plan.campaign;
        let source = (
            &model.hf,
            &model.revision,
            &model.file,
            &model.files,
            &model.path,
            &recipe.command,
            &recipe.inputs,
        );
        let earlier = makers.insert(locate(&project.root, &recipe.output), (name, source));
        if let Some((other, other_source)) = earlier
            && other_source != source
        {
            return Err(Error::bad_input(format!(
                "{other} and {name} prepare different models into {}",
                recipe.output
            ))
            .hint("give each its own `model.prepare.output`"));
        }
    }
    Ok(())
}

fn check_parts(campaigns: &[Campaign], options: &Options) -> Result<()> {
    let suites: Vec<_> = campaigns
        .iter()
        .flat_map(|campaign| campaign.unpinned_plan.design.cohorts())
        .collect();
    for name in &options.suites {
        if !suites.iter().any(|(known, _)| *known == name) {
            let known = suites.iter().map(|(known, _)| known.as_str());
            return Err(
                Error::bad_input(format!("--suite: no campaign here runs `{name}`"))
                    .hint(suggest(name, known)),
            );
        }
    }

    let cohorts: BTreeSet<_> = suites.iter().flat_map(|(_, cohorts)| *cohorts).collect();
    if let Some(n) = options.cohort
        && !cohorts.contains(&n)
    {
        return Err(
            Error::bad_input(format!("--cohort: no suite has a cohort of {n}"))
                .hint(format!("use one of {:?}", Vec::from_iter(cohorts))),
        );
    }
    Ok(())
}

impl Assembly {
    pub fn new(project: &Project, targets: &[String], options: &Options) -> Result<Self> {
        let mut catalogue = Catalogue::new(project);
        let targets = catalogue.targets(targets)?;
        let loaded = catalogue.load(&targets)?;
        crate::project::slips::check_project(project, &loaded)?;
        check_parts(&loaded, options)?;
        check_outputs(project, &loaded)?;

        let mut graph = Graph::default();
        let (declared, loaded): (Vec<_>, Vec<_>) = loaded
            .into_iter()
            .partition(|campaign| campaign.unpinned_plan.design.compare.is_some());
        let (campaigns, processors) = nodes::add_all(&mut graph, project, loaded, options)?;
        let mut comparisons = Vec::new();
        for comparison in declared {
            comparisons.push(comparisons::add(
                &mut graph,
                project,
                comparison,
                &campaigns,
                processors,
                options.accepts_drift,
            )?);
        }
        let mut assembly = Self {
            graph,
            campaigns,
            comparisons,
            targets: Vec::new(),
        };

        // So that a suite or a task that no arm has is refused before anything is measured.
        let nothing = Values::new(assembly.graph.ids().count());
        for comparison in &assembly.comparisons {
            comparison.foresee(&assembly.campaigns, &nothing)?;
        }
        for target in &targets {
            let found = assembly.find(&target.campaign, target.part.as_deref())?;
            assembly.targets.extend(found);
        }
        Ok(assembly)
    }

    /// The campaigns, and then the comparisons.
    pub fn published(&self) -> impl Iterator<Item = Published<'_>> {
        let campaigns = self.campaigns.iter().map(|nodes| Published {
            folder: &nodes.folder,
            plan: nodes.plan,
            result: nodes.scorecard.id(),
            scorecard: Some(nodes.scorecard),
            seal: nodes.seal,
        });
        campaigns.chain(self.comparisons.iter().map(|nodes| Published {
            folder: &nodes.folder,
            plan: nodes.plan,
            result: nodes.compare,
            scorecard: None,
            seal: nodes.seal,
        }))
    }

    /// A stage that a comparison lacks, such as `run`, is looked for in its arms.
    fn find(&self, campaign: &str, part: Option<&str>) -> Result<Vec<NodeId>> {
        let Some(part) = part else {
            return Ok(self
                .published()
                .filter(|published| published.folder.name == campaign)
                .map(|published| published.seal)
                .collect());
        };

        let nodes = self.nodes_with_arms(campaign);
        let mut found = Vec::new();
        for &(id, name) in &nodes {
            if self.graph.node(id).stage.name == part || Path::new(name).starts_with(part) {
                found.push(id);
            }
        }
        if !found.is_empty() && !part.is_empty() {
            return Ok(found);
        }

        let known: BTreeSet<_> = if part.contains('/') {
            nodes.iter().map(|(_, name)| *name).collect()
        } else {
            nodes
                .iter()
                .map(|(id, _)| self.graph.node(*id).stage.name)
                .collect()
        };
        Err(
            Error::bad_input(format!("{campaign} has no stage or node `{part}`"))
                .hint(suggest(part, known)),
        )
    }

    /// The nodes of a campaign, or of a comparison and its arms, each with its name there.
    fn nodes_with_arms(&self, campaign: &str) -> Vec<(NodeId, &str)> {
        let mut owners = BTreeSet::from([campaign]);
        for comparison in &self.comparisons {
            if comparison.folder.name == campaign {
                owners.extend(comparison.declared.campaigns().map(String::as_str));
            }
        }

        let mut nodes = Vec::new();
        for id in self.graph.ids() {
            if let Some((owner, name)) = self.graph.node(id).id.split_once(':')
                && owners.contains(owner)
            {
                nodes.push((id, name));
            }
        }
        nodes
    }

    pub async fn run(&self, control: &Control, observer: &mut dyn Observer) -> Outcomes {
        scheduler::run(&self.graph, &self.targets, control, observer).await
    }
}
