//! The checks of `grade.yaml` or a Harbor task's tests, and the verdict that they give a workspace.

pub mod archived;
mod check;
pub mod document;
mod each;
mod file;
mod finding;
mod guard;
mod program;
pub mod reward;
mod said;
mod script;
mod slips;

pub use check::Check;
pub use finding::{Class, Defect, Finding, Judgement, Verdict};

use crate::base::files::{self, Scratch};
use crate::base::{Result, blocking};
use crate::sandbox::{self, Access};
use std::collections::BTreeMap;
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
    async fn copy(&self) -> Result<Scratch> {
        let (fill, temp_folder) = (self.fill.clone(), self.temp_folder.clone());
        blocking(move || {
            let copy = Scratch::new_in(&temp_folder)?;
            fill(copy.path())?;
            Ok(copy)
        })
        .await
    }

    /// An error is mmbt's own failure. A grader's is the verdict `unscored`.
    pub async fn judge(&self, checks: &[Check]) -> Result<Judgement> {
        let mut judgement = Judgement {
            verdict: Verdict::Unscored,
            checks: Vec::new(),
            files: BTreeMap::new(),
            log: String::new(),
        };
        let mut untouched = None;
        for check in checks {
            // Each program gets a copy of its own, so that no check sees what another left.
            let copy = match untouched.take() {
                Some(copy) => copy,
                None => self.copy().await?,
            };
            let (own, root) = (check.clone(), copy.path().to_owned());
            let finding = if check.is_program() {
                // Git reads a link and does not follow it, so a cut one would only look like a change.
                if check.completion_tag.is_none() {
                    blocking(move || sandbox::workspace::Workspace::open(&root)?.cut_links_out())
                        .await?;
                }
                program::examine(check, copy.path(), self, &mut judgement.log).await?
            } else {
                let (finding, digest) = blocking(move || {
                    let _unlocked = sandbox::workspace::Unlocked::all_in(&root)?;
                    match (&own.file, &own.each) {
                        (Some(_), _) => file::examine(&own, &root),
                        (_, Some(_)) => Ok((each::examine(&own, &root)?, None)),
                        _ => document::examine(&own, &root),
                    }
                })
                .await?;
                judgement
                    .files
                    .extend(check.named_file().map(|name| (name.clone(), digest)));
                finding
            };
            files::confirm_room(copy.path())?;
            untouched = (!check.is_program()).then_some(copy);
            judgement.checks.push(finding);
        }
        judgement.verdict = Verdict::of_all(&judgement.checks);
        Ok(judgement)
    }
}
