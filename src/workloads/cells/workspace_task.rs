//! mmbt's own kind of task: the model works in a folder, and checks judge a copy of it.

use super::gate;
use super::kind::{GradeOrder, LeftByModel, TaskKind};
use super::run::{WORKSPACE_FILE, foundation_of};
use super::sandboxes::SandboxContext;
use crate::base::files::{self, Durability};
use crate::base::{Context, Result, blocking};
use crate::checks::{Judgement, archived};
use crate::deploy::campaign::LocalCampaign;
use crate::engine::archive;
use crate::plan::{Grader, record};
use crate::results::rewards::Numeric;
use std::path::Path;
use tokio_util::sync::CancellationToken;

pub struct WorkspaceTask;

#[async_trait::async_trait]
impl TaskKind for WorkspaceTask {
    async fn keep(
        &self,
        _: &LocalCampaign,
        left: LeftByModel<'_>,
        _: &CancellationToken,
    ) -> Result<Vec<String>> {
        left.sandbox.end_processes().await;
        let workspace = left.workspace.to_owned();
        let path = left.attempt_folder.join(WORKSPACE_FILE);
        blocking(move || {
            files::write_with(&path, Durability::Remakeable, |file: &mut std::fs::File| {
                archive::pack_workspace(&workspace, file)
            })
        })
        .await
    }

    async fn grade(&self, order: GradeOrder<'_>) -> Result<Judgement> {
        if let Some(judgement) = judge_in_archive(&order).await? {
            return Ok(judgement);
        }

        let workspace = gate::workspace_of(order.folder, order.attempt)?;
        let base = foundation_of(order.folder, order.cell, order.attempt)?;
        let context = SandboxContext {
            foundation: base
                .map(|base| gate::workspace_of(order.folder, &base))
                .transpose()?,
            ..order.context.clone()
        };
        let rules = order.rules.clone();
        let unpack = move |tree, destination: &Path| record::unpack_tree(&rules, tree, destination);
        context
            .judge(
                order.sandbox,
                &order.cell.task,
                order.grader,
                order.task_key,
                workspace,
                unpack,
            )
            .await
    }

    fn numeric(&self, _: &Grader, judgement: &Judgement) -> Numeric {
        Numeric {
            score: judgement.score(),
            ..Numeric::default()
        }
    }
}

/// Simple checks read the archive, which spares unpacking it.
async fn judge_in_archive(order: &GradeOrder<'_>) -> Result<Option<Judgement>> {
    if !archived::are_simple(&order.grader.checks) {
        return Ok(None);
    }
    let folder = order.folder.clone();
    let grader = order.grader.clone();
    let file = order.attempt.path_of(WORKSPACE_FILE);
    let digest = order.attempt.digest_of(WORKSPACE_FILE)?;
    blocking(move || {
        archived::judge(&grader.checks, folder.open_checked(&file, digest)?)
            .context(folder.shown(&file))
    })
    .await
}
