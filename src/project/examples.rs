//! Grading folders that are no evidence: a grader's examples, or any workspace that a user names.

use super::copy::copy_folder;
use super::copy::lay_over;
use super::dataset::is_dataset;
use super::harbor::trial::{self, Solution};
use super::reader::Reader;
use super::root::Project;
use crate::agent::limits::Limits;
use crate::base::files::{self, Scratch};
use crate::base::text::{last_lines, one_line};
use crate::base::yaml::Document;
use crate::base::{Error, Result, blocking};
use crate::checks::{Class, Judgement, UnpackWorkspace, Verdict};
use crate::engine::Digest;
use crate::engine::archive::copy_workspace;
use crate::plan::rules::Snapshots;
use crate::plan::{Grader, Task};
use crate::sandbox::{self, Ending, Sandbox};
use crate::workloads::cells::harbor::HarborTask;
use crate::workloads::cells::sandboxes::SandboxContext;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

const RECIPE_FILE: &str = "_example.yaml";

/// How to make an example that would be bulky or repetitive to keep whole.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Recipe {
    /// The example's files are laid over the task's input.
    over_input: bool,
    /// Run in the sandbox, in the workspace.
    run: Option<String>,
    /// Must be among the grader's reasons, so that the example fails for the intended one.
    because: Option<String>,
    class: Option<Class>,
    /// An example of the task that this one builds on, such as `pass/full`.
    builds_on: Option<String>,
}

pub struct Example {
    pub name: String,
    /// Absent for the untouched input, and for the solution of a task with its own container.
    folder: Option<PathBuf>,
    pub expected: Verdict,
    recipe: Recipe,
}

/// A task's grader or a correction, ready to grade.
pub struct Examiner {
    folder: PathBuf,
    /// Of the task that it builds on.
    base_folder: Option<PathBuf>,
    task: Arc<Task>,
    grader: Arc<Grader>,
    task_key: Option<Digest>,
    solution: Option<Solution>,
    snapshots: Arc<Snapshots>,
    context: SandboxContext,
    sandbox: sandbox::Spec,
}

fn copier_of(workspace: &Path) -> UnpackWorkspace {
    let workspace = workspace.to_owned();
    Arc::new(move |copy| copy_workspace(&workspace, copy))
}

impl Example {
    fn read(project: &Project, folder: PathBuf, expected: Verdict) -> Result<Self> {
        if !folder.is_dir() {
            let error = Error::bad_input(format!("{} is not a folder", project.shown(&folder)));
            return Err(error.hint("an example is a folder that holds a finished workspace"));
        }

        let file = folder.join(RECIPE_FILE);
        let recipe = if file.exists() {
            let document = Document::read(&file, &project.shown(&file))?;
            document.refuse_lost_values(&[])?;
            document.parse()?
        } else {
            Recipe::default()
        };
        Ok(Self {
            name: format!("{}/{}", expected.name(), files::name_of(&folder)),
            folder: Some(folder),
            expected,
            recipe,
        })
    }

    /// Fails unless the judgement is the one that this example expects.
    fn check(&self, judgement: &Judgement, is_solution: bool) -> Result<()> {
        let reasons = one_line(&judgement.reasons().cloned().collect::<Vec<_>>().join("; "));
        if judgement.verdict == Verdict::Unscored {
            let log = last_lines(&judgement.log, 10);
            return Err(Error::failed(format!("unscored: {reasons}\n{log}")));
        }

        if judgement.verdict != self.expected {
            if judgement.verdict == Verdict::Pass {
                return Err(Error::failed("it should fail, and passes"));
            }
            let mut message = format!("it should pass, and fails: {reasons}");
            if is_solution {
                message += &format!("\n{}", last_lines(&judgement.log, 10));
            }
            return Err(Error::failed(message));
        }

        if let Some(because) = &self.recipe.because
            && !reasons.contains(&one_line(because))
        {
            return Err(Error::failed(format!(
                "it should fail because of {because:?}, and fails for: {reasons}"
            )));
        }
        if let Some(class) = self.recipe.class
            && judgement.class() != Some(class)
        {
            return Err(Error::failed(format!(
                "it should be a {}, and is a {}: {reasons}",
                class.name(),
                judgement.class().map_or("cell of no class", Class::name)
            )));
        }
        Ok(())
    }
}

impl Examiner {
    pub fn new(project: &Project, folder: &Path, sandbox: sandbox::Spec) -> Result<Self> {
        let mut reader = Reader::new(project, Default::default());
        if is_dataset(folder) || reader.corrected_dataset(folder)?.is_some() {
            let message = format!("{} scores replies, and no workspace", project.shown(folder));
            return Err(Error::bad_input(message).hint("try it with `mmbt check`"));
        }

        let mut correction = None;
        if folder.join("correction.yaml").exists() {
            correction = Some(reader.correction(folder)?);
        }
        let task_folder = correction
            .as_ref()
            .map_or(folder, |(_, task)| task)
            .to_owned();
        let task = reader.task(&task_folder, &Limits::default())?;

        let base_folder = task
            .builds_on
            .as_ref()
            .map(|base| task_folder.with_file_name(&base.task));
        if let Some(base) = base_folder.as_ref().filter(|base| !base.is_dir()) {
            let error = Error::bad_input(format!(
                "{}: builds_on: there is no task {}",
                project.shown(&task_folder.join("task.yaml")),
                project.shown(base)
            ));
            return Err(error.hint("name a task of the same suite"));
        }

        let (grader, task_key) = match correction {
            Some((correction, _)) => (correction.grader.clone(), task.grader.key),
            None => (task.grader.clone(), None),
        };
        let mut solution = None;
        if task.has_own_container() {
            solution = Solution::read(&mut reader, &task_folder)?;
        }
        let context = project.sandbox_context();
        Ok(Self {
            folder: folder.to_owned(),
            base_folder,
            task,
            grader,
            task_key,
            solution,
            snapshots: Arc::new(reader.snapshots),
            sandbox,
            context,
        })
    }

    fn container_task(&self) -> Option<HarborTask> {
        let task = self.task.container.as_ref()?;
        Some(HarborTask::unpublished(
            task,
            &self.snapshots,
            self.sandbox.kind,
            self.context.temp_folder.clone(),
        ))
    }

    fn context_on(&self, foundation: Option<&Path>) -> SandboxContext {
        SandboxContext {
            foundation: foundation.map(copier_of),
            ..self.context.clone()
        }
    }

    pub async fn grade(&self, workspace: &Path, foundation: Option<&Path>) -> Result<Judgement> {
        if foundation.is_some() && self.base_folder.is_none() {
            return Err(Error::bad_input("this task builds on no other"));
        }
        if let Some(container_task) = self.container_task() {
            return trial::grade(
                &container_task,
                &self.snapshots.prompt(self.task.prompt),
                &self.grader,
                workspace,
            )
            .await;
        }

        let snapshots = self.snapshots.clone();
        self.context_on(foundation)
            .judge(
                &self.sandbox,
                &self.task,
                &self.grader,
                self.task_key,
                copier_of(workspace),
                move |tree, to| snapshots.copy_tree(tree, to),
            )
            .await
    }

    /// The untouched input comes first.
    pub fn examples(&self, project: &Project) -> Result<Vec<Example>> {
        let untouched = Recipe {
            over_input: true,
            ..Recipe::default()
        };
        let mut examples = vec![Example {
            name: "untouched input".to_owned(),
            folder: None,
            expected: Verdict::Fail,
            recipe: untouched,
        }];
        if self.task.has_own_container() {
            if self.solution.is_some() {
                examples.push(Example {
                    name: "solution/solve.sh".to_owned(),
                    folder: None,
                    expected: Verdict::Pass,
                    recipe: Recipe::default(),
                });
            }
            return Ok(examples);
        }

        for expected in [Verdict::Pass, Verdict::Fail] {
            let parent = self.folder.join("examples").join(expected.name());
            for folder in files::visible_entries(&parent)? {
                if !folder
                    .file_name()
                    .is_some_and(crate::engine::litter::is_name)
                {
                    examples.push(Example::read(project, folder, expected)?);
                }
            }
        }
        Ok(examples)
    }

    /// The workspace of the other task's example that this one builds on.
    async fn make_foundation(
        &self,
        project: &Project,
        example: &Example,
    ) -> Result<Option<Scratch>> {
        let Some(name) = &example.recipe.builds_on else {
            return Ok(None);
        };
        let Some(base_folder) = &self.base_folder else {
            return Err(Error::bad_input("this task builds on no other"));
        };
        let base = Self::new(project, base_folder, self.sandbox.clone())?;

        let examples = base.examples(project)?;
        let named = examples
            .iter()
            .find(|example| example.name == *name && example.recipe.builds_on.is_none());
        let Some(named) = named else {
            return Err(Error::bad_input(format!(
                "the task that it builds on has no example {name} that stands alone"
            )));
        };
        Ok(Some(base.make(named, None).await?))
    }

    /// A new workspace with the example's files, laid over the task's input if its recipe says so.
    async fn lay_out(&self, example: &Example) -> Result<Scratch> {
        let snapshots = self.snapshots.clone();
        let temp_folder = self.context.temp_folder.clone();
        let input = if example.recipe.over_input {
            self.task.input
        } else {
            None
        };
        let folder = example.folder.clone();
        blocking(move || {
            let workspace = Scratch::new_in(&temp_folder)?;
            let copy = Scratch::new_in(&temp_folder)?;
            if let Some(input) = input {
                snapshots.copy_tree(input, workspace.path())?;
            }
            if let Some(folder) = &folder {
                copy_folder(folder, copy.path())?;
            }
            let _ = std::fs::remove_file(copy.path().join(RECIPE_FILE));
            lay_over(copy.path(), workspace.path())?;
            Ok(workspace)
        })
        .await
    }

    async fn make(&self, example: &Example, foundation: Option<&Path>) -> Result<Scratch> {
        let workspace = self.lay_out(example).await?;
        let Some(command) = &example.recipe.run else {
            return Ok(workspace);
        };

        let trees = [
            ("MMBT_KEY", self.grader.key),
            ("MMBT_INPUT", self.task.input),
            ("MMBT_LIB", self.grader.lib),
        ];
        let mut access = crate::workloads::cells::sandboxes::access_of(
            &self.task,
            &self.context_on(foundation),
            &trees,
            |tree, to| self.snapshots.copy_tree(tree, to),
        )?;
        access
            .folders
            .push(("MMBT_EXAMPLES", self.folder.join("examples")));

        let mut sandbox = Sandbox::new(
            &self.sandbox,
            access,
            workspace.path(),
            &self.context.temp_folder,
        )?;
        let output = sandbox.run(command, Duration::from_secs(600), 4000).await;
        sandbox.close().await;

        let output = output?;
        if output.ending != Ending::Exited(0) {
            let said = last_lines(&output.stderr.text(), 5);
            return Err(Error::failed(format!("its `run` failed: {said}")));
        }
        Ok(workspace)
    }

    /// Fails unless the grader treats the example as it should.
    pub async fn test(&self, project: &Project, example: &Example) -> Result<()> {
        let foundation = self.make_foundation(project, example).await?;
        let foundation = foundation.as_ref().map(Scratch::path);
        let solution = if example.expected == Verdict::Pass {
            self.solution.as_ref()
        } else {
            None
        };

        let judgement = match self.container_task() {
            Some(container_task) => {
                trial::solve(
                    &container_task,
                    &self.task,
                    &self.snapshots.prompt(self.task.prompt),
                    &self.grader,
                    solution,
                )
                .await?
            }
            None => {
                self.grade(self.make(example, foundation).await?.path(), foundation)
                    .await?
            }
        };
        example.check(&judgement, solution.is_some())
    }
}
