//! `comparison.json`. Like a scorecard it holds facts, and `findings` puts them into words.

use super::scorecard::{Evidence, Preregistration};
use crate::engine::format::Format;
use crate::engine::{Digest, Stamp};
use crate::plan::compare::ScoreKind;
use crate::stats::paired::Paired;
use crate::stats::scores::PairedScores;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const FILE: &str = "comparison.json";
/// A difference counts as shown below this p.
pub const LEVEL: f64 = 0.05;

/// From the most that a comparison can show to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    /// The same tasks and graders, and at most one other factor differs.
    Controlled,
    /// The same tasks, and several factors differ or are unknown.
    Operational,
    NotComparable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Factor {
    Weights,
    Engine,
    Context,
    Sampling,
    Gpus,
    Power,
    Concurrency,
    Limits,
    Sandbox,
    Prompts,
    Graders,
}

/// One arm's value of one factor.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setting {
    pub shown: String,
    /// What tells arms apart in the factor.
    pub digest: Digest,
    /// The digest that it would have if it knew as little of an endpoint as mmbt 0.1 did.
    #[serde(skip)]
    pub coarse_digest: Option<Digest>,
}

/// A factor that is absent is unknown.
pub type Settings = BTreeMap<Factor, Setting>;

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub format: Format<1>,
    pub comparison: String,
    pub title: Option<String>,
    pub question: Option<String>,
    pub credit: Option<String>,
    pub preregistration: Preregistration,
    /// The weakest of its pairs'.
    pub label: Label,
    pub score: ScoreKind,
    /// The arm whose graders graded all.
    pub grader: Option<String>,
    /// The author's word, where no digest shows it.
    pub same_tasks: Option<String>,
    pub arms: Vec<ArmRow>,
    pub suites: Vec<SuiteComparison>,
    pub speed: Vec<SpeedComparison>,
    #[serde(flatten)]
    pub stamp: Stamp,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ArmRow {
    pub name: String,
    pub title: Option<String>,
    pub evidence: Evidence,
    /// Absent for a row of a table.
    pub seal: Option<Digest>,
    /// Those that hold for all its suites.
    pub settings: Settings,
    /// mmbt did not see its weights: it ran on an endpoint, or is pinned by name.
    pub weights_unseen: bool,
    /// The attempts that its author excluded, or superseded by an edit.
    pub set_aside: usize,
    /// What a table says of it.
    pub note: Option<String>,
}

/// The arms on one suite.
#[derive(Serialize, Deserialize)]
pub struct SuiteComparison {
    pub suite: String,
    pub n: u32,
    /// Its tasks, or the ids of its items.
    pub families: Vec<String>,
    /// The families that only some arms have.
    pub left_out: Vec<String>,
    /// In the arms' order.
    pub standings: Vec<Standing>,
    pub pairs: Vec<Pair>,
    /// Present if it is a data set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub items: Option<ItemBreakdown>,
}

#[derive(Serialize, Deserialize)]
pub struct ItemBreakdown {
    /// Empty unless some item has a group.
    pub groups: Vec<Group>,
    /// The items on which some arms' passes or scores differ.
    pub differing: usize,
    /// A few of those.
    pub examples: Vec<Example>,
}

#[derive(Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    pub items: usize,
    /// In the arms' order, and absent for one without a tally.
    pub arms: Vec<Option<Subtotal>>,
}

/// One arm's result on some of a suite's items.
#[derive(Serialize, Deserialize)]
pub struct Subtotal {
    pub passes: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_score: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Example {
    pub item: String,
    pub arms: Vec<Option<Subtotal>>,
    /// Its worst reply, as `ARM:SUITE/ID/REPLICATE`.
    pub cell: String,
}

#[derive(Serialize, Deserialize)]
pub struct Standing {
    pub arm: String,
    /// Its limits, prompts and graders, on these families.
    pub settings: Settings,
    /// Absent if it lacks this cohort, or this kind of score.
    pub tally: Option<Tally>,
    /// One more than the arms that are shown to be better.
    /// Absent unless every pair with tallies is controlled.
    pub rank: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tally {
    pub cells: usize,
    /// By the comparison's kind of score and its grader.
    pub passes: usize,
    /// The same, in the order of the suite's families.
    pub by_family: Vec<usize>,
    pub ci95: [f64; 2],
    pub clustered_se: Option<f64>,
    pub clustered_ci95: Option<[f64; 2]>,
    /// By the arm's own graders.
    pub raw: usize,
    pub corrected: Option<usize>,
    pub unscored: usize,
    pub identical: usize,
    pub median_wall_s: Option<f64>,
    pub median_tokens: Option<f64>,
    /// Of items: the replies that a limit cut, and the others in which no answer was found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_answer: Option<usize>,
    /// Present if every cell has a score, and the arms' scores are not all 0 or 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_score: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_score_ci95: Option<[f64; 2]>,
    /// In the order of the suite's families. Empty without a mean score.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub score_by_family: Vec<f64>,
}

/// Why two arms are not comparable.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    NoSharedCohort,
    /// One has no corrected score.
    NoSharedScore,
    TasksDiffer,
    TasksUnknown,
    GradersDiffer,
}

#[derive(Serialize, Deserialize)]
pub struct Pair {
    pub first: String,
    pub second: String,
    pub label: Label,
    pub differing: Vec<Factor>,
    pub unknown: Vec<Factor>,
    pub obstacle: Option<Obstacle>,
    /// The families whose tasks or graders differ.
    pub unlike_families: Vec<String>,
    /// Two imported arms have it even when their tasks are unknown.
    /// It then holds only if those were the same.
    pub paired: Option<Paired>,
    /// By Holm's method, over all the comparison's tests on passes.
    pub adjusted_p: Option<f64>,
    /// The arm that the data shows to pass more, if the two are comparable.
    pub better: Option<String>,
    /// Present if the two are comparable, and both have a mean score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scores: Option<ScoreTest>,
}

/// The test on a pair's numeric scores.
#[derive(Serialize, Deserialize)]
pub struct ScoreTest {
    #[serde(flatten)]
    pub paired: PairedScores,
    /// By Holm's method, over all the comparison's tests on scores.
    pub adjusted_p: f64,
    /// The arm that the data shows to score higher.
    pub better: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    SingleStream,
    Aggregate,
    Prefill,
}

/// The arms that have a figure for one measure of speed.
#[derive(Serialize, Deserialize)]
pub struct SpeedComparison {
    pub measure: Measure,
    pub label: Label,
    pub figures: Vec<Rate>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Rate {
    pub arm: String,
    pub tokens_per_s: f64,
    /// The least and the most of its repeats.
    pub range: Option<[f64; 2]>,
    pub concurrency: Option<u32>,
    pub prompt_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    /// The GPUs, power and concurrency that it was measured with, which may not be those of the
    /// arm's cells.
    pub settings: Settings,
}

impl SuiteComparison {
    /// What its arms are paired by.
    pub fn unit(&self) -> &'static str {
        if self.items.is_some() { "item" } else { "task" }
    }

    pub fn tally_of(&self, arm: &str) -> Option<&Tally> {
        let mut standings = self.standings.iter();
        standings
            .find(|standing| standing.arm == arm)?
            .tally
            .as_ref()
    }
}

impl Pair {
    pub fn has_arm(&self, arm: &str) -> bool {
        self.first == arm || self.second == arm
    }
}

impl Label {
    pub fn name(self) -> &'static str {
        match self {
            Self::Controlled => "controlled",
            Self::Operational => "operational",
            Self::NotComparable => "not comparable",
        }
    }
}

impl Factor {
    const ALL: [Self; 11] = [
        Self::Weights,
        Self::Engine,
        Self::Context,
        Self::Sampling,
        Self::Gpus,
        Self::Power,
        Self::Concurrency,
        Self::Limits,
        Self::Sandbox,
        Self::Prompts,
        Self::Graders,
    ];

    /// A model that is asked an item has no sandbox.
    pub fn of_suite(is_dataset: bool) -> Vec<Self> {
        let mut factors = Self::ALL.to_vec();
        factors.retain(|factor| !is_dataset || *factor != Self::Sandbox);
        factors
    }

    pub fn name(self) -> String {
        if self == Self::Gpus {
            "GPUs".to_owned()
        } else {
            format!("{self:?}").to_lowercase()
        }
    }
}

impl Measure {
    pub fn name(self) -> &'static str {
        match self {
            Self::SingleStream => "single stream",
            Self::Aggregate => "aggregate",
            Self::Prefill => "prefill",
        }
    }
}

impl Setting {
    /// One whose words are all that there is to it.
    pub fn of(shown: impl Into<String>) -> Self {
        let shown = shown.into();
        let digest = Digest::of(&shown);
        Self::new(shown, digest)
    }

    pub fn new(shown: String, digest: Digest) -> Self {
        Self {
            shown,
            digest,
            coarse_digest: None,
        }
    }

    /// That one arm knows more of an endpoint than the other is no difference.
    pub fn is_like(&self, other: &Self) -> bool {
        self.digest == other.digest
            || self.coarse_digest == Some(other.digest)
            || other.coarse_digest == Some(self.digest)
    }
}
