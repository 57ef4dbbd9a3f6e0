//! Observe nodes: each try is an attempt, with a folder of evidence and two lines in the ledger.
//!
//! The receipt is written last and names the other files, so an attempt that has one is complete
//! and can be adopted even if the ledger never heard of its end.

use super::folder::{EVIDENCE_ROOT, pretty_json};
use super::format::Format;
use super::ledger::{Attempt, Ending, Event, Files, Invalidation};
use super::{Digest, Folder, Recall, Stamp, Value};
use crate::base::files::{self, Durability};
use crate::base::{Error, Result, now, privacy, secrets};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const ROOT: &str = EVIDENCE_ROOT;
pub const RECEIPT: &str = "receipt.json";

/// They are read back, or tell of the task. All other circumstances are masked.
pub const CIRCUMSTANCES_KEPT_WHOLE: [&str; 7] = [
    "deployment",
    "warmup",
    "sampling",
    "programs",
    "not_archived",
    "gpus",
    "cpu",
];

/// The fields of facts and of other JSON evidence that hold free text.
const FREE_TEXT: [&str; 8] = [
    "rejected",
    "detail",
    "reason",
    "fault",
    "error",
    "content",
    "reasoning",
    "arguments",
];

fn masked(value: &impl Serialize) -> Result<Json> {
    let mut value = serde_json::to_value(value)?;
    privacy::mask_fields(&mut value, &["model"], privacy::mask_model_name);
    privacy::mask_fields(&mut value, &["model"], privacy::mask);
    privacy::mask_fields(&mut value, &FREE_TEXT, privacy::mask);
    Ok(value)
}

fn masked_circumstances(mut circumstances: Json) -> Json {
    for (name, value) in circumstances.as_object_mut().into_iter().flatten() {
        if !CIRCUMSTANCES_KEPT_WHOLE.contains(&name.as_str()) {
            privacy::mask_strings(value, privacy::mask);
        }
    }
    circumstances
}

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub format: Format<1>,
    pub attempt: String,
    pub node: String,
    #[serde(flatten)]
    pub stamp: Stamp,
    pub began: String,
    pub ended: String,
    pub mmbt: String,
    /// What was observed, in brief. The ledger repeats it.
    pub facts: Json,
    /// How and where: recorded, but no part of the key.
    pub circumstances: Json,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excluded: Option<String>,
    pub files: Files,
}

/// An attempt that has begun. If it is dropped, the next build finds it cut.
pub struct AttemptWriter {
    folder: Arc<Folder>,
    pub name: String,
    node: String,
    stamp: Stamp,
    began: String,
}

impl AttemptWriter {
    pub fn begin(folder: &Arc<Folder>, node: &str, stamp: &Stamp) -> Result<Self> {
        let mut ledger = folder.ledger.write();
        // The random part keeps the attempts of two clones apart when git merges them.
        let name = format!(
            "{ROOT}/{node}/{}-{:08x}",
            ledger.attempts_at(node).count() + 1,
            fastrand::u32(..)
        );
        let begin = Event::Begin {
            attempt: name.clone(),
            node: node.to_owned(),
            key: stamp.key,
            late: false,
        };
        let (_, line) = ledger.append(begin)?;
        drop(ledger);
        line.sync()?;

        // Synced with its files, when no slot waits for that.
        fs_err::create_dir_all(folder.path.join(&name))?;
        Ok(Self {
            folder: folder.clone(),
            name,
            node: node.to_owned(),
            stamp: stamp.clone(),
            began: now(),
        })
    }

    /// Takes up an attempt that an earlier process began, in order to end it.
    pub fn resume(folder: &Arc<Folder>, attempt: &Attempt, stamp: &Stamp, began: &str) -> Self {
        Self {
            folder: folder.clone(),
            name: attempt.folder.clone(),
            node: attempt.node.clone(),
            stamp: stamp.clone(),
            began: began.to_owned(),
        }
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path.join(&self.name).join(file)
    }

    pub fn write_json(&self, file: &str, value: &impl Serialize) -> Result<()> {
        files::write(
            &self.path(file),
            &pretty_json(&masked(value)?)?,
            Durability::Synced,
        )
    }

    /// Syncs the evidence, writes the receipt, and then enters the end in the ledger.
    pub fn end(
        self,
        facts: &impl Serialize,
        circumstances: Json,
        excluded: Option<String>,
    ) -> Result<Arc<Attempt>> {
        let receipt = Receipt {
            format: Format::FIRST,
            attempt: self.name.clone(),
            node: self.node.clone(),
            stamp: self.stamp.clone(),
            began: self.began.clone(),
            ended: now(),
            mmbt: env!("CARGO_PKG_VERSION").to_owned(),
            facts: masked(facts)?,
            circumstances: masked_circumstances(circumstances),
            excluded: excluded.as_deref().map(privacy::mask),
            files: self.folder.sync_and_list(&self.name)?,
        };
        files::write(
            &self.path(RECEIPT),
            &pretty_json(&receipt)?,
            Durability::Synced,
        )?;

        let mut files = receipt.files.clone();
        files.insert(
            RECEIPT.to_owned(),
            self.folder.store.stats.digest(&self.path(RECEIPT))?,
        );
        self.folder
            .enter_end(&self.name, ending(&receipt, files, false)?)
    }
}

fn ending(receipt: &Receipt, files: Files, adopted: bool) -> Result<Ending> {
    let facts = match &receipt.facts {
        Json::Null => None,
        facts => Some(serde_json::value::to_raw_value(facts)?),
    };
    Ok(Ending {
        files: files.into(),
        facts,
        excluded: receipt.excluded.clone(),
        adopted,
    })
}

/// An attempt as a node's value. Its receipt's digest covers all its evidence.
pub fn value_of(attempt: &Arc<Attempt>) -> Result<Value> {
    let value = Value {
        file: Some(attempt.path_of(RECEIPT).into()),
        ..Value::new(attempt.digest_of(RECEIPT)?)
    };
    Ok(value.with_detail(attempt.clone()))
}

impl Folder {
    pub fn receipt(&self, attempt: &Attempt) -> Result<Receipt> {
        self.read_json(&attempt.path_of(RECEIPT), attempt.digest_of(RECEIPT)?)
    }

    pub fn recall_observation(&self, node: &str, stamp: &Stamp) -> Result<Recall> {
        let result = self.ledger().result_at(node, stamp.key).cloned();
        match result {
            Some(attempt) => Ok(Recall::Fresh(value_of(&attempt)?)),
            None => Ok(Recall::Stale(self.why_unobserved(node, stamp))),
        }
    }

    /// Why no attempt at `node` will do, when none under this key is valid.
    pub fn why_unobserved(&self, node: &str, stamp: &Stamp) -> String {
        let ledger = self.ledger();
        let under_key = ledger
            .attempts_at(node)
            .rev()
            .find(|attempt| attempt.key == stamp.key);
        if let Some(attempt) = under_key {
            return match attempt.exclusion() {
                Some(why) => format!("its last attempt was excluded: {why}"),
                None => "an attempt has not ended".to_owned(),
            };
        }

        let earlier = ledger
            .attempts_at(node)
            .rev()
            .find(|attempt| attempt.is_valid());
        let changes =
            earlier.and_then(|attempt| stamp.changes_since(&self.receipt(attempt).ok()?.stamp));
        changes.unwrap_or_else(|| "not measured yet".to_owned())
    }

    fn sync_and_list(&self, attempt: &str) -> Result<Files> {
        let mut listed = Files::new();
        let folder = self.locate(attempt)?;
        for entry in std::fs::read_dir(&folder).into_iter().flatten() {
            let path = entry?.path();
            let name = files::name_of(&path);
            if name.starts_with(files::TEMP_PREFIX) {
                fs_err::remove_file(path)?;
            } else if path.is_file() {
                fs_err::File::open(&path)?.sync_all()?;
                listed.insert(name, self.store.stats.digest(&path)?);
            }
        }

        let parents = folder
            .ancestors()
            .skip(1)
            .take_while(|parent| parent.starts_with(&self.path));
        for parent in parents {
            if parent.is_dir() {
                files::sync_folder(parent)?;
            }
        }
        Ok(listed)
    }

    fn enter_end(&self, attempt: &str, outcome: Ending) -> Result<Arc<Attempt>> {
        self.append(Event::End {
            attempt: attempt.to_owned(),
            outcome,
        })?;
        self.ledger()
            .attempt(attempt)
            .cloned()
            .ok_or_else(|| Error::failed(format!("{attempt} is not in the ledger")))
    }

    /// Excludes an attempt by a person's decision. Its evidence stays, in whatever state it is.
    pub fn invalidate(
        &self,
        attempt: &Attempt,
        reason: &str,
        known_verdict: Option<String>,
    ) -> Result<()> {
        let recorded = attempt.ending.iter().flat_map(|ending| &ending.files);
        let found = recorded
            .map(|(name, digest)| (name, digest, self.digest_on_disk(&attempt.path_of(name))));
        let damaged = found
            .filter(|(_, digest, found)| *found != Some(**digest))
            .map(|(name, _, found)| (name.clone(), found))
            .collect();
        let invalidation = Invalidation {
            reason: secrets::redact(reason).into_owned(),
            known_verdict,
            damaged,
        };
        self.append(Event::Invalidate {
            attempt: attempt.folder.clone(),
            invalidation,
        })?;
        Ok(())
    }

    /// Brings the ledger up to date with the disk after a crash or a merge. Returns what it
    /// entered.
    pub fn recover(&self) -> Result<Vec<Arc<Attempt>>> {
        if self.ledger().is_torn() {
            self.ledger.write().open_for_writing()?;
        }
        self.exclude_misnamed()?;

        for name in self.unknown_attempts()? {
            let receipt = self.intact_receipt(&name, &self.sync_and_list(&name)?);
            let node = name[ROOT.len() + 1..]
                .rsplit_once('/')
                .map_or("", |(node, _)| node)
                .to_owned();
            let key = receipt.map_or(super::Key([0; 32]), |receipt| receipt.stamp.key);
            self.append(Event::Begin {
                attempt: name,
                node,
                key,
                late: true,
            })?;
        }

        let open: Vec<_> = self
            .ledger()
            .attempts()
            .iter()
            .filter(|attempt| attempt.ending.is_none())
            .cloned()
            .collect();
        open.iter().map(|attempt| self.close(attempt)).collect()
    }

    /// Ends an open attempt: adopts it if its receipt is intact, and excludes it otherwise.
    fn close(&self, attempt: &Attempt) -> Result<Arc<Attempt>> {
        let mut files = self.sync_and_list(&attempt.folder)?;
        if let Some(receipt) = self.intact_receipt(&attempt.folder, &files)
            && receipt.stamp.key == attempt.key
        {
            files.extend(receipt.files.clone());
            return self.enter_end(&attempt.folder, ending(&receipt, files, true)?);
        }

        let reason = if attempt.entered_late {
            "it was found on disk without an intact receipt"
        } else {
            "mmbt was killed during the attempt"
        };
        let outcome = Ending {
            files: files.into(),
            facts: None,
            excluded: Some(reason.to_owned()),
            adopted: false,
        };
        self.enter_end(&attempt.folder, outcome)
    }

    /// mmbt 0.1.0 masked a key even in an attempt's name, so that its ledger names a folder which
    /// never was.
    fn exclude_misnamed(&self) -> Result<()> {
        let mut misnamed = Vec::new();
        for attempt in self
            .ledger()
            .attempts()
            .iter()
            .filter(|attempt| attempt.folder.contains(secrets::MASK))
        {
            if attempt.files().next().is_some() && !self.path.join(&attempt.folder).exists() {
                misnamed.push(attempt.clone());
            }
        }
        for attempt in misnamed {
            self.invalidate(&attempt, "mmbt entered it under a masked name", None)?;
        }
        Ok(())
    }

    /// It may name files that are absent: a merge does not bring those that are kept out of git.
    fn intact_receipt(&self, attempt: &str, found: &Files) -> Option<Receipt> {
        let receipt: Receipt = self
            .read_json(&format!("{attempt}/{RECEIPT}"), *found.get(RECEIPT)?)
            .ok()?;
        let names_all = found
            .iter()
            .all(|(name, digest)| name == RECEIPT || receipt.files.get(name) == Some(digest));
        let is_sound = receipt.attempt == attempt
            && receipt.stamp.is_consistent()
            && !receipt.files.contains_key(RECEIPT);
        if !is_sound || !names_all {
            return None;
        }
        Some(receipt)
    }

    /// Attempts' folders that the ledger lacks, in the order in which they were made.
    pub(super) fn unknown_attempts(&self) -> Result<Vec<String>> {
        let root = self.path.join(ROOT);
        if !root.is_dir() || self.evidence_is_known_intact() {
            return Ok(Vec::new());
        }

        let ledger = self.ledger();
        let mut unknown = Vec::new();
        let mut walk = walkdir::WalkDir::new(root).into_iter();
        while let Some(entry) = walk.next().transpose()? {
            if !entry.file_type().is_dir() {
                continue;
            }
            let Some(ordinal) = ordinal_of(entry.path()) else {
                continue;
            };
            let name = entry
                .path()
                .strip_prefix(&self.path)
                .unwrap_or(entry.path())
                .to_string_lossy();
            if ledger.attempt(&name).is_some() {
                walk.skip_current_dir();
            } else if files::visible_entries(entry.path())?
                .iter()
                .any(|path| path.is_file())
            {
                unknown.push((ordinal, name.into_owned()));
            }
        }
        unknown.sort();
        Ok(unknown.into_iter().map(|(_, name)| name).collect())
    }
}

fn ordinal_of(folder: &Path) -> Option<u32> {
    let (ordinal, random) = folder.file_name()?.to_str()?.split_once('-')?;
    if random.len() != 8 || u32::from_str_radix(random, 16).is_err() {
        return None;
    }
    ordinal.parse().ok()
}

/// Stands in where a node's value has no content of its own.
pub fn no_content() -> Value {
    Value::new(Digest::of(""))
}
