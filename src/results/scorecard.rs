//! `scorecard.json`. It holds facts and no prose, so that a later mmbt can check it by value.

use super::context::ContextInForce;
use super::rewards::{Means, Numeric, UnusedScores};
use crate::agent::Finish;
use crate::agent::limits::Limits;
use crate::base::{is_default, round};
use crate::checks::{Class, Defect, Verdict};
use crate::engine::format::Format;
use crate::engine::{Digest, Stamp};
use crate::plan::compare::ScoreKind;
use crate::plan::dataset::{Fingerprint, Origin};
use crate::plan::import::ExtendedRun;
use crate::plan::pins::Pins;
use crate::plan::{Setup, cell_run_at};
use crate::stats;
use crate::stats::families::{self, Family, Tries};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

pub const FILE: &str = "scorecard.json";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    Measured,
    Imported,
}

#[derive(Serialize, Deserialize)]
pub struct Scorecard {
    pub format: Format<1>,
    pub campaign: String,
    pub title: Option<String>,
    pub question: Option<String>,
    pub evidence: Evidence,
    pub credit: Option<String>,
    pub model: Option<String>,
    pub pins: Option<Pins>,
    /// Where a server told its context, that stands in place of `serve.context`.
    pub setup: Option<Arc<Setup>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<ContextInForce>,
    pub preregistration: Preregistration,
    pub suites: BTreeMap<String, SuiteScore>,
    #[serde(flatten)]
    pub operation: super::operation::Operation,
    pub extended: Option<Extended>,
    pub corrections: Vec<CorrectionScore>,
    pub corrected_cells: Vec<CorrectedCell>,
    pub excluded: Vec<ExcludedAttempt>,
    pub superseded: Vec<SupersededAttempt>,
    pub reviews: Vec<ReviewRow>,
    /// The cells that have a result.
    pub cells: Vec<CellScore>,
    #[serde(flatten)]
    pub stamp: Stamp,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Preregistration {
    pub frozen: bool,
    pub before_first_attempt: bool,
    /// Of the freeze's line in the ledger.
    pub digest: Option<Digest>,
    pub amendments: Vec<Amendment>,
}

#[derive(Serialize, Deserialize)]
pub struct Amendment {
    pub digest: Digest,
    pub reason: String,
    pub changes: Vec<String>,
    pub results_existed: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SuiteScore {
    /// Only cohorts with a result in every cell.
    pub cohorts: Vec<Cohort>,
    pub pending: Vec<PendingCohort>,
    /// Present if its cells are items.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dataset: Option<DatasetFacts>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unused_scores: Option<UnusedScores>,
}

#[derive(Serialize, Deserialize)]
pub struct DatasetFacts {
    pub items: usize,
    pub origin: Option<Origin>,
    #[serde(default)]
    pub limits: Limits,
    /// Its scorer, or a correction's, runs programs in the sandbox.
    #[serde(default, skip_serializing_if = "is_default")]
    pub runs_programs: bool,
}

#[derive(Serialize, Deserialize)]
pub struct PendingCohort {
    pub n: u32,
    pub cells: usize,
    pub measured: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Cohort {
    pub n: u32,
    #[serde(flatten)]
    pub overall: Score,
    /// An imported table has no rows for them, so there it is unknown.
    pub excluded_attempts: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exclusion_bounds: Option<ExclusionBounds>,
    /// Empty for a data set.
    pub tasks: BTreeMap<String, Score>,
    /// Of a data set's items.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub groups: BTreeMap<String, Score>,
}

/// How far trying again could have moved a score.
#[derive(Serialize, Deserialize)]
pub struct ExclusionBounds {
    /// Those with an excluded attempt.
    pub cells: usize,
    /// The passes if all of those had failed, and if all had passed.
    pub raw: [usize; 2],
    pub corrected: [usize; 2],
}

/// A figure that the source lacks for any cell is null, never a figure over the rest.
#[derive(Serialize, Deserialize)]
pub struct Score {
    pub cells: usize,
    pub raw: usize,
    pub corrected: usize,
    /// Cells whose corrected verdict is not their raw one.
    pub changed: usize,
    /// Raw passes under the graders as they were frozen, where one was amended since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frozen: Option<usize>,
    /// Corrected passes that an imported source marks as passes on form alone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub structural: usize,
    /// After corrections.
    pub unscored: usize,
    pub raw_unscored: usize,
    /// Of items: the replies that ended normally, and in which the scorer found nothing to judge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_answer: Option<usize>,
    #[serde(flatten)]
    pub means: Means,
    /// Of the cells for which it is known. A strict pass is `corrected`.
    pub shipped: Share,
    pub evidence_intact: Share,
    pub classes: BTreeMap<Class, usize>,
    pub completed: Option<usize>,
    pub finishes: BTreeMap<String, usize>,
    pub raw_ci95: [f64; 2],
    pub corrected_ci95: [f64; 2],
    /// Clustered by family. They need two families, and the intervals need rates that vary.
    pub raw_clustered_se: Option<f64>,
    pub corrected_clustered_se: Option<f64>,
    pub raw_clustered_ci95: Option<[f64; 2]>,
    pub corrected_clustered_ci95: Option<[f64; 2]>,
    pub raw_tries: Vec<Tries>,
    pub corrected_tries: Vec<Tries>,
    /// Cells that repeat an earlier replicate, and so are not independent of it.
    pub identical: usize,
    pub median_wall_s: Option<f64>,
    pub median_tokens: Option<f64>,
    pub median_tokens_per_s: Option<f64>,
    pub total_wall_s: Option<f64>,
    pub total_tokens: Option<u64>,
    pub median_joules: Option<f64>,
    /// All the cells' joules over all their tokens.
    pub joules_per_token: Option<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CellScore {
    pub suite: String,
    pub task: String,
    pub replicate: u32,
    pub raw: Verdict,
    pub corrected: Verdict,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frozen: Option<Verdict>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub structural: bool,
    #[serde(flatten)]
    pub numeric: Numeric,
    /// The artifacts exist. Unknown where no check names one.
    pub shipped: Option<bool>,
    /// It passed the audit, and its archive holds the whole workspace.
    pub evidence_intact: Option<bool>,
    pub class: Option<Class>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defects: Vec<Defect>,
    pub finish: Option<String>,
    pub wall_s: Option<f64>,
    pub completion_tokens: Option<u64>,
    /// Over the time spent waiting for replies.
    pub tokens_per_s: Option<f64>,
    /// The first replicate with the very same replies.
    /// Of imported cells, with the same count of tokens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_as: Option<u32>,
    /// The first reason that the deciding grader gave for not passing it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub energy: Option<crate::stats::energy::Energy>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<Box<ItemScore>>,
    #[serde(flatten)]
    pub provenance: Provenance,
}

/// Of a cell that is an item of a data set.
#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, Deserialize)]
pub struct ItemScore {
    pub group: Option<String>,
    /// What the model was sent.
    pub question: Fingerprint,
    /// Its answer and its scorer.
    pub grader: Fingerprint,
    /// The same, of the last correction that scored it.
    pub corrected_grader: Option<Fingerprint>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub no_answer: bool,
    /// An earlier reply to it was excluded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub asked_again: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<String>,
    /// The ledger lacked the attempt or its end, and took it in from the disk.
    #[serde(skip_serializing_if = "is_default")]
    pub adopted: bool,
    /// It ran under other limits than the plan's, which would have ended it the same way.
    #[serde(skip_serializing_if = "is_default")]
    pub other_limits: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub history_dropped: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub tokens_estimated: bool,
    /// The server refuses or ignores a seed, so the plan's was not in force.
    #[serde(skip_serializing_if = "is_default")]
    pub no_seed: bool,
    /// An earlier mmbt sent a setting of the plan's in a form that the server passes over.
    #[serde(skip_serializing_if = "is_default")]
    pub setting_dropped: bool,
    /// A name that the replies gave the model, which the endpoint does not list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered_as: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tested: Option<Tested>,
}

/// Where the tests of a task with its own container ran, if that held more than its archive does.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tested {
    /// In that container, as part of the attempt.
    Live,
    Files,
}

#[derive(Serialize, Deserialize)]
pub struct CorrectionScore {
    pub name: String,
    pub task: String,
    pub reason: String,
    pub cells: usize,
    pub changed: usize,
}

#[derive(Serialize, Deserialize)]
pub struct CorrectedCell {
    pub cell: String,
    pub correction: Option<String>,
    pub reason: String,
    pub from: Verdict,
    pub to: Verdict,
    /// The digests that tie the change to what was graded, and by what.
    pub bound_to: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub struct ExcludedAttempt {
    pub node: String,
    pub attempt: String,
    /// `infrastructure`, or `author` for `mmbt invalidate`.
    pub by: String,
    pub reason: String,
    pub grade_known: bool,
    pub known_verdict: Option<String>,
    pub replacement: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct SupersededAttempt {
    pub node: String,
    pub attempt: String,
    pub cause: String,
}

#[derive(Serialize, Deserialize)]
pub struct Extended {
    #[serde(flatten)]
    pub overall: ExtendedScore,
    pub suites: BTreeMap<String, ExtendedScore>,
    pub runs: Vec<ExtendedRun>,
}

/// Over those for which the answer is known.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Share {
    pub yes: usize,
    pub of: usize,
}

#[derive(Serialize, Deserialize)]
pub struct ExtendedScore {
    pub valid: usize,
    pub excluded: usize,
    pub unaudited: usize,
    pub shipped: Share,
    pub strict_pass: Share,
    pub expected_verdict: Share,
}

#[derive(Serialize, Deserialize)]
pub struct Review {
    pub cell: String,
    pub verdict: Verdict,
    pub reason: String,
    pub by: Option<String>,
    pub workspace: Digest,
    pub rubric: Digest,
}

#[derive(Serialize, Deserialize)]
pub struct ReviewRow {
    #[serde(flatten)]
    pub review: Review,
    /// The cell's result and rubric are still those that were reviewed.
    pub current: bool,
}

impl ExclusionBounds {
    /// `was_tried_again` says whether a cell had an excluded attempt.
    pub(super) fn of(
        cells: &[&CellScore],
        was_tried_again: impl Fn(&CellScore) -> bool,
    ) -> Option<Self> {
        let settled: Vec<_> = cells.iter().filter(|cell| !was_tried_again(cell)).collect();
        let open = cells.len() - settled.len();
        let bounds = |verdict: fn(&CellScore) -> Verdict| {
            let least = settled
                .iter()
                .filter(|cell| verdict(cell) == Verdict::Pass)
                .count();
            [least, least + open]
        };
        if open == 0 {
            return None;
        }
        Some(Self {
            cells: open,
            raw: bounds(|cell| cell.raw),
            corrected: bounds(|cell| cell.corrected),
        })
    }
}

impl Share {
    fn of(answers: impl Iterator<Item = Option<bool>>) -> Self {
        let mut share = Self { yes: 0, of: 0 };
        for answer in answers.flatten() {
            share.yes += usize::from(answer);
            share.of += 1;
        }
        share
    }
}

/// Empty where nothing is known.
impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.of > 0 {
            write!(f, "{}/{}", self.yes, self.of)
        } else {
            Ok(())
        }
    }
}

impl Cohort {
    /// Each task's, and then that of them all.
    pub fn scores(&self) -> impl Iterator<Item = (&str, &Score)> {
        self.tasks
            .iter()
            .map(|(name, score)| (name.as_str(), score))
            .chain([("all", &self.overall)])
    }
}

impl CellScore {
    /// One of which only the verdict is known.
    pub fn new(suite: &str, task: String, replicate: u32, verdict: Verdict) -> Self {
        Self {
            suite: suite.to_owned(),
            task,
            replicate,
            raw: verdict,
            corrected: verdict,
            frozen: None,
            structural: false,
            numeric: Numeric::default(),
            shipped: None,
            evidence_intact: None,
            class: None,
            defects: Vec::new(),
            finish: None,
            wall_s: None,
            completion_tokens: None,
            tokens_per_s: None,
            same_as: None,
            reason: None,
            energy: None,
            item: None,
            provenance: Provenance::default(),
        }
    }

    /// A cell whose model was never asked says nothing of its speed.
    pub fn was_asked(&self) -> bool {
        self.finish.as_deref() != Some(Finish::DependencyFailure.name())
    }

    pub fn id(&self) -> String {
        format!("{}/{}/{}", self.suite, self.task, self.replicate)
    }
}

/// A figure of one cell, if its source has it.
type Figure = fn(&CellScore) -> Option<f64>;

/// Over the cells whose model was asked.
fn median(cells: &[&CellScore], figure: Figure) -> Option<f64> {
    let asked = cells.iter().filter(|cell| cell.was_asked());
    let figures: Option<Vec<_>> = asked.map(|cell| figure(cell)).collect();
    Some(round(stats::median(figures?)?, 3))
}

fn total(cells: &[&CellScore], figure: Figure) -> Option<f64> {
    let figures: Option<Vec<_>> = cells.iter().map(|cell| figure(cell)).collect();
    Some(round(figures?.iter().sum(), 3))
}

fn by_family(cells: &[&CellScore], kind: ScoreKind) -> Vec<Family> {
    cells
        .chunk_by(|a, b| a.task == b.task)
        .map(|cells| Family {
            passes: cells
                .iter()
                .filter(|cell| kind.verdict(cell) == Verdict::Pass)
                .count(),
            runs: cells.len(),
        })
        .collect()
}

fn occurrences<T: Ord>(values: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    for value in values {
        *counts.entry(value).or_default() += 1;
    }
    counts
}

impl Score {
    /// A family's cells stand together.
    pub fn of(cells: &[&CellScore]) -> Self {
        let count = |test: fn(&CellScore) -> bool| cells.iter().filter(|cell| test(cell)).count();
        let raw = count(|cell| cell.raw == Verdict::Pass);
        let corrected = count(|cell| cell.corrected == Verdict::Pass);
        let frozen = if cells.iter().any(|cell| cell.frozen.is_some()) {
            Some(count(|cell| {
                cell.frozen.unwrap_or(cell.raw) == Verdict::Pass
            }))
        } else {
            None
        };

        let raw_families = by_family(cells, ScoreKind::Raw);
        let corrected_families = by_family(cells, ScoreKind::Corrected);
        let (raw_clustered_se, raw_clustered_ci95) = families::clustered(&raw_families);
        let (corrected_clustered_se, corrected_clustered_ci95) =
            families::clustered(&corrected_families);

        let finishes = occurrences(cells.iter().filter_map(|cell| cell.finish.clone()));
        let completed = if cells.iter().all(|cell| cell.finish.is_some()) {
            Some(finishes.get("done").copied().unwrap_or(0))
        } else {
            None
        };

        let no_answer = if cells.iter().any(|cell| cell.item.is_some()) {
            Some(count(|cell| {
                cell.item.as_ref().is_some_and(|item| item.no_answer)
            }))
        } else {
            None
        };

        let tasks = cells.chunk_by(|a, b| a.task == b.task);
        let tokens: Figure = |cell| cell.completion_tokens.map(|tokens| tokens as f64);
        let joules: Figure = |cell| cell.energy.as_ref()?.joules;
        Self {
            cells: cells.len(),
            raw,
            corrected,
            changed: count(|cell| cell.raw != cell.corrected),
            frozen,
            structural: count(|cell| cell.structural),
            unscored: count(|cell| cell.corrected == Verdict::Unscored),
            raw_unscored: count(|cell| cell.raw == Verdict::Unscored),
            no_answer,
            means: Means::of(tasks.map(|cells| cells.iter().map(|cell| &cell.numeric))),
            completed,
            finishes,
            shipped: Share::of(cells.iter().map(|cell| cell.shipped)),
            evidence_intact: Share::of(cells.iter().map(|cell| cell.evidence_intact)),
            classes: occurrences(cells.iter().filter_map(|cell| cell.class)),
            raw_ci95: stats::wilson(raw, cells.len()),
            corrected_ci95: stats::wilson(corrected, cells.len()),
            raw_clustered_se,
            corrected_clustered_se,
            raw_clustered_ci95,
            corrected_clustered_ci95,
            raw_tries: families::tries(&raw_families),
            corrected_tries: families::tries(&corrected_families),
            identical: count(|cell| cell.same_as.is_some()),
            median_wall_s: median(cells, |cell| cell.wall_s),
            median_tokens: median(cells, tokens),
            median_tokens_per_s: median(cells, |cell| cell.tokens_per_s),
            total_wall_s: total(cells, |cell| cell.wall_s),
            total_tokens: total(cells, tokens).map(|total| total as u64),
            median_joules: median(cells, joules),
            joules_per_token: total(cells, joules)
                .zip(total(cells, tokens))
                .map(|(joules, tokens)| round(joules / tokens.max(1.0), 4)),
        }
    }
}

fn is_in_cohort(cell: &str, suite: &str, tasks: &HashSet<&str>, n: u32) -> bool {
    let [cell_suite, task, replicate] = cell.split('/').collect::<Vec<_>>()[..] else {
        return false;
    };
    cell_suite == suite
        && tasks.contains(task)
        && replicate.parse().is_ok_and(|number: u32| number <= n)
}

impl Scorecard {
    /// `size` is the number of its tasks or items. `score` is given each cohort that is complete.
    pub(super) fn suite_score(
        &self,
        suite: &str,
        cohorts: &[u32],
        size: usize,
        score: impl Fn(u32, &[&CellScore]) -> Cohort,
    ) -> SuiteScore {
        let mut scores = SuiteScore::default();
        for &n in cohorts {
            let cells: Vec<_> = self
                .cells
                .iter()
                .filter(|cell| cell.suite == suite && cell.replicate <= n)
                .collect();
            let planned = size * n as usize;
            if cells.len() < planned {
                scores.pending.push(PendingCohort {
                    n,
                    cells: planned,
                    measured: cells.len(),
                });
            } else {
                scores.cohorts.push(score(n, &cells));
            }
        }
        scores
    }

    /// Scores a suite's cohorts from the cells and exclusions that the scorecard holds already.
    pub fn add_suite(&mut self, suite: &str, cohorts: &[u32], tasks: &[&String]) {
        let tasks: HashSet<_> = tasks.iter().map(|task| task.as_str()).collect();
        let excluded = self.excluded.iter();
        let excluded: Vec<_> = excluded
            .filter_map(|attempt| cell_run_at(&attempt.node))
            .collect();
        let tried_again = HashSet::<_>::from_iter(excluded.iter().copied());

        let score = self.suite_score(suite, cohorts, tasks.len(), |n, cells| {
            let in_cohort = excluded
                .iter()
                .filter(|cell| is_in_cohort(cell, suite, &tasks, n));
            Cohort {
                n,
                overall: Score::of(cells),
                excluded_attempts: match self.evidence {
                    Evidence::Measured => Some(in_cohort.count()),
                    Evidence::Imported => None,
                },
                exclusion_bounds: ExclusionBounds::of(cells, |cell| {
                    !tried_again.is_empty() && tried_again.contains(cell.id().as_str())
                }),
                tasks: cells
                    .chunk_by(|a, b| a.task == b.task)
                    .map(|cells| (cells[0].task.clone(), Score::of(cells)))
                    .collect(),
                groups: BTreeMap::new(),
            }
        });
        self.suites.insert(suite.to_owned(), score);
    }
}

impl ExtendedScore {
    fn of(runs: &[ExtendedRun]) -> Self {
        let with = |status: &'static str| runs.iter().filter(move |run| run.status == status);
        Self {
            valid: with("valid").count(),
            excluded: with("excluded").count(),
            unaudited: with("unaudited").count(),
            shipped: Share::of(with("valid").map(|run| run.shipped)),
            strict_pass: Share::of(with("valid").map(|run| run.strict_pass)),
            expected_verdict: Share::of(with("valid").map(|run| run.expected_verdict)),
        }
    }
}

impl Extended {
    /// `runs` are sorted by suite.
    pub fn of(runs: Vec<ExtendedRun>) -> Self {
        let suites = runs
            .chunk_by(|a, b| a.suite == b.suite)
            .map(|runs| (runs[0].suite.clone(), ExtendedScore::of(runs)))
            .collect();
        Self {
            overall: ExtendedScore::of(&runs),
            suites,
            runs,
        }
    }
}

impl ScoreKind {
    pub fn pick<T>(self, raw: T, corrected: T) -> T {
        if self == Self::Raw { raw } else { corrected }
    }

    pub fn verdict(self, cell: &CellScore) -> Verdict {
        self.pick(cell.raw, cell.corrected)
    }
}
