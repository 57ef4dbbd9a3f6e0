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
        let (room, own_task) = (self.clone(), task.clone());
        let lay_out = move || access_of(&own_task, &room, &trees, unpack);
        let access = if grader.runs_programs() {
            blocking(lay_out).await?
        } else {
            Default::default()
        };
        let examination = CheckRunner {
            fill,
            sandbox: sandbox.clone(),
            access,
            programs: task.programs.clone(),
            temp_folder: self.temp_folder.clone(),
        };
        examination.judge(&grader.checks).await
    }
}

/// What a task's sandbox may reach. `folders` are rule trees for a grader, and `unpack` puts a tree into a folder.
pub fn access_of(
    task: &Task,
    room: &SandboxContext,
    folders: &[(&'static str, Option<Digest>)],
    unpack: impl Fn(Digest, &Path) -> Result<()>,
) -> Result<Access> {
    let mut access = Access {
        network: task.network,
        hidden: vec![room.root.clone()],
        ..Access::default()
    };
    let mut unpacked = |tree: Option<Digest>| -> Result<PathBuf> {
        let scratch = access
            .unpacked
            .take()
            .map_or_else(|| Scratch::new_in(&room.temp_folder).map(Arc::new), Ok)?;
        let path = access
            .unpacked
            .insert(scratch)
            .path()
            .join(format!("{:016x}", fastrand::u64(..)));
        fs_err::create_dir(&path)?;
        tree.into_iter()
            .try_for_each(|tree| unpack(tree, &path))
            .map(|()| path)
    };
    for (inside, mount) in &task.mounts {
        let Some(from) = &mount.from else {
            access
                .mounts
                .push((inside.clone(), unpacked(Some(mount.content))?));
            continue;
        };
        let host = locate(&room.root, from);
        let litter = litter_beside(&room.root, from, mount.content, &room.store.stats)?;
        if litter.is_empty() {
            access.mounts.push((inside.clone(), host));
        } else {
            access.mounts.extend(host_folder::mounts_without(
                &litter,
                &host,
                &unpacked(None)?,
                inside,
            )?);
        }
    }
    if let Some(base) = &task.builds_on {
        let path = unpacked(None)?;
        room.foundation.iter().try_for_each(|fill| fill(&path))?;
        sandbox::workspace::Workspace::open(&path)?.cut_links_out()?;
        access.mounts.push((base.at.clone(), path));
    }
    for (variable, tree) in folders {
        access.folders.push((variable, unpacked(*tree)?));
    }
    Ok(access)
}
