//! Setting up the sandboxes of a task and of its grader.

use crate::base::files::Scratch;
use crate::base::{Result, blocking};
use crate::checks::{CheckRunner, Judgement, UnpackWorkspace};
use crate::deploy::campaign::LocalCampaign;
use crate::engine::Digest;
use crate::engine::store::Store;
use crate::plan::paths::{litter_beside, locate};
use crate::plan::{Grader, Task, host_folder};
use crate::sandbox::{self, Access};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where sandboxes are set up.
#[derive(Clone)]
pub struct SandboxContext {
    pub root: PathBuf,
    pub store: Arc<Store>,
    pub temp_folder: PathBuf,
    /// The workspace that the task builds on. Without it that mount is empty.
    pub foundation: Option<UnpackWorkspace>,
}

impl SandboxContext {
    pub fn of(campaign: &LocalCampaign) -> Self {
        Self {
            root: campaign.root.clone(),
            store: campaign.folder.store.clone(),
            temp_folder: campaign.folder.store.temp_folder(),
            foundation: None,
        }
    }

    /// `unpack` puts a rule tree into a folder.
    pub async fn judge(
        &self,
        sandbox: &sandbox::Spec,
        task: &Arc<Task>,
        grader: &Grader,
        task_key: Option<Digest>,
        fill: UnpackWorkspace,
        unpack: impl Fn(Digest, &Path) -> Result<()> + Send + 'static,
    ) -> Result<Judgement> {
        let trees = [
            ("MMBT_KEY", grader.key),
            ("MMBT_INPUT", task.input),
            ("MMBT_LIB", grader.lib),
            ("MMBT_TASK_KEY", task_key),
        ];
        let access = if grader.runs_programs() {
            let context = self.clone();
            let task = task.clone();
            blocking(move || access_of(&task, &context, &trees, unpack)).await?
        } else {
            Default::default()
        };

        let runner = CheckRunner {
            fill,
            sandbox: sandbox.clone(),
            access,
            programs: task.programs.clone(),
            temp_folder: self.temp_folder.clone(),
        };
        runner.judge(&grader.checks).await
    }
}

/// What a task's sandbox may reach. `folders` are rule trees for a grader, and `unpack` puts a
/// tree into a folder.
pub fn access_of(
    task: &Task,
    context: &SandboxContext,
    folders: &[(&'static str, Option<Digest>)],
    unpack: impl Fn(Digest, &Path) -> Result<()>,
) -> Result<Access> {
    let mut access = Access {
        network: task.network,
        hidden: vec![context.root.clone()],
        ..Access::default()
    };

    for (inside, mount) in &task.mounts {
        let Some(from) = &mount.from else {
            let path = new_folder(&mut access, context)?;
            unpack(mount.content, &path)?;
            access.mounts.push((inside.clone(), path));
            continue;
        };
        let host = locate(&context.root, from);
        let litter = litter_beside(&context.root, from, mount.content, &context.store.stats)?;
        if litter.is_empty() {
            access.mounts.push((inside.clone(), host));
        } else {
            let view = new_folder(&mut access, context)?;
            let mounts = host_folder::mounts_without(&litter, &host, &view, inside)?;
            access.mounts.extend(mounts);
        }
    }

    if let Some(base) = &task.builds_on {
        let path = new_folder(&mut access, context)?;
        if let Some(unpack_foundation) = &context.foundation {
            unpack_foundation(&path)?;
        }
        sandbox::workspace::Workspace::open(&path)?.cut_links_out()?;
        access.mounts.push((base.at.clone(), path));
    }

    for (variable, tree) in folders {
        let path = new_folder(&mut access, context)?;
        if let Some(tree) = tree {
            unpack(*tree, &path)?;
        }
        access.folders.push((variable, path));
    }
    Ok(access)
}

/// An empty folder that lasts as long as `access` does.
fn new_folder(access: &mut Access, context: &SandboxContext) -> Result<PathBuf> {
    let scratch = match access.unpacked.take() {
        Some(scratch) => scratch,
        None => Arc::new(Scratch::new_in(&context.temp_folder)?),
    };
    let path = scratch.path().join(format!("{:016x}", fastrand::u64(..)));
    access.unpacked = Some(scratch);
    fs_err::create_dir(&path)?;
    Ok(path)
}
