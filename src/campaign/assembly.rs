//! From the targets on a command line to one graph, and the nodes in it that were asked for.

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
use crate::project::matrix::Declaration;
use crate::project::root::{Project, is_pipeline};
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

/// A campaign's name and, unless the whole of it is meant, a stage or the start of an id.
type Target = (String, Option<String>);

/// The pipelines that have been read.
struct Catalogue<'a> {
    project: &'a Project,
    declared: BTreeMap<String, Declaration>,
}

impl Catalogue<'_> {
    /// Reads a name's or a path's pipeline, and returns the name.
    fn add(&mut self, typed: &str) -> Result<String> {
        if self.declared.contains_key(typed) {
            return Ok(typed.to_owned());
        }
        let (declared, name) = self.project.declared(typed)?;
        for new in declared {
            let path = new.path.clone();
            let other = self.declared.insert(new.name.clone(), new);
            if let Some(other) =
                other.filter(|other| other.path.canonicalize().ok() != path.canonicalize().ok())
            {
                let [other, path] = [&other.path, &path].map(|path| self.project.shown(path));
                return Err(Error::bad_input(format!(
                    "{other} and {path} would share one folder in benchmarks/"
                ))
                .hint("rename one"));
            }
        }
        Ok(name)
    }

    fn wishes(&mut self, targets: &[String]) -> Result<Vec<Target>> {
        let mut wishes = Vec::new();
        for target in targets
            .iter()
            .map(String::as_str)
            .chain(targets.is_empty().then_some("scorecards"))
        {
            match target
                .split_once(':')
                .filter(|_| !is_pipeline(Path::new(target)))
            {
                Some((name, part)) => {
                    wishes.push((self.add(name)?, Some(part.trim_end_matches('/').to_owned())))
                }
                None if target == "scorecards" => {
                    for path in self.project.pipelines()? {
                        wishes.push((self.add(&path.to_string_lossy())?, None));
                    }
                }
                None => wishes.push((self.add(target)?, None)),
            }
        }
        match wishes.is_empty() {
            true => Err(Error::bad_input("pipelines/ holds no pipeline")
                .hint("write pipelines/NAME.yaml, or let `mmbt init` write one")),
            false => Ok(wishes),
        }
    }

    /// The campaigns that were wished for, and the arms of the comparisons among them.
    fn load(mut self, wishes: &[Target]) -> Result<Vec<Campaign>> {
        let (mut loaded, mut paths) = (BTreeMap::new(), Vec::new());
        let mut wanted: Vec<_> = wishes.iter().rev().map(|(name, _)| name.clone()).collect();
        while let Some(name) = wanted.pop() {
            let Some(declaration) = self
                .declared
                .get(&name)
                .filter(|_| !loaded.contains_key(&name))
                .cloned()
            else {
                continue;
            };
            paths.push(declaration.path.clone());
            let campaign = Campaign::load(self.project, declaration)?;
            for arm in campaign
                .draft
                .design
                .compare
                .iter()
                .flat_map(|declared| declared.campaigns())
            {
                // An arm that no pipeline declares is taken from benchmarks/ as it stands.
                if let Ok(path) = self.project.pipeline(arm)
                    && !self.declared.contains_key(arm)
                {
                    self.add(&path.to_string_lossy())?;
                }
                wanted.push(arm.clone());
            }
            loaded.insert(name, campaign);
        }
        paths.dedup();
        let mut claims = crate::project::claims::of_project(self.project, &paths)?;
        loaded.iter_mut().for_each(|(name, campaign)| {
            campaign.draft.claims = claims.remove(name).unwrap_or_default()
        });
        Ok(loaded.into_values().collect())
    }
}

/// Every model is prepared before any is served, so of two with one output the first would be served the second's.
fn check_outputs(project: &Project, campaigns: &[Campaign]) -> Result<()> {
    let mut makers = BTreeMap::new();
    for campaign in campaigns {
        let Some((model, recipe)) = campaign
            .pipeline
            .model
            .as_ref()
            .and_then(|it| Some((it, it.prepare.as_ref()?)))
        else {
            continue;
        };
        let (name, source) = (
            &campaign.draft.campaign,
            (
                &model.hf,
                &model.revision,
                &model.file,
                &model.files,
                &model.path,
                &recipe.command,
                &recipe.inputs,
            ),
        );
        let other = makers.insert(locate(&project.root, &recipe.output), (name, source));
        if let Some((other, _)) = other.filter(|(_, its)| *its != source) {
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
    let suites = || {
        campaigns
            .iter()
            .flat_map(|campaign| &campaign.draft.design.suites)
    };
    if let Some(name) = options
        .suites
        .iter()
        .find(|name| !suites().any(|(known, _)| known == *name))
    {
        return Err(
            Error::bad_input(format!("--suite: no campaign here runs `{name}`"))
                .hint(suggest(name, suites().map(|(known, _)| known.as_str()))),
        );
    }
    let cohorts: BTreeSet<_> = suites().flat_map(|(_, suite)| &suite.cohorts).collect();
    match options.cohort.filter(|n| !cohorts.contains(n)) {
        Some(n) => Err(
            Error::bad_input(format!("--cohort: no suite has a cohort of {n}"))
                .hint(format!("use one of {:?}", Vec::from_iter(cohorts))),
        ),
        None => Ok(()),
    }
}

impl Assembly {
    pub fn new(project: &Project, targets: &[String], options: &Options) -> Result<Self> {
        let mut catalogue = Catalogue {
            project,
            declared: BTreeMap::new(),
        };
        let wishes = catalogue.wishes(targets)?;
        let loaded = catalogue.load(&wishes)?;
        crate::project::slips::check_project(project, &loaded)?;
        check_parts(&loaded, options)?;
        check_outputs(project, &loaded)?;
        let mut graph = Graph::default();
        let (declared, loaded): (Vec<_>, Vec<_>) = loaded
            .into_iter()
            .partition(|campaign| campaign.draft.design.compare.is_some());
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
        assembly
            .comparisons
            .iter()
            .try_for_each(|it| it.foresee(&assembly.campaigns, &nothing).map(drop))?;
        for (name, part) in &wishes {
            let found = assembly.find(name, part.as_deref())?;
            assembly.targets.extend(found);
        }
        Ok(assembly)
    }

    /// The campaigns, and then the comparisons.
    pub fn published(&self) -> impl Iterator<Item = Published<'_>> {
        let campaigns = self.campaigns.iter().map(|it| Published {
            folder: &it.folder,
            plan: it.plan,
            result: it.scorecard.id(),
            scorecard: Some(it.scorecard),
            seal: it.seal,
        });
        campaigns.chain(self.comparisons.iter().map(|it| Published {
            folder: &it.folder,
            plan: it.plan,
            result: it.compare,
            scorecard: None,
            seal: it.seal,
        }))
    }

    /// A stage that a comparison lacks, such as `run`, is looked for in its arms.
    fn find(&self, campaign: &str, part: Option<&str>) -> Result<Vec<NodeId>> {
        let Some(part) = part else {
            return Ok(self
                .published()
                .filter(|it| it.folder.name == campaign)
                .map(|it| it.seal)
                .collect());
        };
        let arms = self
            .comparisons
            .iter()
            .filter(|it| it.folder.name == campaign)
            .flat_map(|it| it.declared.campaigns());
        let owners: Vec<_> = arms.map(String::as_str).chain([campaign]).collect();
        let own = || {
            let named = self
                .graph
                .ids()
                .filter_map(|id| Some((id, self.graph.node(id).id.split_once(':')?)));
            named
                .filter(|(_, (owner, _))| owners.contains(owner))
                .map(|(id, (_, name))| (id, name))
        };
        let is_meant = |(id, name): &(NodeId, &str)| {
            self.graph.node(*id).stage.name == part || Path::new(name).starts_with(part)
        };
        let found: Vec<_> = own().filter(is_meant).map(|(id, _)| id).collect();
        if found.is_empty() || part.is_empty() {
            let name_of = |(id, name)| {
                if part.contains('/') {
                    name
                } else {
                    self.graph.node(id).stage.name
                }
            };
            return Err(
                Error::bad_input(format!("{campaign} has no stage or node `{part}`"))
                    .hint(suggest(part, own().map(name_of).collect::<BTreeSet<_>>())),
            );
        }
        Ok(found)
    }

    pub async fn run(&self, control: &Control, observer: &mut dyn Observer) -> Outcomes {
        scheduler::run(&self.graph, &self.targets, control, observer).await
    }
}
