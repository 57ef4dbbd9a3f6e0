//! `check` and `grade`: trying rules out, with no model and nothing published.

use super::show::render_judgement;
use super::{Invocation, Status};
use crate::base::text::count;
use crate::base::{Error, Result, console, files};
use crate::campaign::assembly::{Assembly, Options};
use crate::checks::Verdict;
use crate::plan::pipeline::Pipeline;
use crate::project::examples::Examiner;
use crate::project::root::{Project, is_pipeline};
use crate::project::task::task_names;
use crate::project::{harbor, matrix};
use crate::sandbox;
use futures_util::{StreamExt, stream};
use serde_json::json;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Validate pipelines, and test graders on their examples and on untouched input
#[derive(clap::Args)]
pub struct CheckArguments {
    /// Campaigns, pipelines' paths, SUITE, SUITE/TASK, corrections, or their folders; by default all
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

/// The campaigns of a file that run tasks.
fn measuring(path: &Path) -> impl Iterator<Item = Pipeline> + use<> {
    let declared =
        matrix::declarations(path, "").map(|all| all.into_iter().map(|it| it.pipeline).collect());
    declared
        .unwrap_or(vec![Pipeline::default()])
        .into_iter()
        .filter(|it| it.import.is_none() && it.compare.is_none())
}

/// The flag's, or the one that all the project's measured campaigns agree on, or bubblewrap.
fn sandbox_of(project: &Project, flag: Option<sandbox::Typed>) -> Result<sandbox::Spec> {
    let chosen: Vec<_> = project
        .pipelines()?
        .iter()
        .flat_map(|path| measuring(path))
        .map(|it| it.sandbox)
        .collect();
    Ok(flag
        .or(chosen
            .first()
            .filter(|first| chosen.iter().all(|other| other == *first))
            .cloned())
        .unwrap_or_default()
        .0)
}

#[derive(Default)]
struct Subjects {
    pipelines: BTreeSet<PathBuf>,
    /// Folders of tasks and of corrections.
    graders: BTreeSet<PathBuf>,
}

impl Subjects {
    fn add_folder(&mut self, folder: PathBuf) -> Result<()> {
        if ["grade.yaml", "prompt.md", "correction.yaml"]
            .iter()
            .any(|name| folder.join(name).exists())
            || harbor::is_task(&folder)
        {
            self.graders.insert(folder);
        } else {
            self.graders
                .extend(task_names(&folder)?.iter().map(|name| folder.join(name)));
        }
        Ok(())
    }

    fn add_pipeline(&mut self, project: &Project, path: PathBuf) -> Result<()> {
        Assembly::new(project, &[path.display().to_string()], &Options::default())?;
        for pipeline in measuring(&path) {
            for (name, choice) in &pipeline.suites {
                let folder = project.suite(name)?.unwrap_or_default();
                self.graders.extend(
                    choice
                        .tasks
                        .clone()
                        .map_or_else(|| task_names(&folder), Ok)?
                        .iter()
                        .map(|task| folder.join(task)),
                );
            }
            self.graders.extend(
                pipeline
                    .corrections
                    .iter()
                    .map(|name| project.root.join("rules/corrections").join(name)),
            );
        }
        self.pipelines.insert(path);
        Ok(())
    }

    fn add_all(&mut self, project: &Project) -> Result<()> {
        let walk = walkdir::WalkDir::new(project.root.join("pipelines"))
            .sort_by_file_name()
            .into_iter();
        let found = walk
            .filter_entry(|entry| !files::name_of(entry.path()).starts_with('.'))
            .flatten()
            .map(walkdir::DirEntry::into_path);
        // A claims file may lie beside the data of an imported campaign.
        for path in
            found.filter(|path| is_pipeline(path) && !files::name_of(path).ends_with("claims.yaml"))
        {
            self.add_pipeline(project, path)?;
        }
        project
            .own_suites()?
            .iter()
            .try_for_each(|name| self.add_folder(project.root.join("rules/suites").join(name)))?;
        self.add_folder(project.root.join("rules/corrections"))
    }

    fn add(&mut self, project: &Project, typed: &str) -> Result<()> {
        let (suite, task) = typed
            .trim_end_matches('/')
            .split_once('/')
            .unwrap_or((typed, ""));
        let in_suite = if crate::plan::is_name(suite) {
            project.suite(suite)?.map(|suite| suite.join(task))
        } else {
            None
        };
        match (
            project.pipeline(typed),
            in_suite
                .into_iter()
                .chain([project.root.join("rules/corrections").join(typed)])
                .chain(std::path::absolute(typed))
                .find(|folder| folder.is_dir()),
        ) {
            (Ok(path), _) => self.add_pipeline(project, path),
            (_, Some(folder)) => self.add_folder(folder.components().collect()),
            (Err(error), None) => Err(Error {
                message: format!("`{typed}` is no campaign, suite, task, correction or folder"),
                ..error
            }),
        }
    }
}

pub async fn check(invocation: &Invocation, arguments: CheckArguments) -> Result<Status> {
    let (project, mut subjects) = (Project::find()?, Subjects::default());
    arguments
        .subjects
        .iter()
        .try_for_each(|typed| subjects.add(&project, typed))?;
    if arguments.subjects.is_empty() {
        subjects.add_all(&project)?;
    }
    let sandbox = sandbox_of(&project, arguments.sandbox)?;
    let mut graders = Vec::new();
    for folder in &subjects.graders {
        let examiner = Examiner::new(&project, folder, sandbox.clone())?;
        graders.push((
            project.shown(folder),
            examiner.examples(&project)?,
            examiner,
        ));
    }
    let project = &project;
    let tests = graders.iter().flat_map(|(shown, examples, examiner)| {
        examples
            .iter()
            .map(move |example| (shown, example, examiner))
    });
    let outcomes = stream::iter(tests).map(|(shown, example, examiner)| async move {
        (shown, example, examiner.test(project, example).await.err())
    });
    let outcomes: Vec<_> = outcomes.buffered(crate::base::processors()).collect().await;

    let mut text = String::new();
    for outcomes in outcomes.chunk_by(|a, b| a.0 == b.0) {
        let expecting = |verdict| {
            outcomes
                .iter()
                .filter(|(_, example, _)| example.expected == verdict)
                .count()
        };
        match outcomes.iter().all(|(_, _, error)| error.is_none()) {
            true => {
                text += &format!(
                    "ok    {}: untouched input fails; {} pass and {} fail as they should\n",
                    outcomes[0].0,
                    expecting(Verdict::Pass),
                    expecting(Verdict::Fail) - 1
                )
            }
            false => text += &format!("FAIL  {}\n", outcomes[0].0),
        }
        for (shown, example, error) in outcomes
            .iter()
            .filter_map(|(shown, example, error)| Some((shown, example, error.as_ref()?)))
        {
            console::error(&Error {
                message: format!("{shown}, {}: {error}", example.name),
                ..error.clone()
            });
        }
    }
    let failures = outcomes
        .iter()
        .filter(|(_, _, error)| error.is_some())
        .count();
    let examples = outcomes.iter().map(|(shown, example, error)| json!({"grader": shown, "example": example.name, "expected": example.expected, "ok": error.is_none(), "problem": error.as_ref().map(Error::with_hint)}));
    let pipelines: Vec<_> = subjects
        .pipelines
        .iter()
        .map(|path| project.shown(path))
        .collect();
    invocation.answer(
        &json!({"ok": failures == 0, "pipelines": pipelines, "examples": examples.collect::<Vec<_>>()}),
        || {
            text + &format!(
                "{} valid; {} tested, {failures} wrong",
                count(pipelines.len(), "pipeline"),
                count(outcomes.len(), "example")
            )
        },
    );
    Ok((failures > 0).into())
}

pub async fn grade(invocation: &Invocation, arguments: GradeArguments) -> Result<Status> {
    let project = Project::find_loosely()?;
    let existing = |path: &Path| match path.canonicalize() {
        Ok(path) if path.is_dir() => Ok(path),
        _ => Err(
            Error::bad_input(format!("{} is not a folder", path.display()))
                .hint("give a task's folder, and then the folder to grade"),
        ),
    };
    let (task, workspace) = (
        existing(&arguments.task_dir)?,
        existing(&arguments.workspace)?,
    );
    let foundation = arguments.builds_on.as_deref().map(existing).transpose()?;
    let judged = async {
        Examiner::new(&project, &task, sandbox_of(&project, arguments.sandbox)?)?
            .grade(&workspace, foundation.as_deref())
            .await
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
