//! `show`: a cell's transcript and its grades, from the published folder.

use super::invocation::{Invocation, Status};
use super::items;
use crate::agent::transcript::{self, Entry, Line};
use crate::base::text::{last_lines, suggest};
use crate::base::{Context, Error, Result, files};
use crate::checks::{Judgement, Verdict};
use crate::engine::Folder;
use crate::engine::folder::Opened;
use crate::engine::ledger::Attempt;
use crate::plan::{cell_run_at, record, run_node};
use crate::project::root::Project;
use crate::serve::reply::Reply;
use crate::workloads::cells::grade::{GradeFile, Grading};
use crate::workloads::cells::run;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Show a cell's transcript and why each check failed, or an item's reply and its score
#[derive(clap::Args)]
pub struct Arguments {
    /// SUITE/TASK/REPLICATE or SET/ID/REPLICATE, with NAME: in front if several campaigns have it;
    /// or a node's id
    #[arg(required = true, num_args = 1..=2, value_name = "CELL")]
    cell: Vec<String>,
    /// Show this attempt, counting from 1, instead of the cell's result
    #[arg(long, value_name = "N")]
    attempt: Option<usize>,
}

/// The folder that has attempts at the cell, and the cell's node.
pub fn find(project: &Project, typed: &str) -> Result<(Folder, String)> {
    let (campaign, rest) = match typed.split_once(':') {
        Some((campaign, rest)) => (Some(campaign), rest),
        None => (None, typed),
    };
    let steps: Vec<_> = rest.trim_matches('/').split('/').collect();
    let (before, cell) = steps.split_at(steps.len().saturating_sub(3));
    let cell = cell.join("/");
    let node = run_node(&cell);

    let paths = if let Some(name) = campaign {
        vec![project.published_one(name)?]
    } else if let Some(name) = before.first()
        && let Ok(path) = project.published_one(name)
    {
        vec![path]
    } else {
        project.published()?
    };
    let folders = paths
        .into_iter()
        .map(|path| Folder::open(path, project.store.clone()))
        .collect::<Result<Vec<_>>>()?;

    let (mut having, lacking): (Vec<_>, Vec<_>) = folders
        .into_iter()
        .partition(|folder| folder.ledger().attempts_at(&node).next().is_some());
    match having.pop() {
        Some(folder) if having.is_empty() => Ok((folder, node)),
        Some(folder) => Err(
            Error::bad_input(format!("several campaigns have the cell {rest}"))
                .hint(format!("name one, as in {}:{rest}", folder.name)),
        ),
        None => Err(Error::bad_input(format!("there is no attempt at {typed}"))
            .hint(suggest_cell(&cell, &lacking))),
    }
}

fn suggest_cell(typed: &str, folders: &[Folder]) -> String {
    let mut known = BTreeSet::new();
    for folder in folders {
        for attempt in folder.ledger().attempts() {
            if let Some(cell) = cell_run_at(&attempt.node) {
                known.insert(cell.to_owned());
            }
        }
    }

    if !known.is_empty() {
        return suggest(typed, known.iter().map(String::as_str));
    }

    let sets: BTreeSet<_> = folders
        .iter()
        .flat_map(items::exclude::asked_sets)
        .collect();
    if sets.is_empty() {
        return "build first".to_owned();
    }
    let sets = Vec::from_iter(sets).join(", ");
    format!("name an item as SET/ID/REPLICATE; the data sets that were asked are {sets}")
}

type Grades = Vec<(Grading, Option<GradeFile>)>;

/// A cell's result under the plan that was last built, and the grades on disk that are of it.
pub fn result_with_grades(folder: &Folder, node: &str) -> Result<Option<(Arc<Attempt>, Grades)>> {
    let Some(latest) = record::latest(&folder.ledger())? else {
        return Ok(None);
    };
    let plan = record::read_plan(folder, latest)?;
    let planned = run::planned(&plan, &folder.ledger())?
        .into_iter()
        .find(|planned| planned.cell.run_node() == node);
    let Some(planned) = planned else {
        return Ok(None);
    };
    let Some((attempt, _)) = planned.result else {
        return Ok(None);
    };

    let frozen = record::frozen_graders(folder, &plan)?;
    let mut grades = Vec::new();
    for grading in Grading::all_of(&planned.cell, &plan, &frozen) {
        let grade = read_grade(folder, &grading).filter(|grade| grade.attempt == attempt.folder);
        grades.push((grading, grade));
    }
    Ok(Some((attempt, grades)))
}

/// A grading's file, if it can be read.
fn read_grading_file(folder: &Folder, grading: &Grading, extension: &str) -> Option<Vec<u8>> {
    files::read_if_present(&folder.path.join(grading.file(extension))).ok()?
}

fn read_grade(folder: &Folder, grading: &Grading) -> Option<GradeFile> {
    serde_json::from_slice(&read_grading_file(folder, grading, "json")?).ok()
}

/// The judgement of each grade on disk, with its log, by its node.
fn judgements(folder: &Folder, grades: Grades) -> Vec<(String, Judgement)> {
    let mut judgements = Vec::new();
    for (grading, grade) in grades {
        let Some(grade) = grade else { continue };
        let log = read_grading_file(folder, &grading, "log").unwrap_or_default();
        let judgement = Judgement {
            log: String::from_utf8_lossy(&log).into_owned(),
            ..grade.judgement
        };
        judgements.push((grading.node(), judgement));
    }
    judgements
}

fn read_transcript(folder: &Folder, attempt: &Attempt) -> Result<Vec<Line>> {
    let file = attempt.path_of(transcript::FILE);
    let opened: Box<dyn Opened> = match attempt.digest_of(transcript::FILE) {
        Ok(digest) => folder.open_checked(&file, digest)?,
        // Still running, so there is nothing yet to check it against.
        Err(_) => Box::new(std::io::BufReader::new(
            files::open_regular(&folder.locate(&file)?).context(folder.shown(&file))?,
        )),
    };
    let lines = transcript::read(opened);
    // An attempt that was cut may end in half a line.
    if attempt.is_valid() {
        lines.collect::<Result<_>>().context(folder.shown(&file))
    } else {
        Ok(lines.map_while(Result::ok).collect())
    }
}

pub fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}

pub fn render_reply(reply: &Reply) -> String {
    let mut text = format!(
        "\nassistant ({} tokens in {:.1} s{})\n",
        reply.tokens(),
        reply.seconds,
        if reply.is_cut() { ", cut" } else { "" }
    );
    for thought in reply.reasoning.lines() {
        text += &format!("  (thinks) {thought}\n");
    }
    text += &indented(&reply.content);
    for call in &reply.tool_calls {
        text += &indented(&format!("calls {} {}", call.name, call.arguments));
    }
    text
}

fn render_line(line: &Line) -> String {
    match &line.entry {
        Entry::Start {
            model, sampling, ..
        } => {
            format!(
                "model {model}, sampling {}\n",
                serde_json::Value::from(sampling.clone())
            )
        }
        Entry::System { content } => format!("\nsystem\n{}", indented(content)),
        Entry::User { content } => format!("\nuser\n{}", indented(content)),
        Entry::Assistant(reply) => render_reply(reply),
        Entry::Tool {
            name,
            content,
            seconds,
            ..
        } => {
            format!(
                "\ntool {} ({seconds:.1} s)\n{}",
                crate::base::text::one_line(name),
                indented(content)
            )
        }
        Entry::End { finish, detail } => {
            let detail = detail
                .as_ref()
                .map(|detail| format!(" ({detail})"))
                .unwrap_or_default();
            format!(
                "\nended after {:.1} s: {}{detail}\n",
                line.t,
                finish.map_or("cut", |finish| finish.name())
            )
        }
    }
}

pub fn render_judgement(judgement: &Judgement) -> String {
    let mut text = String::new();
    for finding in &judgement.checks {
        let check = serde_json::to_string(&finding.check).unwrap_or_default();
        text += &format!("  {:8} {check}\n", finding.verdict.name());
        for reason in &finding.reasons {
            text += &indented(&indented(reason));
        }
    }

    if let Some(class) = judgement.class()
        && judgement.checks.iter().any(|finding| finding.check.shipped)
    {
        text += &format!("  class: {}\n", class.name());
    }
    if judgement.verdict != Verdict::Pass && !judgement.log.is_empty() {
        text += "  what its programs printed:\n";
        text += &indented(&indented(&last_lines(&judgement.log, 30)));
    }
    text
}

pub fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let project = Project::find_loosely()?;
    let typed = arguments.cell.join(":");
    if let Some((folder, item)) = items::find(&project, &typed)? {
        return items::show::run(invocation, &folder, &item, arguments.attempt);
    }

    let (folder, node) = find(&project, &typed)?;
    let attempts: Vec<_> = folder.ledger().attempts_at(&node).cloned().collect();
    let (result, grades) = match result_with_grades(&folder, &node)? {
        Some((attempt, grades)) => (Some(attempt.folder.clone()), grades),
        None => (None, Vec::new()),
    };

    let result_number = attempts
        .iter()
        .position(|attempt| Some(&attempt.folder) == result.as_ref())
        .map(|index| index + 1);
    let number = arguments
        .attempt
        .or(result_number)
        .unwrap_or(attempts.len());
    let Some(attempt) = attempts.get(number.wrapping_sub(1)) else {
        let message = format!("--attempt: the cell has attempts 1 to {}", attempts.len());
        return Err(Error::bad_input(message));
    };

    let is_result = Some(&attempt.folder) == result.as_ref();
    let judgements = if is_result {
        judgements(&folder, grades)
    } else {
        Vec::new()
    };
    let lines = read_transcript(&folder, attempt)?;
    let standing = match attempt.exclusion() {
        Some(reason) => format!("excluded: {reason}"),
        None if is_result => "the cell's result".to_owned(),
        None if attempt.ending.is_none() => "not ended".to_owned(),
        None => "superseded".to_owned(),
    };

    let by_node: serde_json::Map<_, _> = judgements
        .iter()
        .map(|(node, judgement)| (node.clone(), serde_json::json!(judgement)))
        .collect();
    let document = serde_json::json!({
        "campaign": folder.name,
        "node": node,
        "attempt": attempt.folder,
        "standing": standing,
        "transcript": lines,
        "grades": by_node,
    });
    invocation.answer(&document, || {
        let mut text = format!(
            "{}:{node}, attempt {number} of {}, {standing}\n{}\n",
            folder.name,
            attempts.len(),
            folder.shown(&attempt.folder)
        );
        text.extend(lines.iter().map(render_line));
        for (node, judgement) in &judgements {
            text += &format!("\n{node}: {}\n", judgement.verdict.name());
            text += &render_judgement(judgement);
        }
        text
    });
    Ok(0)
}
