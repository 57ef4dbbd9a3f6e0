//! Keeping and grading what a model did to a Harbor task's container.
//!
//! The tests run on the image with the archived change laid over it, so that edited ones need no
//! model. No archive holds a process. Where one is left, the tests therefore run as part of the
//! attempt, and their result is evidence.

use super::findings::{LiveTests, judgement_of};
use crate::base::files::{self, Durability, Scratch};
use crate::base::{Error, Result, blocking, privacy, unless_interrupted};
use crate::checks::reward;
use crate::checks::reward::rule::Rewards;
use crate::checks::reward::stall::{self, Setting};
use crate::checks::{Finding, Judgement, Verdict};
use crate::engine::folder::pretty_json;
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Folder};
use crate::plan::harbor::{Harbor, INSTRUCTION};
use crate::plan::rules::Snapshots;
use crate::plan::{Grader, record};
use crate::results::scorecard::Tested;
use crate::sandbox::Kind;
use crate::sandbox::environment::image::{Maker, Unpack};
use crate::sandbox::environment::{self, Environment, change};
use crate::workloads::cells::kind::{IMAGE_INPUT, LeftByModel};
use crate::workloads::cells::run::WORKSPACE_FILE;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

const LIVE_FILE: &str = "live-tests.json";

/// A task with what it takes to run it on this machine.
#[derive(Clone)]
pub struct HarborTask {
    pub task: Arc<Harbor>,
    pub engine: Kind,
    pub temp_folder: PathBuf,
    pub unpack: Unpack,
}

/// What a container's work is judged by.
pub struct TestSubject<'a> {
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

/// Without a byte order mark, and with Unix line ends if the first line has Windows' own.
fn unix_text(text: &str) -> String {
    let first_line = text.split('\n').next().unwrap_or_default();
    let text = text.trim_start_matches('\u{feff}');
    if first_line.ends_with('\r') {
        text.replace("\r\n", "\n")
    } else {
        text.to_owned()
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

    pub fn maker(&self) -> Maker<'_> {
        Maker {
            engine: self.engine,
            recipe: &self.task.image,
            timeout_s: self.task.build_timeout_s,
            unpack: &self.unpack,
            temp_folder: &self.temp_folder,
        }
    }

    pub async fn start(&self, image: Digest) -> Result<Environment> {
        Environment::start(self.engine, &self.task.in_image(image), &self.temp_folder).await
    }

    /// A copy of `tests/` or `solution/`, whose `script` runs even if it was saved on Windows.
    pub async fn scripts(&self, tree: Digest, script: &str) -> Result<Scratch> {
        let unpack = self.unpack.clone();
        let folder = Scratch::new_in(&self.temp_folder)?;
        let script = folder.path().join(script);
        blocking(move || {
            unpack(tree, folder.path())?;
            // A link could lead anywhere in a stranger's tree, and a script may end in binary data.
            if script.symlink_metadata().is_ok_and(|meta| meta.is_file())
                && let Ok(text) = fs_err::read_to_string(&script)
            {
                fs_err::write(&script, unix_text(&text))?;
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

    /// Runs the tests in a container as it stands.
    pub async fn test(&self, environment: &Environment, grader: &Grader) -> Result<Judgement> {
        let (Some(tests), Some(verifier), [check]) =
            (grader.key, &grader.verifier, &grader.checks[..])
        else {
            let reason = "this grader is not for a Harbor task";
            let checks = grader
                .checks
                .iter()
                .map(|check| Finding::new(check, Verdict::Unscored, [reason.to_owned()]))
                .collect();
            return Ok(Judgement {
                verdict: Verdict::Unscored,
                checks,
                files: BTreeMap::new(),
                log: String::new(),
            });
        };
        let folder = self.scripts(tests, "test.sh").await?;
        let (finding, log) = reward::examine(
            check,
            &verifier.reward,
            environment,
            folder.path(),
            &verifier.actor,
        )
        .await?;
        Ok(judgement_of(finding, log))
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
    async fn stall(
        &self,
        subject: &TestSubject<'_>,
        environment: &Environment,
    ) -> Result<Option<String>> {
        let grader = subject.grader;
        let (Some(tests), Some(verifier), [check]) =
            (grader.key, &grader.verifier, &grader.checks[..])
        else {
            return Ok(None);
        };
        let folder = self.scripts(tests, "test.sh").await?;
        let setting = Setting {
            script: &reward::script_in(folder.path()),
            instruction: subject.instruction,
            workdir: environment.workdir(),
            has_network: self.task.settings.network,
        };
        let steps = reward::trace(check, environment, folder.path(), &verifier.actor).await?;
        let Some(stall) = setting.stall_in(&steps) else {
            return Ok(None);
        };

        let untouched = self.start(subject.image).await?;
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
        subject: &TestSubject<'_>,
        environment: &Environment,
    ) -> Result<Judgement> {
        let judgement = self.test(environment, subject.grader).await?;
        if !self.is_suspect(subject.grader, &judgement).await? {
            return Ok(judgement);
        }
        Ok(unless_stalled(
            judgement,
            self.stall(subject, environment).await?,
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
            reward::confirm_sole_writer(environment).await?;
            Ok(judgement)
        };
        LiveTests::of(tested.await, grader, not_archived)
    }

    pub async fn judge(
        &self,
        subject: &TestSubject<'_>,
        archive: change::Open,
        live: Option<LiveTests>,
    ) -> Result<Judgement> {
        let grader = subject.grader;
        if let Some(live) = &live
            && live.are_those_of(grader)
            && let Some(finding) = live.finding(grader)
        {
            let mut judgement = judgement_of(finding, live.log.clone());
            if self.is_suspect(grader, &judgement).await? {
                let environment = self.restore(subject.image, archive).await?;
                let stall = self.stall(subject, &environment).await;
                environment.close().await;
                judgement = unless_stalled(judgement, stall?);
            }
            live.mark(&mut judgement, Tested::Live);
            return Ok(judgement);
        }

        let environment = self.restore(subject.image, archive).await?;
        let judgement = self.test_and_attribute(subject, &environment).await;
        environment.close().await;
        Ok(match live {
            Some(live) => live.reconcile(grader, judgement?),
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

        let source = folder.clone();
        let file = attempt.path_of(WORKSPACE_FILE);
        let digest = attempt.digest_of(WORKSPACE_FILE)?;
        let archive: change::Open =
            Arc::new(move || Ok(Box::new(source.open_checked(&file, digest)?)));
        let subject = TestSubject {
            image,
            grader,
            instruction: &String::from_utf8_lossy(&instruction),
        };
        self.judge(&subject, archive, live.transpose()?).await
    }
}
