//! The whole plan: its design, and what may change after a freeze.

use super::cell::{MAX_CELLS, MAX_REPLICATES};
use super::claims;
use super::dataset::{ItemCorrection, ItemGrader, Origin};
use super::design::Design;
use super::names::{NAME_RULE, is_name};
use super::step::Step;
use super::task::Correction;
use crate::engine::format::Format;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    /// 2 if it has a data set.
    pub format: Format<2>,
    pub campaign: String,
    pub title: Option<String>,
    pub design: Design,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub corrections: Vec<Arc<Correction>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub item_corrections: Vec<Arc<ItemCorrection>>,
    /// By the data set's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub origins: BTreeMap<String, Origin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notes: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<claims::Claim>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub steps: BTreeMap<String, Arc<Step>>,
}

impl Plan {
    /// Those of the data sets and of their corrections, each with the data set's name.
    pub fn item_graders(&self) -> impl Iterator<Item = (&str, &Arc<ItemGrader>)> {
        let datasets = self.design.datasets.iter();
        let corrections = self.item_corrections.iter();
        datasets
            .map(|(name, dataset)| (name.as_str(), &dataset.grader))
            .chain(corrections.map(|correction| (correction.suite(), &correction.grader)))
    }

    /// Whether the model or a scorer runs anything in the sandbox.
    pub fn runs_programs(&self) -> bool {
        let mut graders = self.item_graders();
        !self.design.suites.is_empty() || graders.any(|(_, grader)| grader.scorer.runs_programs())
    }

    /// What is wrong with a plan that was read from a stranger's folder.
    pub fn validation_error(&self) -> Option<String> {
        let suites = &self.design.suites;
        let mut names = suites
            .iter()
            .flat_map(|(name, suite)| suite.tasks.keys().chain([name]))
            .chain(self.corrections.iter().map(|correction| &correction.name))
            .chain(self.design.datasets.keys())
            .chain(
                self.item_corrections
                    .iter()
                    .map(|correction| &correction.name),
            )
            .chain(self.steps.keys())
            .chain([&self.campaign]);
        if let Some(name) = names.find(|name| !is_name(name)) {
            return Some(format!("it names `{name}`, and {NAME_RULE}"));
        }

        for correction in &self.corrections {
            if self.design.task(&correction.task).is_none() {
                return Some(format!(
                    "the correction {} is of no task in it",
                    correction.name
                ));
            }
        }
        let datasets = &self.design.datasets;
        if let Some((name, _)) = self
            .item_graders()
            .find(|(name, _)| !datasets.contains_key(*name) || suites.contains_key(*name))
        {
            return Some(format!("{name} is not one data set of it"));
        }
        if let Some(error) = self.steps.values().find_map(|step| step.validation_error()) {
            return Some(error);
        }
        if suites
            .values()
            .any(|suite| suite.tasks_in_order().len() != suite.tasks.len())
        {
            return Some("a task builds on one that it lacks".to_owned());
        }
        if let Some(declared) = &self.design.compare
            && let Some((_, error)) = declared.validation_error()
        {
            return Some(error);
        }

        let cohorts_rise = self.design.cohorts().all(|(_, cohorts)| {
            cohorts.is_sorted_by(|a, b| a < b) && cohorts.iter().all(|n| *n <= MAX_REPLICATES)
        });
        if !cohorts_rise || self.design.cell_count() > MAX_CELLS {
            return Some(format!(
                "its cohorts do not rise, or hold more than {MAX_CELLS} cells"
            ));
        }
        None
    }
}
