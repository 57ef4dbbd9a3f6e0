//! A second process that takes the machine for a build, and gives it back however the build ends.
//!
//! It alone stops and starts production, so that happens once. Its cue is the end of its standard
//! input, which the kernel gives it even after `kill -9` of the build.

use super::journal::{Journal, Order};
use super::production::{Check, CommandEnv};
use super::restore::{Effort, give_back};
use super::state;
use crate::base::{Context, Error, Result, console, process};
use serde::{Deserialize, Serialize};
use std::io::{Read, Write};
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// The first argument that makes this binary a guardian.
pub const VERB: &str = "__guard";

/// How long a fallback may take to pick up production's users.
const FALLBACK_PATIENCE: Duration = Duration::from_secs(5);

/// What a guardian tells its build.
#[derive(Serialize, Deserialize)]
enum Message {
    Say(String),
    /// The machine is locked, and nothing is changed yet. The build answers with a line once it has
    /// that on record.
    Locked,
    Taken,
    Refused(String, Option<String>),
    GivenBack,
    NotGivenBack(String, Option<String>),
}

/// The build's side of the pipes to its guardian.
pub struct Guardian {
    child: Child,
    orders: Option<ChildStdin>,
    messages: Lines<BufReader<ChildStdout>>,
    id: String,
}

fn error_of(message: String, hint: Option<String>) -> Error {
    Error {
        hint,
        ..Error::failed(message)
    }
}

impl Guardian {
    pub async fn start(order: &Order) -> Result<Self> {
        let mut command = process::this_program();
        command
            .arg(VERB)
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        process::in_own_session(&mut command);
        let mut child = tokio::process::Command::from(command)
            .spawn()
            .context("cannot start the guardian")?;

        let messages = BufReader::new(
            child
                .stdout
                .take()
                .ok_or_else(|| Error::failed("the guardian has no pipe"))?,
        )
        .lines();
        let mut guardian = Self {
            orders: child.stdin.take(),
            child,
            messages,
            id: order.id.clone(),
        };
        guardian.send(&serde_json::to_string(order)?).await?;
        Ok(guardian)
    }

    async fn send(&mut self, line: &str) -> Result<()> {
        let orders = self
            .orders
            .as_mut()
            .ok_or_else(|| Error::failed("the guardian was dismissed"))?;
        orders
            .write_all(format!("{line}\n").as_bytes())
            .await
            .context("the guardian is gone")
    }

    async fn next_message(&mut self) -> Option<Message> {
        loop {
            match serde_json::from_str(&self.messages.next_line().await.ok()??).ok()? {
                Message::Say(text) => console::say(text),
                message => return Some(message),
            }
        }
    }

    /// `put_on_record` is called once the machine is this build's, and before anything is changed.
    pub async fn take(&mut self, put_on_record: impl Fn() -> Result<()>) -> Result<()> {
        loop {
            match self.next_message().await {
                Some(Message::Locked) => {
                    put_on_record()?;
                    self.send("go").await?;
                }
                Some(Message::Taken) => return Ok(()),
                Some(Message::Refused(message, hint)) => return Err(error_of(message, hint)),
                _ => {
                    return Err(Error::failed(
                        "the guardian ended before it had taken the machine",
                    ));
                }
            }
        }
    }

    pub async fn give_back(mut self) -> Result<()> {
        self.orders = None;
        let mut outcome = None;
        while let Some(message) = self.next_message().await {
            match message {
                Message::GivenBack => outcome = Some(Ok(())),
                Message::NotGivenBack(message, hint) => {
                    outcome = Some(Err(error_of(message, hint)))
                }
                _ => {}
            }
        }
        let _ = self.child.wait().await;
        if let Some(outcome) = outcome {
            return outcome;
        }

        // The guardian itself was killed, so its work falls to the build.
        while Journal::read()?.is_some_and(|journal| journal.order.id == self.id) {
            match state::try_lock_machine()?.zip(Journal::read()?) {
                Some((_lock, journal)) => {
                    return give_back(journal, Effort::TakeOver, console::say).await;
                }
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
        Ok(())
    }
}

fn tell(message: &Message) {
    let _ = writeln!(
        std::io::stdout(),
        "{}",
        serde_json::to_string(message).unwrap_or_default()
    );
}

fn say(text: String) {
    tell(&Message::Say(text));
}

async fn all_hold(checks: &[Check], env: &CommandEnv<'_>, patience: Duration) -> Result<()> {
    for check in checks {
        check.holds(env, patience).await?;
    }
    Ok(())
}

/// Waits for the machine, finishes any restore that a dead build left, and sees that production
/// works.
async fn claim(order: &Order, dismissed: &CancellationToken) -> Result<std::fs::File> {
    let mut has_waited = false;
    let lock = loop {
        match (state::try_lock_machine()?, Journal::read()?) {
            (Some(lock), None) => break lock,
            (Some(_), Some(journal)) if journal.order.owner == order.owner => {
                return Err(Error::failed(
                    "the machine was not put back after the last campaign",
                ));
            }
            (Some(lock), Some(journal)) if !journal.is_owned() => {
                give_back(journal, Effort::Full, say).await?;
                break lock;
            }
            _ if !has_waited => {
                has_waited = true;
                let notice = "another build has the machine's production and GPUs; waiting for it";
                say(notice.to_owned());
            }
            _ => {}
        }
        crate::base::unless_interrupted(dismissed, tokio::time::sleep(Duration::from_millis(100)))
            .await?;
    };

    let env = CommandEnv {
        project: &order.project,
        path_variable: &order.path_variable,
    };
    let checks = order
        .production
        .as_ref()
        .map_or(&[][..], |production| &production.checks);
    let checked =
        crate::base::unless_interrupted(dismissed, all_hold(checks, &env, Duration::ZERO)).await?;
    checked
        .context("production fails a check as it is")
        .map_err(|error| error.hint("nothing was stopped; mend production or the check"))?;
    Ok(lock)
}

/// A `stop` that has begun is let finish, so that `start` never races it.
async fn stop_production(journal: &Journal, dismissed: &CancellationToken) -> Result<()> {
    let Some(production) = &journal.order.production else {
        return Ok(());
    };
    let env = journal.command_env();
    say("stopping production".to_owned());
    env.switch(&production.stop, None)
        .await
        .context("production.stop")?;

    let served = dismissed
        .run_until_cancelled(all_hold(
            &production.fallback_checks,
            &env,
            FALLBACK_PATIENCE,
        ))
        .await;
    served
        .ok_or_else(Error::interrupted)?
        .context("production's users are not served elsewhere")
}

async fn guard(order: Order) -> Result<()> {
    // Handled and not ignored, since production's commands would inherit an ignored signal.
    let _handlers: Vec<_> = [
        SignalKind::terminate(),
        SignalKind::interrupt(),
        SignalKind::hangup(),
    ]
    .into_iter()
    .flat_map(signal)
    .collect();

    let dismissed = CancellationToken::new();
    let (go, on_record) = tokio::sync::oneshot::channel();
    let dismiss = dismissed.clone();
    std::thread::spawn(move || {
        if std::io::stdin()
            .read_line(&mut String::new())
            .is_ok_and(|length| length > 0)
        {
            let _ = go.send(());
        }
        let _ = std::io::stdin().read_to_end(&mut Vec::new());
        dismiss.cancel();
    });

    let _lock = claim(&order, &dismissed).await?;
    let journal = Journal::open(order).inspect_err(|_| drop(Journal::close()))?;
    tell(&Message::Locked);
    if on_record.await.is_err() {
        // The ledger may name the lease already, and must not be left to show it open.
        let _ = journal.restoration(Vec::new()).save();
        return Journal::close();
    }

    match stop_production(&journal, &dismissed).await {
        Ok(()) => {
            tell(&Message::Taken);
            dismissed.cancelled().await;
        }
        Err(error) => tell(&Message::Refused(error.message, error.hint)),
    }

    match give_back(journal, Effort::Full, say).await {
        Ok(()) => tell(&Message::GivenBack),
        Err(error) => {
            if let Ok(mut log) = state::open_log() {
                let _ = writeln!(log, "{}", error.with_hint());
            }
            tell(&Message::NotGivenBack(error.message, error.hint));
        }
    }
    Ok(())
}

fn read_order_and_guard() -> Result<()> {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(guard(serde_json::from_str(&line)?))
}

/// The guardian's `main`.
pub fn main() -> u8 {
    // Not `mmbt`, so that `pkill mmbt` leaves it to do its job.
    let _ = nix::sys::prctl::set_name(c"guardian");
    match read_order_and_guard() {
        Ok(()) => 0,
        Err(error) => {
            tell(&Message::Refused(error.message, error.hint));
            1
        }
    }
}
