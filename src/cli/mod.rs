//! The command line: one module for each verb, or for a few that belong together.

mod build;
mod check;
mod compare;
mod doctor;
mod export;
mod freeze;
mod gc;
mod graph;
mod init;
mod init_endpoint;
mod invocation;
mod items;
mod labels;
mod machine;
mod new_dataset;
mod pin;
mod plan;
mod progress;
mod record;
#[cfg(test)]
mod reference;
mod remote;
mod reproduce;
mod review;
mod schema;
mod selection;
mod servers;
mod shortcut;
mod show;
mod summary;
mod tasks;
mod trust;
mod verify;
mod watch;
mod why;

use crate::base::{Error, Result, console, keeper};
use crate::checks::document;
use crate::machine::guardian;
use clap::{CommandFactory, Parser, Subcommand};
use invocation::{Invocation, Status};
use std::path::PathBuf;
use std::process::ExitCode;

/// A build tool for benchmark campaigns on self-hosted language models
#[derive(Parser)]
#[command(name = "mmbt", version, max_term_width = 100)]
#[command(after_help = "Exit status: 0 done, 1 a node or a check failed, \
                  2 bad usage or a bad input file, 130 interrupted.")]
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
    Plan(plan::PlanArguments),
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
    Doctor(doctor::Arguments),
    /// Remove from cache/ what no pipeline needs any more
    Gc,
    Schema(schema::Arguments),
    /// Print a completion script for a shell
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

async fn dispatch(arguments: Arguments) -> Result<Status> {
    let invocation = Invocation::new(arguments.json);
    // A verb that only reads has nothing to clean up, and is left to die of a signal at once.
    let only_reads = matches!(
        arguments.verb,
        Verb::Plan(_) | Verb::Why(_) | Verb::Graph(_) | Verb::Show(_) | Verb::Verify(_)
    );
    if !only_reads {
        invocation.heed_signals()?;
    }

    match arguments.verb {
        Verb::Init(arguments) => init::run(&invocation, arguments).await,
        Verb::Build(arguments) => build::run(&invocation, arguments).await,
        Verb::Plan(arguments) => plan::run(&invocation, arguments).await,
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
        Verb::Doctor(arguments) => doctor::run(&invocation, arguments).await,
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
        && let Some(request) = build.request(arguments.json)
        && shortcut::take(&request)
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
    let word = |index: usize| words.get(index).and_then(|word| word.to_str());
    // The hidden verbs, by which mmbt starts itself as a helper process.
    match word(1) {
        Some(keeper::VERB) => return keeper::main(&words[2..]).into(),
        Some(document::VERB) => return document::main(word(2).unwrap_or_default()).into(),
        Some(crate::cluster::NODE_VERB) => {
            return crate::cluster::node::main(word(2).unwrap_or_default()).into();
        }
        Some(guardian::VERB) => return guardian::main().into(),
        _ => {}
    }

    let arguments = Arguments::parse_from(words);
    let json = arguments.json;
    let status = run(arguments).unwrap_or_else(|error| {
        console::error(&error);
        if json {
            let message = error.with_hint();
            let redacted = crate::base::secrets::redact(&message);
            console::json(&serde_json::json!({"error": redacted, "nodes": []}));
        }
        error.exit_status()
    });
    status.into()
}
