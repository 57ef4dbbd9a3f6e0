//! The checks at each end of a conversation: of the workspace that a task builds on, and of the
//! model's work when it calls `done`.

use super::run::WORKSPACE_FILE;
use super::sandboxes::SandboxContext;
use crate::agent::Gate;
use crate::base::error::Class;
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

    let lacking = base
        .needs
        .iter()
        .find(|name| !has_content(&workspace, name));
    let is_empty = fs_err::read_dir(path)?.next().is_none();
    Ok(match lacking {
        Some(name) => Some(format!("{} left no {name}", base.task)),
        None if is_empty => Some(format!("{} left an empty workspace", base.task)),
        None => None,
    })
}

fn has_content(workspace: &Workspace, name: &str) -> bool {
    workspace
        .read(Path::new(name))
        .and_then(|file| file.metadata())
        .is_ok_and(|metadata| metadata.len() > 0)
}

/// A task's `gate`, on a copy of the live workspace and with no key.
pub struct Checks {
    pub folder: Arc<Folder>,
    pub context: SandboxContext,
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

        let workspace = self.workspace.clone();
        let folder = self.folder.clone();
        let fill: UnpackWorkspace = Arc::new(move |copy| archive::copy_workspace(&workspace, copy));
        let grader = Grader {
            checks: self.task.gate.clone(),
            key: None,
            lib: None,
            verifier: None,
        };
        let judged = self
            .context
            .judge(
                &self.sandbox,
                &self.task,
                &grader,
                None,
                fill,
                move |tree, to| record::unpack_tree(&folder, tree, to),
            )
            .await;
        let judgement = match judged {
            Ok(judgement) => judgement,
            // A background process of the model's can change files under the copy.
            Err(error) if error.class == Class::Absent => {
                let advice = "files changed while they were checked; stop what still runs";
                return Ok(vec![advice.to_owned()]);
            }
            Err(error) => return Err(error),
        };

        // The model's own work can put a check in doubt, so that must not buy another attempt.
        let passes = judgement
            .checks
            .iter()
            .all(|finding| finding.verdict == Verdict::Pass || finding.is_in_doubt);
        if passes {
            return Ok(Vec::new());
        }
        if judgement.verdict == Verdict::Unscored {
            let reason = judgement.reasons().next().map_or("", String::as_str);
            return Err(Error::failed(format!("the gate gave no verdict: {reason}")));
        }
        Ok(judgement.reasons().cloned().collect())
    }
}
