//! Reading a task's folder, or a correction's.

use super::root::Project;
use super::{harbor, litter, slips, validate};
use crate::agent::limits::Limits;
use crate::base::yaml::Document;
use crate::base::{Context, Error, Result, files, privacy, text};
use crate::checks::Check;
use crate::engine::Digest;
use crate::engine::litter::is_name as is_litter;
use crate::engine::tree::Tree;
use crate::plan::paths::locate;
use crate::plan::pins::Files;
use crate::plan::rules::Snapshots;
use crate::plan::{BuildsOn, Correction, Grader, Mount, RuleFile, Task, host_folder, record};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

/// A suite's folder of code that its graders share.
const LIB: &str = "_lib";

/// Files that a pipeline names are published up to this size, so that a stranger can run it.
const MAX_PUBLISHED_BYTES: u64 = 1 << 20;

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
    /// The task to grade again: `SUITE/TASK`.
    task: String,
    /// What its grader got wrong. It is published.
    reason: String,
}

/// Reads rules, and gathers the files that must be published with them.
pub struct Reader<'a> {
    pub project: &'a Project,
    pub snapshots: Snapshots,
    /// What the lock knows of files that may be absent here.
    remembered: Files,
    /// The files that the rules name by path.
    pub named_files: Files,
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

/// Resolves `.` and `..` by the letter, since the path need not exist here.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(tidy.pop()),
            part => tidy.push(part),
        }
    }
    tidy
}

fn refuse_flaws(document: &Document, list: &str, checks: &[Check]) -> Result<()> {
    document.refuse_lost_values(&[list])?;
    let flawed = checks
        .iter()
        .enumerate()
        .find_map(|(index, check)| Some((index, check.validation_error()?)));
    flawed.map_or(Ok(()), |(index, flaw)| {
        Err(document.error_at(&[list, &index.to_string()], flaw))
    })
}

fn check_mount_point(inside: &str) -> Result<()> {
    let taken = ["/workspace", "/tmp", "/proc", "/dev", "/run/mmbt", "/mmbt"];
    let is_plain = Path::new(inside).is_absolute()
        && tidy(Path::new(inside)).as_os_str() == inside
        && inside != "/";
    match is_plain
        && !taken
            .iter()
            .any(|taken| Path::new(inside).starts_with(taken))
    {
        true => Ok(()),
        false => Err(Error::bad_input(format!(
            "a mount needs a plain absolute path inside the sandbox, outside {}",
            taken.join(", ")
        ))),
    }
}

fn check_foundation(
    document: &Document,
    base: &BuildsOn,
    mounts: &BTreeMap<String, String>,
) -> Result<()> {
    let error = |key, message: String| document.error_at(&["builds_on", key], message);
    check_mount_point(&base.at).map_err(|cause| error("at", cause.message))?;
    let overlaps = |inside: &&String| {
        Path::new(inside).starts_with(&base.at) || Path::new(&base.at).starts_with(inside)
    };
    if let Some(inside) = mounts.keys().find(overlaps) {
        return Err(error(
            "at",
            format!("{} overlaps the mount {inside}", base.at),
        ));
    }
    match base
        .needs
        .iter()
        .any(|name| name.split('/').any(|part| part.is_empty() || part == ".."))
    {
        true => Err(error(
            "needs",
            format!(
                "`needs` names files from the root of {}'s workspace",
                base.task
            ),
        )),
        false => Ok(()),
    }
}

impl<'a> Reader<'a> {
    pub fn new(project: &'a Project, remembered: Files) -> Self {
        Self {
            project,
            snapshots: Snapshots::default(),
            remembered,
            named_files: Files::new(),
        }
    }

    fn document(&self, path: &Path) -> Result<Document> {
        Document::read(path, &self.project.shown(path))
    }

    pub(super) fn tree(&mut self, folder: PathBuf) -> Result<Option<Digest>> {
        if !folder.exists() {
            return Ok(None);
        }
        if !folder.is_dir() {
            return Err(Error::bad_input(format!(
                "{} must be a folder",
                self.project.shown(&folder)
            ))
            .hint("move the file into a folder of that name"));
        }
        let mut tree =
            Tree::scan(&folder, &self.project.store.stats).map_err(Error::into_bad_input)?;
        litter::remove_from(&mut tree, &folder, &self.project.shown(&folder));
        Ok(self.snapshots.add_tree(folder, tree))
    }

    /// The name under which a file is pinned and published: `~/...` if it is in the home folder.
    /// One that the lock has already stays, since keys may hold it.
    pub fn published_name(&self, path: &str) -> String {
        if self.remembered.contains_key(path) || !path.starts_with('/') {
            return path.to_owned();
        }
        if let Some(name) = privacy::from_home(path) {
            return name;
        }

        // In a clone, the path is in the author's home folder and not in this one.
        let is_this_file = |name: &&String| name.starts_with("~/") && path.ends_with(&name[1..]);
        match self.remembered.keys().find(is_this_file) {
            Some(name) if !Path::new(path).exists() => name.clone(),
            _ => path.to_owned(),
        }
    }

    /// The digest of a file or folder that rules name by its path. A clone may lack it, and still regrade.
    pub fn named(&mut self, typed: &str) -> Result<Digest> {
        let path = locate(&self.project.root, typed);
        let digest = match self.remembered.get(typed) {
            Some(remembered) if !path.exists() => *remembered,
            _ if !path.exists() => return Err(Error::bad_input(format!("{typed} does not exist"))),
            pinned => {
                let content =
                    host_folder::content_of(&path, pinned.copied(), &self.project.store.stats)?;
                litter::report(typed, &content.litter);
                content.digest
            }
        };
        self.named_files.insert(typed.to_owned(), digest);
        Ok(digest)
    }

    /// Like `named`, and publishes the file too if it is small.
    pub fn named_and_published(&mut self, typed: &str) -> Result<Digest> {
        let (digest, path) = (self.named(typed)?, locate(&self.project.root, typed));
        let sizes = walkdir::WalkDir::new(&path)
            .into_iter()
            .flatten()
            .filter_map(|entry| Some(entry.path().metadata().ok()?.len()));
        match path.exists() && sizes.sum::<u64>() <= MAX_PUBLISHED_BYTES {
            true if path.is_dir() => drop(self.tree(path)?),
            true => drop(
                self.snapshots
                    .add_bytes(record::OTHER_FILE, fs_err::read(path)?),
            ),
            false => {}
        }
        Ok(digest)
    }

    /// A file or folder of the project that is published whole.
    pub fn published(&mut self, typed: &str) -> Result<RuleFile> {
        let path = self.project.root.join(typed);
        crate::engine::look::watch(&path);
        let content = match path.is_dir() {
            true => self.tree(path.clone())?,
            false => files::read_if_present(&path)?
                .map(|bytes| self.snapshots.add_bytes(record::OTHER_FILE, bytes)),
        };
        Ok(RuleFile {
            content: content.ok_or_else(|| {
                Error::bad_input(format!("{typed} does not exist, or holds no files"))
            })?,
            is_folder: path.is_dir(),
        })
    }

    fn optional_text(&mut self, path: PathBuf) -> Result<Option<Digest>> {
        let text = path
            .exists()
            .then(|| text::read(&path, &self.project.shown(&path)))
            .transpose()?;
        Ok(text.map(|text| self.snapshots.add_bytes(record::PROMPT_FILE, text)))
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
        let real = path.canonicalize().unwrap_or(path.clone());
        let [suites, own] = [self.project.root.join("rules"), folder.to_owned()]
            .map(|path| path.canonicalize().unwrap_or(path));
        // By the real path, so that a link in mounts/ meets the same tests as any other folder.
        if path.starts_with(folder.join("mounts"))
            && real.starts_with(own.join("mounts"))
            && path.is_dir()
        {
            let empty = || Error::bad_input(format!("{typed} holds no files"));
            return Ok(Mount {
                from: None,
                content: self.tree(path)?.ok_or_else(empty)?,
            });
        }
        let is_secret = |part: Component| {
            ["key", "examples", LIB]
                .iter()
                .any(|name| part.as_os_str() == *name)
        };
        let within_rules = real.strip_prefix(&suites).or(real.strip_prefix(&own)).ok();
        let holds_a_key = within_rules.is_some()
            && walkdir::WalkDir::new(&real)
                .max_depth(3)
                .into_iter()
                .flatten()
                .any(|entry| entry.file_name() == "grade.yaml" || harbor::is_task(entry.path()));
        let is_harbors = |folder: &Path| {
            (folder.ends_with("tests") || folder.ends_with("solution"))
                && folder.parent().is_some_and(harbor::is_task)
        };
        let is_published = ["benchmarks", "cache/tmp"]
            .iter()
            .any(|name| real.starts_with(suites.with_file_name(name)));
        if suites.starts_with(&real)
            || own.starts_with(&real)
            || holds_a_key
            || (within_rules.is_some() && real.ancestors().any(is_harbors))
            || is_published
            || within_rules.is_some_and(|rest| rest.components().any(is_secret))
        {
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

    pub fn task(&mut self, folder: &Path, limits: &Limits) -> Result<Arc<Task>> {
        if harbor::is_task(folder) {
            slips::check_names(self.project, folder, &slips::HARBOR_TASK)?;
            return self.harbor_task(folder, limits);
        }
        slips::check_names(self.project, folder, &slips::TASK)?;
        let prompt_file = self.project.shown(&folder.join("prompt.md"));
        let prompt = text::read(&folder.join("prompt.md"), &prompt_file)?;
        if prompt.trim().is_empty() {
            return Err(
                Error::bad_input(format!("{prompt_file} is empty")).hint("write the task there")
            );
        }
        let (mut file, mut mounts) = (TaskFile::default(), BTreeMap::new());
        if folder.join("task.yaml").exists() {
            let document = self.document(&folder.join("task.yaml"))?;
            file = document.parse()?;
            validate::limits(&document, &file.limits)?;
            refuse_flaws(&document, "gate", &file.gate)?;
            file.builds_on
                .iter()
                .try_for_each(|base| check_foundation(&document, base, &file.mounts))?;
            file.programs.extend(
                file.gate
                    .iter()
                    .filter(|check| check.completion_tag.is_some())
                    .map(|_| "git".to_owned()),
            );
            for (inside, typed) in &file.mounts {
                let mount = self
                    .mount(folder, inside, typed)
                    .map_err(|error| document.error_at(&["mounts", inside], error));
                mounts.insert(
                    inside.clone(),
                    mount.map_err(|error| {
                        error.hint("write `/path/inside: path/on/host`; a relative one starts at the task's folder")
                    })?,
                );
            }
        }
        file.programs.sort();
        file.programs.dedup();
        Ok(Arc::new(Task {
            prompt: self.snapshots.add_bytes(record::PROMPT_FILE, prompt),
            system: self.optional_text(folder.join("system.md"))?,
            rubric: self.optional_text(folder.join("rubric.md"))?,
            harbor: None,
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
        slips::check_names(self.project, folder, &slips::CORRECTION)?;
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
        let grader = match harbor::is_task(&task_folder) {
            true => self.harbor_grader(folder, &task_folder),
            false => self.grader(folder, &suite),
        };
        let grader = grader.context(format_args!("the correction {}", files::name_of(folder)))?;
        Ok((
            Arc::new(Correction {
                name: files::name_of(folder),
                task,
                reason: reason.trim().to_owned(),
                grader,
            }),
            task_folder,
        ))
    }
}
