//! Finds and loads the pipelines that a command line names.

use crate::base::{Error, Result};
use crate::project::claims;
use crate::project::load::Campaign;
use crate::project::matrix::Declaration;
use crate::project::root::{Project, is_pipeline};
use std::collections::BTreeMap;
use std::path::Path;

/// The target that stands for every pipeline.
const EVERYTHING: &str = "scorecards";

pub struct Target {
    pub campaign: String,
    /// A stage, or the start of a node's id. Absent if the whole campaign is meant.
    pub part: Option<String>,
}

/// The pipelines that have been read.
pub struct Catalogue<'a> {
    project: &'a Project,
    declared: BTreeMap<String, Declaration>,
}

impl<'a> Catalogue<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self {
            project,
            declared: BTreeMap::new(),
        }
    }

    /// Reads a name's or a path's pipeline, and returns the name.
    fn add(&mut self, typed: &str) -> Result<String> {
        if self.declared.contains_key(typed) {
            return Ok(typed.to_owned());
        }

        let (declarations, name) = self.project.declared(typed)?;
        for declaration in declarations {
            let path = declaration.path.clone();
            let other = self.declared.insert(declaration.name.clone(), declaration);
            if let Some(other) = other
                && other.path.canonicalize().ok() != path.canonicalize().ok()
            {
                let other = self.project.shown(&other.path);
                let path = self.project.shown(&path);
                return Err(Error::bad_input(format!(
                    "{other} and {path} would share one folder in benchmarks/"
                ))
                .hint("rename one"));
            }
        }
        Ok(name)
    }

    fn target(&mut self, campaign: &str, part: Option<&str>) -> Result<Target> {
        Ok(Target {
            campaign: self.add(campaign)?,
            part: part.map(str::to_owned),
        })
    }

    /// What the words of a command line ask for. No word asks for everything.
    pub fn targets(&mut self, words: &[String]) -> Result<Vec<Target>> {
        let mut words: Vec<_> = words.iter().map(String::as_str).collect();
        if words.is_empty() {
            words.push(EVERYTHING);
        }

        let mut targets = Vec::new();
        for word in words {
            if word == EVERYTHING {
                for path in self.project.pipelines()? {
                    targets.push(self.target(&path.to_string_lossy(), None)?);
                }
            } else if let Some((name, part)) = word.split_once(':')
                && !is_pipeline(Path::new(word))
            {
                targets.push(self.target(name, Some(part.trim_end_matches('/')))?);
            } else {
                targets.push(self.target(word, None)?);
            }
        }

        if targets.is_empty() {
            return Err(Error::bad_input("pipelines/ holds no pipeline")
                .hint("write pipelines/NAME.yaml, or let `mmbt init` write one"));
        }
        Ok(targets)
    }

    /// An arm that no pipeline declares is taken from benchmarks/ as it stands.
    fn add_arm(&mut self, arm: &str) -> Result<()> {
        if let Ok(path) = self.project.pipeline(arm)
            && !self.declared.contains_key(arm)
        {
            self.add(&path.to_string_lossy())?;
        }
        Ok(())
    }

    /// The targets' campaigns, and the arms of the comparisons among them.
    pub fn load(mut self, targets: &[Target]) -> Result<Vec<Campaign>> {
        let mut loaded = BTreeMap::new();
        let mut paths = Vec::new();
        let mut wanted: Vec<_> = targets
            .iter()
            .rev()
            .map(|target| target.campaign.clone())
            .collect();
        while let Some(name) = wanted.pop() {
            if loaded.contains_key(&name) {
                continue;
            }
            let Some(declaration) = self.declared.get(&name).cloned() else {
                continue;
            };
            paths.push(declaration.path.clone());
            let campaign = Campaign::load(self.project, declaration)?;
            if let Some(comparison) = &campaign.unpinned_plan.design.compare {
                for arm in comparison.campaigns() {
                    self.add_arm(arm)?;
                    wanted.push(arm.clone());
                }
            }
            loaded.insert(name, campaign);
        }

        paths.dedup();
        let mut claims = claims::of_project(self.project, &paths)?;
        for (name, campaign) in &mut loaded {
            campaign.unpinned_plan.claims = claims.remove(name).unwrap_or_default();
        }
        Ok(loaded.into_values().collect())
    }
}
