//! `check` and `grade`: trying rules out, with no model and nothing published.

mod dataset;
mod subjects;

use super::invocation::{Invocation, Status};
use super::show::render_judgement;
use crate::base::text::count;
use crate::base::{Error, Result, console};
use crate::checks::Verdict;
use crate::project::examples::{Examiner, Example};
use crate::project::root::Project;
use crate::sandbox;
use dataset::{DatasetTest, skipped_line};
use futures_util::{StreamExt, stream};
use serde_json::json;
use std::path::{Path, PathBuf};
use subjects::{Subjects, measuring};

/// Validate pipelines and data sets, and test graders on their examples and on untouched input
#[derive(clap::Args)]
pub struct CheckArguments {
    /// Campaigns, pipelines' paths, SUITE, SUITE/TASK, corrections, or their folders; by default
    /// all
    subjects: Vec<String>,
    /// bubblewrap, none, docker:IMAGE or podman:IMAGE; by default as in the project's pipelines
    #[arg(long)]
    sandbox: Option<sandbox::Typed>,
}

/// Grade any folder. Exits 0 for pass, 1 for fail, 2 for unscored
#[derive(clap::Args)]
pub struct GradeArguments {
    /// A task's folder, or a correction's
    task_dir: PathBuf,
    /// It is graded as a copy
    workspace: PathBuf,
    /// For a task that builds on another: that one's finished workspace
    #[arg(long, value_name = "DIR")]
    builds_on: Option<PathBuf>,
    /// bubblewrap, none, docker:IMAGE or podman:IMAGE; by default as in the project's pipelines
    #[arg(long)]
    sandbox: Option<sandbox::Typed>,
}

/// The flag's, or the one that all the project's measured campaigns agree on, or bubblewrap.
fn sandbox_of(project: &Project, flag: Option<sandbox::Typed>) -> Result<sandbox::Spec> {
    let chosen: Vec<_> = project
        .pipelines()?
        .iter()
        .flat_map(|path| measuring(path))
        .map(|pipeline| pipeline.sandbox)
        .collect();
    let agreed = chosen
        .first()
        .filter(|first| chosen.iter().all(|other| other == *first));
    Ok(flag.or(agreed.cloned()).unwrap_or_default().0)
}

/// How a grader did on one of its examples.
struct Test<'a> {
    grader: &'a str,
    example: &'a Example,
    error: Option<Error>,
}

impl Test<'_> {
    fn json(&self) -> serde_json::Value {
        json!({
            "grader": self.grader,
            "example": self.example.name,
            "expected": self.example.expected,
            "ok": self.error.is_none(),
            "problem": self.error.as_ref().map(Error::with_hint),
        })
    }
}

/// For the tests of one grader, of which there is at least one.
fn grader_line(tests: &[Test]) -> String {
    let grader = tests[0].grader;
    if tests.iter().any(|test| test.error.is_some()) {
        return format!("FAIL  {grader}\n");
    }

    let expecting = |verdict| {
        tests
            .iter()
            .filter(|test| test.example.expected == verdict)
            .count()
    };
    format!(
        "ok    {grader}: untouched input fails; {} pass and {} fail as they should\n",
        expecting(Verdict::Pass),
        expecting(Verdict::Fail) - 1
    )
}

pub async fn check(invocation: &Invocation, arguments: CheckArguments) -> Result<Status> {
    let mut project = Project::find()?;
    project.fetches_data = !arguments.subjects.is_empty();
    let project = &project;
    let mut subjects = Subjects::default();
    for typed in &arguments.subjects {
        subjects.add(project, typed)?;
    }
    if arguments.subjects.is_empty() {
        subjects.add_all(project)?;
    }

    let sandbox = sandbox_of(project, arguments.sandbox)?;
    let mut graders = Vec::new();
    let mut datasets = Vec::new();
    for folder in &subjects.graders {
        if let Some(test) = DatasetTest::run(project, folder)? {
            datasets.push(test);
            continue;
        }
        let examiner = Examiner::new(project, folder, sandbox.clone())?;
        graders.push((project.shown(folder), examiner.examples(project)?, examiner));
    }

    let mut pending = Vec::new();
    for (grader, examples, examiner) in &graders {
        for example in examples {
            pending.push((grader, example, examiner));
        }
    }
    let running = stream::iter(pending).map(|(grader, example, examiner)| async move {
        let error = examiner.test(project, example).await.err();
        Test {
            grader,
            example,
            error,
        }
    });
    let tests: Vec<_> = running.buffered(crate::base::processors()).collect().await;

    Ok(report(invocation, project, &subjects, &tests, &datasets))
}

fn report(
    invocation: &Invocation,
    project: &Project,
    subjects: &Subjects,
    tests: &[Test],
    datasets: &[DatasetTest],
) -> Status {
    let mut failures = 0;
    for test in tests {
        if let Some(error) = &test.error {
            failures += 1;
            console::error(&Error {
                message: format!("{}, {}: {error}", test.grader, test.example.name),
                ..error.clone()
            });
        }
    }
    for dataset in datasets {
        failures += dataset.wrong();
        dataset.report_problems();
    }

    let [pipelines, skipped] = [&subjects.pipelines, &subjects.skipped]
        .map(|paths| Vec::from_iter(paths.iter().map(|path| project.shown(path))));
    let document = json!({
        "ok": failures == 0,
        "pipelines": pipelines,
        "skipped_pipelines": skipped,
        "examples": tests.iter().map(Test::json).collect::<Vec<_>>(),
        "datasets": datasets,
    });
    invocation.answer(&document, || {
        let by_grader = tests.chunk_by(|a, b| a.grader == b.grader);
        let mut lines: String = by_grader.map(grader_line).collect();
        lines.extend(datasets.iter().map(DatasetTest::line));
        lines.extend(skipped.iter().map(|path| skipped_line(path)));

        let mut tested = count(tests.len(), "example");
        let items = datasets.iter().map(DatasetTest::items).sum();
        if items > 0 {
            tested += &format!(" and {}", count(items, "item"));
        }
        let valid = count(pipelines.len(), "pipeline");
        format!("{lines}{valid} valid; {tested} tested, {failures} wrong")
    });
    (failures > 0).into()
}

fn existing_folder(path: &Path) -> Result<PathBuf> {
    match path.canonicalize() {
        Ok(path) if path.is_dir() => Ok(path),
        _ => Err(
            Error::bad_input(format!("{} is not a folder", path.display()))
                .hint("give a task's folder, and then the folder to grade"),
        ),
    }
}

pub async fn grade(invocation: &Invocation, arguments: GradeArguments) -> Result<Status> {
    let project = Project::find_loosely()?;
    let task = existing_folder(&arguments.task_dir)?;
    let workspace = existing_folder(&arguments.workspace)?;
    let builds_on = arguments
        .builds_on
        .as_deref()
        .map(existing_folder)
        .transpose()?;

    let judged = async {
        let sandbox = sandbox_of(&project, arguments.sandbox)?;
        let examiner = Examiner::new(&project, &task, sandbox)?;
        examiner.grade(&workspace, builds_on.as_deref()).await
    };
    // Status 1 means `fail`, so no trouble of mmbt's own may end in it.
    let judgement = judged.await.map_err(Error::into_bad_input)?;

    invocation.answer(&judgement, || {
        format!(
            "{}\n{}",
            judgement.verdict.name(),
            render_judgement(&judgement)
        )
    });
    Ok(match judgement.verdict {
        Verdict::Pass => 0,
        Verdict::Fail => 1,
        Verdict::Unscored => 2,
    })
}
