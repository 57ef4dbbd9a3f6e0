//! From the targets on a command line to one graph, and the nodes in it that were asked for.

use super::load::Campaign;
use super::nodes;
pub use super::nodes::Placed;
use super::project::{Project, campaign_name, is_pipeline};
use crate::base::text::suggest;
use crate::base::{Error, Result};
use crate::engine::outcome::{Observer, Outcomes};
use crate::engine::scheduler::{self, Control};
use crate::engine::{Graph, NodeId};
use crate::stages::pin::Part;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Options {
    /// Cells with a higher replicate are left for later.
    pub cohort: Option<u32>,
    /// If there are any, cells of other suites are left for later.
    pub suites: Vec<String>,
    pub repin: Vec<Part>,
    pub accepts_drift: bool,
}

pub struct Assembly {
    pub graph: Graph,
    pub campaigns: Vec<Placed>,
    pub targets: Vec<NodeId>,
}

/// Each target as a pipeline and, unless it means the whole campaign, a stage or the start of an id.
fn parse(project: &Project, targets: &[String]) -> Result<Vec<(PathBuf, Option<String>)>> {
    let mut wishes = Vec::new();
    for target in targets.iter().map(String::as_str).chain(targets.is_empty().then_some("scorecards")) {
        match target.split_once(':').filter(|_| !is_pipeline(Path::new(target))) {
            Some((name, part)) => wishes.push((project.pipeline(name)?, Some(part.trim_end_matches('/').to_owned()))),
            None if target == "scorecards" => wishes.extend(project.pipelines()?.into_iter().map(|path| (path, None))),
            None => wishes.push((project.pipeline(target)?, None)),
        }
    }
    match wishes.is_empty() {
        true => Err(Error::bad_input("pipelines/ holds no pipeline")
            .hint("write pipelines/NAME.yaml, or let `mmbt init` write one")),
        false => Ok(wishes),
    }
}

fn check_parts(campaigns: &[Campaign], options: &Options) -> Result<()> {
    let suites = || campaigns.iter().flat_map(|campaign| &campaign.draft.design.suites);
    if let Some(name) = options.suites.iter().find(|name| !suites().any(|(known, _)| known == *name)) {
        return Err(Error::bad_input(format!("--suite: no campaign here runs `{name}`"))
            .hint(suggest(name, suites().map(|(known, _)| known.as_str()))));
    }
    let cohorts: BTreeSet<_> = suites().flat_map(|(_, suite)| &suite.cohorts).collect();
    match options.cohort.filter(|n| !cohorts.contains(n)) {
        Some(n) => Err(Error::bad_input(format!("--cohort: no suite has a cohort of {n}"))
            .hint(format!("use one of {:?}", Vec::from_iter(cohorts)))),
        None => Ok(()),
    }
}

impl Assembly {
    pub fn new(project: &Project, targets: &[String], options: &Options) -> Result<Self> {
        let wishes = parse(project, targets)?;
        let mut paths = BTreeMap::new();
        for (path, _) in &wishes {
            if let Some(other) = paths
                .insert(campaign_name(path), path.clone())
                .filter(|other| other.canonicalize().ok() != path.canonicalize().ok())
            {
                return Err(Error::bad_input(format!(
                    "{} and {} would share one folder in benchmarks/",
                    project.shown(&other),
                    project.shown(path)
                ))
                .hint("rename one"));
            }
        }
        let paths: Vec<_> = paths.into_values().collect();
        let mut loaded = paths.iter().map(|path| Campaign::load(project, path)).collect::<Result<Vec<_>>>()?;
        check_parts(&loaded, options)?;
        let mut claims = super::claims::of_project(project, &paths)?;

        let mut graph = Graph::default();
        for campaign in &mut loaded {
            campaign.draft.claims = claims.remove(&campaign.draft.campaign).unwrap_or_default();
        }
        let campaigns = nodes::add_all(&mut graph, project, loaded, options)?;
        let mut assembly = Self { graph, campaigns, targets: Vec::new() };
        for (path, part) in &wishes {
            let found = assembly.find(&campaign_name(path), part.as_deref())?;
            assembly.targets.extend(found);
        }
        Ok(assembly)
    }

    fn find(&self, campaign: &str, part: Option<&str>) -> Result<Vec<NodeId>> {
        let Some(part) = part else {
            return Ok(self
                .campaigns
                .iter()
                .filter(|placed| placed.folder.name == campaign)
                .map(|placed| placed.seal)
                .collect());
        };
        let prefix = format!("{campaign}:");
        let own = || self.graph.ids().filter_map(|id| Some((id, self.graph.node(id).id.strip_prefix(&prefix)?)));
        let is_meant =
            |(id, name): &(NodeId, &str)| self.graph.node(*id).stage.name == part || Path::new(name).starts_with(part);
        let found: Vec<_> = own().filter(is_meant).map(|(id, _)| id).collect();
        if found.is_empty() || part.is_empty() {
            let name_of = |(id, name)| if part.contains('/') { name } else { self.graph.node(id).stage.name };
            return Err(Error::bad_input(format!("{campaign} has no stage or node `{part}`"))
                .hint(suggest(part, own().map(name_of).collect::<BTreeSet<_>>())));
        }
        Ok(found)
    }

    pub async fn run(&self, control: &Control, observer: &mut dyn Observer) -> Outcomes {
        scheduler::run(&self.graph, &self.targets, control, observer).await
    }
}
