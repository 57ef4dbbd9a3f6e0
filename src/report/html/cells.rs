//! The script that draws the grid and opens cells, and the little that it needs to know of each.

use super::chain::{self, Pinned};
use super::sources::Sources;
use crate::checks::Verdict;
use crate::engine::Digest;
use crate::plan::{self, Plan, record};
use crate::report::bundle;
use crate::results::scorecard::{self, CellScore, Evidence, Scorecard};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

pub const STYLE: &str = include_str!("assets/cells.css");

/// Each after those that it imports.
const MODULES: [&str; 8] = [
    include_str!("assets/dom.js"),
    include_str!("assets/data.js"),
    include_str!("assets/grid.js"),
    include_str!("assets/transcript.js"),
    include_str!("assets/cell.js"),
    include_str!("assets/items.js"),
    include_str!("assets/item.js"),
    include_str!("assets/main.js"),
];

/// Reasons past this are only in the scorecard and the bundles.
const MAX_TEXT_BYTES: usize = 512 << 10;

/// One module, since a page on a disk may import none.
pub fn script() -> String {
    MODULES
        .iter()
        .flat_map(|module| module.split_inclusive('\n'))
        .filter(|line| !line.starts_with("import "))
        .collect()
}

#[derive(Serialize)]
pub struct Data<'a> {
    is_measured: bool,
    replicates_per_bundle: u32,
    scorecard: Option<Digest>,
    pins: Vec<Pinned>,
    texts: Vec<String>,
    tasks: Vec<Task<'a>>,
    items_per_bundle: usize,
    datasets: Vec<Dataset<'a>>,
}

#[derive(Serialize)]
struct Dataset<'a> {
    name: &'a str,
    n: u32,
}

#[derive(Serialize)]
struct Task<'a> {
    suite: &'a str,
    name: &'a str,
    n: u32,
    corrections: Vec<&'a str>,
    /// Each with its published path and its digest.
    rules: Vec<(&'static str, String, Digest)>,
    /// By replicate. Those that are pending are null, or past the end.
    cells: Vec<Option<Row>>,
}

/// The raw and the corrected verdict; seconds, tokens, tokens a second and joules; and as numbers
/// of `texts`, how it ended, why it did not pass and why it was corrected.
type Row = (
    u8,
    u8,
    Option<f64>,
    Option<u64>,
    Option<f64>,
    Option<f64>,
    Option<usize>,
    Option<usize>,
    Option<usize>,
);

#[derive(Default)]
struct Texts {
    list: Vec<String>,
    numbers: HashMap<String, usize>,
    bytes: usize,
}

impl Texts {
    fn number(&mut self, text: Option<&String>) -> Option<usize> {
        let text = text?;
        if !self.numbers.contains_key(text) && self.bytes + text.len() <= MAX_TEXT_BYTES {
            self.bytes += text.len();
            self.numbers.insert(text.clone(), self.list.len());
            self.list.push(text.clone());
        }
        self.numbers.get(text).copied()
    }
}

impl<'a> Task<'a> {
    fn new(suite: &'a str, name: &'a str, n: u32) -> Self {
        Self {
            suite,
            name,
            n,
            corrections: Vec::new(),
            rules: Vec::new(),
            cells: Vec::new(),
        }
    }
}

fn rules_of(task: &plan::Task) -> Vec<(&'static str, String, Digest)> {
    let environment = task.image_files();
    let rules = [
        (task.prompt_name(), record::PROMPT_FILE, Some(task.prompt)),
        ("system.md", record::PROMPT_FILE, task.system),
        ("input/", record::TREE_FILE, task.input),
        ("environment/", record::TREE_FILE, environment),
    ];
    rules
        .into_iter()
        .filter_map(|(name, file, digest)| Some((name, record::path(digest?, file), digest?)))
        .collect()
}

fn tasks_of(plan: &Plan) -> BTreeMap<(&str, &str), Task<'_>> {
    let mut tasks = Vec::new();
    if let Some(import) = &plan.design.import {
        let n = import.cohorts.last().copied().unwrap_or_default();
        for name in &import.tasks {
            tasks.push(Task::new(&import.suite, name, n));
        }
    }

    for (suite, chosen) in &plan.design.suites {
        for (name, planned) in &chosen.tasks {
            let corrections = plan
                .corrections
                .iter()
                .filter(|correction| correction.task.split_once('/') == Some((suite, name)))
                .map(|correction| correction.name.as_str());
            tasks.push(Task {
                corrections: corrections.collect(),
                rules: rules_of(planned),
                ..Task::new(suite, name, chosen.n())
            });
        }
    }
    tasks
        .into_iter()
        .map(|task| ((task.suite, task.name), task))
        .collect()
}

/// By cell, the reasons of all its corrections as one text.
fn correction_reasons(card: &Scorecard) -> HashMap<&str, String> {
    let mut by_cell = HashMap::<&str, String>::new();
    for change in &card.corrected_cells {
        let reasons = by_cell.entry(&change.cell).or_default();
        if !reasons.is_empty() {
            reasons.push_str(" Then: ");
        }
        reasons.push_str(&change.reason);
    }
    by_cell
}

fn verdict_code(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Pass => 0,
        Verdict::Fail => 1,
        Verdict::Unscored => 2,
    }
}

fn row_of(cell: &CellScore, correction: Option<&String>, texts: &mut Texts) -> Row {
    let finish = texts.number(cell.finish.as_ref());
    let reason = texts.number(cell.reason.as_ref());
    let correction = texts.number(correction);
    (
        verdict_code(cell.raw),
        verdict_code(cell.corrected),
        cell.wall_s,
        cell.completion_tokens,
        cell.tokens_per_s,
        cell.energy.as_ref().and_then(|energy| energy.joules),
        finish,
        reason,
        correction,
    )
}

pub fn data<'a>(sources: &Sources<'a>) -> Data<'a> {
    let Sources {
        card, plan, stamp, ..
    } = sources;
    let mut tasks = tasks_of(plan);
    let mut corrections = HashMap::new();
    if !tasks.is_empty() {
        corrections = correction_reasons(card);
    }
    let mut texts = Texts::default();

    // First, so that long reasons leave room for them.
    for cell in card.cells.iter().filter(|cell| cell.item.is_none()) {
        texts.number(cell.finish.as_ref());
    }

    for cell in &card.cells {
        let Some(task) = tasks.get_mut(&(cell.suite.as_str(), cell.task.as_str())) else {
            continue;
        };
        let correction = if cell.raw == cell.corrected {
            None
        } else {
            corrections.get(cell.id().as_str())
        };
        let row = row_of(cell, correction, &mut texts);
        let place = cell.replicate.saturating_sub(1) as usize;
        task.cells.resize(task.cells.len().max(place + 1), None);
        task.cells[place] = Some(row);
    }

    let datasets = plan.design.datasets.iter();
    Data {
        is_measured: card.evidence == Evidence::Measured,
        replicates_per_bundle: bundle::REPLICATES,
        scorecard: stamp.inputs.get(scorecard::FILE),
        pins: chain::pinned(card),
        texts: texts.list,
        tasks: tasks.into_values().collect(),
        items_per_bundle: bundle::item::ITEMS,
        datasets: datasets
            .map(|(name, set)| Dataset { name, n: set.n() })
            .collect(),
    }
}
