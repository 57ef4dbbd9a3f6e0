//! `pipelines/NAME.lock`: the pins, and the defaults that the campaign began with.

use super::pins::{Files, ModelPin, PreparedPin, RuntimePin, SandboxPin};
use crate::agent::PROTOCOL;
use crate::agent::limits::Limits;
use crate::base::Result;
use crate::base::files::{self, Durability};
use crate::base::yaml::{self, Document};
use crate::engine::Digest;
use crate::engine::format::Format;
use crate::serve::identity::ServerFacts;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

const HEADER: &str = "# Written by mmbt. Commit it; `mmbt pin` moves a pin.\n";

/// A pin, with the pipeline's words for it. It holds until those words change.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pinned<T> {
    pub source: String,
    pub pin: T,
    /// Facts that no key holds: an executable's version, and what an endpoint told after it was
    /// pinned.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub learned: ServerFacts,
}

impl<T> Pinned<T> {
    pub fn new(source: String, pin: T) -> Self {
        Self {
            source,
            pin,
            learned: ServerFacts::new(),
        }
    }
}

/// A table that is fetched.
#[derive(Clone, Serialize, Deserialize)]
pub struct DataPin {
    /// Of the hub's repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    pub digest: Digest,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Defaults {
    pub seed: u32,
    pub limits: Limits,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Lock {
    pub format: Format<1>,
    pub protocol: u32,
    pub defaults: Defaults,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<Pinned<ModelPin>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prepared: Option<PreparedPin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime: Option<Pinned<RuntimePin>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Pinned<SandboxPin>>,
    /// The image's id for each task with its own container, by `SUITE/TASK`. A task that is left
    /// out for now keeps its entry.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub images: BTreeMap<String, Pinned<Digest>>,
    /// By the words that name each table. One that is left out for now keeps its entry.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub data: BTreeMap<String, DataPin>,
    /// The last known content of files that a clone may lack, such as mounts and `serve.files`.
    #[serde(default, skip_serializing_if = "Files::is_empty")]
    pub files: Files,
}

impl Default for Lock {
    fn default() -> Self {
        let defaults = Defaults {
            seed: 42,
            limits: Limits::defaults(),
        };
        Self {
            format: Format::FIRST,
            protocol: PROTOCOL,
            defaults,
            model: None,
            prepared: None,
            runtime: None,
            sandbox: None,
            images: BTreeMap::new(),
            data: BTreeMap::new(),
            files: Files::new(),
        }
    }
}

pub struct LockFile {
    path: PathBuf,
    pub shown: String,
    lock: Mutex<Lock>,
    /// As last read or written, in mmbt's own spelling.
    saved: Mutex<String>,
}

impl LockFile {
    pub fn contents(&self) -> parking_lot::MutexGuard<'_, Lock> {
        self.lock.lock()
    }

    pub fn open(path: PathBuf, shown: String) -> Result<Self> {
        if !path.exists() {
            return Ok(Self {
                path,
                shown,
                lock: Mutex::default(),
                saved: Mutex::default(),
            });
        }
        let way_out = |error: crate::base::Error| {
            error.hint(
                "put the lock back from git; without one, the next build pins what is there now",
            )
        };
        let document = Document::read(&path, &shown).map_err(way_out)?;
        let lock: Lock = document.parse().map_err(way_out)?;
        if lock.protocol != PROTOCOL {
            return Err(document
                .error_at(
                    &["protocol"],
                    format_args!("this mmbt speaks agent protocol {PROTOCOL}"),
                )
                .hint("use a newer mmbt"));
        }
        Ok(Self {
            path,
            shown,
            saved: yaml::to_string(&lock)?.into(),
            lock: lock.into(),
        })
    }

    pub fn is_saved(&self) -> bool {
        yaml::to_string(&*self.lock.lock()).is_ok_and(|text| text == *self.saved.lock())
    }

    pub fn save(&self) -> Result<()> {
        let lock = self.lock.lock();
        let text = yaml::to_string(&*lock)?;
        let mut saved = self.saved.lock();
        if text != *saved {
            files::write(
                &self.path,
                format!("{HEADER}{text}").as_bytes(),
                Durability::Synced,
            )?;
            *saved = text;
        }
        Ok(())
    }
}
