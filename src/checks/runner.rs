//! What checks need to run: a way to copy the workspace, and a sandbox.

use crate::base::files::Scratch;
use crate::base::{Result, blocking};
use crate::sandbox::{self, Access};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Puts a copy of the workspace into an empty folder.
pub type UnpackWorkspace = Arc<dyn Fn(&Path) -> Result<()> + Send + Sync>;

pub struct CheckRunner {
    pub fill: UnpackWorkspace,
    pub sandbox: sandbox::Spec,
    pub access: Access,
    /// Without one of these, no program's verdict can be trusted.
    pub programs: Vec<String>,
    pub temp_folder: PathBuf,
}

impl CheckRunner {
    pub(super) async fn copy_workspace(&self) -> Result<Scratch> {
        let unpack = self.fill.clone();
        let temp_folder = self.temp_folder.clone();
        blocking(move || {
            let copy = Scratch::new_in(&temp_folder)?;
            unpack(copy.path())?;
            Ok(copy)
        })
        .await
    }
}
