//! A Harbor task as a kind of task.

use super::findings;
use super::task::HarborTask;
use crate::base::{Context, Result};
use crate::checks::Judgement;
use crate::deploy::campaign::LocalCampaign;
use crate::engine::{Digest, Folder};
use crate::plan::Grader;
use crate::plan::harbor::Harbor;
use crate::results::rewards::Numeric;
use crate::results::scorecard::Tested;
use crate::sandbox::{self, environment};
use crate::workloads::cells::kind::{GradeOrder, LeftByModel, TaskKind};
use crate::workloads::cells::sandboxes::SandboxContext;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

pub struct HarborKind<'a> {
    pub harbor: &'a Arc<Harbor>,
    pub grader: &'a Grader,
}

impl HarborKind<'_> {
    fn on(&self, campaign: &LocalCampaign) -> HarborTask {
        HarborTask::published(
            self.harbor,
            &campaign.folder,
            campaign.sandbox.kind,
            campaign.folder.store.temp_folder(),
        )
    }
}

#[async_trait::async_trait]
impl TaskKind for HarborKind<'_> {
    fn has_own_image(&self) -> bool {
        true
    }

    async fn try_image(&self, campaign: &LocalCampaign, image: Digest) -> Result<()> {
        let task = self.on(campaign);
        task.maker().obtain(image).await?;
        task.start(image).await?.close().await;
        Ok(())
    }

    async fn image_for_grading(
        &self,
        task_id: &str,
        pinned: Digest,
        rules: &Arc<Folder>,
        context: &SandboxContext,
        sandbox: sandbox::Kind,
    ) -> Result<Digest> {
        let task = HarborTask::published(self.harbor, rules, sandbox, context.temp_folder.clone());
        if task.maker().has(pinned).await? {
            return Ok(pinned);
        }
        let made = task.maker().make(false).await;
        made.context(format_args!("the image of {task_id}"))
    }

    fn sandbox(&self, image: Option<Digest>, of_campaign: &sandbox::Spec) -> sandbox::Spec {
        let Some(image) = image else {
            return of_campaign.clone();
        };
        sandbox::Spec {
            kind: environment::engine_beside(of_campaign.kind),
            environment: Some(self.harbor.in_image(image)),
            ..Default::default()
        }
    }

    async fn keep(
        &self,
        campaign: &LocalCampaign,
        left: LeftByModel<'_>,
        cancel: &CancellationToken,
    ) -> Result<Vec<String>> {
        let kept = self.on(campaign).keep(&left, self.grader, cancel).await;
        left.sandbox.end_processes().await;
        match kept {
            Ok(lacking) => return Ok(lacking),
            // An attempt whose container cannot be archived is no result.
            Err(error) if left.outcome.is_ok() => *left.outcome = Err(error),
            Err(_) => {}
        }
        Ok(Vec::new())
    }

    async fn grade(&self, order: GradeOrder<'_>) -> Result<Judgement> {
        let task = HarborTask::published(
            self.harbor,
            order.rules,
            order.sandbox.kind,
            order.context.temp_folder.clone(),
        );
        let stand_in = order
            .sandbox
            .environment
            .as_ref()
            .map(|environment| environment.image);
        task.grade(order.folder, order.attempt, order.grader, stand_in)
            .await
    }

    fn tested(&self, grader: &Grader, judgement: &Judgement) -> Option<Tested> {
        findings::tested(grader, judgement)
    }

    fn numeric(&self, grader: &Grader, judgement: &Judgement) -> Numeric {
        findings::rewards(grader, judgement)
    }
}
