//! Reading a task's folder, or a correction's.

use super::reader::Reader;
use super::{harbor, misnamed, validate};
use crate::agent::limits::Limits;
use crate::base::yaml::Document;
use crate::base::{Context, Error, Result, files, text};
use crate::checks::Check;
use crate::engine::Digest;
use crate::engine::litter::is_name as is_litter;
use crate::plan::paths::locate;
use crate::plan::{BuildsOn, Correction, Grader, Mount, Task, record};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

/// A suite's folder of code that its graders share.
const LIB: &str = "_lib";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TaskFile {
    /// For people. It enters no key.
    #[serde(rename = "title")]
    _title: Option<String>,
    /// These override the pipeline's.
    limits: Limits,
    /// Opens this machine's network to the task, loopback included.
    network: bool,
    /// Read-only folders, from the path inside to the host's, which starts at the task's folder.
    mounts: BTreeMap<String, String>,
    /// Programs that must be in the sandbox. A missing one is found before a campaign starts.
    programs: Vec<String>,
    /// `done` is refused until these checks hold.
    gate: Vec<Check>,
    /// Mounts the final workspace of the same replicate of another task of the suite.
    builds_on: Option<BuildsOn>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GradeFile {
    /// Checks that the artifacts exist. They must hold too.
    #[serde(default)]
    shipped: Vec<Check>,
    /// All must hold.
    #[schemars(length(min = 1))]
    checks: Vec<Check>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CorrectionFile {
    /// What to grade again: a task as `SUITE/TASK`, a data set, or one item as `SET/ID`.
    task: String,
    /// What its grader got wrong. It is published.
    reason: String,
}

/// Whether it is a task's folder or a correction's, and not a suite's.
pub fn has_a_grader(folder: &Path) -> bool {
    let markers = ["grade.yaml", "prompt.md", "correction.yaml"];
    markers.iter().any(|name| folder.join(name).exists()) || harbor::is_task(folder)
}

pub fn task_names(suite: &Path) -> Result<Vec<String>> {
    let folders = files::visible_entries(suite)?
        .into_iter()
        .filter(|path| path.is_dir());
    Ok(folders
        .map(|path| files::name_of(&path))
        .filter(|name| !name.starts_with('_') && !is_litter(name.as_ref()))
        .collect())
}

/// The hint for a suite without tasks.
pub(super) fn how_to_add_one(suite: &str) -> String {
    format!(
        "a task is a folder in rules/suites/{suite}/ with prompt.md and grade.yaml, or with \
         Harbor's task.toml"
    )
}

/// Resolves `.` and `..` by the letter, since the path need not exist here.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => {
                tidy.pop();
            }
            part => tidy.push(part),
        }
    }
    tidy
}

fn refuse_flaws(document: &Document, list: &str, checks: &[Check]) -> Result<()> {
    document.refuse_lost_values(&[list])?;
    for (index, check) in checks.iter().enumerate() {
        if let Some(flaw) = check.validation_error() {
            return Err(document.error_at(&[list, &index.to_string()], flaw));
        }
    }
    Ok(())
}

fn check_mount_point(inside: &str) -> Result<()> {
    let taken = ["/workspace", "/tmp", "/proc", "/dev", "/run/mmbt", "/mmbt"];
    let is_plain = Path::new(inside).is_absolute()
        && tidy(Path::new(inside)).as_os_str() == inside
        && inside != "/";
    let is_taken = taken
        .iter()
        .any(|taken| Path::new(inside).starts_with(taken));
    if !is_plain || is_taken {
        return Err(Error::bad_input(format!(
            "a mount needs a plain absolute path inside the sandbox, outside {}",
            taken.join(", ")
        )));
    }
    Ok(())
}

fn check_builds_on(
    document: &Document,
    base: &BuildsOn,
    mounts: &BTreeMap<String, String>,
) -> Result<()> {
    let error = |key, message: String| document.error_at(&["builds_on", key], message);
    check_mount_point(&base.at).map_err(|cause| error("at", cause.message))?;

    for inside in mounts.keys() {
        if Path::new(inside).starts_with(&base.at) || Path::new(&base.at).starts_with(inside) {
            return Err(error(
                "at",
                format!("{} overlaps the mount {inside}", base.at),
            ));
        }
    }

    let mut parts = base.needs.iter().flat_map(|name| name.split('/'));
    if parts.any(|part| part.is_empty() || part == "..") {
        let message = format!(
            "`needs` names files from the root of {}'s workspace",
            base.task
        );
        return Err(error("needs", message));
    }
    Ok(())
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Whether a model that could read `mounted` would see how it is graded. All paths are real ones.
fn reveals_a_key(mounted: &Path, rules: &Path, task_folder: &Path) -> bool {
    let is_published = ["benchmarks", "cache/tmp"]
        .iter()
        .any(|name| mounted.starts_with(rules.with_file_name(name)));
    if is_published || rules.starts_with(mounted) || task_folder.starts_with(mounted) {
        return true;
    }

    let Ok(within_rules) = mounted
        .strip_prefix(rules)
        .or(mounted.strip_prefix(task_folder))
    else {
        return false;
    };
    let holds_a_task = walkdir::WalkDir::new(mounted)
        .max_depth(3)
        .into_iter()
        .flatten()
        .any(|entry| entry.file_name() == "grade.yaml" || harbor::is_task(entry.path()));
    let is_in_secret_folder = within_rules.components().any(|part| {
        ["key", "examples", LIB]
            .iter()
            .any(|name| part.as_os_str() == *name)
    });
    holds_a_task || is_in_secret_folder || mounted.ancestors().any(harbor::is_secret_folder)
}

impl Reader<'_> {
    fn optional_text(&mut self, path: PathBuf) -> Result<Option<Digest>> {
        if !path.exists() {
            return Ok(None);
        }
        let text = text::read(&path, &self.project.shown(&path))?;
        Ok(Some(self.snapshots.add_bytes(record::PROMPT_FILE, text)))
    }

    fn grader(&mut self, folder: &Path, suite: &Path) -> Result<Arc<Grader>> {
        let document = self.document(&folder.join("grade.yaml"))?;
        let GradeFile { shipped, checks } = document.parse()?;
        if checks.is_empty() {
            return Err(document
                .error_at(&["checks"], "there are no checks, so anything would pass")
                .hint("add one, such as {file: answer.txt}"));
        }
        refuse_flaws(&document, "shipped", &shipped)?;
        refuse_flaws(&document, "checks", &checks)?;

        let checks: Vec<_> = shipped
            .into_iter()
            .map(|check| Check {
                shipped: true,
                ..check
            })
            .chain(checks)
            .collect();
        let lib = if checks.iter().any(Check::is_program) {
            self.tree(suite.join(LIB))?
        } else {
            None
        };
        Ok(Arc::new(Grader {
            checks,
            key: self.tree(folder.join("key"))?,
            lib,
            verifier: None,
        }))
    }

    fn mount(&mut self, folder: &Path, inside: &str, typed: &str) -> Result<Mount> {
        check_mount_point(inside)?;
        let path = tidy(&locate(folder, typed));
        let real = real_path(&path);
        let real_rules = real_path(&self.project.root.join("rules"));
        let real_task = real_path(folder);

        // By the real path, so that a link in mounts/ meets the same tests as any other folder.
        if path.starts_with(folder.join("mounts"))
            && real.starts_with(real_task.join("mounts"))
            && path.is_dir()
        {
            let Some(content) = self.tree(path)? else {
                return Err(Error::bad_input(format!("{typed} holds no files")));
            };
            return Ok(Mount {
                from: None,
                content,
            });
        }

        if reveals_a_key(&real, &real_rules, &real_task) {
            return Err(Error::bad_input(format!(
                "mounting {typed} would show the model a grader's key"
            )));
        }

        let from = path
            .strip_prefix(&self.project.root)
            .unwrap_or(&path)
            .display()
            .to_string();
        let from = self.published_name(&from);
        Ok(Mount {
            content: self.named(&from)?,
            from: Some(from),
        })
    }

    /// The task's `task.yaml`, which is optional, and the mounts that it names.
    fn task_file(&mut self, folder: &Path) -> Result<(TaskFile, BTreeMap<String, Mount>)> {
        let path = folder.join("task.yaml");
        if !path.exists() {
            return Ok(Default::default());
        }
        let document = self.document(&path)?;
        let mut file: TaskFile = document.parse()?;
        validate::limits(&document, &file.limits)?;
        refuse_flaws(&document, "gate", &file.gate)?;
        if let Some(base) = &file.builds_on {
            check_builds_on(&document, base, &file.mounts)?;
        }

        if file.gate.iter().any(|check| check.completion_tag.is_some()) {
            file.programs.push("git".to_owned());
        }
        file.programs.sort();
        file.programs.dedup();

        let mut mounts = BTreeMap::new();
        for (inside, typed) in &file.mounts {
            let mount = self.mount(folder, inside, typed).map_err(|error| {
                document.error_at(&["mounts", inside], error).hint(
                    "write `/path/inside: path/on/host`; a relative one starts at the task's \
                     folder",
                )
            })?;
            mounts.insert(inside.clone(), mount);
        }
        Ok((file, mounts))
    }

    pub fn task(&mut self, folder: &Path, limits: &Limits) -> Result<Arc<Task>> {
        if harbor::is_task(folder) {
            misnamed::check_names(self.project, folder, &harbor::NAMES)?;
            return self.harbor_task(folder, limits);
        }

        misnamed::check_names(self.project, folder, &misnamed::TASK)?;
        let prompt_file = self.project.shown(&folder.join("prompt.md"));
        let prompt = text::read(&folder.join("prompt.md"), &prompt_file)?;
        if prompt.trim().is_empty() {
            return Err(
                Error::bad_input(format!("{prompt_file} is empty")).hint("write the task there")
            );
        }

        let (file, mounts) = self.task_file(folder)?;
        Ok(Arc::new(Task {
            prompt: self.snapshots.add_bytes(record::PROMPT_FILE, prompt),
            system: self.optional_text(folder.join("system.md"))?,
            rubric: self.optional_text(folder.join("rubric.md"))?,
            container: None,
            gate: file.gate,
            builds_on: file.builds_on,
            input: self.tree(folder.join("input"))?,
            network: file.network,
            mounts,
            programs: file.programs,
            limits: limits.overridden_by(&file.limits),
            grader: self.grader(folder, folder.parent().unwrap_or(folder))?,
        }))
    }

    /// The correction, and the folder of its task.
    pub fn correction(&mut self, folder: &Path) -> Result<(Arc<Correction>, PathBuf)> {
        misnamed::check_names(self.project, folder, &misnamed::CORRECTION)?;
        let document = self.document(&folder.join("correction.yaml"))?;
        let CorrectionFile { task, reason } = document.parse()?;
        if reason.trim().is_empty() {
            return Err(document
                .error_at(&["reason"], "a correction needs a reason")
                .hint("say what the grader got wrong"));
        }

        let (suite, name) = task.split_once('/').unwrap_or_default();
        let suite = if crate::plan::is_name(suite) && crate::plan::is_name(name) {
            self.project.suite(suite)?
        } else {
            None
        };
        let Some(suite) = suite.filter(|suite| suite.join(name).is_dir()) else {
            return Err(document
                .error_at(&["task"], format_args!("there is no task `{task}`"))
                .hint("write it as SUITE/TASK"));
        };

        let task_folder = suite.join(name);
        let grader = if harbor::is_task(&task_folder) {
            self.harbor_grader(folder, &task_folder)
        } else {
            self.grader(folder, &suite)
        };
        let grader = grader.context(format_args!("the correction {}", files::name_of(folder)))?;

        let correction = Correction {
            name: files::name_of(folder),
            task,
            reason: reason.trim().to_owned(),
            grader,
        };
        Ok((Arc::new(correction), task_folder))
    }
}
