//! The node that makes one grading of one cell, and writes its grade and log.

use super::grade::{GradeFile, Grading};
use super::mended;
use super::sandboxes::SandboxContext;
use crate::base::Result;
use crate::base::text::{one_line, shorten};
use crate::checks::{Judgement, Verdict, archived};
use crate::engine::derive::{Derive, Derived, OnProblem};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::ledger::Attempt;
use crate::engine::{Folder, Inputs, Job, Output, Stamp, Values};
use crate::plan::pins::SandboxPin;
use std::sync::Arc;

pub struct Grade {
    pub folder: Arc<Folder>,
    pub context: Arc<SandboxContext>,
    pub grading: Grading,
    pub run: Output<Attempt>,
    pub sandbox: Output<SandboxPin>,
    /// Its verdict is the cell's last word.
    pub decides: bool,
}

impl Grade {
    /// Tells the user if an earlier mmbt sealed another verdict for the same attempt.
    fn report_if_mended(
        &self,
        attempt: &Attempt,
        judgement: &Judgement,
        stamp: &Stamp,
    ) -> Result<()> {
        let node = self.grading.node();
        let verdict = judgement.verdict.name();
        let sealed: Option<GradeFile> =
            mended::sealed_otherwise(&self.folder, &node, &self.main_file(), verdict);
        let Some(sealed) = sealed.filter(|sealed| sealed.attempt == attempt.folder) else {
            return Ok(());
        };

        let change = mended::Change {
            name: format!("{}:{node}", self.folder.name),
            earlier: &sealed.judgement,
            now: judgement,
        };
        mended::report(&sealed.stamp, stamp, vec![change])
    }

    fn problem_in(&self, judgement: &Judgement, log_file: &str) -> Option<String> {
        if judgement.verdict != Verdict::Unscored {
            return None;
        }
        let reason = judgement.reasons().next().map_or("", String::as_str);
        let reason = shorten(&one_line(reason), 300);
        Some(format!(
            "unscored: {reason}; see {}",
            self.folder.shown(log_file)
        ))
    }
}

#[async_trait::async_trait]
impl Derive for Grade {
    fn main_file(&self) -> String {
        self.grading.file("json")
    }

    fn inputs(&self, values: &Values) -> Result<Inputs> {
        self.grading.inputs(&*values.output(self.run)?)
    }

    fn can_flake(&self) -> bool {
        self.grading.grader.runs_programs()
    }

    fn is_costly(&self) -> bool {
        !archived::are_simple(&self.grading.grader.checks)
    }

    fn is_upgrade(&self, earlier: &Stamp, now: &Stamp) -> bool {
        mended::is_upgrade(earlier, now)
    }

    fn on_problem(&self) -> OnProblem {
        if self.decides {
            OnProblem::Fail
        } else {
            OnProblem::Accept
        }
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let attempt = job.values.output(self.run)?;
        // A grader without programs does not wait for the pin, and does not use it.
        let sandbox = job
            .values
            .output(self.sandbox)
            .map(|pin| pin.spec.clone())
            .unwrap_or_default();
        let judging = self
            .grading
            .judge(&self.folder, &attempt, &self.context, &sandbox);
        let judgement = job.unless_interrupted(judging).await?;
        self.report_if_mended(&attempt, &judgement, &job.stamp)?;

        let log_file = self.grading.file("log");
        let problem = self.problem_in(&judgement, &log_file);
        let tag = Some(judgement.verdict.name().to_owned());
        let log = judgement.log.clone();
        let grade = GradeFile {
            format: Format::FIRST,
            cell: self.grading.cell.to_string(),
            attempt: attempt.folder.clone(),
            judgement,
            stamp: job.stamp.clone(),
        };

        let mut files = vec![(self.main_file(), pretty_json(&grade)?)];
        if !log.is_empty() {
            files.push((log_file, log.into_bytes()));
        }
        Ok(Derived {
            files,
            tag,
            problem,
            detail: None,
        })
    }
}
