//! Puts the machine back from its journal. Every step is tried, whatever became of the one before.

use super::journal::{Journal, SavedFile, Step};
use super::production::{COMMAND_TIMEOUT, CommandEnv, Production};
use super::state;
use crate::base::files::{self, Durability};
use crate::base::{Error, Result, console};
use crate::engine::Digest;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// A server that even SIGKILL does not end must not keep production down for ever.
const SERVER_PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    Full,
    /// From a guardian that has just died, so production may be loading.
    TakeOver,
    /// Production was started by hand.
    ChecksOnly,
}

#[derive(Default)]
struct StepLog {
    steps: Vec<Step>,
    troubles: Vec<String>,
}

impl StepLog {
    fn add(&mut self, step: String, digest: Option<Digest>, outcome: Result<()>) -> bool {
        let ok = outcome.is_ok();
        if let Err(error) = outcome {
            self.troubles.push(format!("{step}: {}", error.with_hint()));
        }
        self.steps.push(Step { step, digest, ok });
        ok
    }
}

impl Journal {
    pub fn command_env(&self) -> CommandEnv<'_> {
        CommandEnv {
            project: &self.order.project,
            path_variable: &self.order.path_variable,
        }
    }
}

async fn is_freed(lock: &std::fs::File, patience: Duration) -> Result<bool> {
    let began = Instant::now();
    while !files::try_lock(lock)? {
        if began.elapsed() > patience {
            return Ok(false);
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(lock.unlock().is_ok())
}

async fn servers_gone() -> Result<()> {
    let lock = files::open_lock(&state::presence()?)?;
    if !is_freed(&lock, SERVER_PATIENCE).await? {
        return Err(Error::failed("a server of the campaign's is still running"));
    }
    Ok(())
}

async fn wait_for_orphaned_command(say: fn(String)) -> Result<bool> {
    let lock = state::switch_lock()?;
    if !files::try_lock(&lock)? {
        say("production's `stop` or `start` is still running; waiting for it".to_owned());
    }
    is_freed(&lock, COMMAND_TIMEOUT).await
}

/// Keeps what somebody put in a file's place, since it may be an edit that they meant.
fn keep_displaced(path: &Path, original: &[u8], say: fn(String)) -> Result<()> {
    if let Some(changed) = files::read_if_present(path)?.filter(|found| found != original) {
        let digest = Digest::of(&changed);
        // A full state folder must not leave production with the wrong file, and a link takes no
        // room.
        let kept = state::write_private(&format!("displaced/{}", digest.hex()), &changed).or_else(
            |error| {
                let beside = path.with_file_name(format!(".mmbt-displaced-{}", digest.short()));
                if std::fs::hard_link(path, &beside).is_ok() || beside.exists() {
                    Ok(beside)
                } else {
                    Err(error)
                }
            },
        )?;
        say(format!(
            "{} was changed; it is put back, and the changed one is kept as {}",
            path.display(),
            kept.display()
        ));
    }
    Ok(())
}

impl SavedFile {
    fn check(&self) -> Result<()> {
        let by_hand = format!(
            "copy {} over it, with the mode {:o}",
            self.copy().display(),
            self.mode
        );
        let has_mode = self
            .named
            .metadata()
            .is_ok_and(|meta| meta.mode() & 0o7777 == self.mode);
        match files::read_if_present(&self.named)? {
            Some(bytes)
                if Digest::of(&bytes) == self.digest
                    && has_mode
                    && self.named.read_link().ok() == self.link =>
            {
                Ok(())
            }
            _ => Err(
                Error::failed(format!("{} is not as it was", self.named.display())).hint(by_hand),
            ),
        }
    }

    fn put_back(&self, say: fn(String)) -> Result<()> {
        let bytes = fs_err::read(self.copy())?;
        if Digest::of(&bytes) != self.digest {
            return Err(Error::failed(format!(
                "{} is damaged",
                self.copy().display()
            )));
        }

        if let Some(target) = &self.link
            && self.named.read_link().ok() != self.link
        {
            keep_displaced(&self.named, &bytes, say)?;
            let _ = std::fs::remove_file(&self.named);
            if let Some(parent) = self.named.parent() {
                files::create_folders_synced(parent)?;
            }
            fs_err::os::unix::fs::symlink(target, &self.named)?;
        }
        if self.check().is_ok() {
            return Ok(());
        }

        keep_displaced(&self.path, &bytes, say)?;
        files::write_with(&self.path, Durability::Synced, |file| {
            // Only root can give a file away, and anyone else's was theirs before.
            let _ = std::os::unix::fs::fchown(&*file, Some(self.owner.0), Some(self.owner.1));
            file.set_permissions(std::fs::Permissions::from_mode(self.mode))?;
            Ok(std::io::Write::write_all(file, &bytes)?)
        })
    }
}

fn power_limit(uuid: &str, milliwatts: u32, may_set: bool) -> Result<()> {
    match super::gpu::named(&[uuid.to_owned()])?.first() {
        Some(gpu) if may_set => gpu.hold_power_limit(milliwatts),
        Some(gpu) if gpu.power_limit_mw() == Some(milliwatts) => Ok(()),
        _ => Err(
            Error::failed(format!("{uuid} is not at {} W", milliwatts / 1000)).hint(format!(
                "sudo nvidia-smi -i {uuid} -pl {}",
                milliwatts / 1000
            )),
        ),
    }
}

async fn run_checks(
    production: &Production,
    journal: &Journal,
    mut is_coming: bool,
    log: &mut StepLog,
) -> bool {
    let mut all_hold = true;
    for (number, check) in (1..).zip(&production.checks) {
        let patience = production
            .ready_s
            .map_or(check.usual_patience(), |seconds| {
                Duration::from_secs(seconds.into())
            });
        let outcome = check
            .holds(
                &journal.command_env(),
                if is_coming { patience } else { Duration::ZERO },
            )
            .await;
        all_hold &= log.add(
            format!("check {number} ({})", check.kind()),
            Some(Digest::of_json(check)),
            outcome,
        );
        is_coming &= all_hold;
    }
    all_hold
}

async fn start_production(
    production: &Production,
    journal: &Journal,
    effort: Effort,
    say: fn(String),
    log: &mut StepLog,
) {
    // It was started before, so it is started again only if it is not up.
    let mark = journal.started_mark();
    if mark.exists() || effort == Effort::ChecksOnly {
        let mut first_look = StepLog::default();
        let is_coming = effort == Effort::TakeOver;
        let is_up = run_checks(production, journal, is_coming, &mut first_look).await;
        if is_up || effort == Effort::ChecksOnly {
            log.steps.extend(first_look.steps);
            log.troubles.extend(first_look.troubles);
            return;
        }
    }

    say("starting production".to_owned());
    let _ = std::fs::remove_file(&mark);
    let outcome = journal
        .command_env()
        .switch(&production.start, Some(&mark))
        .await;
    let is_coming = log.add(
        "start".to_owned(),
        Some(Digest::of(&production.start)),
        outcome,
    );
    run_checks(production, journal, is_coming, log).await;
}

/// The caller holds the machine's lock. After a failure the journal stays, for another try.
pub async fn give_back(journal: Journal, effort: Effort, say: fn(String)) -> Result<()> {
    let mut log = StepLog::default();
    let may_change = effort != Effort::ChecksOnly;
    let _ = wait_for_orphaned_command(say).await;
    log.add("servers gone".to_owned(), None, servers_gone().await);

    // What fails here shows in the checks below.
    for (uuid, milliwatts) in &journal.power_limits {
        let _ = power_limit(uuid, *milliwatts, may_change);
    }
    for file in &journal.files {
        if may_change
            && file.check().is_err()
            && let Err(error) = file.put_back(say)
        {
            say(error.message);
        }
    }
    if let Some(production) = &journal.order.production {
        start_production(production, &journal, effort, say, &mut log).await;
    }

    for (number, file) in (1..).zip(&journal.files) {
        log.add(
            format!("file {number} (digest and mode)"),
            Some(file.digest),
            file.check(),
        );
    }
    for (number, (uuid, milliwatts)) in (1..).zip(&journal.power_limits) {
        log.add(
            format!("power limit {number} ({} W)", milliwatts / 1000),
            None,
            power_limit(uuid, *milliwatts, false),
        );
    }

    let restoration = journal.restoration(log.steps);
    if let Err(error) = restoration.save() {
        say(error.message);
    }
    if restoration.ok {
        return Journal::close();
    }
    Err(not_restored(&journal, &log.troubles))
}

fn not_restored(journal: &Journal, troubles: &[String]) -> Error {
    let start = journal.order.production.as_ref().map(|production| {
        format!(
            "in {}, run `{}`; ",
            journal.order.project.display(),
            production.start
        )
    });
    let message = format!(
        "THE MACHINE IS NOT BACK AS IT WAS:\n{}",
        troubles.join("\n")
    );
    Error::failed(message).hint(format!(
        "run `mmbt restore` to try again. By hand: {}mend what is listed above, and then run \
         `mmbt restore --checks-only`. The commands' output is in {}",
        start.unwrap_or_default(),
        state::log_path().display()
    ))
}

/// What became of a lease that was left open.
pub enum Found {
    Nothing,
    /// A running build has it.
    InUse(Box<Journal>),
    Restored,
}

/// Finishes what a dead build left, or waits for its guardian to.
pub async fn finish_open_lease(effort: Effort, cancel: &CancellationToken) -> Result<Found> {
    let mut has_waited = false;
    loop {
        match Journal::read()? {
            None if has_waited => return Ok(Found::Restored),
            None => return Ok(Found::Nothing),
            Some(journal) if journal.is_owned() => return Ok(Found::InUse(Box::new(journal))),
            Some(_) => {}
        }

        if let Some(_lock) = state::try_lock_machine()? {
            let Some(journal) = Journal::read()? else {
                return Ok(Found::Restored);
            };
            console::say(format_args!(
                "a build in {} has had the machine since {}, and is gone; restoring",
                journal.order.project.display(),
                journal.since
            ));
            return give_back(journal, effort, console::say)
                .await
                .map(|()| Found::Restored);
        }

        if !has_waited {
            has_waited = true;
            console::say("the guardian of an earlier build is cleaning up; waiting for it");
        }
        crate::base::unless_interrupted(cancel, tokio::time::sleep(POLL)).await?;
    }
}
