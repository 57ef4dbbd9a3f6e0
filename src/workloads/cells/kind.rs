//! What differs between kinds of task: where the model works, what is kept, and how that is graded.

use super::sandboxes::SandboxContext;
use crate::agent::Facts;
use crate::base::Result;
use crate::checks::Judgement;
use crate::deploy::campaign::LocalCampaign;
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Folder};
use crate::plan::{Cell, Grader};
use crate::results::rewards::Numeric;
use crate::results::scorecard::Tested;
use crate::sandbox::{self, Sandbox};
use std::path::Path;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// The name, among a run's inputs, of the id of its task's own image.
pub const IMAGE_INPUT: &str = "image";

/// An attempt whose conversation is over.
pub struct LeftByModel<'a> {
    pub sandbox: &'a mut Sandbox,
    pub workspace: &'a Path,
    pub attempt_folder: &'a Path,
    /// It is made an error if the work cannot be kept.
    pub outcome: &'a mut Result<Facts>,
}

/// One grader on one stored attempt.
pub struct GradeOrder<'a> {
    pub cell: &'a Cell,
    pub grader: &'a Arc<Grader>,
    /// For a correction, the key of the grader that it corrects.
    pub task_key: Option<Digest>,
    /// The folder that publishes the grader.
    pub rules: &'a Arc<Folder>,
    /// The folder that holds the attempt.
    pub folder: &'a Arc<Folder>,
    pub attempt: &'a Attempt,
    pub context: &'a SandboxContext,
    pub sandbox: &'a sandbox::Spec,
}

#[async_trait::async_trait]
pub trait TaskKind: Send + Sync {
    /// Whether the model works in a container of the task's own, and not in the campaign's sandbox.
    fn has_own_image(&self) -> bool {
        false
    }

    /// Proves that the task's own image is there, and starts.
    async fn try_image(&self, _campaign: &LocalCampaign, _image: Digest) -> Result<()> {
        Ok(())
    }

    /// The image in which a published task can be graded on this machine: the pinned one, or else
    /// what its recipe gives here.
    async fn image_for_grading(
        &self,
        _task_id: &str,
        pinned: Digest,
        _rules: &Arc<Folder>,
        _context: &SandboxContext,
        _sandbox: sandbox::Kind,
    ) -> Result<Digest> {
        Ok(pinned)
    }

    fn sandbox(&self, _image: Option<Digest>, of_campaign: &sandbox::Spec) -> sandbox::Spec {
        of_campaign.clone()
    }

    /// Ends the model's processes and archives its work. Returns what the archive lacks.
    async fn keep(
        &self,
        campaign: &LocalCampaign,
        left: LeftByModel<'_>,
        cancel: &CancellationToken,
    ) -> Result<Vec<String>>;

    async fn grade(&self, order: GradeOrder<'_>) -> Result<Judgement>;

    /// Where the grader ran, if the archive lacks something that it needs.
    fn tested(&self, _grader: &Grader, _judgement: &Judgement) -> Option<Tested> {
        None
    }

    /// The numbers that a grader gave beside its verdict.
    fn numeric(&self, grader: &Grader, judgement: &Judgement) -> Numeric;
}
