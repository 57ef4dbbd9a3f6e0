//! `review`: puts a person's verdict on a cell on record.

use super::invocation::{Invocation, Status};
use super::{items, record, show};
use crate::base::{Error, Result, files};
use crate::checks::Verdict;
use crate::engine::ledger::{Event, Note};
use crate::plan::decisions;
use crate::project::root::Project;
use crate::results::scorecard::Review;
use crate::workloads::cells::{review, run};

/// Record a person's verdict on a cell. It is shown apart from the automatic one
#[derive(clap::Args)]
pub struct Arguments {
    /// SUITE/TASK/REPLICATE, with NAME: in front if several campaigns have it
    #[arg(required = true, num_args = 1..=2, value_name = "CELL")]
    cell: Vec<String>,
    /// Your verdict
    #[arg(long, value_parser = ["pass", "fail"])]
    verdict: String,
    /// What you saw. It is published
    #[arg(long, value_parser = record::reason)]
    reason: String,
    /// Your name, as it should be published
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

pub async fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let project = Project::find()?.into_writer(&invocation.cancel).await?;
    let typed = arguments.cell.join(":");
    if let Some((_, item)) = items::find(&project, &typed)? {
        let message = format!(
            "{} is an item, and only a task's cell has reviews",
            item.cell()
        );
        return Err(Error::bad_input(message)
            .hint("if its answer is wrong, give the right one under `answers` in a correction"));
    }

    let (found, node) = show::find(&project, &typed)?;
    let folder = project.folder(&files::name_of(&found.path))?;
    let no_result = || {
        Error::bad_input(format!("{}:{node} has no result to review", folder.name))
            .hint("build first")
    };
    let (attempt, grades) = show::result_with_grades(&folder, &node)?.ok_or_else(no_result)?;
    let (grading, _) = grades.into_iter().next().ok_or_else(no_result)?;
    let cell = grading.cell;

    let workspace = attempt.digest_of(run::WORKSPACE_FILE)?;
    folder.open_checked(&attempt.path_of(run::WORKSPACE_FILE), workspace)?;

    let verdict = if arguments.verdict == "pass" {
        Verdict::Pass
    } else {
        Verdict::Fail
    };
    let review = Review {
        cell: cell.to_string(),
        verdict,
        reason: arguments.reason,
        by: arguments.by,
        workspace,
        rubric: review::rubric_of(&cell.task),
    };
    folder.append(Event::Note(Note::new(review::NOTE, &review)?))?;
    decisions::copy_new(&folder)?;

    invocation.answer(&review, || {
        format!(
            "recorded `{}` for {cell}, on the workspace {workspace}\n\
             Build to put it on the scorecard.",
            verdict.name()
        )
    });
    Ok(0)
}
