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
use crate::engine::ledger::{Event, Files, Note};
use crate::engine::{Digest, Folder, Job, Recall, Stamp, Value, Values, Work};
use crate::plan::lock::LockFile;
use crate::plan::record::{self, PlanNote};
use crate::plan::rules::{Snapshots, Source};
use crate::plan::{Plan, diff};
use std::collections::BTreeMap;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("plan", 1, Kind::Derive);

/// They keep git from rewriting line ends in the folder, and from leaving out files by the user's
/// own rules.
const GIT_FILES: [(&str, &str); 2] = [
    (".gitattributes", "* -text -filter -ident\n"),
    (IGNORE_FILE, IGNORE_NOTHING),
];

const SHOWN_DIFFERENCES: usize = 30;

pub struct Publish {
    pub folder: Arc<Folder>,
    pub unpinned_plan: Arc<Plan>,
    pub snapshots: Arc<Snapshots>,
    pub pins: Option<(PinNodes, Arc<LockFile>)>,
    /// `mmbt amend` is about to put the drift on record.
    pub accepts_drift: bool,
}

impl Publish {
    fn plan(&self, values: &Values) -> Result<(Arc<Plan>, Vec<u8>)> {
        let mut plan = Plan::clone(&self.unpinned_plan);
        plan.design.pins = match &self.pins {
            Some((nodes, _)) => Some(nodes.resolve(values)?),
            None => None,
        };
        plan.design.mask();
        let bytes = pretty_json(&plan)?;
        Ok((Arc::new(plan), bytes))
    }

    fn refuse_drift(&self, plan: &Plan) -> Result<()> {
        let drift = record::drift(&self.folder, plan)?;
        if drift.is_empty() || self.accepts_drift {
            return Ok(());
        }

        let mut message = "the plan has drifted since it was frozen:".to_owned();
        for line in drift.iter().take(SHOWN_DIFFERENCES) {
            message += &format!("\n  {line}");
        }
        if drift.len() > SHOWN_DIFFERENCES {
            message += &format!("\n  and {} more", drift.len() - SHOWN_DIFFERENCES);
        }
        Err(Error::failed(message).hint(format!(
            "undo that, add a correction instead, or put it on record with \
             `mmbt amend {} --reason ...`",
            self.folder.name
        )))
    }

    /// Whether a rule file is in place, as the ledger names it.
    fn is_intact(&self, path: &str) -> bool {
        let noted = self.folder.ledger().noted_digest(path);
        noted.is_some() && self.folder.digest_on_disk(path) == noted
    }

    /// Names the first places in which the plan differs from the `latest` published one.
    fn what_changed(&self, plan: &Plan, latest: Option<Digest>) -> Result<String> {
        let mut lines = Vec::new();
        if let Some(latest) = latest
            && let Ok(earlier) = record::read_plan(&self.folder, latest)
        {
            let earlier = serde_json::to_value(earlier)?;
            diff::compare("", &earlier, &serde_json::to_value(plan)?, &mut lines);
        }

        let places: Vec<_> = lines
            .iter()
            .filter_map(|line| line.trim_start_matches("design.").split(": ").next())
            .take(4)
            .collect();
        if places.is_empty() {
            return Ok("not published yet".to_owned());
        }
        Ok(format!("{} changed", places.join(", ")))
    }

    fn why_stale(&self, plan: &Plan, digest: Digest) -> Result<Option<String>> {
        let latest = record::latest(&self.folder.ledger())?;
        if latest != Some(digest) {
            return Ok(Some(self.what_changed(plan, latest)?));
        }

        let unsaved = match &self.pins {
            Some((_, lock)) if !lock.is_saved() => Some(format!("{} is out of date", lock.shown)),
            _ => None,
        };
        let plan_path = record::path(digest, record::PLAN_FILE);
        let paths = self
            .snapshots
            .files
            .keys()
            .map(String::as_str)
            .chain(GIT_FILES.map(|(name, _)| name))
            .chain([plan_path.as_str()]);
        for path in paths {
            if !self.is_intact(path) {
                return Ok(Some(format!("{path} was edited or is missing")));
            }
        }
        Ok(unsaved)
    }

    fn publish(&self, plan_bytes: Vec<u8>) -> Result<()> {
        let digest = Digest::of(&plan_bytes);
        let mut generated: BTreeMap<_, _> = GIT_FILES
            .map(|(name, text)| (name.to_owned(), Source::Bytes(text.into())))
            .into();
        generated.insert(
            record::path(digest, record::PLAN_FILE),
            Source::Bytes(plan_bytes),
        );

        let mut new = Files::new();
        for (path, source) in generated.iter().chain(&self.snapshots.files) {
            if self.is_intact(path) {
                continue;
            }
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
                .append(Event::Note(Note { files: new, ..note }))?;
        }
        if let Some((_, lock)) = &self.pins {
            lock.save()?;
        }
        Ok(())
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

        Ok(match self.why_stale(&plan, digest)? {
            Some(why) => Recall::Stale(why),
            None => Recall::Fresh(value_of(plan, digest)),
        })
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let (plan, bytes) = self.plan(&job.values)?;
        let digest = Digest::of(&bytes);
        blocking(move || self.publish(bytes)).await?;
        Ok(value_of(plan, digest))
    }
}
