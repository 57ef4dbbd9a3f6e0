//! The script that draws the grid and opens cells, and the little that it needs to know of each.

use super::campaign::Sources;
use super::chain::{self, Pinned};
use crate::checks::Verdict;
use crate::engine::Digest;
use crate::plan::{Plan, record};
use crate::report::bundle;
use crate::results::scorecard::{self, Evidence};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

pub const STYLE: &str = include_str!("assets/cells.css");

/// Each after those that it imports.
const MODULES: [&str; 6] = [
    include_str!("assets/dom.js"),
    include_str!("assets/data.js"),
    include_str!("assets/grid.js"),
    include_str!("assets/transcript.js"),
    include_str!("assets/cell.js"),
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

/// The raw and the corrected verdict; seconds, tokens, tokens a second and joules; and as numbers of
/// `texts`, how it ended, why it did not pass and why it was corrected.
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

fn tasks_of(plan: &Plan) -> BTreeMap<(&str, &str), Task<'_>> {
    let task = |suite, name, n| Task {
        suite,
        name,
        n,
        corrections: Vec::new(),
        rules: Vec::new(),
        cells: Vec::new(),
    };
    let mut tasks = Vec::new();
    if let Some(import) = &plan.design.import {
        let n = import.cohorts.last().copied().unwrap_or_default();
        tasks.extend(
            import
                .tasks
                .iter()
                .map(|name| task(import.suite.as_str(), name.as_str(), n)),
        );
    }
    for (suite, chosen) in &plan.design.suites {
        for (name, its) in &chosen.tasks {
            let corrections = plan
                .corrections
                .iter()
                .filter(|it| it.task.split_once('/') == Some((suite, name)));
            let rules = [
                (its.prompt_name(), record::PROMPT_FILE, Some(its.prompt)),
                ("system.md", record::PROMPT_FILE, its.system),
                ("input/", record::TREE_FILE, its.input),
                (
                    "environment/",
                    record::TREE_FILE,
                    its.harbor.as_ref().and_then(|harbor| harbor.image.files),
                ),
            ];
            let rule = |(name, file, digest): (_, _, Option<Digest>)| {
                Some((name, record::path(digest?, file), digest?))
            };
            tasks.push(Task {
                corrections: corrections
                    .map(|correction| correction.name.as_str())
                    .collect(),
                rules: rules.into_iter().filter_map(rule).collect(),
                ..task(suite, name, chosen.n())
            });
        }
    }
    tasks
        .into_iter()
        .map(|task| ((task.suite, task.name), task))
        .collect()
}

pub fn data<'a>(
    Sources {
        card, plan, stamp, ..
    }: &Sources<'a>,
) -> Data<'a> {
    let (mut tasks, mut texts) = (tasks_of(plan), Texts::default());
    let mut corrections = HashMap::<&str, String>::new();
    for change in &card.corrected_cells {
        let reasons = corrections.entry(&change.cell).or_default();
        reasons.extend([
            if reasons.is_empty() { "" } else { " Then: " },
            &change.reason,
        ]);
    }
    // First, so that long reasons leave room for them.
    card.cells
        .iter()
        .for_each(|cell| _ = texts.number(cell.finish.as_ref()));
    let code = |verdict| match verdict {
        Verdict::Pass => 0,
        Verdict::Fail => 1,
        Verdict::Unscored => 2,
    };
    for cell in &card.cells {
        let Some(task) = tasks.get_mut(&(cell.suite.as_str(), cell.task.as_str())) else {
            continue;
        };
        let correction = (cell.raw != cell.corrected)
            .then(|| corrections.get(cell.id().as_str()))
            .flatten();
        let [finish, reason, correction] =
            [cell.finish.as_ref(), cell.reason.as_ref(), correction].map(|text| texts.number(text));
        let (raw, corrected, joules) = (
            code(cell.raw),
            code(cell.corrected),
            cell.energy.as_ref().and_then(|it| it.joules),
        );
        let row = (
            raw,
            corrected,
            cell.wall_s,
            cell.completion_tokens,
            cell.tokens_per_s,
            joules,
            finish,
            reason,
            correction,
        );
        let place = cell.replicate.saturating_sub(1) as usize;
        task.cells.resize(task.cells.len().max(place + 1), None);
        task.cells[place] = Some(row);
    }
    Data {
        is_measured: card.evidence == Evidence::Measured,
        replicates_per_bundle: bundle::REPLICATES,
        scorecard: stamp.inputs.get(scorecard::FILE),
        pins: card.pins.iter().flat_map(chain::pinned).collect(),
        texts: texts.list,
        tasks: tasks.into_values().collect(),
    }
}
