//! The labels that declared comparisons will get, as `plan` and `freeze` predict them.

use super::invocation::Invocation;
use crate::base::text::one_line;
use crate::base::{Result, console};
use crate::campaign::assembly::{Assembly, Options};
use crate::engine::Values;
use crate::engine::scheduler::Mode;
use crate::project::root::Project;
use crate::report::findings;
use crate::results::comparison::Comparison;
use serde_json::{Value as Json, json};
use std::collections::HashSet;

pub struct PredictedLabels(Vec<Comparison>);

impl PredictedLabels {
    pub fn of(assembly: &Assembly, values: &Values) -> Result<Self> {
        let mut comparisons = Vec::new();
        for comparison in &assembly.comparisons {
            comparisons.push(comparison.foresee(&assembly.campaigns, values)?);
        }
        Ok(Self(comparisons))
    }

    /// Looks at only those nodes that the labels depend on, which become the assembly's targets.
    pub async fn settle(invocation: &Invocation, assembly: &mut Assembly) -> Result<Self> {
        assembly.targets = assembly
            .campaigns
            .iter()
            .flat_map(|campaign| campaign.settling_nodes())
            .collect();
        let outcomes = assembly.run(&invocation.control(Mode::Plan), &mut ()).await;
        Self::of(assembly, &outcomes.values)
    }

    async fn of_declared(invocation: &Invocation, project: &Project, name: String) -> Result<Self> {
        let mut assembly = Assembly::new(
            &Project::at(project.root.clone()),
            &[name],
            &Options::default(),
        )?;
        Self::settle(invocation, &mut assembly).await
    }

    /// Adds the project's other comparisons that have one of the assembly's campaigns as an arm.
    /// They are not what was asked for, so a broken one only warns.
    pub async fn with_others(
        mut self,
        invocation: &Invocation,
        project: &Project,
        assembly: &Assembly,
    ) -> Self {
        let campaigns: HashSet<_> = assembly
            .campaigns
            .iter()
            .map(|campaign| &campaign.folder.name)
            .collect();
        for other in project.declarations() {
            let Some(terms) = &other.pipeline.compare else {
                continue;
            };
            let is_known = self.0.iter().any(|known| known.comparison == other.name);
            if is_known || !terms.arms.iter().any(|arm| campaigns.contains(arm)) {
                continue;
            }

            match Self::of_declared(invocation, project, other.name).await {
                Ok(Self(more)) => self.0.extend(more),
                Err(error) => console::warn(error),
            }
        }
        self
    }

    pub fn json(&self) -> Vec<Json> {
        self.0.iter().map(labels_json).collect()
    }

    pub fn text(&self) -> String {
        self.0
            .iter()
            .flat_map(findings::labels)
            .map(|line| one_line(&line) + "\n")
            .collect()
    }
}

fn labels_json(comparison: &Comparison) -> Json {
    let mut pairs = Vec::new();
    for suite in &comparison.suites {
        for pair in &suite.pairs {
            pairs.push(json!({
                "suite": suite.suite,
                "first": pair.first,
                "second": pair.second,
                "label": pair.label,
                "differing": pair.differing,
                "unknown": pair.unknown,
                "obstacle": pair.obstacle,
            }));
        }
    }
    json!({"comparison": comparison.comparison, "label": comparison.label, "pairs": pairs})
}
