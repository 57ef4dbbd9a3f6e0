//! Publishes the plan and its rule files, and refuses a plan that has drifted from its freeze.
//!
//! Whatever measures or grades waits for this node, so neither a drifted plan nor a clone that has
//! yet to pull its evidence starts a model.

use crate::base::files::{self, Durability};
use crate::base::{Error, Result, blocking};
use crate::deploy::pins::PinNodes;
use crate::engine::folder::pretty_json;
use crate::engine::graph::{Kind, Stage};
use crate::engine::kept_out::{IGNORE_FILE, IGNORE_NOTHING};
use crate::engine::ledger::{Event, Files};
use crate::engine::{Digest, Folder, Job, Recall, Stamp, Value, Values, Work};
use crate::plan::lock::LockFile;
use crate::plan::record::{self, PlanNote};
use crate::plan::rules::{Snapshots, Source};
use crate::plan::{Plan, diff};
use std::collections::BTreeMap;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("plan", 1, Kind::Derive);

/// They keep git from rewriting line ends in the folder, and from leaving out files by the user's own rules.
const GIT_FILES: [(&str, &str); 2] = [
    (".gitattributes", "* -text -filter -ident\n"),
    (IGNORE_FILE, IGNORE_NOTHING),
];

const SHOWN_DIFFERENCES: usize = 30;

pub struct Publish {
    pub folder: Arc<Folder>,
    pub draft: Arc<Plan>,
    pub snapshots: Arc<Snapshots>,
    pub pins: Option<(PinNodes, Arc<LockFile>)>,
    /// `mmbt amend` is about to put the drift on record.
    pub accepts_drift: bool,
}

impl Publish {
    fn plan(&self, values: &Values) -> Result<(Arc<Plan>, Vec<u8>)> {
        let mut plan = Plan::clone(&self.draft);
        plan.design.pins = self
            .pins
            .as_ref()
            .map(|(nodes, _)| nodes.resolve(values))
            .transpose()?;
        plan.design.mask();
        let bytes = pretty_json(&plan)?;
        Ok((Arc::new(plan), bytes))
    }

    fn refuse_drift(&self, plan: &Plan) -> Result<()> {
        let drift = record::drift(&self.folder, plan)?;
        if drift.is_empty() || self.accepts_drift {
            return Ok(());
        }
        let mut lines: String = drift
            .iter()
            .take(SHOWN_DIFFERENCES)
            .map(|line| format!("\n  {line}"))
            .collect();
        lines.extend(
            (drift.len() > SHOWN_DIFFERENCES)
                .then(|| format!("\n  and {} more", drift.len() - SHOWN_DIFFERENCES)),
        );
        Err(Error::failed(format!("the plan has drifted since it was frozen:{lines}")).hint(format!(
            "undo that, add a correction instead, or put it on record with `mmbt amend {} --reason ...`",
            self.folder.name
        )))
    }

    /// The digest of a rule file that is in place, as the ledger names it.
    fn intact(&self, path: &str) -> Option<Digest> {
        let noted = self.folder.ledger().noted_digest(path);
        noted.filter(|noted| self.folder.digest_on_disk(path) == Some(*noted))
    }

    fn why_stale(&self, plan: &Plan, digest: Digest) -> Result<Option<String>> {
        let latest = record::latest(&self.folder.ledger())?;
        if latest != Some(digest) {
            let mut lines = Vec::new();
            if let Some(earlier) =
                latest.and_then(|latest| record::read_plan(&self.folder, latest).ok())
            {
                diff::compare(
                    "",
                    &serde_json::to_value(earlier)?,
                    &serde_json::to_value(plan)?,
                    &mut lines,
                );
            }
            let places: Vec<_> = lines
                .iter()
                .filter_map(|line| line.trim_start_matches("design.").split(": ").next())
                .take(4)
                .collect();
            return Ok(Some(if places.is_empty() {
                "not published yet".to_owned()
            } else {
                format!("{} changed", places.join(", "))
            }));
        }
        let plan_path = record::path(digest, record::PLAN_FILE);
        let mut paths = self
            .snapshots
            .files
            .keys()
            .map(String::as_str)
            .chain(GIT_FILES.map(|(name, _)| name))
            .chain([plan_path.as_str()]);
        let unsaved = self
            .pins
            .as_ref()
            .filter(|(_, lock)| !lock.is_saved())
            .map(|(_, lock)| format!("{} is out of date", lock.shown));
        Ok(paths
            .find(|path| self.intact(path).is_none())
            .map(|path| format!("{path} was edited or is missing"))
            .or(unsaved))
    }

    fn publish(&self, plan_bytes: Vec<u8>) -> Result<()> {
        let digest = Digest::of(&plan_bytes);
        let mut own: BTreeMap<_, _> = GIT_FILES
            .map(|(name, text)| (name.to_owned(), Source::Bytes(text.into())))
            .into();
        own.insert(
            record::path(digest, record::PLAN_FILE),
            Source::Bytes(plan_bytes),
        );
        let mut new = Files::new();
        for (path, source) in own
            .iter()
            .chain(&self.snapshots.files)
            .filter(|(path, _)| self.intact(path).is_none())
        {
            let file = self.folder.locate(path)?;
            files::write_with(&file, Durability::Synced, |file| source.write_to(file))?;
            let written = self.folder.store.stats.digest(&file)?;
            if self.folder.ledger().noted_digest(path) != Some(written) {
                new.insert(path.clone(), written);
            }
        }
        let latest = record::latest(&self.folder.ledger())?;
        if !new.is_empty() || latest != Some(digest) {
            let note = PlanNote::of(digest).as_note(record::PLAN)?;
            self.folder
                .append(Event::Note(crate::engine::ledger::Note {
                    files: new,
                    ..note
                }))?;
        }
        self.pins.iter().try_for_each(|(_, lock)| lock.save())
    }
}

fn value_of(plan: Arc<Plan>, digest: Digest) -> Value {
    Value {
        file: Some(record::path(digest, record::PLAN_FILE).into()),
        ..Value::new(digest)
    }
    .with_detail(plan)
}

#[async_trait::async_trait]
impl Work for Publish {
    fn recall(&self, _: &Stamp, values: &Values) -> Result<Recall> {
        self.folder.confirm_pulled(None)?;
        let (plan, bytes) = self.plan(values)?;
        let digest = Digest::of(bytes);
        // The frozen plan's own file may be the one that needs putting back.
        let committed = record::commitments(&self.folder.ledger())
            .pop()
            .map(|last| last.data::<PlanNote>())
            .transpose()?;
        if committed.is_some_and(|committed| committed.plan != digest) {
            self.refuse_drift(&plan)?;
        }
        Ok(self
            .why_stale(&plan, digest)?
            .map_or_else(|| Recall::Fresh(value_of(plan, digest)), Recall::Stale))
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let (plan, bytes) = self.plan(&job.values)?;
        let digest = Digest::of(&bytes);
        blocking(move || self.publish(bytes)).await?;
        Ok(value_of(plan, digest))
    }
}
