//! One command in a task's container. Each is a session of its own, so a timeout spares what
//! earlier ones started.
//!
//! Its output goes through FIFOs, since a service would die of writing to the pipes of a client
//! that has left.

use super::held::{self, Held};
use super::spec::Actor;
use crate::base::{Error, Result};
use crate::sandbox::layout::CONTROL;
use crate::sandbox::output::{Ending, Output};
use crate::sandbox::stream::Stream;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;
use tokio::io::AsyncReadExt;

/// What a container does while it waits for commands. `survey.sh` knows it by these words.
pub const IDLE: &str = "exec sleep 2147483647";

/// For mmbt's own commands in a container, some of which walk all its files.
pub const CHORE_TIMEOUT: Duration = Duration::from_secs(600);

const RUNNER: &str = r#"echo "mmbt-session $$"; exec 2>/dev/null; cd "$1"
bash -c 'eval "set --; $(<"$1")"' bash "$0.sh" </dev/null >"$0.out" 2>"$0.err"
echo "mmbt-status $?""#;

/// What a shell gives for a program that it cannot run.
const CANNOT_RUN: i32 = 126;

pub fn root() -> Actor {
    Actor {
        user: Some("0:0".to_owned()),
        ..Actor::default()
    }
}

fn number_after(word: &str, said: &str) -> Option<i32> {
    said.lines()
        .find_map(|line| line.strip_prefix(word)?.trim().parse().ok())
}

/// Runs a command with bash in the working folder. An error means that the engine failed, never the
/// command.
pub async fn run(
    container: &Held,
    workdir: &str,
    actor: &Actor,
    command: &str,
    limit: Duration,
    max_bytes: usize,
) -> Result<Output> {
    let (output, session) =
        run_in_session(container, workdir, actor, command, limit, max_bytes).await?;
    if let Some(session) = session
        && output.ending == Ending::TimedOut
    {
        let kill = format!("session={session}\n{}", include_str!("kill.sh"));
        run_in_session(container, workdir, &root(), &kill, CHORE_TIMEOUT, 0).await?;
    }
    Ok(output)
}

/// The engine's client that runs the script `name` of the control folder.
fn exec_client(
    container: &Held,
    workdir: &str,
    actor: &Actor,
    name: &str,
) -> std::process::Command {
    // The model may have removed the working folder, and the engine would then run nothing.
    let mut client = held::client(container.engine, &["exec", "--workdir=/"]);
    if let Some(user) = &actor.user {
        client.arg(format!("--user={user}"));
    }
    for (variable, value) in &actor.env {
        client.arg(format!("--env={variable}={value}"));
    }
    let script = format!("{CONTROL}/{name}");
    client.args([&container.name, "sh", "-c", RUNNER, &script, workdir]);
    client
}

/// Also gives the command's session, if it got as far as having one.
async fn run_in_session(
    container: &Held,
    workdir: &str,
    actor: &Actor,
    command: &str,
    limit: Duration,
    max_bytes: usize,
) -> Result<(Output, Option<i32>)> {
    let name = format!("{:016x}", fastrand::u64(..));
    let [script, out, err] =
        ["sh", "out", "err"].map(|ending| container.control().join(format!("{name}.{ending}")));
    container.put(&format!("{name}.sh"), command.as_bytes())?;
    let mut stdout = Stream::open(&out, max_bytes)?;
    let mut stderr = Stream::open(&err, max_bytes)?;
    for fifo in [&out, &err] {
        fs_err::set_permissions(fifo, Permissions::from_mode(0o622))?;
    }

    let mut client = exec_client(container, workdir, actor, &name);
    let (reader, writer) = std::io::pipe()?;
    client.stdout(writer.try_clone()?).stderr(writer);
    let spawned = tokio::process::Command::from(client)
        .kill_on_drop(true)
        .spawn();
    let _client = spawned.map_err(|error| held::absent(container.engine, error))?;

    let mut reader = tokio::net::unix::pipe::Receiver::from_owned_fd(reader.into())?.take(64 << 10);
    let mut said = Vec::new();
    let is_late = tokio::select! {
        read = tokio::time::timeout(limit, reader.read_to_end(&mut said)) => read.is_err(),
        error = stdout.collect() => return Err(error),
        error = stderr.collect() => return Err(error),
    };
    for file in [script, out, err] {
        fs_err::remove_file(file)?;
    }

    let said = String::from_utf8_lossy(&said);
    let mut stderr = stderr.finish();
    let session = number_after("mmbt-session", &said);
    let ending = match number_after("mmbt-status", &said) {
        Some(status) => Ending::Exited(status),
        None if is_late => Ending::TimedOut,
        None => {
            revive(container).await?;
            if session.is_none() {
                stderr.push(said.as_bytes());
                Ending::Exited(CANNOT_RUN)
            } else {
                Ending::Killed
            }
        }
    };
    let output = Output {
        ending,
        stdout: stdout.finish(),
        stderr,
    };
    Ok((output, session))
}

/// Fails if the container is gone, or was stopped by what cannot have been the model. Only an entry
/// point or a lack of memory lets it end the first process, and it may then have made the container
/// unable to start.
pub async fn revive(container: &Held) -> Result<()> {
    let facts = "--format={{.State.Running}} {{.State.OOMKilled}} {{.Path}} {{index .Args 1}}";
    let state = held::ask(
        container.engine,
        &["container", "inspect", facts, &container.name],
    )
    .await?;
    if state == format!("false false sh {IDLE}") {
        return Err(Error::failed(
            "the task's container was stopped from outside",
        ));
    }
    if !state.starts_with("true") {
        let _ = container.ask("start").await;
    }
    Ok(())
}
