//! `show`: a cell's transcript and its grades, from the published folder.

use super::{Invocation, Status};
use crate::agent::transcript::{self, Entry, Line};
use crate::base::text::{last_lines, suggest};
use crate::base::{Context, Error, Result, files};
use crate::checks::{Judgement, Verdict};
use crate::engine::Folder;
use crate::engine::folder::Opened;
use crate::engine::ledger::Attempt;
use crate::plan::record;
use crate::project::root::Project;
use crate::workloads::cells::grade::{GradeFile, Grading};
use crate::workloads::cells::run;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;

/// Show a cell's transcript, and why each check failed
#[derive(clap::Args)]
pub struct Arguments {
    /// SUITE/TASK/REPLICATE, with NAME: in front if several campaigns have it; or a node's id
    #[arg(required = true, num_args = 1..=2, value_name = "CELL")]
    cell: Vec<String>,
    /// Show this attempt, counting from 1, instead of the cell's result
    #[arg(long, value_name = "N")]
    attempt: Option<usize>,
}

pub fn find(project: &Project, typed: &str) -> Result<(Folder, String)> {
    let (campaign, rest) = typed
        .split_once(':')
        .map_or((None, typed), |(campaign, rest)| (Some(campaign), rest));
    let steps: Vec<_> = rest.trim_matches('/').split('/').collect();
    let (before, cell) = steps.split_at(steps.len().saturating_sub(3));
    let node = format!("run/{}", cell.join("/"));
    let named = campaign
        .map(|name| project.published_one(name))
        .transpose()?
        .or_else(|| project.published_one(before.first()?).ok());
    let paths = named.map_or_else(|| project.published(), |path| Ok(vec![path]))?;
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
        None => {
            let cells_of = |folder: &Folder| {
                folder
                    .ledger()
                    .attempts()
                    .iter()
                    .filter_map(|it| Some(it.node.strip_prefix("run/")?.to_owned()))
                    .collect::<Vec<_>>()
            };
            let known: BTreeSet<_> = lacking.iter().flat_map(cells_of).collect();
            let hint = if known.is_empty() {
                "build first".to_owned()
            } else {
                suggest(&cell.join("/"), known.iter().map(String::as_str))
            };
            Err(Error::bad_input(format!("there is no attempt at {typed}")).hint(hint))
        }
    }
}

type Grades = Vec<(Grading, Option<GradeFile>)>;

/// A cell's result under the plan that was last built, and the grades on disk that are of it.
pub fn result_with_grades(folder: &Folder, node: &str) -> Result<Option<(Arc<Attempt>, Grades)>> {
    let latest = record::latest(&folder.ledger())?;
    let Some(plan) = latest
        .map(|digest| record::read_plan(folder, digest))
        .transpose()?
    else {
        return Ok(None);
    };
    let planned = run::planned(&plan, &folder.ledger())?
        .into_iter()
        .find(|planned| planned.cell.run_node() == node);
    let Some((cell, (attempt, _))) =
        planned.and_then(|planned| Some((planned.cell, planned.result?)))
    else {
        return Ok(None);
    };
    let with_grade = |grading: Grading| {
        let bytes = files::read_if_present(&folder.path.join(grading.file("json")))
            .ok()
            .flatten();
        let grade = bytes
            .and_then(|bytes| serde_json::from_slice::<GradeFile>(&bytes).ok())
            .filter(|grade| grade.attempt == attempt.folder);
        (grading, grade)
    };
    let grades = Grading::all_of(&cell, &plan, &record::frozen_graders(folder, &plan)?)
        .into_iter()
        .map(with_grade)
        .collect();
    Ok(Some((attempt, grades)))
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

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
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
        Entry::Assistant(reply) => {
            let mut text = format!(
                "\nassistant ({} tokens in {:.1} s{})\n",
                reply.tokens(),
                reply.seconds,
                if reply.is_cut() { ", cut" } else { "" }
            );
            text.extend(
                reply
                    .reasoning
                    .lines()
                    .map(|line| format!("  (thinks) {line}\n")),
            );
            text += &indented(&reply.content);
            text.extend(
                reply
                    .tool_calls
                    .iter()
                    .map(|call| indented(&format!("calls {} {}", call.name, call.arguments))),
            );
            text
        }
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
        let _ = writeln!(
            text,
            "  {:8} {}",
            finding.verdict.name(),
            serde_json::to_string(&finding.check).unwrap_or_default()
        );
        text.extend(
            finding
                .reasons
                .iter()
                .map(|reason| indented(&indented(reason))),
        );
    }
    let class = judgement
        .class()
        .filter(|_| judgement.checks.iter().any(|finding| finding.check.shipped));
    text.extend(class.map(|class| format!("  class: {}\n", class.name())));
    if judgement.verdict != Verdict::Pass && !judgement.log.is_empty() {
        let _ = write!(
            text,
            "  what its programs printed:\n{}",
            indented(&indented(&last_lines(&judgement.log, 30)))
        );
    }
    text
}

pub fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let (folder, node) = find(&Project::find_loosely()?, &arguments.cell.join(":"))?;
    let attempts: Vec<_> = folder.ledger().attempts_at(&node).cloned().collect();
    let (result, grades) = result_with_grades(&folder, &node)?
        .map_or((None, Vec::new()), |(attempt, grades)| {
            (Some(attempt.folder.clone()), grades)
        });
    let number = arguments
        .attempt
        .or(attempts
            .iter()
            .position(|attempt| Some(&attempt.folder) == result.as_ref())
            .map(|index| index + 1))
        .unwrap_or(attempts.len());
    let attempt = attempts.get(number.wrapping_sub(1)).ok_or_else(|| {
        Error::bad_input(format!(
            "--attempt: the cell has attempts 1 to {}",
            attempts.len()
        ))
    })?;
    let is_result = Some(&attempt.folder) == result.as_ref();
    let with_log = |(grading, grade): (Grading, Option<GradeFile>)| {
        let log = files::read_if_present(&folder.path.join(grading.file("log")))
            .ok()
            .flatten()
            .unwrap_or_default();
        Some((
            grading.node(),
            Judgement {
                log: String::from_utf8_lossy(&log).into_owned(),
                ..grade?.judgement
            },
        ))
    };
    let grades: Vec<_> = grades
        .into_iter()
        .filter(|_| is_result)
        .filter_map(with_log)
        .collect();
    let lines = read_transcript(&folder, attempt)?;
    let standing = match attempt.exclusion() {
        Some(reason) => format!("excluded: {reason}"),
        None if is_result => "the cell's result".to_owned(),
        None if attempt.ending.is_none() => "not ended".to_owned(),
        None => "superseded".to_owned(),
    };
    let by_node: serde_json::Map<_, _> = grades
        .iter()
        .map(|(node, judgement)| (node.clone(), serde_json::json!(judgement)))
        .collect();
    let document = serde_json::json!({"campaign": folder.name, "node": node, "attempt": attempt.folder, "standing": standing, "transcript": lines, "grades": by_node});
    invocation.answer(&document, || {
        let mut text = format!(
            "{}:{node}, attempt {number} of {}, {standing}\n{}\n",
            folder.name,
            attempts.len(),
            folder.shown(&attempt.folder)
        );
        text.extend(lines.iter().map(render_line));
        text.extend(grades.iter().map(|(node, judgement)| {
            format!(
                "\n{node}: {}\n{}",
                judgement.verdict.name(),
                render_judgement(judgement)
            )
        }));
        text
    });
    Ok(0)
}
