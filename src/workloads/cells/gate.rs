//! What stands between a model and its task's edges: the workspace that it builds on, and the gate at `done`.

use super::run::WORKSPACE_FILE;
use super::sandboxes::SandboxContext;
use crate::agent::Gate;
use crate::base::{Context, Error, Result};
use crate::checks::{UnpackWorkspace, Verdict};
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Folder, archive};
use crate::plan::{Grader, Task, record};
use crate::sandbox::workspace::{Unlocked, Workspace};
use crate::sandbox::{self, Access};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Unpacks an attempt's final workspace.
pub fn workspace_of(folder: &Arc<Folder>, attempt: &Attempt) -> Result<UnpackWorkspace> {
    Ok(workspace_in(
        folder,
        attempt.path_of(WORKSPACE_FILE),
        attempt.digest_of(WORKSPACE_FILE)?,
    ))
}

pub fn workspace_in(folder: &Arc<Folder>, file: String, digest: Digest) -> UnpackWorkspace {
    let folder = folder.clone();
    Arc::new(move |copy| {
        archive::unpack_workspace(folder.open_checked(&file, digest)?, copy)
            .context(folder.shown(&file))
    })
}

/// Why there is nothing to build on, if there is not.
pub fn dependency_failure(task: &Task, access: &Access) -> Result<Option<String>> {
    let Some(base) = &task.builds_on else {
        return Ok(None);
    };
    let Some((_, path)) = access.mounts.iter().find(|(inside, _)| *inside == base.at) else {
        return Ok(None);
    };
    let _unlocked = Unlocked::all_in(path)?;
    let workspace = Workspace::open(path)?;
    let is_there = |name: &&String| {
        workspace
            .read(Path::new(name))
            .and_then(|file| file.metadata())
            .is_ok_and(|meta| meta.len() > 0)
    };
    let lacking = base
        .needs
        .iter()
        .find(|name| !is_there(name))
        .map(|name| format!("{} left no {name}", base.task));
    Ok(lacking.or(fs_err::read_dir(path)?
        .next()
        .is_none()
        .then(|| format!("{} left an empty workspace", base.task))))
}

/// A task's `gate`, on a copy of the live workspace and with no key.
pub struct Checks {
    pub folder: Arc<Folder>,
    pub room: SandboxContext,
    pub sandbox: sandbox::Spec,
    pub task: Arc<Task>,
    pub workspace: PathBuf,
}

#[async_trait::async_trait]
impl Gate for Checks {
    async fn missing(&self) -> Result<Vec<String>> {
        if self.task.gate.is_empty() {
            return Ok(Vec::new());
        }
        let (workspace, folder) = (self.workspace.clone(), self.folder.clone());
        let fill: UnpackWorkspace = Arc::new(move |copy| archive::copy_workspace(&workspace, copy));
        let grader = Grader {
            checks: self.task.gate.clone(),
            key: None,
            lib: None,
            verifier: None,
        };
        let judged = self
            .room
            .judge(
                &self.sandbox,
                &self.task,
                &grader,
                None,
                fill,
                move |tree, to| record::unpack_tree(&folder, tree, to),
            )
            .await;
        match judged {
            // The model's own work can raise that doubt, so it must not buy another attempt.
            Ok(judgement)
                if judgement
                    .checks
                    .iter()
                    .all(|it| it.verdict == Verdict::Pass || it.is_in_doubt) =>
            {
                Ok(Vec::new())
            }
            Ok(judgement) if judgement.verdict == Verdict::Unscored => Err(Error::failed(format!(
                "the gate gave no verdict: {}",
                judgement.reasons().next().map_or("", String::as_str)
            ))),
            Ok(judgement) => Ok(judgement.reasons().cloned().collect()),
            // A background process of the model's can change files under the copy.
            Err(error) if error.class == crate::base::error::Class::Absent => Ok(vec![
                "files changed while they were checked; stop what still runs".to_owned(),
            ]),
            Err(error) => Err(error),
        }
    }
}
