//! Derive nodes: their outputs are published, cached by key, and made again when edited or lost.

use super::store::Slot;
use super::{Digest, Folder, Inputs, Job, Key, Recall, Stamp, Value, Values, Work};
use crate::base::files::{self, Durability};
use crate::base::{Error, Result, blocking, console};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub use super::output_record::{Index, OutputRecord};

/// What a derive node made.
#[derive(Default, Serialize, Deserialize)]
pub struct Derived {
    /// By path. One of them is the node's main file.
    pub files: Vec<(String, Vec<u8>)>,
    pub tag: Option<String>,
    /// Why the result is only good until the next build, which tries again.
    pub problem: Option<String>,
    /// The main file as it was before it was written, which spares the nodes after this one parsing
    /// it.
    #[serde(skip)]
    pub detail: Option<Arc<dyn std::any::Any + Send + Sync>>,
}

/// How a node treats a result of its own that has a problem.
#[derive(Clone, Copy, PartialEq)]
pub enum OnProblem {
    Fail,
    /// Another node has the last word.
    Accept,
}

#[async_trait::async_trait]
pub trait Derive: Send + Sync + 'static {
    /// The output that stands for the node, and holds its stamp.
    fn main_file(&self) -> String;

    fn stamp_in(&self, main_file: &[u8]) -> Option<Stamp> {
        serde_json::from_slice(main_file).ok()
    }

    fn inputs(&self, values: &Values) -> Result<Inputs>;

    fn on_problem(&self) -> OnProblem {
        OnProblem::Fail
    }

    /// Whether it runs a user's program, which might not give the same tag twice.
    fn can_flake(&self) -> bool {
        false
    }

    /// Whether its outputs are worth a copy in the cache. Others are made again faster than they
    /// are copied.
    fn is_costly(&self) -> bool {
        self.can_flake()
    }

    /// Whether the sealed output is stale by its stage's version alone, and may stand where it
    /// cannot be made again.
    fn is_upgrade(&self, _earlier: &Stamp, _now: &Stamp) -> bool {
        false
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived>;
}

/// Makes a `Derive` a node's work.
pub struct Cached<D> {
    folder: Arc<Folder>,
    node: String,
    derive: Arc<D>,
}

impl<D: Derive> Cached<D> {
    pub fn new(folder: &Arc<Folder>, node: String, derive: D) -> Self {
        Self {
            folder: folder.clone(),
            node,
            derive: Arc::new(derive),
        }
    }

    fn slot(&self, key: Key) -> Option<Slot> {
        if !self.derive.is_costly() {
            return None;
        }
        Some(self.folder.store.slot(&self.folder.name, &self.node, key))
    }

    fn record(&self, key: Key, derived: &Derived) -> Arc<OutputRecord> {
        let files = derived
            .files
            .iter()
            .map(|(path, bytes)| (path.clone(), Digest::of(bytes)))
            .collect();
        Arc::new(OutputRecord {
            node: self.node.clone(),
            key,
            files,
            tag: derived.tag.clone(),
            problem: derived.problem.clone(),
        })
    }

    fn is_settled(&self, problem: &Option<String>) -> bool {
        problem.is_none() || self.derive.on_problem() == OnProblem::Accept
    }

    fn first_mismatch<'r>(&self, record: &'r OutputRecord) -> Option<&'r String> {
        for (path, digest) in record.files.iter() {
            if self.folder.digest_on_disk(path) != Some(*digest) {
                return Some(path);
            }
        }
        None
    }

    /// Whether the output is settled, and all its files are on disk as recorded.
    fn is_usable(&self, record: &OutputRecord) -> bool {
        self.is_settled(&record.problem) && self.first_mismatch(record).is_none()
    }

    /// An output made since the last seal, by a build that was cut or that had a narrower target.
    fn unsealed(&self, key: Key, slot: Option<Slot>) -> Option<Arc<OutputRecord>> {
        if let Some(slot) = slot {
            let derived = self.folder.store.get(slot)?;
            return Some(self.record(key, &derived));
        }
        self.folder
            .unsealed_outputs()
            .get(&self.node)
            .filter(|record| record.key == key)
            .cloned()
    }

    fn sealed(&self, key: Key) -> Option<&Arc<OutputRecord>> {
        self.folder
            .sealed_outputs()
            .get(&self.node)
            .filter(|record| record.key == key)
    }

    fn resolve(&self, record: Arc<OutputRecord>) -> Result<Value> {
        let main = self.derive.main_file();
        let digest = *record
            .files
            .get(&main)
            .ok_or_else(|| Error::failed(format!("{main} was not made")))?;
        let problem = match self.derive.on_problem() {
            OnProblem::Fail => record.problem.as_deref(),
            OnProblem::Accept => None,
        };
        let value = Value {
            file: Some(main.into()),
            tag: record.tag.as_deref().map(Arc::from),
            problem: problem.map(Arc::from),
            ..Value::new(digest)
        };

        if self.derive.can_flake() && record.problem.is_none() {
            self.folder.tags.remember(record.key, record.tag.as_deref());
        }
        self.folder.current.lock().push(record);
        Ok(value)
    }

    fn why_stale(&self, stamp: &Stamp, known: Option<&OutputRecord>) -> String {
        let main = self.derive.main_file();
        let bytes = files::read_if_present(&self.folder.path.join(&main))
            .ok()
            .flatten();
        let earlier = bytes
            .as_deref()
            .and_then(|bytes| self.derive.stamp_in(bytes));
        if let Some(changes) = earlier.and_then(|earlier| stamp.changes_since(&earlier)) {
            return changes;
        }

        match (known.and_then(|record| self.first_mismatch(record)), known) {
            (Some(path), _) if self.folder.path.join(path).exists() => format!("{path} was edited"),
            (Some(path), _) => format!("{path} is missing"),
            (None, Some(_)) => "it had no verdict last time".to_owned(),
            (None, None) if bytes.is_some() => format!("no seal vouches for {main}"),
            (None, None) => "not made yet".to_owned(),
        }
    }

    /// The whole and settled output that an earlier version of the stage sealed for the same
    /// inputs.
    fn sealed_before_upgrade(&self, stamp: &Stamp) -> Option<Arc<OutputRecord>> {
        let record = self.folder.sealed_outputs().get(&self.node)?;
        if !self.is_usable(record) {
            return None;
        }
        let main = self.derive.main_file();
        let bytes = self
            .folder
            .read_checked(&main, *record.files.get(&main)?)
            .ok()?;
        let earlier = self.derive.stamp_in(&bytes)?;
        if !self.derive.is_upgrade(&earlier, stamp) {
            return None;
        }
        Some(record.clone())
    }

    /// An upgrade must not fail a build that an earlier mmbt found up to date.
    fn keep_sealed_or_fail(&self, stamp: &Stamp, error: Error) -> Result<Value> {
        if error.is_interrupt() {
            return Err(error);
        }
        let Some(record) = self.sealed_before_upgrade(stamp) else {
            return Err(error);
        };
        console::warn(format_args!(
            "{} stands as an earlier mmbt sealed it, since it cannot be made again here: {}",
            self.folder.shown(&self.derive.main_file()),
            error.with_hint()
        ));
        self.resolve(record)
    }

    /// A pure function cannot give two answers to one question, so the sealed one stands.
    fn refuse_if_flaky(&self, record: &OutputRecord) -> Result<()> {
        let sealed = self
            .sealed(record.key)
            .filter(|sealed| sealed.problem.is_none());
        let before = sealed
            .and_then(|sealed| sealed.tag.clone())
            .or_else(|| self.folder.tags.sealed(&self.folder.ledger(), record.key));
        let (Some(before), Some(now)) = (&before, &record.tag) else {
            return Ok(());
        };
        if before == now {
            return Ok(());
        }

        let file = self.folder.shown(&self.derive.main_file());
        let (what, remedy) = match &record.problem {
            Some(problem) => (problem.as_str(), "mend that"),
            None => ("the grader is flaky", "mend the grader"),
        };
        let message = format!(
            "{file} was sealed as `{before}`, and the same inputs now give `{now}`: {what}"
        );
        let hint = format!("nothing was replaced; put the file back from git, or {remedy}");
        Err(Error::failed(message).hint(hint))
    }

    /// Writes what was derived to the cache and to the folder.
    fn publish(&self, key: Key, slot: Option<Slot>, derived: Derived) -> Result<Value> {
        let record = self.record(key, &derived);
        self.refuse_if_flaky(&record)?;

        if let Some(slot) = slot {
            self.folder.store.put(slot, &derived)?;
        }
        for (path, bytes) in &derived.files {
            let recorded = record.files.get(path).copied();
            let digest = recorded.unwrap_or_else(|| Digest::of(bytes));
            self.folder
                .write(path, bytes, digest, Durability::Remakeable)?;
        }
        Ok(Value {
            detail: derived.detail,
            ..self.resolve(record)?
        })
    }
}

#[async_trait::async_trait]
impl<D: Derive> Work for Cached<D> {
    fn inputs(&self, values: &Values) -> Result<Inputs> {
        self.derive.inputs(values)
    }

    fn recall(&self, stamp: &Stamp, _: &Values) -> Result<Recall> {
        // Asking for the slot marks it as in use, so that comes before any return.
        let slot = self.slot(stamp.key);
        let sealed = self.sealed(stamp.key);
        if let Some(record) = sealed
            && self.is_usable(record)
        {
            return self.resolve(record.clone()).map(Recall::Fresh);
        }

        let unsealed = self.unsealed(stamp.key, slot);
        if let Some(record) = &unsealed
            && self.is_usable(record)
            && self.refuse_if_flaky(record).is_ok()
        {
            return self.resolve(record.clone()).map(Recall::Fresh);
        }

        let known = sealed.or(unsealed.as_ref()).map(Arc::as_ref);
        Ok(Recall::Stale(self.why_stale(stamp, known)))
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let key = job.stamp.key;
        let slot = self.slot(key);
        let cached = slot
            .and_then(|slot| self.folder.store.get::<Derived>(slot))
            .filter(|derived| self.is_settled(&derived.problem));
        let derived = match cached {
            Some(derived) => derived,
            None => match self.derive.clone().derive(&job).await {
                Ok(derived) => derived,
                Err(error) => return self.keep_sealed_or_fail(&job.stamp, error),
            },
        };

        // A problem that an upgrade brings to light fails the next build, and not the one that
        // reports it.
        let is_excused =
            derived.problem.is_some() && self.sealed_before_upgrade(&job.stamp).is_some();
        blocking(move || {
            let mut value = self.publish(key, slot, derived)?;
            if is_excused {
                value.problem = None;
            }
            Ok(value)
        })
        .await
    }
}
