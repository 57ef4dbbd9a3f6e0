//! A project's folder: where things are, and who may write.

use super::matrix::{self, Declaration, campaign_name};
use super::shipped;
use crate::base::files::{self, Scratch};
use crate::base::text::suggest;
use crate::base::{Error, Result, console};
use crate::engine::store::Store;
use crate::engine::{Folder, ledger};
use crate::workloads::cells::sandboxes::SandboxContext;
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

pub struct Project {
    pub root: PathBuf,
    pub store: Arc<Store>,
    /// `mmbt pin` asked that fetched tables be taken as they are now.
    pub repins_data: bool,
    /// Whether a table that this machine lacks may be downloaded.
    pub fetches_data: bool,
    /// Held by the one process that writes. It is on `pipelines/` itself, which nobody deletes.
    lock: Option<std::fs::File>,
    /// Where a process that does not write puts the shipped suites that it reads.
    borrowed: Mutex<Option<Scratch>>,
}

pub fn is_pipeline(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ending == "yaml" || ending == "yml")
}

impl Project {
    pub fn at(root: PathBuf) -> Self {
        Self {
            store: Arc::new(Store::open(root.join("cache"))),
            root,
            repins_data: false,
            fetches_data: true,
            lock: None,
            borrowed: Mutex::default(),
        }
    }

    pub fn find() -> Result<Self> {
        Self::root_from_here().map(Self::at)
    }

    pub fn root_from_here() -> Result<PathBuf> {
        let here = std::env::current_dir()?;
        let root = here
            .ancestors()
            .find(|folder| folder.join("pipelines").is_dir());
        root.map(Path::to_owned).ok_or_else(|| {
            Error::bad_input("there is no project here: no folder from here upward has pipelines/")
                .hint("make one with `mmbt init`, or name one with -C DIR")
        })
    }

    /// For verbs that need no pipelines. Without any project, the current folder stands in.
    pub fn find_loosely() -> Result<Self> {
        let here = std::env::current_dir()?;
        let root = here
            .ancestors()
            .find(|folder| folder.join("pipelines").is_dir() || folder.join("benchmarks").is_dir());
        Ok(Self::at(root.unwrap_or(&here).to_owned()))
    }

    /// Waits until no other process writes to the project.
    pub async fn into_writer(mut self, cancel: &CancellationToken) -> Result<Self> {
        let lock = fs_err::File::open(self.root.join("pipelines"))?.into_file();
        if !files::try_lock(&lock)? {
            console::say("another mmbt is building in this project; waiting for it to finish");
            while !files::try_lock(&lock)? {
                crate::base::unless_interrupted(
                    cancel,
                    tokio::time::sleep(Duration::from_millis(50)),
                )
                .await?;
            }
            self = Self::at(self.root);
        }
        self.store.prepare_for_writing()?;
        Ok(Self {
            lock: Some(lock),
            ..self
        })
    }

    pub fn writes(&self) -> bool {
        self.lock.is_some()
    }

    pub fn temp_folder(&self) -> PathBuf {
        if self.writes() {
            self.store.temp_folder()
        } else {
            std::env::temp_dir()
        }
    }

    pub fn sandbox_context(&self) -> SandboxContext {
        SandboxContext {
            root: self.root.clone(),
            store: self.store.clone(),
            temp_folder: self.temp_folder(),
            foundation: None,
        }
    }

    /// How users know a path.
    pub fn shown(&self, path: &Path) -> String {
        let borrowed = self.borrowed.lock();
        let shipped = borrowed
            .as_ref()
            .and_then(|scratch| path.strip_prefix(scratch.path()).ok());
        shipped
            .or(path.strip_prefix(&self.root).ok())
            .unwrap_or(path)
            .display()
            .to_string()
    }

    /// Those that `scorecards` builds.
    pub fn pipelines(&self) -> Result<Vec<PathBuf>> {
        Ok(files::visible_entries(&self.root.join("pipelines"))?
            .into_iter()
            .filter(|path| is_pipeline(path) && !path.is_dir())
            .collect())
    }

    pub fn pipeline(&self, name: &str) -> Result<PathBuf> {
        if is_pipeline(Path::new(name)) {
            let found = [std::path::absolute(name)?, self.root.join(name)]
                .into_iter()
                .find(|path| path.exists());
            return found.ok_or_else(|| {
                Error::bad_input(format!("there is no pipeline {name}")).hint("check the path")
            });
        }
        let pipelines = self.pipelines()?;
        let names: Vec<_> = pipelines.iter().map(|path| campaign_name(path)).collect();
        // An arm is called `SWEEP@VALUES`, and is declared in its sweep's file.
        let sweeps = name.match_indices('@').map(|(at, _)| &name[..at]);
        for wanted in std::iter::once(name).chain(sweeps) {
            if let Some(index) = names.iter().position(|known| known == wanted) {
                return Ok(pipelines[index].clone());
            }
        }
        Err(
            Error::bad_input(format!("there is no campaign `{name}` in pipelines/"))
                .hint(suggest(name, names.iter().map(String::as_str))),
        )
    }

    /// What the file of a campaign, an arm or a path declares, and the name that was meant.
    pub fn declared(&self, typed: &str) -> Result<(Vec<Declaration>, String)> {
        let path = self.pipeline(typed)?;
        let declared = matrix::declarations(&path, &self.shown(&path))?;
        let name = if is_pipeline(Path::new(typed)) {
            campaign_name(&path)
        } else {
            typed.to_owned()
        };

        if !declared.iter().any(|declaration| declaration.name == name) {
            let known = declared.iter().map(|declaration| declaration.name.as_str());
            let error = Error::bad_input(format!("{} has no arm `{name}`", self.shown(&path)));
            return Err(error.hint(suggest(&name, known)));
        }
        Ok((declared, name))
    }

    /// Those of every pipeline that can be read. A broken one is reported when it is built, and
    /// hinders no other.
    pub fn declarations(&self) -> Vec<Declaration> {
        self.pipelines()
            .iter()
            .flatten()
            .flat_map(|path| matrix::declarations(path, ""))
            .flatten()
            .collect()
    }

    /// A campaign's folder. A writer first enters what a crash or a merge left out of the ledger.
    pub fn folder(&self, name: &str) -> Result<Arc<Folder>> {
        let folder = Folder::open(self.root.join("benchmarks").join(name), self.store.clone())?;
        if let Some(limit) = self.max_in_git()? {
            folder.refuse_leftovers(limit)?;
        }
        let folder = Arc::new(folder);
        if !self.writes() {
            return Ok(folder);
        }

        crate::workloads::items::log::adopt_killed(&folder)?;
        let recovered = folder.recover()?;
        for attempt in &recovered {
            match attempt.exclusion() {
                Some(reason) => console::say(format_args!(
                    "{name}: {} is excluded: {reason}",
                    attempt.folder
                )),
                None => console::say(format_args!(
                    "{name}: adopted {}, which the ledger lacked",
                    attempt.folder
                )),
            }
        }

        let has_new_attempts = recovered.iter().any(|attempt| attempt.entered_late);
        crate::plan::decisions::adopt_after_merge(&folder, has_new_attempts)?;
        crate::stages::lease::adopt_restorations(&folder)?;
        Ok(folder)
    }

    /// Larger evidence is kept out of git.
    pub fn max_in_git(&self) -> Result<Option<u64>> {
        Ok(crate::remote::settings::Settings::read(&self.root)?.max_in_git)
    }

    /// The folders that were named; or else all that are published, or the current one if it is a
    /// campaign's.
    pub fn published_among(&self, names: &[String]) -> Result<Vec<PathBuf>> {
        let mut paths = names
            .iter()
            .map(|name| self.published_one(name))
            .collect::<Result<Vec<_>>>()?;
        if names.is_empty() {
            paths = self.published()?;
            if paths.is_empty() && self.root.join(ledger::FILE).exists() {
                paths.push(self.root.clone());
            }
        }
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Every folder under `benchmarks/`.
    pub fn published(&self) -> Result<Vec<PathBuf>> {
        Ok(files::visible_entries(&self.root.join("benchmarks"))?
            .into_iter()
            .filter(|path| path.is_dir())
            .collect())
    }

    /// A published campaign, by its name or by its folder's path.
    pub fn published_one(&self, name: &str) -> Result<PathBuf> {
        let published = self.published()?;
        if let Some(path) = published.iter().find(|path| files::name_of(path) == name) {
            return Ok(path.clone());
        }

        let path = Path::new(name);
        let is_folder = path.join(ledger::FILE).exists() || (name.contains('/') && path.is_dir());
        if is_folder && let Ok(path) = path.canonicalize() {
            return Ok(path);
        }

        let names: Vec<_> = published.iter().map(|path| files::name_of(path)).collect();
        let hint = if names.is_empty() {
            "build it first".to_owned()
        } else {
            suggest(name, names.iter().map(String::as_str))
        };
        Err(Error::bad_input(format!("there is no campaign `{name}` in benchmarks/")).hint(hint))
    }

    pub fn local_suites(&self) -> Result<Vec<String>> {
        let entries = files::visible_entries(&self.root.join("rules/suites"))?;
        Ok(entries
            .iter()
            .filter(|path| path.is_dir())
            .map(|path| files::name_of(path))
            .collect())
    }

    /// A suite's folder. A shipped one is copied into the project at first use, and is the user's
    /// from then on.
    pub fn suite(&self, name: &str) -> Result<Option<PathBuf>> {
        let mut suites = self.root.join("rules/suites");
        if !suites.join(name).is_dir() && shipped::suites().contains(name) {
            let mut borrowed = self.borrowed.lock();
            if self.writes() {
                console::say(format_args!(
                    "copying the shipped suite to rules/suites/{name}; it is yours from now on"
                ));
            } else {
                let scratch = match borrowed.take() {
                    Some(scratch) => scratch,
                    None => Scratch::new_in(&self.temp_folder())?,
                };
                suites = borrowed.insert(scratch).path().join("rules/suites");
            }
            if !suites.join(name).is_dir() {
                shipped::copy_suite(name, &suites)?;
            }
        }
        Ok(Some(suites.join(name)).filter(|folder| folder.is_dir()))
    }

    pub fn unknown_suite_hint(&self, name: &str) -> String {
        let in_project = self.local_suites().unwrap_or_default();
        let known: BTreeSet<_> = in_project
            .iter()
            .map(String::as_str)
            .chain(shipped::suites())
            .collect();
        suggest(name, known)
    }
}
