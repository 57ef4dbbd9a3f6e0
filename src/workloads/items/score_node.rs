//! The node that scores the replies of one batch with one grader.

use super::batch::BatchInGraph;
use super::scores::{Scored, Scoring};
use crate::base::text::{count, shell_word};
use crate::base::{Result, blocking, json};
use crate::engine::derive::{Derive, Derived, OnProblem};
use crate::engine::{Digest, Inputs, Job, Output, Stamp, Values};
use crate::plan::pins::SandboxPin;
use crate::workloads::cells::sandboxes::SandboxContext;
use std::sync::Arc;

pub struct Score {
    pub of: BatchInGraph,
    pub scoring: Scoring,
    pub sandbox: Output<SandboxPin>,
    /// No correction follows it, so an item that it leaves unscored stays so.
    pub decides: bool,
}

#[async_trait::async_trait]
impl Derive for Score {
    fn main_file(&self) -> String {
        self.scoring.file()
    }

    fn stamp_in(&self, bytes: &[u8]) -> Option<Stamp> {
        serde_json::from_slice(json::lines(bytes).next()?).ok()
    }

    fn inputs(&self, values: &Values) -> Result<Inputs> {
        self.scoring.inputs(&self.of.attempts(values)?)
    }

    fn can_flake(&self) -> bool {
        self.scoring.grader.scorer.runs_programs()
    }

    fn on_problem(&self) -> OnProblem {
        if self.decides {
            OnProblem::Fail
        } else {
            OnProblem::Accept
        }
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let campaign = &self.of.candidates.base;
        let attempts = self.of.attempts(&job.values)?;
        let scoring = self.scoring.clone();
        let folder = campaign.folder.clone();
        let sheet = blocking(move || scoring.sheet(&folder, &attempts)).await?;

        // A scorer without programs does not wait for the pin, and does not use it.
        let sandbox = job.values.output(self.sandbox);
        let sandbox = sandbox.map(|pin| pin.spec.clone()).unwrap_or_default();
        let context = SandboxContext::of(campaign);
        let stamp = job.stamp.clone();
        let scored = Scored::make(sheet.into(), stamp, &campaign.folder, &context, &sandbox);
        let scored = job.unless_interrupted(scored).await?;

        let problem = scored.first_unscored.map(|(id, reason)| {
            let items = count(scored.unscored, "item");
            let cell = self.scoring.batch.cell_id(&id);
            let mut problem = format!("{items} unscored, such as {cell}: {reason}");
            if scored.server_failed {
                problem += &format!(
                    "; once the server is mended: mmbt invalidate {} {} --unscored --reason ...",
                    shell_word(&campaign.folder.name),
                    shell_word(&self.scoring.batch.suite)
                );
            }
            problem
        });
        Ok(Derived {
            files: vec![(self.main_file(), scored.bytes)],
            tag: Some(format!("verdicts {}", Digest::of(scored.verdicts).short())),
            problem,
            detail: None,
        })
    }
}
