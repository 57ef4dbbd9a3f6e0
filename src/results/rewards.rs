//! Numeric scores of cells, and their means.

use crate::base::round;
use crate::plan::compare::ScoreKind;
use crate::stats::scores::TaskMeans;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Of one cell, by its deciding grader.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Numeric {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// Before corrections, if they changed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_score: Option<f64>,
    /// Present for each cell of a task that is graded by rewards, and empty if its tests gave none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rewards: Option<BTreeMap<String, f64>>,
}

/// Over the cells that can have a score. As in Harbor, one that lacks it counts as 0.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Means {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_score: Option<f64>,
    /// Student's, over tasks or items. It needs two whose scores differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_score_ci95: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_mean_score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_mean_score_ci95: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub mean_rewards: BTreeMap<String, f64>,
}

/// Why the scores that a suite's graders printed do not count.
#[derive(Serialize, Deserialize)]
pub struct UnusedScores {
    /// The first that shows it.
    pub cell: String,
    /// Its score, which is not from 0 to 1. Absent if the suite's mean is that of its rewards.
    pub printed: Option<String>,
}

impl Numeric {
    /// What the cell adds to a mean. Absent if it can have no score.
    pub fn counted(&self, kind: ScoreKind) -> Option<f64> {
        if self.score.is_none() && self.rewards.is_none() {
            return None;
        }
        let score = match kind {
            ScoreKind::Raw => self.raw_score.or(self.score),
            ScoreKind::Corrected => self.score,
        };
        Some(score.unwrap_or(0.0))
    }

    /// Takes the place of what the grader before a correction gave.
    pub fn correct(&mut self, corrected: Self) {
        let raw = self.raw_score.or(self.score).unwrap_or(0.0);
        *self = corrected;
        if raw != self.score.unwrap_or(0.0) {
            self.raw_score = Some(raw);
        }
    }
}

impl Means {
    /// Each task gives its replicates.
    pub fn of<'a, T>(tasks: impl Iterator<Item = T> + Clone) -> Self
    where
        T: Iterator<Item = &'a Numeric>,
    {
        let scored: Vec<_> = tasks
            .clone()
            .flatten()
            .filter(|cell| cell.score.is_some() || cell.rewards.is_some())
            .collect();
        let interval = |kind| {
            let tasks = tasks.clone();
            let scores = tasks.map(|cells| cells.filter_map(|cell| cell.counted(kind)).collect());
            TaskMeans::of(scores).interval()
        };
        // Each is divided first, so that no sum overflows.
        let share = |value: f64| value / scored.len() as f64;

        let mut means = Self::default();
        let mut corrected = 0.0;
        let mut raw = 0.0;
        for cell in &scored {
            corrected += share(cell.score.unwrap_or(0.0));
            raw += share(cell.raw_score.or(cell.score).unwrap_or(0.0));
            for (key, reward) in cell.rewards.iter().flatten() {
                *means.mean_rewards.entry(key.clone()).or_default() += share(*reward);
            }
        }

        for mean in means.mean_rewards.values_mut() {
            *mean = rounded(*mean);
        }
        if scored
            .iter()
            .any(|cell| cell.score.or(cell.raw_score).is_some())
        {
            means.mean_score = Some(rounded(corrected));
            means.mean_score_ci95 = interval(ScoreKind::Corrected);
        }
        if scored.iter().any(|cell| cell.raw_score.is_some()) {
            means.raw_mean_score = Some(rounded(raw));
            means.raw_mean_score_ci95 = interval(ScoreKind::Raw);
        }
        means
    }
}

pub fn rounded(value: f64) -> f64 {
    if value.abs() < 1e15 {
        round(value, 6)
    } else {
        value
    }
}
