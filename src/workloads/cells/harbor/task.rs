//! Keeping and grading what a model did to a Harbor task's container.
//!
//! The tests run on the image with the archived change laid over it, so that edited ones need no model. No archive
//! holds a process. Where one is left, the tests therefore run as part of the attempt, and their result is evidence.

use crate::base::files::{self, Durability, Scratch};
use crate::base::{Error, Result, blocking, privacy, unless_interrupted};
use crate::checks::reward;
use crate::checks::reward::rule::Rewards;
use crate::checks::reward::stall::{self, Setting};
use crate::checks::{Finding, Judgement, Verdict};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Folder};
use crate::plan::harbor::{Harbor, INSTRUCTION};
use crate::plan::rules::Snapshots;
use crate::plan::{Grader, record};
use crate::results::rewards::Numeric;
use crate::results::scorecard::Tested;
use crate::sandbox::Kind;
use crate::sandbox::environment::image::{Maker, Unpack};
use crate::sandbox::environment::{self, Environment, change};
use crate::workloads::cells::kind::{IMAGE_INPUT, LeftByModel};
use crate::workloads::cells::run::WORKSPACE_FILE;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

const LIVE_FILE: &str = "live-tests.json";

/// Among a finding's details.
const TESTED: &str = "tested";

/// The tests, as they ran while the container still held what its archive cannot.
#[derive(Serialize, Deserialize)]
pub struct LiveTests {
    format: Format<1>,
    not_archived: Vec<String>,
    /// Of `tests/`, and of who ran them.
    tests: Digest,
    verdict: Verdict,
    reasons: Vec<String>,
    details: Json,
    log: String,
}

/// A task with what it takes to run it on this machine.
#[derive(Clone)]
pub struct HarborTask {
    pub task: Arc<Harbor>,
    pub engine: Kind,
    pub temp_folder: PathBuf,
    pub unpack: Unpack,
}

/// What a container's work is judged by.
pub struct Subject<'a> {
    pub image: Digest,
    pub grader: &'a Grader,
    /// It tells what the model was to provide.
    pub instruction: &'a str,
}

/// The reward of tests that never ran is none.
fn unless_stalled(mut judgement: Judgement, stall: Option<String>) -> Judgement {
    if let Some(reason) = stall
        && let Some(finding) = judgement.checks.first_mut()
    {
        *finding = Finding::new(&finding.check, Verdict::Unscored, [reason]);
        judgement.verdict = Verdict::Unscored;
    }
    judgement
}

fn tests_of(grader: &Grader) -> Digest {
    Digest::of_json(&(
        grader.key,
        grader.verifier.as_ref().map(|verifier| &verifier.actor),
    ))
}

fn judgement_of((finding, log): (Finding, String)) -> Judgement {
    Judgement {
        verdict: finding.verdict,
        checks: vec![finding],
        files: BTreeMap::new(),
        log,
    }
}

/// Absent unless the archive that `grader` judged lacks something.
pub fn tested(grader: &Grader, judgement: &Judgement) -> Option<Tested> {
    let finding = judgement
        .checks
        .first()
        .filter(|_| grader.verifier.is_some())?;
    Tested::deserialize(&finding.details[TESTED]).ok()
}

/// Empty for any other kind of task.
pub fn rewards(grader: &Grader, judgement: &Judgement) -> Numeric {
    let Some(verifier) = &grader.verifier else {
        return Numeric::default();
    };
    let is_in_doubt =
        judgement.verdict == Verdict::Unscored && tested(grader, judgement) == Some(Tested::Files);
    match judgement
        .checks
        .first()
        .and_then(|finding| Rewards::in_details(&finding.details))
    {
        Some(rewards) if !is_in_doubt => Numeric {
            score: rewards.score(&verifier.reward),
            raw_score: None,
            rewards: Some(rewards.by_key()),
        },
        _ => Numeric {
            rewards: Some(BTreeMap::new()),
            ..Numeric::default()
        },
    }
}

impl LiveTests {
    /// By the grader's rule, which may not be the one that they ran under. Absent if they gave no reward.
    fn finding(&self, grader: &Grader) -> Option<Finding> {
        Some(
            Rewards::in_details(&self.details)?
                .finding(grader.checks.first()?, &grader.verifier.as_ref()?.reward),
        )
    }

    fn mark(&self, judgement: &mut Judgement, tested: Tested) {
        for finding in &mut judgement.checks {
            finding.details[TESTED] = json!(tested);
            finding.details["not_archived"] = json!(self.not_archived);
        }
    }

    /// The files alone may fail for what they lack, or pass because a harmful process is gone. So only a pass
    /// stands, and only if the whole container did not fail.
    fn weigh(&self, grader: &Grader, mut of_files: Judgement) -> Judgement {
        self.mark(&mut of_files, Tested::Files);
        let failed_live = self
            .finding(grader)
            .is_some_and(|live| live.verdict == Verdict::Fail);
        if of_files.verdict != Verdict::Pass || failed_live {
            let lacking = self
                .not_archived
                .iter()
                .take(3)
                .cloned()
                .collect::<Vec<_>>()
                .join(", ");
            let earlier = self
                .reasons
                .iter()
                .filter(|_| self.verdict == Verdict::Unscored)
                .cloned();
            let reason = format!(
                "these tests give `{}` on the files, which lack {lacking}; to settle it, `mmbt invalidate` every replicate of the task",
                of_files.verdict.name()
            );
            of_files.verdict = Verdict::Unscored;
            if let Some(finding) = of_files.checks.first_mut() {
                finding.verdict = Verdict::Unscored;
                finding.reasons.splice(..0, earlier.chain([reason]));
            }
        }
        of_files
    }
}

impl HarborTask {
    /// For a task whose rules `folder` publishes. `sandbox` is the campaign's.
    pub fn published(
        task: &Arc<Harbor>,
        folder: &Arc<Folder>,
        sandbox: Kind,
        temp_folder: PathBuf,
    ) -> Self {
        let folder = folder.clone();
        let unpack: Unpack = Arc::new(move |tree, to| record::unpack_tree(&folder, tree, to));
        Self {
            task: task.clone(),
            engine: environment::engine_beside(sandbox),
            temp_folder,
            unpack,
        }
    }

    pub fn maker(&self) -> Maker<'_> {
        let Self {
            task,
            engine,
            temp_folder,
            unpack,
        } = self;
        Maker {
            engine: *engine,
            recipe: &task.image,
            timeout_s: task.build_timeout_s,
            unpack,
            temp_folder,
        }
    }

    pub async fn start(&self, image: Digest) -> Result<Environment> {
        Environment::start(self.engine, &self.task.in_image(image), &self.temp_folder).await
    }

    /// A copy of `tests/` or `solution/`, whose `script` runs even if it was saved on Windows.
    pub async fn scripts(&self, tree: Digest, script: &str) -> Result<Scratch> {
        let (unpack, folder) = (self.unpack.clone(), Scratch::new_in(&self.temp_folder)?);
        let script = folder.path().join(script);
        blocking(move || {
            unpack(tree, folder.path())?;
            // A link could lead anywhere in a stranger's tree, and a script may end in binary data.
            if script.symlink_metadata().is_ok_and(|meta| meta.is_file())
                && let Ok(text) = fs_err::read_to_string(&script)
            {
                let has_crlf = text
                    .split('\n')
                    .next()
                    .is_some_and(|line| line.ends_with('\r'));
                let text = text.trim_start_matches('\u{feff}');
                fs_err::write(
                    &script,
                    if has_crlf {
                        text.replace("\r\n", "\n")
                    } else {
                        text.to_owned()
                    },
                )?;
            }
            Ok(folder)
        })
        .await
    }

    /// Writes an attempt's evidence into its folder, and names what the archive lacks.
    pub async fn keep(
        &self,
        left: &LeftByModel<'_>,
        grader: &Grader,
        cancel: &CancellationToken,
    ) -> Result<Vec<String>> {
        let is_result = left.outcome.is_ok();
        // An interrupt does not wait for the archive of an attempt that it cut.
        let is_wanted = is_result || !cancel.is_cancelled();
        let environment = match left.sandbox.environment() {
            Some(environment) if is_wanted => environment,
            _ => return Err(Error::failed("the task's container is gone")),
        };

        let lacking = self
            .archive(environment, &left.attempt_folder.join(WORKSPACE_FILE))
            .await?;
        if is_result && !lacking.is_empty() {
            let live =
                unless_interrupted(cancel, self.test_live(environment, grader, &lacking)).await?;
            let mut live = serde_json::to_value(&live)?;
            privacy::mask_fields(
                &mut live,
                &["reasons", "details", "log"],
                privacy::mask_sandboxed,
            );
            files::write(
                &left.attempt_folder.join(LIVE_FILE),
                &pretty_json(&live)?,
                Durability::Synced,
            )?;
        }
        Ok(lacking)
    }

    /// For work that publishes nothing, and takes the task's files from where the user keeps them.
    pub fn unpublished(
        task: &Arc<Harbor>,
        snapshots: &Arc<Snapshots>,
        sandbox: Kind,
        temp_folder: PathBuf,
    ) -> Self {
        let snapshots = snapshots.clone();
        let unpack: Unpack = Arc::new(move |tree, to| snapshots.copy_tree(tree, to));
        Self {
            task: task.clone(),
            engine: environment::engine_beside(sandbox),
            temp_folder,
            unpack,
        }
    }

    /// Runs the tests in a container as it stands.
    pub async fn test(&self, environment: &Environment, grader: &Grader) -> Result<Judgement> {
        let (Some(tests), Some(verifier), [check]) =
            (grader.key, &grader.verifier, &grader.checks[..])
        else {
            let reason = || ["this grader is not for a Harbor task".to_owned()];
            let checks = grader
                .checks
                .iter()
                .map(|check| Finding::new(check, Verdict::Unscored, reason()))
                .collect();
            return Ok(Judgement {
                verdict: Verdict::Unscored,
                checks,
                files: BTreeMap::new(),
                log: String::new(),
            });
        };
        let folder = self.scripts(tests, "test.sh").await?;
        reward::examine(
            check,
            &verifier.reward,
            environment,
            folder.path(),
            &verifier.actor,
        )
        .await
        .map(judgement_of)
    }

    /// Whether `judgement` may come from tests that never ran.
    async fn is_suspect(&self, grader: &Grader, judgement: &Judgement) -> Result<bool> {
        let Some(tests) = grader.key else {
            return Ok(false);
        };
        // Without a reward, only what the log shows is worth a run that may time out again.
        let lacks_reward = judgement
            .checks
            .iter()
            .all(|finding| Rewards::in_details(&finding.details).is_none());
        if judgement.verdict == Verdict::Pass
            || (lacks_reward && !stall::is_suspect(&judgement.log, ""))
        {
            return Ok(false);
        }
        let folder = self.scripts(tests, "test.sh").await?;
        Ok(stall::is_suspect(
            &judgement.log,
            &reward::script_in(folder.path()),
        ))
    }

    /// Why the tests do not get as far as testing in `environment`, if the set-up is to blame.
    async fn stall(&self, cell: &Subject<'_>, environment: &Environment) -> Result<Option<String>> {
        let grader = cell.grader;
        let (Some(tests), Some(verifier), [check]) =
            (grader.key, &grader.verifier, &grader.checks[..])
        else {
            return Ok(None);
        };
        let folder = self.scripts(tests, "test.sh").await?;
        let setting = Setting {
            script: &reward::script_in(folder.path()),
            instruction: cell.instruction,
            workdir: environment.workdir(),
            has_network: self.task.settings.network,
        };
        let steps = reward::trace(check, environment, folder.path(), &verifier.actor).await?;
        let Some(stall) = setting.stall_in(&steps) else {
            return Ok(None);
        };

        let untouched = self.start(cell.image).await?;
        let steps = reward::trace(check, &untouched, folder.path(), &verifier.actor).await;
        untouched.close().await;
        if setting.is_the_set_ups(&stall, &steps?) {
            Ok(Some(setting.reason(&stall)))
        } else {
            Ok(None)
        }
    }

    /// Like `test`, and leaves the cell unscored if the set-up kept the tests from running.
    pub async fn test_and_attribute(
        &self,
        cell: &Subject<'_>,
        environment: &Environment,
    ) -> Result<Judgement> {
        let judgement = self.test(environment, cell.grader).await?;
        if !self.is_suspect(cell.grader, &judgement).await? {
            return Ok(judgement);
        }
        Ok(unless_stalled(
            judgement,
            self.stall(cell, environment).await?,
        ))
    }

    async fn restore(&self, image: Digest, archive: change::Open) -> Result<Environment> {
        self.maker().obtain(image).await?;
        Environment::restore(
            self.engine,
            &self.task.in_image(image),
            archive,
            &self.temp_folder,
        )
        .await
    }

    /// Writes the container's change to `file`, and names what that lacks.
    pub async fn archive(&self, environment: &Environment, file: &Path) -> Result<Vec<String>> {
        // Under a temporary name, so that a crash leaves no half of it among the evidence.
        let partial = file.with_file_name(files::TEMP_PREFIX);
        let lacking = environment
            .pack(fs_err::File::create(&partial)?, &self.temp_folder)
            .await?;
        fs_err::rename(partial, file)?;
        Ok(lacking)
    }

    /// Trouble here leaves them unscored, and does not cost the model's work.
    pub async fn test_live(
        &self,
        environment: &Environment,
        grader: &Grader,
        not_archived: &[String],
    ) -> LiveTests {
        let tested = async {
            let judgement = self.test(environment, grader).await?;
            reward::confirm_sole_writer(environment)
                .await
                .map(|()| judgement)
        };
        let (verdict, (reasons, details), log) = match tested.await {
            Ok(Judgement {
                verdict,
                mut checks,
                log,
                ..
            }) => (
                verdict,
                checks
                    .pop()
                    .map(|finding| (finding.reasons, finding.details))
                    .unwrap_or_default(),
                log,
            ),
            Err(error) => (
                Verdict::Unscored,
                (vec![error.first_line()], Json::Null),
                error.message,
            ),
        };
        let not_archived = not_archived.iter().take(100).cloned().collect();
        LiveTests {
            format: Format::FIRST,
            not_archived,
            tests: tests_of(grader),
            verdict,
            reasons,
            details,
            log,
        }
    }

    pub async fn judge(
        &self,
        cell: &Subject<'_>,
        archive: change::Open,
        live: Option<LiveTests>,
    ) -> Result<Judgement> {
        let grader = cell.grader;
        if let Some(live) = live.as_ref().filter(|live| live.tests == tests_of(grader))
            && let Some(finding) = live.finding(grader)
        {
            let mut judgement = judgement_of((finding, live.log.clone()));
            if self.is_suspect(grader, &judgement).await? {
                let environment = self.restore(cell.image, archive).await?;
                let stall = self.stall(cell, &environment).await;
                environment.close().await;
                judgement = unless_stalled(judgement, stall?);
            }
            live.mark(&mut judgement, Tested::Live);
            return Ok(judgement);
        }

        let environment = self.restore(cell.image, archive).await?;
        let judgement = self.test_and_attribute(cell, &environment).await;
        environment.close().await;
        Ok(match live {
            Some(live) => live.weigh(grader, judgement?),
            None => judgement?,
        })
    }

    /// Grades an attempt in the image that it ran in, unless `reproduce` names a stand-in.
    pub async fn grade(
        &self,
        folder: &Arc<Folder>,
        attempt: &Attempt,
        grader: &Grader,
        stand_in: Option<Digest>,
    ) -> Result<Judgement> {
        let inputs = folder.receipt(attempt)?.stamp.inputs;
        let instruction = match inputs.get(INSTRUCTION) {
            Some(digest) => {
                folder.read_checked(&record::path(digest, record::PROMPT_FILE), digest)?
            }
            None => Vec::new(),
        };
        let image = stand_in.or(inputs.get(IMAGE_INPUT));
        let image = image.ok_or_else(|| {
            Error::failed(format!("{} names no image", folder.shown(&attempt.folder)))
        })?;
        let live = attempt
            .digest_of(LIVE_FILE)
            .ok()
            .map(|digest| folder.read_json(&attempt.path_of(LIVE_FILE), digest));
        let (own, file, digest) = (
            folder.clone(),
            attempt.path_of(WORKSPACE_FILE),
            attempt.digest_of(WORKSPACE_FILE)?,
        );
        let archive: change::Open =
            Arc::new(move || Ok(Box::new(own.open_checked(&file, digest)?)));
        let cell = Subject {
            image,
            grader,
            instruction: &String::from_utf8_lossy(&instruction),
        };
        self.judge(&cell, archive, live.transpose()?).await
    }
}
