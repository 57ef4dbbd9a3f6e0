//! Makes a folder's `report.html` from its plan, and its scorecard or its comparison.

use super::{compare, scorecard};
use crate::base::{Context, Error, Result, blocking};
use crate::engine::derive::{Derive, Derived};
use crate::engine::evidence::RECEIPT;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Digest, Folder, Inputs, Job, Output, Stamp, Values};
use crate::machine::telemetry;
use crate::plan::Plan;
use crate::report::bundle;
use crate::report::html::campaign::{self, Sources};
use crate::report::html::{self, power};
use crate::results::comparison::{Comparison, FILE as COMPARISON};
use crate::results::scorecard::{FILE as SCORECARD, Scorecard};
use crate::workloads::items::log::REPLIES_FILE;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Any change to a page's text, style or script needs a new version.
pub const STAGE: Stage = Stage::new("report", 3, Kind::Derive);
pub const NODE: &str = "report";

/// What a page is about.
pub enum Subject {
    Campaign(Arc<Scorecard>),
    Comparison(Box<Comparison>),
}

impl Subject {
    /// The node that makes it, and its file.
    pub fn source(plan: &Plan) -> (&'static str, &'static str) {
        if plan.design.compare.is_some() {
            (compare::NODE, COMPARISON)
        } else {
            (scorecard::NODE, SCORECARD)
        }
    }

    pub fn read(folder: &Folder, plan: &Plan, digest: Option<Digest>) -> Result<Self> {
        let (_, file) = Self::source(plan);
        let digest =
            digest.ok_or_else(|| Error::failed(format!("{} was not made", folder.shown(file))))?;
        Ok(match plan.design.compare {
            Some(_) => Self::Comparison(folder.read_json(file, digest)?),
            None => Self::Campaign(folder.read_json(file, digest)?),
        })
    }

    /// A page has its subject's tables and words, which the version of that stage stands for.
    pub fn is_older(&self) -> bool {
        match self {
            Self::Campaign(card) => card.stamp.stage_version < scorecard::STAGE.version,
            Self::Comparison(comparison) => comparison.stamp.stage_version < compare::STAGE.version,
        }
    }

    pub fn render(&self, folder: &Folder, plan: &Plan, stamp: &Stamp) -> Result<Derived> {
        let files = match self {
            Self::Campaign(card) => campaign::files(&sources(folder, plan, card, stamp)?),
            Self::Comparison(comparison) => html::comparison::files(comparison, plan, stamp),
        };
        Ok(Derived {
            files: files?,
            ..Derived::default()
        })
    }
}

/// The files that hold the replies which the scorecard counts.
fn replies(folder: &Folder, card: &Scorecard) -> Result<Vec<(String, Digest)>> {
    let mut attempts = BTreeSet::new();
    for cell in card.cells.iter().filter(|cell| cell.item.is_some()) {
        attempts.extend(&cell.provenance.attempt);
    }

    let ledger = folder.ledger();
    let mut files = Vec::new();
    for attempt in attempts.into_iter().filter_map(|name| ledger.attempt(name)) {
        files.push((
            attempt.path_of(REPLIES_FILE),
            attempt.digest_of(REPLIES_FILE)?,
        ));
    }
    Ok(files)
}

/// The scorecard's key covers the ledger, and so the evidence that is read here.
fn sources<'a>(
    folder: &Folder,
    plan: &'a Plan,
    card: &'a Scorecard,
    stamp: &'a Stamp,
) -> Result<Sources<'a>> {
    let mut sources = Sources {
        card,
        plan,
        stamp,
        speed_receipts: Vec::new(),
        replies: replies(folder, card)?,
        power: Vec::new(),
    };
    for row in &card.operation.speed {
        let Some(attempt) = folder.ledger().attempt(&row.attempt).cloned() else {
            continue;
        };
        sources
            .speed_receipts
            .push((attempt.path_of(RECEIPT), attempt.digest_of(RECEIPT)?));
        if let Ok(digest) = attempt.digest_of(telemetry::FILE) {
            let file = attempt.path_of(telemetry::FILE);
            let samples = folder.open_checked(&file, digest)?;
            let draws = power::draws(row, samples).context(folder.shown(&file))?;
            sources.power.extend(draws);
        }
    }
    Ok(sources)
}

pub struct Render {
    pub folder: Arc<Folder>,
    pub plan: Output<Plan>,
    /// Absent for a comparison.
    pub scorecard: Option<Output<Scorecard>>,
}

#[async_trait::async_trait]
impl Derive for Render {
    fn main_file(&self) -> String {
        html::FILE.to_owned()
    }

    fn stamp_in(&self, bytes: &[u8]) -> Option<Stamp> {
        bundle::stamp_in(bytes)
    }

    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(Inputs::default())
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let plan = job.values.output(self.plan)?;
        let stamp = job.stamp.clone();
        let digest = stamp.inputs.get(Subject::source(&plan).1);
        let just_made = self.scorecard.and_then(|node| job.values.output(node).ok());
        blocking(move || {
            let subject = match just_made {
                Some(card) => Subject::Campaign(card),
                None => Subject::read(&self.folder, &plan, digest)?,
            };
            subject.render(&self.folder, &plan, &stamp)
        })
        .await
    }
}
