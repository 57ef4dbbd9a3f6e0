//! Copies an arm's scorecard into a comparison's folder, with the files that tie it to the arm's
//! seal.
//!
//! So a comparison is made, and verified, from its own folder alone.

use super::{audit, scorecard};
use crate::base::{Context, Error, Result, blocking, files};
use crate::compare::arm::Arm;
use crate::engine::derive::{Derive, Derived, Index};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::{self, Seal};
use crate::engine::{Digest, Folder, Inputs, Job, NodeId, Stamp, Values, seal};
use crate::plan::{Plan, record};
use crate::results::scorecard::{FILE as SCORECARD, Scorecard};
use crate::sandbox;
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("arm", 1, Kind::Derive);
pub const ROOT: &str = "arms/";
pub const RECORD_FILE: &str = "arm.json";
pub const SEAL_INPUT: &str = "seal";
/// The last line of the arm's ledger.
const SEAL_FILE: &str = "seal.json";
const MAX_SEAL_BYTES: u64 = 1024;

pub fn node(arm: &str) -> String {
    format!("arm/{arm}")
}

pub fn path(arm: &str, file: &str) -> String {
    format!("{ROOT}{arm}/{file}")
}

/// The last line of a folder's ledger, if it is as short as a seal.
pub fn last_line(folder: &Path) -> Result<Vec<u8>> {
    let file = folder.join(ledger::FILE);
    let mut ledger = files::open_regular(&file).context(file.display())?;
    let start = ledger.metadata()?.len().saturating_sub(MAX_SEAL_BYTES);
    ledger.seek(SeekFrom::Start(start))?;

    let mut end = Vec::new();
    ledger.take(MAX_SEAL_BYTES).read_to_end(&mut end)?;
    let line = end.split_inclusive(|byte| *byte == b'\n').next_back();
    Ok(line.unwrap_or_default().to_vec())
}

/// An arm's results, each file known to be the one that its seal covers. The scorecard is not kept,
/// since several of a large data set would fill the memory.
pub struct SealedArm {
    pub seal: Digest,
    pub plan: Plan,
    pub arm: Arm,
    /// The scorecard's. They name each file of grades.
    pub counted: Inputs,
    /// The audit's. They name each result's receipt.
    pub audited: Inputs,
    attempts: AttemptsByTask,
}

/// Each cell's replicate and attempt, by suite and task.
type AttemptsByTask = HashMap<(String, String), Vec<(u32, String)>>;

/// By their names in the copy's folder.
type CopiedFiles = Vec<(&'static str, Vec<u8>)>;

fn parse_seal(line: &[u8], digest: Digest) -> Option<Seal> {
    if Digest::of(line) != digest {
        return None;
    }
    let mut line: serde_json::Value = serde_json::from_slice(line).ok()?;
    serde_json::from_value(line["event"]["seal"].take()).ok()
}

fn read_covered(from: &Path, file: &str, expected: Option<Digest>) -> Result<Vec<u8>> {
    match files::read_if_present(&from.join(file))? {
        Some(bytes) if Some(Digest::of(&bytes)) == expected => Ok(bytes),
        _ => Err(Error::failed(format!(
            "its seal covers no {file} like the one that is there"
        ))),
    }
}

fn read_output(from: &Path, index: &Index, node: &str, file: &str) -> Result<Vec<u8>> {
    let expected = index.get(node).and_then(|record| record.files.get(file));
    read_covered(from, file, expected.copied())
}

fn plan_digest(card: &Scorecard) -> Result<Digest> {
    for (name, digest) in card.stamp.inputs.iter() {
        if name == record::path(digest, record::PLAN_FILE) {
            return Ok(digest);
        }
    }
    Err(Error::failed("its scorecard names no plan"))
}

fn attempts_by_task(card: &Scorecard) -> AttemptsByTask {
    let mut by_task = AttemptsByTask::new();
    for cell in card.cells.iter().filter(|cell| cell.item.is_none()) {
        if let Some(attempt) = &cell.provenance.attempt {
            let attempts = by_task.entry((cell.suite.clone(), cell.task.clone()));
            attempts
                .or_default()
                .push((cell.replicate, attempt.clone()));
        }
    }
    by_task
}

/// Follows the digests from a seal to its index, the scorecard and the audit, and the plan.
fn follow_chain(
    name: &str,
    from: &Path,
    seal_line: Vec<u8>,
    seal: Digest,
    plan_path: fn(Digest) -> String,
) -> Result<(SealedArm, CopiedFiles)> {
    let sealed = parse_seal(&seal_line, seal)
        .ok_or_else(|| Error::failed(format!("it does not end with the seal {seal}")))?;
    let index = seal::read_index(from, sealed).context(seal::INDEX)?;
    let card_bytes = read_output(from, &index, scorecard::NODE, SCORECARD)?;
    let audit_bytes = read_output(from, &index, audit::NODE, audit::FILE)?;
    let card: Scorecard = serde_json::from_slice(&card_bytes).context(SCORECARD)?;

    let digest = plan_digest(&card)?;
    let plan_bytes = read_covered(from, &plan_path(digest), Some(digest))?;
    let plan: Plan = serde_json::from_slice(&plan_bytes).context(record::PLAN_FILE)?;
    if let Some(message) = plan.validation_error() {
        return Err(Error::failed(message));
    }
    let audit_stamp: Stamp = serde_json::from_slice(&audit_bytes).context(audit::FILE)?;

    let index_bytes = read_covered(from, seal::INDEX, Some(sealed.outputs))?;
    let copies = vec![
        (SEAL_FILE, seal_line),
        (seal::INDEX, index_bytes),
        (SCORECARD, card_bytes),
        (audit::FILE, audit_bytes),
        (record::PLAN_FILE, plan_bytes),
    ];
    let arm = SealedArm {
        seal,
        arm: Arm::sealed(name, &plan, &card, seal),
        plan,
        attempts: attempts_by_task(&card),
        counted: card.stamp.inputs,
        audited: audit_stamp.inputs,
    };
    Ok((arm, copies))
}

impl SealedArm {
    /// From the arm's own folder.
    pub fn original(name: &str, folder: &Folder, seal: Digest) -> Result<(Self, CopiedFiles)> {
        follow_chain(
            name,
            &folder.path,
            last_line(&folder.path)?,
            seal,
            |digest| record::path(digest, record::PLAN_FILE),
        )
        .context(folder.shown(""))
    }

    /// From a comparison's folder. `record` is the digest of the copy's own record.
    pub fn copied(folder: &Folder, arm: &str, record: Digest) -> Result<(Self, CopiedFiles)> {
        let stamp: Stamp = folder.read_json(&path(arm, RECORD_FILE), record)?;
        let seal = stamp.inputs.get(SEAL_INPUT).ok_or_else(|| {
            Error::failed(format!(
                "{} names no seal",
                folder.shown(&path(arm, RECORD_FILE))
            ))
        })?;
        let seal_line = folder.read_checked(&path(arm, SEAL_FILE), seal)?;
        follow_chain(
            arm,
            &folder.locate(&path(arm, ""))?,
            seal_line,
            seal,
            |_| record::PLAN_FILE.to_owned(),
        )
        .context(folder.shown(&path(arm, "")))
    }

    /// In the scorecard's order, each with its replicate.
    pub fn attempts_at(&self, suite: &str, task: &str) -> &[(u32, String)] {
        let attempts = self.attempts.get(&(suite.to_owned(), task.to_owned()));
        attempts.map_or(&[], Vec::as_slice)
    }

    /// Where its graders' programs run.
    pub fn sandbox(&self) -> sandbox::Spec {
        let pins = self.plan.design.pins.as_ref();
        pins.map(|pins| pins.sandbox.spec.clone())
            .unwrap_or_default()
    }

    pub fn sandbox_digest(&self) -> Option<Digest> {
        Some(Digest::of_json(&self.plan.design.pins.as_ref()?.sandbox))
    }
}

/// The arms that are campaigns, by name.
pub type Copies = BTreeMap<String, Arc<SealedArm>>;

/// The copies of a comparison's arms, each read once in a build.
pub struct ArmCopies {
    pub folder: Arc<Folder>,
    pub nodes: BTreeMap<String, NodeId>,
    pub read: Mutex<Copies>,
}

impl ArmCopies {
    pub fn sealed(&self, arm: &str, values: &Values) -> Result<Arc<SealedArm>> {
        let mut read = self.read.lock();
        if !read.contains_key(arm) {
            let record = self
                .nodes
                .get(arm)
                .and_then(|node| values.get(*node))
                .ok_or_else(|| Error::failed(format!("{arm} was not copied")))?;
            let (sealed, _) = SealedArm::copied(&self.folder, arm, record.digest)?;
            read.insert(arm.to_owned(), Arc::new(sealed));
        }
        Ok(read[arm].clone())
    }
}

#[derive(serde::Serialize)]
struct ArmFile<'a> {
    format: Format<1>,
    arm: &'a str,
    #[serde(flatten)]
    stamp: &'a Stamp,
}

pub fn render(arm: &str, mut copies: CopiedFiles, stamp: &Stamp) -> Result<Derived> {
    let record = ArmFile {
        format: Format::FIRST,
        arm,
        stamp,
    };
    copies.push((RECORD_FILE, pretty_json(&record)?));
    Ok(Derived {
        files: copies
            .into_iter()
            .map(|(name, bytes)| (path(arm, name), bytes))
            .collect(),
        ..Derived::default()
    })
}

/// Fails unless a folder verifies.
pub type Vetting = fn(&Path) -> Result<()>;

pub struct CopyArm {
    pub arm: Arc<Folder>,
    /// For an arm without a pipeline here, whose seal comes by no edge and which this build has not
    /// checked.
    pub vetting: Option<Vetting>,
}

#[async_trait::async_trait]
impl Derive for CopyArm {
    fn main_file(&self) -> String {
        path(&self.arm.name, RECORD_FILE)
    }

    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(Inputs::default().with_some(SEAL_INPUT, self.vetting.and(self.arm.ledger().head())))
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let stamp = job.stamp.clone();
        blocking(move || {
            if let Some(vet) = self.vetting {
                vet(&self.arm.path)?;
            }
            let seal = stamp
                .inputs
                .get(SEAL_INPUT)
                .ok_or_else(|| Error::failed(format!("{} has no seal", self.arm.name)))?;
            let (_, copies) = SealedArm::original(&self.arm.name, &self.arm, seal)?;
            render(&self.arm.name, copies, &stamp)
        })
        .await
    }
}
