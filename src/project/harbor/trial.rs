//! Trying a Harbor task with no model: on its solution, untouched, or on a user's folder.

use crate::agent::limits::Limit;
use crate::base::files::Scratch;
use crate::base::text::last_lines;
use crate::base::{Result, blocking};
use crate::checks::{Judgement, Verdict};
use crate::engine::Digest;
use crate::plan::{Grader, Task};
use crate::project::copy::copy_folder;
use crate::project::reader::Reader;
use crate::sandbox::Ending;
use crate::sandbox::environment::{Actor, Environment, change};
use crate::workloads::cells::harbor::{HarborTask, TestSubject};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// For a task with no `timeout_sec` of its own.
const SOLUTION_TIMEOUT_S: u64 = 7200;

pub struct Solution {
    files: Digest,
    env: BTreeMap<String, String>,
}

impl Solution {
    /// Read only to be tried, so that it enters no key and is never published.
    pub fn read(reader: &mut Reader, folder: &Path) -> Result<Option<Self>> {
        let Some(files) = reader.scripts(&folder.join("solution"), "solve.sh")? else {
            return Ok(None);
        };
        let mut env = reader.harbor_config(folder)?.env("solution")?;
        env.entry("DEBIAN_FRONTEND".to_owned())
            .or_insert("noninteractive".to_owned());
        Ok(Some(Self { files, env }))
    }

    /// Returns how the script failed, if it did, to be shown should the tests fail too. As in
    /// Harbor, its exit status decides nothing.
    async fn run(
        &self,
        harbor_task: &HarborTask,
        task: &Task,
        environment: &Environment,
    ) -> Result<Option<String>> {
        let folder = harbor_task.scripts(self.files, "solve.sh").await?;
        environment.upload(folder.path(), "/solution").await?;
        environment.chore("chmod +x /solution/solve.sh").await?;

        let seconds = task.limits.get(Limit::WallS).unwrap_or(SOLUTION_TIMEOUT_S);
        let actor = Actor {
            env: self.env.clone(),
            ..environment.agent()
        };
        let output = environment
            .run(
                &actor,
                "exec 2>&1; /solution/solve.sh",
                Duration::from_secs(seconds),
                8000,
            )
            .await?;

        if output.ending == Ending::Exited(0) {
            return Ok(None);
        }
        let ending = output.ending.describe(seconds as u32);
        let printed = last_lines(&output.stdout.text(), 5);
        Ok(Some(format!("solution/solve.sh {ending}: {printed}")))
    }
}

/// Goes the way of a cell, archive and all, so that a pass shows that such cells can be graded.
pub async fn solve(
    harbor_task: &HarborTask,
    task: &Task,
    instruction: &str,
    grader: &Grader,
    solution: Option<&Solution>,
) -> Result<Judgement> {
    let image = harbor_task.maker().make(false).await?;
    let scratch = Scratch::new_in(&harbor_task.temp_folder)?;
    let environment = harbor_task.start(image).await?;
    let file = scratch.path().join("change");

    let worked = async {
        let script_failure = match solution {
            Some(solution) => solution.run(harbor_task, task, &environment).await?,
            None => None,
        };
        let lacking = harbor_task.archive(&environment, &file).await?;
        let tested_live = if lacking.is_empty() {
            None
        } else {
            Some(harbor_task.test_live(&environment, grader, &lacking).await)
        };
        Ok((script_failure, tested_live))
    };
    let worked: Result<_> = worked.await;
    environment.close().await;
    let (script_failure, tested_live) = worked?;

    let archive: change::Open = Arc::new(move || Ok(Box::new(fs_err::File::open(&file)?)));
    let subject = TestSubject {
        image,
        grader,
        instruction,
    };
    let mut judgement = harbor_task.judge(&subject, archive, tested_live).await?;
    if let Some(script_failure) = script_failure
        && let Some(finding) = judgement.checks.first_mut()
        && finding.verdict != Verdict::Pass
    {
        finding.reasons.push(script_failure);
    }
    Ok(judgement)
}

/// Lays `workspace` over the working folder of a new container, and runs the tests there.
pub async fn grade(
    harbor_task: &HarborTask,
    instruction: &str,
    grader: &Grader,
    workspace: &Path,
) -> Result<Judgement> {
    let workspace = workspace.to_owned();
    let copy = Scratch::new_in(&harbor_task.temp_folder)?;
    let copy = blocking(move || copy_folder(&workspace, copy.path()).map(|()| copy)).await?;

    let image = harbor_task.maker().make(false).await?;
    let environment = harbor_task.start(image).await?;
    let judged = async {
        environment
            .upload(copy.path(), environment.workdir())
            .await?;
        let subject = TestSubject {
            image,
            grader,
            instruction,
        };
        harbor_task.test_and_attribute(&subject, &environment).await
    };
    let judged = judged.await;
    environment.close().await;
    judged
}
