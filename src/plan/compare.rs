//! What a comparison sets against what, and on which terms.

use super::names::{NAME_RULE, is_name};
use crate::base::yaml::schema;
use crate::engine::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use strum::IntoStaticStr;

/// The names under which the tables of imported arms are published.
pub const ARMS_TABLE: &str = "arms.csv";
pub const FAMILIES_TABLE: &str = "arms-by-family.csv";
/// Every two arms make a pair, so this many make about two thousand.
pub const MAX_ARMS: usize = 64;

/// Which verdicts count.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    JsonSchema,
    IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ScoreKind {
    /// The task's own grader's
    Raw,
    /// Those after every correction
    Corrected,
}

impl ScoreKind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// `compare:` in a pipeline, and the flags of `mmbt compare`.
#[derive(Clone, Default, Serialize, Deserialize, clap::Args, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Terms {
    /// The campaigns to compare. One name alone is that of a comparison or a sweep that was built
    #[arg(required = true, value_name = "NAME")]
    #[schemars(description = "The campaigns to compare, and any arms of `import`.")]
    pub arms: Vec<String>,
    /// Only this suite; by default each that the arms share
    #[arg(long)]
    pub suite: Option<String>,
    /// Only these tasks or items; by default all that the arms share
    #[arg(long = "task", value_name = "TASK")]
    pub tasks: Vec<String>,
    /// The replicates up to this one; by default as many as every arm has
    #[arg(long = "cohort", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub n: Option<u32>,
    /// By default `corrected`, unless only the raw scores can be compared
    #[arg(long, value_enum)]
    pub score: Option<ScoreKind>,
    /// Grade every arm's workspaces and replies with this arm's graders
    #[arg(long, value_name = "ARM")]
    pub grader: Option<String>,
    /// Your grounds for taking imported tasks of one name to be the same. They are shown as your
    /// word
    #[arg(long, value_name = "REASON")]
    pub same_tasks: Option<String>,
    /// Arms that were measured elsewhere, from their tables
    #[arg(skip)]
    #[serde(skip_serializing)]
    pub import: Option<Tables>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(transform = |it: &mut schemars::Schema| schema::add_alias(it, "license", "licence"))]
pub struct Tables {
    /// A CSV file with a row for each arm: its settings, totals and speeds.
    pub arms: String,
    /// A CSV file with a row for each arm and family: its passes.
    pub families: String,
    /// Who measured them.
    pub credit: Option<String>,
    /// The file that holds the tables' licence.
    #[serde(alias = "license")]
    pub licence: Option<String>,
}

/// A comparison's part of its published plan.
#[derive(Clone, Serialize, Deserialize)]
pub struct Declared {
    pub terms: Terms,
    /// The arms that are rows of the tables, and not campaigns.
    pub imported: Vec<String>,
    pub credit: Option<String>,
    /// The tables and their licence, by the name that they are published under.
    pub files: BTreeMap<String, Digest>,
}

impl Declared {
    /// On the command line an arm can be a path. Here its name becomes one.
    pub fn validation_error(&self) -> Option<(&'static str, String)> {
        if let Some(error) = self.terms.validation_error() {
            return Some(error);
        }
        let arm = self.terms.arms.iter().find(|arm| !is_name(arm))?;
        Some(("arms", format!("`{arm}` is no name: {NAME_RULE}")))
    }

    pub fn campaigns(&self) -> impl Iterator<Item = &String> {
        self.terms
            .arms
            .iter()
            .filter(|arm| !self.imported.contains(arm))
    }
}

impl Terms {
    /// The key that is wrong, and how.
    pub fn validation_error(&self) -> Option<(&'static str, String)> {
        let count = self.arms.len();
        if !(2..=MAX_ARMS).contains(&count) {
            let error = format!("a comparison has from 2 to {MAX_ARMS} arms, and this has {count}");
            return Some(("arms", error));
        }
        for (index, arm) in self.arms.iter().enumerate() {
            if self.arms[..index].contains(arm) {
                return Some(("arms", format!("`{arm}` is listed twice")));
            }
        }
        if let Some(arm) = &self.grader
            && !self.arms.contains(arm)
        {
            let arms = self.arms.join(", ");
            let error = format!("`{arm}` is not one of the arms, which are {arms}");
            return Some(("grader", error));
        }
        if self.n == Some(0) {
            return Some(("n", "0 is under the limit of 1".to_owned()));
        }
        if let Some(reason) = &self.same_tasks
            && reason.trim().is_empty()
        {
            return Some(("same_tasks", "a reason cannot be empty".to_owned()));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_of_score_is_shown_as_it_is_stored() {
        for kind in [ScoreKind::Raw, ScoreKind::Corrected] {
            assert_eq!(serde_json::json!(kind), kind.name());
        }
    }
}
