//! From `SET/ID/REPLICATE`, as it is typed, to an item of a published campaign.

use crate::base::text::{shell_word, suggest};
use crate::base::{Error, Result, files};
use crate::engine::{Folder, evidence};
use crate::plan::dataset::{QUESTIONS_FILE, Question, id_in};
use crate::plan::{Plan, ask_node, is_name, record};
use crate::project::root::Project;
use crate::workloads::items::batch::Attempts;
use crate::workloads::items::scores::Scoring;
use std::path::{Path, PathBuf};

/// One replicate of a data set, under the plan that was last built.
pub struct Replicate {
    pub raw: Scoring,
    /// The frozen grader's scoring if there is one, and then the corrections in their order.
    pub others: Vec<Scoring>,
    pub attempts: Attempts,
}

pub struct Item {
    pub replicate: Replicate,
    /// Among the questions, from 0.
    pub line: usize,
    pub question: Question,
}

impl Replicate {
    pub fn scorings(&self) -> impl DoubleEndedIterator<Item = &Scoring> {
        std::iter::once(&self.raw).chain(&self.others)
    }
}

impl Item {
    pub fn cell(&self) -> String {
        self.replicate.raw.batch.cell_id(&self.question.id)
    }

    pub fn node(&self) -> String {
        self.replicate.raw.batch.node()
    }
}

fn latest_plan(folder: &Folder) -> Result<Option<Plan>> {
    let latest = record::latest(&folder.ledger())?;
    latest
        .map(|digest| record::read_plan(folder, digest))
        .transpose()
}

/// In their order. Empty if the campaign has no such data set.
pub fn replicates(folder: &Folder, set: &str) -> Result<Vec<Replicate>> {
    let Some(plan) = latest_plan(folder)? else {
        return Ok(Vec::new());
    };

    let mut replicates = Vec::new();
    for scorings in Scoring::all(folder, &plan)? {
        if let [raw, others @ ..] = &scorings[..]
            && &*raw.batch.suite == set
        {
            replicates.push(Replicate {
                attempts: raw.batch.attempts(&plan, &folder.ledger())?,
                raw: raw.clone(),
                others: others.to_vec(),
            });
        }
    }
    Ok(replicates)
}

/// What a text can mean. An id may itself end in `/2`.
struct Reading<'a> {
    id: &'a str,
    replicate: usize,
}

/// The data set, and the readings of what follows it, the likeliest first.
fn readings(typed: &str) -> Option<(&str, Vec<Reading<'_>>)> {
    // The scorecard lists an excluded reply as `ask/SET/REPLICATE/ID`.
    if let ["ask", set, number, id] = typed.splitn(4, '/').collect::<Vec<_>>()[..]
        && let Ok(replicate) = number.parse()
    {
        return Some((set, vec![Reading { id, replicate }]));
    }

    let (set, rest) = typed.split_once('/')?;
    let mut readings = Vec::new();
    if let Some((id, number)) = rest.trim_end_matches('/').rsplit_once('/')
        && let Ok(replicate) = number.parse()
    {
        readings.push(Reading { id, replicate });
    }
    readings.push(Reading {
        id: rest,
        replicate: 1,
    });
    Some((set, readings))
}

/// Absent if the text names no data set of this campaign.
pub fn find_in(folder: &Folder, typed: &str) -> Result<Option<Item>> {
    let Some((set, readings)) = readings(typed) else {
        return Ok(None);
    };
    let mut replicates = replicates(folder, set)?;
    let Some(first) = replicates.first() else {
        return Ok(None);
    };

    let digest = first.raw.batch.dataset.questions;
    let questions = record::open_lines(folder, digest, QUESTIONS_FILE)?;
    let mut ids = Vec::new();
    for line in 0..questions.count() {
        ids.push(id_in(&questions.bytes(line)?)?);
    }

    let n = replicates.len();
    let mut has_other_replicates = false;
    for reading in &readings {
        let Some(line) = ids.iter().position(|id| &**id == reading.id) else {
            continue;
        };
        if (1..=n).contains(&reading.replicate) {
            return Ok(Some(Item {
                replicate: replicates.swap_remove(reading.replicate - 1),
                line,
                question: questions.parse(line)?,
            }));
        }
        has_other_replicates = true;
    }

    let error = Error::bad_input(format!("{} has no item {typed}", folder.name));
    if has_other_replicates {
        return Err(error.hint(format!("{set} has replicates 1 to {n}")));
    }
    let id = readings.first().map_or(typed, |reading| reading.id);
    Err(error.hint(suggest(id, ids.iter().map(|id| &**id))))
}

/// The campaign if one is named, and the cell. An id may hold `:`, and a name cannot.
fn split_campaign<'a>(project: &Project, typed: &'a str) -> (Option<PathBuf>, &'a str) {
    if let Some((name, cell)) = typed.split_once(':')
        && let Ok(path) = project.published_one(name)
    {
        return (Some(path), cell);
    }
    (None, typed)
}

/// It spares reading the ledgers of campaigns that have only tasks.
fn has_asked(campaign: &Path, set: &str) -> bool {
    let first = campaign.join(evidence::ROOT).join(ask_node(set, 1));
    is_name(set) && first.parent().is_some_and(Path::is_dir)
}

/// The folders that have asked the set. A sweep's name stands for its arms.
fn candidates(project: &Project, named: Option<PathBuf>, set: &str) -> Result<Vec<PathBuf>> {
    let mut paths = project.published()?;
    if let Some(named) = named {
        if has_asked(&named, set) {
            return Ok(vec![named]);
        }
        let sweep = format!("{}@", files::name_of(&named));
        paths.retain(|path| files::name_of(path).starts_with(&sweep));
    }
    paths.retain(|path| has_asked(path, set));
    Ok(paths)
}

/// Absent if the text names no data set that a campaign has asked.
pub fn find(project: &Project, typed: &str) -> Result<Option<(Folder, Item)>> {
    let (named, cell) = split_campaign(project, typed);
    let Some((set, _)) = readings(cell) else {
        return Ok(None);
    };

    let mut having = Vec::new();
    let mut first_error = None;
    for path in candidates(project, named, set)? {
        let folder = Folder::open(path, project.store.clone())?;
        match find_in(&folder, cell) {
            Ok(Some(item)) => having.push((folder, item)),
            Ok(None) => {}
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }

    if let [(first, _), _, ..] = &having[..] {
        let names: Vec<_> = having.iter().map(|(folder, _)| &*folder.name).collect();
        let message = format!("several campaigns have {cell}: {}", names.join(", "));
        let example = shell_word(&format!("{}:{cell}", first.name));
        return Err(Error::bad_input(message).hint(format!("name one, as in {example}")));
    }
    match (having.pop(), first_error) {
        (None, Some(error)) => Err(error),
        (found, _) => Ok(found),
    }
}
