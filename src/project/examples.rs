//! Grading folders that are no evidence: a grader's examples, or any workspace that a user names.

use super::harbor::trial::{self, Solution};
use super::root::Project;
use super::task::Reader;
use crate::agent::limits::Limits;
use crate::base::files::{self, Scratch};
use crate::base::text::{last_lines, one_line};
use crate::base::yaml::Document;
use crate::base::{Error, Result, blocking};
use crate::checks::{Class, Judgement, UnpackWorkspace, Verdict};
use crate::engine::Digest;
use crate::engine::archive::{copy_workspace, with_git_folders};
use crate::plan::rules::Snapshots;
use crate::plan::{Grader, Task};
use crate::sandbox::{self, Ending, Sandbox};
use crate::workloads::cells::harbor::HarborTask;
use crate::workloads::cells::sandboxes::SandboxContext;
use serde::Deserialize;
use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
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
    /// Absent for the untouched input, and for a Harbor task's solution.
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
    room: SandboxContext,
    sandbox: sandbox::Spec,
}

/// Copies what a workspace's archive would keep. Archiving changes modes, and `from` is the user's.
pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    let entries = walkdir::WalkDir::new(from)
        .min_depth(1)
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?;
    fs_err::create_dir_all(to)?;
    for entry in entries {
        let (kind, target) = (
            entry.file_type(),
            to.join(entry.path().strip_prefix(from).unwrap_or(entry.path())),
        );
        if kind.is_dir() {
            fs_err::create_dir(target)?;
        } else if kind.is_symlink() {
            fs_err::os::unix::fs::symlink(fs_err::read_link(entry.path())?, target)?;
        } else if kind.is_file() {
            std::io::copy(
                &mut fs_err::File::open(entry.path())?,
                &mut fs_err::File::create(&target)?,
            )?;
            fs_err::set_permissions(
                target,
                Permissions::from_mode(entry.metadata()?.mode() & 0o777 | 0o400),
            )?;
        }
    }
    Ok(())
}

/// Moves every file of `from` to the same place below `to`, where a `_git` becomes the `.git` that it stands for.
fn lay_over(from: &Path, to: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(from)
        .min_depth(1)
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?
    {
        let target = to.join(with_git_folders(
            entry.path().strip_prefix(from).unwrap_or(entry.path()),
        ));
        if target.is_symlink() {
            fs_err::remove_file(&target)?;
        }
        // Git needs this folder even when it is empty, and a clone has no empty folders.
        if target.ends_with(".git/HEAD") {
            fs_err::create_dir_all(target.with_file_name("refs"))?;
        }
        if entry.file_type().is_dir() {
            fs_err::create_dir_all(target)?
        } else {
            fs_err::rename(entry.path(), target)?
        }
    }
    Ok(())
}

impl Examiner {
    pub fn new(project: &Project, folder: &Path, sandbox: sandbox::Spec) -> Result<Self> {
        let mut reader = Reader::new(project, Default::default());
        let correction = folder
            .join("correction.yaml")
            .exists()
            .then(|| reader.correction(folder))
            .transpose()?;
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
        let (grader, task_key) = correction
            .map_or((task.grader.clone(), None), |(correction, _)| {
                (correction.grader.clone(), task.grader.key)
            });
        let solution = task
            .harbor
            .as_ref()
            .map(|_| Solution::read(&mut reader, &task_folder))
            .transpose()?
            .flatten();
        let room = project.room();
        Ok(Self {
            folder: folder.to_owned(),
            base_folder,
            task,
            grader,
            task_key,
            solution,
            snapshots: Arc::new(reader.snapshots),
            sandbox,
            room,
        })
    }

    fn harness(&self) -> Option<HarborTask> {
        let task = self.task.harbor.as_ref()?;
        Some(HarborTask::unpublished(
            task,
            &self.snapshots,
            self.sandbox.kind,
            self.room.temp_folder.clone(),
        ))
    }

    fn room_on(&self, foundation: Option<&Path>) -> SandboxContext {
        let fill = |from: PathBuf| -> UnpackWorkspace {
            Arc::new(move |copy| copy_workspace(&from, copy))
        };
        SandboxContext {
            foundation: foundation.map(Path::to_owned).map(fill),
            ..self.room.clone()
        }
    }

    pub async fn grade(&self, workspace: &Path, foundation: Option<&Path>) -> Result<Judgement> {
        if foundation.is_some() && self.base_folder.is_none() {
            return Err(Error::bad_input("this task builds on no other"));
        }
        if let Some(harness) = self.harness() {
            return trial::grade(
                &harness,
                &self.snapshots.prompt(self.task.prompt),
                &self.grader,
                workspace,
            )
            .await;
        }
        let (workspace, snapshots) = (workspace.to_owned(), self.snapshots.clone());
        let fill: UnpackWorkspace = Arc::new(move |copy| copy_workspace(&workspace, copy));
        self.room_on(foundation)
            .judge(
                &self.sandbox,
                &self.task,
                &self.grader,
                self.task_key,
                fill,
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
        if self.task.harbor.is_some() {
            let (name, recipe) = ("solution/solve.sh".to_owned(), Recipe::default());
            examples.extend(self.solution.is_some().then_some(Example {
                name,
                folder: None,
                expected: Verdict::Pass,
                recipe,
            }));
            return Ok(examples);
        }
        for expected in [Verdict::Pass, Verdict::Fail] {
            for folder in
                files::visible_entries(&self.folder.join("examples").join(expected.name()))?
            {
                if folder
                    .file_name()
                    .is_some_and(crate::engine::litter::is_name)
                {
                    continue;
                }
                if !folder.is_dir() {
                    return Err(Error::bad_input(format!(
                        "{} is not a folder",
                        project.shown(&folder)
                    ))
                    .hint("an example is a folder that holds a finished workspace"));
                }
                let file = folder.join(RECIPE_FILE);
                let recipe = if file.exists() {
                    let document = Document::read(&file, &project.shown(&file))?;
                    document.refuse_lost_values(&[])?;
                    document.parse()?
                } else {
                    Recipe::default()
                };
                examples.push(Example {
                    name: format!("{}/{}", expected.name(), files::name_of(&folder)),
                    folder: Some(folder),
                    expected,
                    recipe,
                });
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
        let base = Self::new(
            project,
            self.base_folder
                .as_ref()
                .ok_or_else(|| Error::bad_input("this task builds on no other"))?,
            self.sandbox.clone(),
        )?;
        let examples = base.examples(project)?;
        let named = examples
            .iter()
            .find(|example| example.name == *name && example.recipe.builds_on.is_none());
        base.make(
            named.ok_or_else(|| {
                Error::bad_input(format!(
                    "the task that it builds on has no example {name} that stands alone"
                ))
            })?,
            None,
        )
        .await
        .map(Some)
    }

    async fn make(&self, example: &Example, foundation: Option<&Path>) -> Result<Scratch> {
        let (snapshots, temp_folder) = (self.snapshots.clone(), self.room.temp_folder.clone());
        let (input, folder) = (
            self.task.input.filter(|_| example.recipe.over_input),
            example.folder.clone(),
        );
        let workspace = blocking(move || {
            let (workspace, own) = (
                Scratch::new_in(&temp_folder)?,
                Scratch::new_in(&temp_folder)?,
            );
            input
                .into_iter()
                .try_for_each(|input| snapshots.copy_tree(input, workspace.path()))?;
            folder
                .iter()
                .try_for_each(|folder| copy_folder(folder, own.path()))?;
            let _ = std::fs::remove_file(own.path().join(RECIPE_FILE));
            lay_over(own.path(), workspace.path()).map(|()| workspace)
        })
        .await?;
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
            &self.room_on(foundation),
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
            &self.room.temp_folder,
        )?;
        let output = sandbox.run(command, Duration::from_secs(600), 4000).await;
        sandbox.close().await;
        match output? {
            output if output.ending == Ending::Exited(0) => Ok(workspace),
            output => Err(Error::failed(format!(
                "its `run` failed: {}",
                last_lines(&output.stderr.text(), 5)
            ))),
        }
    }

    /// Fails unless the grader treats the example as it should.
    pub async fn test(&self, project: &Project, example: &Example) -> Result<()> {
        let foundation = self.make_foundation(project, example).await?;
        let foundation = foundation.as_ref().map(Scratch::path);
        let solution = self
            .solution
            .as_ref()
            .filter(|_| example.expected == Verdict::Pass);
        let judgement = match self.harness() {
            Some(harness) => {
                trial::solve(
                    &harness,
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
        let reasons = one_line(&judgement.reasons().cloned().collect::<Vec<_>>().join("; "));
        match &example.recipe.because {
            _ if judgement.verdict == Verdict::Unscored => Err(Error::failed(format!(
                "unscored: {reasons}\n{}",
                last_lines(&judgement.log, 10)
            ))),
            _ if judgement.verdict == Verdict::Pass && example.expected != Verdict::Pass => {
                Err(Error::failed("it should fail, and passes"))
            }
            _ if judgement.verdict != example.expected && solution.is_some() => {
                Err(Error::failed(format!(
                    "it should pass, and fails: {reasons}\n{}",
                    last_lines(&judgement.log, 10)
                )))
            }
            _ if judgement.verdict != example.expected => Err(Error::failed(format!(
                "it should pass, and fails: {reasons}"
            ))),
            Some(because) if !reasons.contains(&one_line(because)) => Err(Error::failed(format!(
                "it should fail because of {because:?}, and fails for: {reasons}"
            ))),
            _ => match example
                .recipe
                .class
                .filter(|class| judgement.class() != Some(*class))
            {
                Some(class) => Err(Error::failed(format!(
                    "it should be a {}, and is a {}: {reasons}",
                    class.name(),
                    judgement.class().map_or("cell of no class", Class::name)
                ))),
                None => Ok(()),
            },
        }
    }
}
