//! The private state folder: who has the machine, and how to put it back.
//!
//! Restoring needs the journal alone, so it works after a power cut and without the project.

use super::production::Production;
use crate::base::files::{self, Durability};
use crate::base::process::Identity;
use crate::base::{Context, Error, Result};
use crate::engine::Digest;
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::PathBuf;

pub fn folder() -> PathBuf {
    let given = std::env::var_os("XDG_STATE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    given
        .unwrap_or_else(|| {
            std::env::home_dir()
                .unwrap_or("/".into())
                .join(".local/state")
        })
        .join("mmbt")
}

/// A path in the folder, which is made if need be, for its owner alone.
fn private(name: &str) -> Result<PathBuf> {
    let folder = folder();
    if !folder.is_dir() {
        files::create_folders_synced(folder.parent().unwrap_or(&folder))?;
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
            .context(folder.display())?;
        files::sync_folder(folder.parent().unwrap_or(&folder))?;
    }
    Ok(folder.join(name))
}

pub fn write_private(name: &str, bytes: &[u8]) -> Result<PathBuf> {
    let path = private(name)?;
    files::write_with(&path, Durability::Synced, |file| {
        file.set_permissions(std::fs::Permissions::from_mode(0o600))?;
        Ok(std::io::Write::write_all(file, bytes)?)
    })?;
    Ok(path)
}

fn read_private<T: DeserializeOwned>(name: &str) -> Result<Option<T>> {
    let path = folder().join(name);
    // A folder that cannot even be looked into holds no lease of this user's.
    let bytes = if path.exists() {
        files::read_if_present(&path)?
    } else {
        None
    };
    bytes
        .map(|bytes| serde_json::from_slice(&bytes).context(path.display()))
        .transpose()
}

/// The machine, if nobody else has it. It is free again when the file is closed.
pub fn try_lock_machine() -> Result<Option<File>> {
    let lock = files::open_lock(&private("machine.lock")?)?;
    Ok(files::try_lock(&lock)?.then_some(lock))
}

/// Every keeper of a server under a lease holds a shared lock on this file until its server is gone.
pub fn presence() -> Result<PathBuf> {
    private("servers.lock").and_then(|path| files::open_lock(&path).map(|_| path))
}

/// Locked while production's `stop` or `start` runs.
pub fn switch_lock() -> Result<File> {
    files::open_lock(&private("switch.lock")?)
}

pub fn log_path() -> PathBuf {
    folder().join("production.log")
}

pub fn open_log() -> Result<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let log = File::options()
        .create(true)
        .append(true)
        .read(true)
        .mode(0o600)
        .open(private("production.log")?);
    Ok(log.or_else(|_| File::options().read(true).write(true).open("/dev/null"))?)
}

/// What a build asks of its guardian.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub id: String,
    pub owner: Option<Identity>,
    pub project: PathBuf,
    pub path_variable: String,
    pub production: Option<Production>,
    /// The UUIDs of the GPUs whose power limits must be as they were.
    pub gpus: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedFile {
    /// With no link in it.
    pub path: PathBuf,
    /// As the pipeline names it.
    pub named: PathBuf,
    /// Where `named` points, if it is a link.
    pub link: Option<PathBuf>,
    pub digest: Digest,
    pub mode: u32,
    pub owner: (u32, u32),
}

#[derive(Serialize, Deserialize)]
pub struct Journal {
    format: Format<1>,
    pub order: Order,
    pub since: String,
    pub files: Vec<SavedFile>,
    /// In milliwatts, by UUID.
    pub power_limits: BTreeMap<String, u32>,
}

const JOURNAL: &str = "lease/journal.json";

impl SavedFile {
    fn save(named: PathBuf) -> Result<Self> {
        let (path, link) = (fs_err::canonicalize(&named)?, named.read_link().ok());
        let bytes = files::read_if_present(&path)?.unwrap_or_default();
        let (meta, digest) = (fs_err::metadata(&path)?, Digest::of(&bytes));
        write_private(&format!("lease/{}", digest.hex()), &bytes)?;
        Ok(Self {
            path,
            named,
            link,
            digest,
            mode: meta.mode() & 0o7777,
            owner: (meta.uid(), meta.gid()),
        })
    }

    pub fn copy(&self) -> PathBuf {
        folder().join("lease").join(self.digest.hex())
    }
}

impl Journal {
    /// Writes down how things stand, before anything is changed.
    pub fn open(order: Order) -> Result<Self> {
        let named = order
            .production
            .iter()
            .flat_map(|production| &production.files);
        let files = named
            .map(|path| SavedFile::save(order.project.join(path)).context("production.files"))
            .collect::<Result<_>>()?;
        let gpus = super::gpu::named(&order.gpus)?.into_iter();
        let power_limits = gpus
            .filter_map(|gpu| Some((gpu.uuid.clone(), gpu.power_limit_mw()?)))
            .collect();
        let journal = Self {
            format: Format::FIRST,
            order,
            since: crate::base::now(),
            files,
            power_limits,
        };
        write_private(JOURNAL, &pretty_json(&journal)?)?;
        Ok(journal)
    }

    pub fn read() -> Result<Option<Self>> {
        read_private(JOURNAL).map_err(|error: Error| {
            error.hint("put production back by hand, and then run `mmbt restore --forget`")
        })
    }

    /// This file exists once production's `start` has succeeded, and only its checks are left.
    pub fn started_mark(&self) -> PathBuf {
        folder().join(format!("lease/started-{}", self.order.id))
    }

    /// Whether the build that took the lease still runs.
    pub fn is_owned(&self) -> bool {
        self.order.owner.is_some_and(Identity::is_alive)
    }

    pub fn restoration(&self, steps: Vec<Step>) -> Restoration {
        let (lease, ok) = (self.order.id.clone(), steps.iter().all(|step| step.ok));
        Restoration {
            format: Format::FIRST,
            lease,
            ok,
            after_crash: !self.is_owned(),
            steps,
        }
    }

    pub fn close() -> Result<()> {
        let folder = folder();
        if folder.join(JOURNAL).exists() {
            fs_err::remove_file(folder.join(JOURNAL))?;
            files::sync_folder(&folder.join("lease"))?;
        }
        files::remove_tree(&folder.join("lease"))
    }
}

/// One thing that was done or checked to put the machine back. It names nothing of production's.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub step: String,
    /// Of the file, or of the command or check as it was typed.
    pub digest: Option<Digest>,
    pub ok: bool,
}

/// How a lease ended. It waits in the state folder until the project's ledger takes it in.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Restoration {
    pub format: Format<1>,
    pub lease: String,
    pub ok: bool,
    /// The build that took the lease was gone by then.
    pub after_crash: bool,
    pub steps: Vec<Step>,
}

impl Restoration {
    pub fn read(lease: &str) -> Result<Option<Self>> {
        if lease.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            read_private(&format!("restored/{lease}.json"))
        } else {
            Ok(None)
        }
    }

    pub fn save(&self) -> Result<()> {
        write_private(
            &format!("restored/{}.json", self.lease),
            &pretty_json(self)?,
        )
        .map(drop)
    }
}
