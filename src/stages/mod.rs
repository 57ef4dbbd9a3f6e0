//! One file for each stage of a campaign, and what stages share. `docs/architecture.md` has the picture.

pub mod arm;
mod attempt;
pub mod audit;
pub mod bench;
pub mod bundle;
pub mod claims;
pub mod cluster;
pub mod compare;
pub mod deploy;
pub mod gate;
pub mod grade;
pub mod harbor;
pub mod host_folder;
pub mod image;
pub mod lease;
pub mod live;
mod mended;
pub mod operation;
pub mod pin;
pub mod preflight;
pub mod prepare;
mod probes;
pub mod publish;
pub mod regrade;
pub mod report;
pub mod review;
pub mod run;
mod runtime;
pub mod scorecard;
pub mod seal;
pub mod step;
pub mod topology;
pub mod warmup;
mod weights;

use crate::base::files::Scratch;
use crate::base::{Error, Result};
use crate::engine::graph::{Kind, Stage};
use crate::engine::stat_cache::StatCache;
use crate::engine::{Digest, Folder, NodeId, Values};
use crate::machine::production::Production;
use crate::plan::lock::LockFile;
use crate::plan::pipeline::{Model, Serve};
use crate::plan::speed::Layout;
use crate::plan::{Setup, Task};
use crate::sandbox::{self, Access};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const fn stage(name: &'static str, version: u32, kind: Kind) -> Stage {
    Stage {
        name,
        version,
        kind,
    }
}

/// A measured campaign on this machine: what its nodes need that the plan does not say.
#[derive(Clone)]
pub struct Site {
    pub root: PathBuf,
    pub folder: Arc<Folder>,
    pub lock: Arc<LockFile>,
    /// A frozen campaign's lock is written only once its plan is known not to have drifted.
    pub is_frozen: bool,
    pub model: Model,
    pub serve: Serve,
    /// As typed. What runs is the pin.
    pub sandbox: sandbox::Spec,
    pub setup: Arc<Setup>,
    pub production: Option<Production>,
    /// It stops production, or uses GPUs by name or changes their limits.
    pub needs_lease: bool,
}

/// A campaign's site, or with `topology` one for each candidate.
pub struct Sites {
    pub base: Arc<Site>,
    pub candidates: BTreeMap<String, Arc<Site>>,
    pub select: Option<NodeId>,
}

impl Sites {
    fn winner<'a>(&self, values: &'a Values) -> Option<&'a str> {
        values.get(self.select?)?.tag.as_deref()
    }

    /// The one on which the suites run.
    pub fn settled(&self, values: &Values) -> Result<&Arc<Site>> {
        let site = if self.select.is_some() {
            self.winner(values)
                .and_then(|winner| self.candidates.get(winner))
        } else {
            Some(&self.base)
        };
        site.ok_or_else(|| Error::failed("no topology is selected yet"))
    }
}

impl Site {
    pub fn room(&self) -> grade::Room {
        grade::Room {
            root: self.root.clone(),
            store: self.folder.store.clone(),
            temp_folder: self.folder.store.temp_folder(),
            foundation: None,
        }
    }

    fn layout(&self) -> Layout {
        Layout {
            setup: self.setup.clone(),
            operating: self.serve.operating(),
        }
    }

    fn save_lock(&self) -> Result<()> {
        if self.is_frozen {
            Ok(())
        } else {
            self.lock.save()
        }
    }

    fn api_key(&self) -> Result<Option<String>> {
        let Some(name) = &self.serve.api_key_env else {
            return Ok(None);
        };
        let unset = || {
            Error::failed(format!(
                "the variable {name}, which `serve.api_key_env` names, is not set"
            ))
            .hint("export it")
        };
        crate::base::secrets::from_env(name)
            .map(Some)
            .ok_or_else(unset)
    }

    fn differs_from_pin(&self, part: &str, how: impl std::fmt::Display) -> Error {
        Error::failed(format!(
            "the {part} differs from its pin in {}: {how}",
            self.lock.shown
        ))
        .hint(format!(
            "put the pinned one back, or move the pin with `mmbt pin {} {part}`",
            self.folder.name
        ))
    }
}

/// A path as a pipeline gives it: from the project's root, or from the home folder with `~/`.
/// A build watches it from here on.
pub fn locate(root: &Path, typed: &str) -> PathBuf {
    // A published plan may have masked the user's name in it.
    let typed = &crate::base::privacy::with_own_user(typed);
    let path = match typed.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => root.join(typed),
    };
    crate::engine::look::watch(&path);
    path
}

/// Fails unless a file that the plan names by its digest alone still has that digest.
fn confirm_content(root: &Path, typed: &str, expected: Digest, stats: &StatCache) -> Result<()> {
    litter_beside(root, typed, expected, stats).map(drop)
}

/// Like `confirm_content`, and returns the litter that the digest leaves out.
fn litter_beside(
    root: &Path,
    typed: &str,
    expected: Digest,
    stats: &StatCache,
) -> Result<Vec<PathBuf>> {
    match host_folder::content_of(&locate(root, typed), Some(expected), stats) {
        Ok(found) if found.digest == expected => Ok(found.litter),
        Ok(_) => Err(
            Error::failed(format!("{typed} is not what the plan says it is"))
                .hint("if it was edited during the build, build again"),
        ),
        Err(error) => Err(error.hint(format!("the campaign needs {typed} here"))),
    }
}

/// Fails unless the host's folders that a task mounts are as the plan says.
fn confirm_mounts(task: &Task, root: &Path, stats: &StatCache) -> Result<()> {
    task.mounts.values().try_for_each(|mount| {
        mount
            .from
            .iter()
            .try_for_each(|from| confirm_content(root, from, mount.content, stats))
    })
}

/// What a task's sandbox may reach. `folders` are rule trees for a grader, and `unpack` puts a tree into a folder.
pub fn access_of(
    task: &Task,
    room: &grade::Room,
    folders: &[(&'static str, Option<Digest>)],
    unpack: impl Fn(Digest, &Path) -> Result<()>,
) -> Result<Access> {
    let mut access = Access {
        network: task.network,
        hidden: vec![room.root.clone()],
        ..Access::default()
    };
    let mut unpacked = |tree: Option<Digest>| -> Result<PathBuf> {
        let scratch = access
            .unpacked
            .take()
            .map_or_else(|| Scratch::new_in(&room.temp_folder).map(Arc::new), Ok)?;
        let path = access
            .unpacked
            .insert(scratch)
            .path()
            .join(format!("{:016x}", fastrand::u64(..)));
        fs_err::create_dir(&path)?;
        tree.into_iter()
            .try_for_each(|tree| unpack(tree, &path))
            .map(|()| path)
    };
    for (inside, mount) in &task.mounts {
        let Some(from) = &mount.from else {
            access
                .mounts
                .push((inside.clone(), unpacked(Some(mount.content))?));
            continue;
        };
        let host = locate(&room.root, from);
        let litter = litter_beside(&room.root, from, mount.content, &room.store.stats)?;
        if litter.is_empty() {
            access.mounts.push((inside.clone(), host));
        } else {
            access.mounts.extend(host_folder::mounts_without(
                &litter,
                &host,
                &unpacked(None)?,
                inside,
            )?);
        }
    }
    if let Some(base) = &task.builds_on {
        let path = unpacked(None)?;
        room.foundation.iter().try_for_each(|fill| fill(&path))?;
        sandbox::workspace::Workspace::open(&path)?.cut_links_out()?;
        access.mounts.push((base.at.clone(), path));
    }
    for (variable, tree) in folders {
        access.folders.push((variable, unpacked(*tree)?));
    }
    Ok(access)
}

/// The first way in which two sets of named things differ.
fn first_difference<T: PartialEq + std::fmt::Display>(
    pinned: &BTreeMap<String, T>,
    found: &BTreeMap<String, T>,
) -> Option<String> {
    pinned
        .keys()
        .chain(found.keys())
        .find_map(|name| match (pinned.get(name), found.get(name)) {
            (Some(pinned), Some(found)) => {
                (pinned != found).then(|| format!("{name} is {found}, not {pinned}"))
            }
            (Some(_), None) => Some(format!("{name} is missing")),
            _ => Some(format!("{name} is new")),
        })
}
