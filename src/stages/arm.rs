//! Copies an arm's scorecard into a comparison's folder, with the files that tie it to the arm's seal.
//!
//! So a comparison is made, and verified, from its own folder alone.

use super::{audit, scorecard};
use crate::base::{Context, Error, Result, blocking, files};
use crate::compare::arm::Arm;
use crate::engine::derive::{Derive, Derived};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::{self, Seal};
use crate::engine::{Digest, Folder, Inputs, Job, Stamp, Values, seal};
use crate::plan::{Plan, record};
use crate::results::scorecard::{FILE as SCORECARD, Scorecard};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("arm", 1, Kind::Derive);
pub const ROOT: &str = "arms/";
pub const RECORD_FILE: &str = "arm.json";
pub const SEAL_INPUT: &str = "seal";
/// The last line of the arm's ledger.
const SEAL_FILE: &str = "seal.json";

pub fn node(arm: &str) -> String {
    format!("arm/{arm}")
}

pub fn path(arm: &str, file: &str) -> String {
    format!("{ROOT}{arm}/{file}")
}

/// The last line of a folder's ledger, if it is as short as a seal.
pub fn last_line(folder: &Path) -> Result<Vec<u8>> {
    let (mut ledger, mut end) = (
        files::open_regular(&folder.join(ledger::FILE))
            .context(folder.join(ledger::FILE).display())?,
        Vec::new(),
    );
    ledger.seek(SeekFrom::Start(
        ledger.metadata()?.len().saturating_sub(1024),
    ))?;
    ledger.take(1024).read_to_end(&mut end)?;
    Ok(end
        .split_inclusive(|byte| *byte == b'\n')
        .next_back()
        .unwrap_or_default()
        .to_vec())
}

/// An arm's results, each file known to be the one that its seal covers.
pub struct Sealed {
    pub seal: Digest,
    pub plan: Plan,
    pub card: Scorecard,
    /// The audit's. They name each result's receipt.
    pub audited: Inputs,
}

type Copies = Vec<(&'static str, Vec<u8>)>;

fn follow_chain(
    from: &Path,
    seal_line: Vec<u8>,
    seal: Digest,
    plan_path: fn(Digest) -> String,
) -> Result<(Sealed, Copies)> {
    let sealed = serde_json::from_slice::<serde_json::Value>(&seal_line)
        .and_then(|mut line| serde_json::from_value::<Seal>(line["event"]["seal"].take()));
    let sealed = sealed
        .ok()
        .filter(|_| Digest::of(&seal_line) == seal)
        .ok_or_else(|| Error::failed(format!("it does not end with the seal {seal}")))?;
    let index = seal::read_index(from, sealed).context(seal::INDEX)?;
    let read = |file: &str, expected: Option<Digest>| {
        let bytes = files::read_if_present(&from.join(file))?
            .filter(|bytes| Some(Digest::of(bytes)) == expected);
        bytes.ok_or_else(|| {
            Error::failed(format!(
                "its seal covers no {file} like the one that is there"
            ))
        })
    };
    let output = |node: &str, file: &str| {
        read(
            file,
            index
                .get(node)
                .and_then(|record| record.files.get(file).copied()),
        )
    };
    let (card_bytes, audit_bytes) = (
        output(scorecard::NODE, SCORECARD)?,
        output(audit::NODE, audit::FILE)?,
    );
    let card: Scorecard = serde_json::from_slice(&card_bytes).context(SCORECARD)?;
    let plan = card
        .stamp
        .inputs
        .iter()
        .find(|(name, digest)| *name == record::path(*digest, record::PLAN_FILE));
    let plan_bytes = plan
        .ok_or_else(|| Error::failed("its scorecard names no plan"))
        .and_then(|(_, digest)| read(&plan_path(digest), Some(digest)))?;
    let plan: Plan = serde_json::from_slice(&plan_bytes).context(record::PLAN_FILE)?;
    plan.validation_error()
        .map_or(Ok(()), |flaw| Err(Error::failed(flaw)))?;
    let audited = serde_json::from_slice::<Stamp>(&audit_bytes)
        .context(audit::FILE)?
        .inputs;
    let copies = vec![
        (SEAL_FILE, seal_line),
        (seal::INDEX, read(seal::INDEX, Some(sealed.outputs))?),
        (SCORECARD, card_bytes),
        (audit::FILE, audit_bytes),
        (record::PLAN_FILE, plan_bytes),
    ];
    Ok((
        Sealed {
            seal,
            plan,
            card,
            audited,
        },
        copies,
    ))
}

impl Sealed {
    /// From the arm's own folder.
    pub fn original(folder: &Folder, seal: Digest) -> Result<(Self, Copies)> {
        follow_chain(&folder.path, last_line(&folder.path)?, seal, |digest| {
            record::path(digest, record::PLAN_FILE)
        })
        .context(folder.shown(""))
    }

    /// From a comparison's folder. `record` is the digest of the copy's own record.
    pub fn copied(folder: &Folder, arm: &str, record: Digest) -> Result<(Self, Copies)> {
        let stamp: Stamp = folder.read_json(&path(arm, RECORD_FILE), record)?;
        let seal = stamp.inputs.get(SEAL_INPUT).ok_or_else(|| {
            Error::failed(format!(
                "{} names no seal",
                folder.shown(&path(arm, RECORD_FILE))
            ))
        })?;
        let seal_line = folder.read_checked(&path(arm, SEAL_FILE), seal)?;
        follow_chain(&folder.locate(&path(arm, ""))?, seal_line, seal, |_| {
            record::PLAN_FILE.to_owned()
        })
        .context(folder.shown(&path(arm, "")))
    }

    pub fn arm(&self, name: &str) -> Arm {
        Arm::sealed(name, &self.plan, &self.card, self.seal)
    }
}

pub fn render(arm: &str, copies: Copies, stamp: &Stamp) -> Result<Derived> {
    #[derive(serde::Serialize)]
    struct File<'a> {
        format: Format<1>,
        arm: &'a str,
        #[serde(flatten)]
        stamp: &'a Stamp,
    }
    let files = copies.into_iter().chain([(
        RECORD_FILE,
        pretty_json(&File {
            format: Format::FIRST,
            arm,
            stamp,
        })?,
    )]);
    Ok(Derived {
        files: files
            .map(|(name, bytes)| (path(arm, name), bytes))
            .collect(),
        ..Derived::default()
    })
}

/// Fails unless a folder verifies.
pub type Vetting = fn(&Path) -> Result<()>;

pub struct CopyArm {
    pub arm: Arc<Folder>,
    /// For an arm without a pipeline here, whose seal comes by no edge and which this build has not checked.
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
            self.vetting
                .iter()
                .try_for_each(|vet| vet(&self.arm.path))?;
            let seal = stamp
                .inputs
                .get(SEAL_INPUT)
                .ok_or_else(|| Error::failed(format!("{} has no seal", self.arm.name)))?;
            render(&self.arm.name, Sealed::original(&self.arm, seal)?.1, &stamp)
        })
        .await
    }
}
