//! The command line: one module for each verb, or for a few that belong together.

mod build;
mod check;
mod compare;
mod export;
mod freeze;
mod gc;
mod graph;
mod init;
mod machine;
mod pin;
mod progress;
mod record;
#[cfg(test)]
mod reference;
mod remote;
mod reproduce;
mod review;
mod schema;
mod shortcut;
mod show;
mod tasks;
mod verify;
mod watch;
mod why;

use crate::base::{Error, Result, console, keeper};
use crate::checks::document;
use crate::engine::scheduler::{Control, Mode};
use crate::machine::guardian;
use clap::{CommandFactory, Parser, Subcommand};
use std::path::PathBuf;
use std::process::ExitCode;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// A build tool for benchmark campaigns on self-hosted language models
#[derive(Parser)]
#[command(name = "mmbt", version, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 done, 1 a node or a check failed, 2 bad usage or a bad input file, 130 interrupted."
)]
struct Arguments {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    directory: Option<PathBuf>,
    /// Print one JSON document on stdout
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    Init(init::Arguments),
    Build(build::BuildArguments),
    Plan(build::PlanArguments),
    Why(why::Arguments),
    Graph(graph::Arguments),
    Show(show::Arguments),
    Check(check::CheckArguments),
    Grade(check::GradeArguments),
    #[command(subcommand)]
    New(tasks::New),
    #[command(subcommand)]
    Import(tasks::Import),
    Pin(pin::Arguments),
    Freeze(freeze::FreezeArguments),
    Amend(freeze::AmendArguments),
    Invalidate(record::InvalidateArguments),
    Review(review::Arguments),
    Push(remote::PushArguments),
    Pull(remote::PullArguments),
    Verify(verify::Arguments),
    Reproduce(reproduce::Arguments),
    Compare(compare::Arguments),
    Export(export::Arguments),
    /// Show a running build's progress, and any open lease on the machine
    Status,
    Stop(watch::StopArguments),
    Restore(machine::RestoreArguments),
    /// Report what this machine can do: servers, sandboxes, GPUs, disk, an open lease
    Doctor,
    /// Remove from cache/ what no pipeline needs any more
    Gc,
    Schema(schema::Arguments),
    /// Print a completion script for a shell
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

/// What every verb is given.
struct Invocation {
    json: bool,
    cancel: CancellationToken,
    /// `mmbt stop` was typed.
    drain: CancellationToken,
}

impl Invocation {
    fn control(&self, mode: Mode) -> Control {
        Control {
            mode,
            cancel: self.cancel.clone(),
            drain: self.drain.clone(),
        }
    }

    /// Prints the verb's result in the form that was asked for.
    fn answer(&self, document: &impl serde::Serialize, text: impl FnOnce() -> String) {
        if self.json {
            console::json(document)
        } else {
            console::result(text().trim_end())
        }
    }

    /// For work that holds no lease, and so can simply be dropped.
    async fn unless_interrupted<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        crate::base::unless_interrupted(&self.cancel, work).await?
    }
}

/// A verb's exit status.
type Status = u8;

fn heed_signals(Invocation { cancel, drain, .. }: &Invocation) -> Result<()> {
    let (mut stops, drain) = (signal(SignalKind::user_defined1())?, drain.clone());
    tokio::spawn(async move {
        stops.recv().await;
        console::say("stopping after the cells in flight");
        drain.cancel();
    });
    // Under `nohup` a hang-up is ignored, and must stay so.
    let is_ignored = |kind: &SignalKind| {
        // SAFETY: with a null new action, `sigaction` only reads the current one into a zeroed struct.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(kind.as_raw_value(), std::ptr::null(), &mut action) == 0
                && action.sa_sigaction == libc::SIG_IGN
        }
    };
    for kind in [SignalKind::interrupt(), SignalKind::terminate()]
        .into_iter()
        .chain(Some(SignalKind::hangup()).filter(|kind| !is_ignored(kind)))
    {
        let (mut signals, cancel) = (signal(kind)?, cancel.clone());
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                console::say("interrupted; cleaning up");
                cancel.cancel();
            }
        });
    }
    Ok(())
}

async fn dispatch(arguments: Arguments) -> Result<Status> {
    let invocation = Invocation {
        json: arguments.json,
        cancel: CancellationToken::new(),
        drain: CancellationToken::new(),
    };
    // A verb that only reads has nothing to clean up, and is left to die of a signal at once.
    if !matches!(
        arguments.verb,
        Verb::Plan(_) | Verb::Why(_) | Verb::Graph(_) | Verb::Show(_) | Verb::Verify(_)
    ) {
        heed_signals(&invocation)?;
    }
    match arguments.verb {
        Verb::Init(arguments) => init::run(&invocation, arguments).await,
        Verb::Build(arguments) => build::build(&invocation, arguments).await,
        Verb::Plan(arguments) => build::plan(&invocation, arguments).await,
        Verb::Why(arguments) => why::run(&invocation, arguments).await,
        Verb::Graph(arguments) => graph::run(&invocation, arguments),
        Verb::Show(arguments) => show::run(&invocation, arguments),
        Verb::Check(arguments) => {
            invocation
                .unless_interrupted(check::check(&invocation, arguments))
                .await
        }
        Verb::Grade(arguments) => {
            invocation
                .unless_interrupted(check::grade(&invocation, arguments))
                .await
        }
        Verb::New(what) => tasks::new(&invocation, what),
        Verb::Import(what) => tasks::import(&invocation, what),
        Verb::Pin(arguments) => pin::run(&invocation, arguments).await,
        Verb::Freeze(arguments) => freeze::freeze(&invocation, arguments).await,
        Verb::Amend(arguments) => freeze::amend(&invocation, arguments).await,
        Verb::Invalidate(arguments) => record::invalidate(&invocation, arguments).await,
        Verb::Review(arguments) => review::run(&invocation, arguments).await,
        Verb::Push(arguments) => {
            invocation
                .unless_interrupted(remote::push(&invocation, arguments))
                .await
        }
        Verb::Pull(arguments) => {
            invocation
                .unless_interrupted(remote::pull(&invocation, arguments))
                .await
        }
        Verb::Verify(arguments) => verify::run(&invocation, arguments),
        Verb::Reproduce(arguments) => reproduce::run(&invocation, arguments).await,
        Verb::Export(arguments) => export::run(&invocation, arguments).await,
        Verb::Compare(arguments) => {
            invocation
                .unless_interrupted(compare::run(&invocation, arguments))
                .await
        }
        Verb::Status => watch::status(&invocation),
        Verb::Stop(arguments) => {
            invocation
                .unless_interrupted(watch::stop(&invocation, arguments))
                .await
        }
        Verb::Restore(arguments) => machine::restore(&invocation, arguments).await,
        Verb::Doctor => machine::doctor(&invocation).await,
        Verb::Gc => gc::run(&invocation).await,
        Verb::Schema(arguments) => schema::run(&invocation, arguments),
        Verb::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "mmbt", &mut script);
            console::result(String::from_utf8_lossy(&script).trim_end());
            Ok(0)
        }
    }
}

fn run(arguments: Arguments) -> Result<Status> {
    if let Some(directory) = &arguments.directory {
        std::env::set_current_dir(directory)
            .map_err(|error| Error::bad_input(format!("-C {}: {error}", directory.display())))?;
    }
    if let Verb::Build(build) = &arguments.verb
        && build
            .request(arguments.json)
            .is_some_and(|request| shortcut::take(&request))
    {
        return Ok(0);
    }
    crate::base::process::allow_many_files();
    crate::base::memory::keep_tight();
    let runtime = tokio::runtime::Runtime::new()?;
    let status = runtime.block_on(dispatch(arguments));
    // An abandoned hash of large weights must not hold up the exit.
    runtime.shutdown_timeout(std::time::Duration::from_millis(500));
    status
}

pub fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    match words.get(1).and_then(|verb| verb.to_str()) {
        Some(keeper::VERB) => return keeper::main(&words[2..]).into(),
        Some(document::VERB) => {
            return document::main(
                words
                    .get(2)
                    .and_then(|kind| kind.to_str())
                    .unwrap_or_default(),
            )
            .into();
        }
        Some(crate::slurm::VERB) => {
            return crate::cluster::node::main(
                words.get(2).and_then(|it| it.to_str()).unwrap_or_default(),
            )
            .into();
        }
        Some(guardian::VERB) => return guardian::main().into(),
        _ => {}
    }
    let arguments = Arguments::parse_from(words);
    let json = arguments.json;
    let status = run(arguments).unwrap_or_else(|error| {
        console::error(&error);
        if json {
            console::json(&serde_json::json!({"error": crate::base::secrets::redact(&error.with_hint()), "nodes": []}));
        }
        error.exit_status()
    });
    status.into()
}
