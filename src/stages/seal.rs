//! Ends a build with the ledger line that vouches for the whole folder.

use super::{audit, claims, scorecard};
use crate::base::{Result, blocking, memory};
use crate::engine::evidence::no_content;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Folder, Job, Output, Recall, Stamp, Value, Values, Work};
use crate::plan::{Plan, decisions};
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("seal", 1, Kind::Derive);

/// What mmbt removes when nothing names it: derived outputs, and rules that a cut build left
/// unnamed.
const REMAKEABLE: &[&str] = &[
    super::arm::ROOT,
    super::regrade::ROOT,
    super::compare::MARKDOWN_FILE,
    crate::results::comparison::FILE,
    "steps/",
    crate::workloads::speed::topology::FILE,
    "grades/",
    "frozen-grades/",
    "corrections/",
    "rules/",
    audit::FILE,
    crate::results::scorecard::FILE,
    scorecard::MARKDOWN_FILE,
    scorecard::NOTES_FILE,
    claims::FILE,
    claims::MARKDOWN_FILE,
    crate::report::html::FILE,
    crate::report::bundle::FOLDER,
];

pub fn seal(folder: &Folder) -> Result<()> {
    decisions::copy_new(folder)?;
    folder.seal(folder.survey(REMAKEABLE)?)
}

pub struct Seal {
    pub folder: Arc<Folder>,
    pub plan: Output<Plan>,
    /// Larger evidence is kept out of git.
    pub max_in_git: Option<u64>,
}

impl Seal {
    fn value(&self) -> Value {
        self.folder
            .ledger()
            .head()
            .map_or_else(no_content, Value::new)
    }
}

#[async_trait::async_trait]
impl Work for Seal {
    fn recall(&self, _: &Stamp, _: &Values) -> Result<Recall> {
        if !self.folder.ledger().ends_with_seal() {
            return Ok(Recall::Stale(crate::engine::seal::CHANGED.to_owned()));
        }
        if !decisions::unadopted(&self.folder)?.is_empty() {
            return Ok(Recall::Stale(
                "a merge brought decisions that the ledger lacks".to_owned(),
            ));
        }
        if !self.folder.keeps_out(self.max_in_git)? {
            return Ok(Recall::Stale(
                "other evidence is to be kept out of git".to_owned(),
            ));
        }

        let why = self.folder.why_unsealed(self.folder.survey(REMAKEABLE)?)?;
        Ok(match why {
            Some(why) => Recall::Stale(why),
            None => Recall::Fresh(self.value()),
        })
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let plan = job.values.output(self.plan)?;
        blocking(move || {
            memory::give_back_freed();
            claims::note_new_ids(&self.folder, &plan)?;
            self.folder.keep_out(self.max_in_git)?;
            seal(&self.folder)?;
            Ok(self.value())
        })
        .await
    }
}
