//! The nodes that make a declared comparison's regrades.

use super::items::{self, ItemJob};
use super::tasks::{RegradeFile, Regraded, TaskJob, tag_of};
use crate::base::Result;
use crate::base::text::count;
use crate::checks::Verdict;
use crate::engine::derive::{Derive, Derived};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::{Folder, Inputs, Job, Stamp, Values};
use crate::stages::arm::{ArmCopies, SealedArm};
use crate::workloads::cells::mended;
use crate::workloads::cells::sandboxes::SandboxContext;
use std::sync::Arc;

pub struct Regrade<J> {
    pub copies: Arc<ArmCopies>,
    pub job: J,
    /// The comparison's.
    pub folder: Arc<Folder>,
    /// The arm's, and the grading arm's.
    pub folders: [Arc<Folder>; 2],
    pub sandbox_context: SandboxContext,
}

impl<J> Regrade<J> {
    fn sides(&self, values: &Values) -> Result<[Arc<SealedArm>; 2]> {
        Ok([
            self.copies.sealed(&self.folders[0].name, values)?,
            self.copies.sealed(&self.folders[1].name, values)?,
        ])
    }
}

impl Regrade<TaskJob> {
    fn report_mended(&self, stamp: &Stamp, cells: &[Regraded]) -> Result<()> {
        let node = self.job.node();
        let sealed: Option<RegradeFile> =
            mended::sealed_otherwise(&self.folder, &node, &self.job.file(), &tag_of(cells));
        let Some(sealed) = sealed else { return Ok(()) };

        let mut changes = Vec::new();
        for (earlier, now) in sealed.cells.iter().zip(cells) {
            if earlier.attempt == now.attempt {
                let name = format!("{}:{node} of {}", self.folder.name, now.attempt);
                changes.push(mended::Change {
                    name,
                    earlier: &earlier.judgement,
                    now: &now.judgement,
                });
            }
        }
        mended::report(&sealed.stamp, stamp, changes)
    }
}

#[async_trait::async_trait]
impl Derive for Regrade<TaskJob> {
    fn main_file(&self) -> String {
        self.job.file()
    }

    fn inputs(&self, values: &Values) -> Result<Inputs> {
        let [arm, grading_arm] = self.sides(values)?;
        Ok(self.job.inputs(&arm, &grading_arm))
    }

    fn can_flake(&self) -> bool {
        self.job.grading.grader.runs_programs()
    }

    fn is_upgrade(&self, earlier: &Stamp, now: &Stamp) -> bool {
        mended::is_upgrade(earlier, now)
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let [arm, grading_arm] = self.sides(&job.values)?;
        let sides = [&*arm, &*grading_arm];
        let regrading = self
            .job
            .run(sides, self.folders.each_ref(), &self.sandbox_context);
        let cells = job.unless_interrupted(regrading).await?;
        self.report_mended(&job.stamp, &cells)?;

        let unscored = cells
            .iter()
            .find(|cell| cell.judgement.verdict == Verdict::Unscored);
        let problem = unscored.map(|cell| {
            format!(
                "{} is unscored: {}",
                cell.attempt,
                cell.judgement.reasons().next().map_or("", String::as_str)
            )
        });
        let tag = Some(tag_of(&cells));
        let file = pretty_json(&RegradeFile {
            format: Format::FIRST,
            cells,
            stamp: job.stamp.clone(),
        })?;
        Ok(Derived {
            files: vec![(self.main_file(), file)],
            tag,
            problem,
            detail: None,
        })
    }
}

#[async_trait::async_trait]
impl Derive for Regrade<ItemJob> {
    fn main_file(&self) -> String {
        self.job.file()
    }

    fn stamp_in(&self, main_file: &[u8]) -> Option<Stamp> {
        items::stamp_in(main_file)
    }

    fn inputs(&self, values: &Values) -> Result<Inputs> {
        let [arm, grading_arm] = self.sides(values)?;
        Ok(self.job.inputs(&arm, &grading_arm))
    }

    fn can_flake(&self) -> bool {
        self.job.runs_programs()
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let [arm, grading_arm] = self.sides(&job.values)?;
        let sides = [&*arm, &*grading_arm];
        let scoring = self
            .job
            .run(sides, self.folders.each_ref(), &self.sandbox_context);
        let rows = job.unless_interrupted(scoring).await?;

        let mut unscored: Vec<_> = rows.iter().collect();
        unscored.retain(|row| row.grade.verdict == Verdict::Unscored);
        let problem = unscored.first().map(|row| {
            let items = count(unscored.len(), "item");
            let reason = row.grade.reason.as_deref().unwrap_or_default();
            format!("{items} unscored, such as {}: {reason}", row.id)
        });
        Ok(Derived {
            files: vec![(self.main_file(), items::render(&rows, job.stamp.clone())?)],
            tag: Some(items::tag_of(&rows)),
            problem,
            detail: None,
        })
    }
}
