//! Trying a Harbor task with no model: on its solution, untouched, or on a folder that a user names.

use crate::base::files::Scratch;
use crate::base::text::last_lines;
use crate::base::{Result, blocking};
use crate::checks::{Judgement, Verdict};
use crate::engine::Digest;
use crate::plan::{Grader, Task};
use crate::project::examples::copy_folder;
use crate::project::task::Reader;
use crate::sandbox::Ending;
use crate::sandbox::environment::{Actor, Environment, change};
use crate::workloads::cells::harbor::{HarborTask, Subject};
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

    /// What there is to say of it, should the tests fail. As in Harbor, its exit status decides nothing.
    async fn run(
        &self,
        harness: &HarborTask,
        task: &Task,
        environment: &Environment,
    ) -> Result<Option<String>> {
        let folder = harness.scripts(self.files, "solve.sh").await?;
        environment.upload(folder.path(), "/solution").await?;
        environment.chore("chmod +x /solution/solve.sh").await?;
        let seconds = task
            .limits
            .get(crate::agent::limits::Limit::WallS)
            .unwrap_or(SOLUTION_TIMEOUT_S);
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
        let (how, said) = (
            output.ending.describe(seconds as u32),
            last_lines(&output.stdout.text(), 5),
        );
        Ok(
            (output.ending != Ending::Exited(0))
                .then(|| format!("solution/solve.sh {how}: {said}")),
        )
    }
}

/// Goes the way of a cell, archive and all, so that a pass shows that such cells can be graded.
pub async fn solve(
    harness: &HarborTask,
    task: &Task,
    instruction: &str,
    grader: &Grader,
    solution: Option<&Solution>,
) -> Result<Judgement> {
    let (image, scratch) = (
        harness.maker().make(false).await?,
        Scratch::new_in(&harness.temp_folder)?,
    );
    let (environment, file) = (harness.start(image).await?, scratch.path().join("change"));
    let worked = async {
        let mishap = match solution {
            Some(solution) => solution.run(harness, task, &environment).await?,
            None => None,
        };
        let lacking = harness.archive(&environment, &file).await?;
        let live = if lacking.is_empty() {
            None
        } else {
            Some(harness.test_live(&environment, grader, &lacking).await)
        };
        Ok((mishap, live))
    };
    let worked: Result<_> = worked.await;
    environment.close().await;
    let (mishap, live) = worked?;
    let archive: change::Open = Arc::new(move || Ok(Box::new(fs_err::File::open(&file)?)));
    let mut judgement = harness
        .judge(
            &Subject {
                image,
                grader,
                instruction,
            },
            archive,
            live,
        )
        .await?;
    if let Some(finding) = judgement
        .checks
        .first_mut()
        .filter(|finding| finding.verdict != Verdict::Pass)
    {
        finding.reasons.extend(mishap);
    }
    Ok(judgement)
}

/// Lays `workspace` over the working folder of a new container, and runs the tests there.
pub async fn grade(
    harness: &HarborTask,
    instruction: &str,
    grader: &Grader,
    workspace: &Path,
) -> Result<Judgement> {
    let (workspace, copy) = (workspace.to_owned(), Scratch::new_in(&harness.temp_folder)?);
    let copy = blocking(move || copy_folder(&workspace, copy.path()).map(|()| copy)).await?;
    let image = harness.maker().make(false).await?;
    let environment = harness.start(image).await?;
    let judged = async {
        environment
            .upload(copy.path(), environment.workdir())
            .await?;
        harness
            .test_and_attribute(
                &Subject {
                    image,
                    grader,
                    instruction,
                },
                &environment,
            )
            .await
    };
    let judged = judged.await;
    environment.close().await;
    judged
}
