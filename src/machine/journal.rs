//! The journal of a lease: who has the machine, and how to put it back.
//!
//! Restoring needs the journal alone, so it works after a power cut and without the project.

pub use super::state::{presence, try_lock_machine};

use super::production::Production;
use super::state::{folder, read_private, write_private};
use crate::base::files;
use crate::base::process::Identity;
use crate::base::{Context, Error, Result};
use crate::engine::Digest;
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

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
        let path = fs_err::canonicalize(&named)?;
        let link = named.read_link().ok();
        let bytes = files::read_if_present(&path)?.unwrap_or_default();
        let meta = fs_err::metadata(&path)?;
        let digest = Digest::of(&bytes);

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
        let mut files = Vec::new();
        if let Some(production) = &order.production {
            for path in &production.files {
                files.push(SavedFile::save(order.project.join(path)).context("production.files")?);
            }
        }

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
        Restoration {
            format: Format::FIRST,
            lease: self.order.id.clone(),
            ok: steps.iter().all(|step| step.ok),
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
