//! Puts the machine back from its journal. Every step is tried, whatever became of the one before.

use super::journal::{self, Journal, SavedFile, Step};
use super::production::{COMMAND_TIMEOUT, CommandEnv, Production};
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
struct Record {
    steps: Vec<Step>,
    troubles: Vec<String>,
}

impl Record {
    fn add(&mut self, step: String, digest: Option<Digest>, outcome: Result<()>) -> bool {
        let ok = outcome.is_ok();
        self.troubles.extend(
            outcome
                .err()
                .map(|error| format!("{step}: {}", error.with_hint())),
        );
        self.steps.push(Step { step, digest, ok });
        ok
    }
}

impl Journal {
    pub fn surroundings(&self) -> CommandEnv<'_> {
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
    match is_freed(&files::open_lock(&journal::presence()?)?, SERVER_PATIENCE).await? {
        true => Ok(()),
        false => Err(Error::failed("a server of the campaign's is still running")),
    }
}

async fn wait_for_orphaned_command(say: fn(String)) -> Result<bool> {
    let lock = journal::switch_lock()?;
    if !files::try_lock(&lock)? {
        say("production's `stop` or `start` is still running; waiting for it".to_owned());
    }
    is_freed(&lock, COMMAND_TIMEOUT).await
}

/// Keeps what somebody put in a file's place, since it may be an edit that they meant.
fn keep_displaced(path: &Path, original: &[u8], say: fn(String)) -> Result<()> {
    if let Some(changed) = files::read_if_present(path)?.filter(|found| found != original) {
        let digest = Digest::of(&changed);
        // A full state folder must not leave production with the wrong file, and a link takes no room.
        let kept = journal::write_private(&format!("displaced/{}", digest.hex()), &changed)
            .or_else(|error| {
                let beside = path.with_file_name(format!(".mmbt-displaced-{}", digest.short()));
                (std::fs::hard_link(path, &beside).is_ok() || beside.exists())
                    .then_some(beside)
                    .ok_or(error)
            })?;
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
        if let Some(target) = self
            .link
            .as_ref()
            .filter(|_| self.named.read_link().ok() != self.link)
        {
            keep_displaced(&self.named, &bytes, say)?;
            let _ = std::fs::remove_file(&self.named);
            self.named
                .parent()
                .into_iter()
                .try_for_each(files::create_folders_synced)?;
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
    record: &mut Record,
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
                &journal.surroundings(),
                if is_coming { patience } else { Duration::ZERO },
            )
            .await;
        all_hold &= record.add(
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
    record: &mut Record,
) {
    // It was started before, so it is started again only if it is not up.
    let mark = journal.started_mark();
    if mark.exists() || effort == Effort::ChecksOnly {
        let mut first_look = Record::default();
        if run_checks(
            production,
            journal,
            effort == Effort::TakeOver,
            &mut first_look,
        )
        .await
            || effort == Effort::ChecksOnly
        {
            record.steps.extend(first_look.steps);
            return record.troubles.extend(first_look.troubles);
        }
    }
    say("starting production".to_owned());
    let _ = std::fs::remove_file(&mark);
    let outcome = journal
        .surroundings()
        .switch(&production.start, Some(&mark))
        .await;
    let is_coming = record.add(
        "start".to_owned(),
        Some(Digest::of(&production.start)),
        outcome,
    );
    run_checks(production, journal, is_coming, record).await;
}

/// The caller holds the machine's lock. After a failure the journal stays, for another try.
pub async fn give_back(journal: Journal, effort: Effort, say: fn(String)) -> Result<()> {
    let (mut record, may_change) = (Record::default(), effort != Effort::ChecksOnly);
    let _ = wait_for_orphaned_command(say).await;
    record.add("servers gone".to_owned(), None, servers_gone().await);
    // What fails here shows in the checks below.
    for (uuid, milliwatts) in &journal.power_limits {
        let _ = power_limit(uuid, *milliwatts, may_change);
    }
    for file in journal
        .files
        .iter()
        .filter(|file| may_change && file.check().is_err())
    {
        file.put_back(say)
            .unwrap_or_else(|error| say(error.message));
    }
    if let Some(production) = &journal.order.production {
        start_production(production, &journal, effort, say, &mut record).await;
    }
    for (number, file) in (1..).zip(&journal.files) {
        record.add(
            format!("file {number} (digest and mode)"),
            Some(file.digest),
            file.check(),
        );
    }
    for (number, (uuid, milliwatts)) in (1..).zip(&journal.power_limits) {
        record.add(
            format!("power limit {number} ({} W)", milliwatts / 1000),
            None,
            power_limit(uuid, *milliwatts, false),
        );
    }
    let restoration = journal.restoration(record.steps);
    restoration
        .save()
        .unwrap_or_else(|error| say(error.message));
    if restoration.ok {
        return Journal::close();
    }
    let start = journal.order.production.as_ref().map(|production| {
        format!(
            "in {}, run `{}`; ",
            journal.order.project.display(),
            production.start
        )
    });
    Err(Error::failed(format!("THE MACHINE IS NOT BACK AS IT WAS:\n{}", record.troubles.join("\n"))).hint(format!(
        "run `mmbt restore` to try again. By hand: {}mend what is listed above, and then run `mmbt restore --checks-only`. The commands' output is in {}",
        start.unwrap_or_default(),
        journal::log_path().display()
    )))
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
            None => {
                return Ok(if has_waited {
                    Found::Restored
                } else {
                    Found::Nothing
                });
            }
            Some(journal) if journal.is_owned() => return Ok(Found::InUse(Box::new(journal))),
            Some(_) => {}
        }
        if let Some(_lock) = journal::try_lock_machine()? {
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
        if !std::mem::replace(&mut has_waited, true) {
            console::say("the guardian of an earlier build is cleaning up; waiting for it");
        }
        crate::base::unless_interrupted(cancel, tokio::time::sleep(POLL)).await?;
    }
}
