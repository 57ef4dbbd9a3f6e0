//! One command in a task's container. Each is a session of its own, so a timeout spares what earlier ones started.
//!
//! Its output goes through FIFOs, since a service would die of writing to the pipes of a client that has left.

use super::{Actor, CHORE_TIMEOUT, Environment, IDLE, held};
use crate::base::{Error, Result};
use crate::sandbox::shell::Stream;
use crate::sandbox::{CONTROL, Ending, Output};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;
use tokio::io::AsyncReadExt;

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

impl Environment {
    /// Runs a command with bash in the working folder. An error means that the engine failed, never the command.
    pub async fn run(
        &self,
        actor: &Actor,
        command: &str,
        limit: Duration,
        max_bytes: usize,
    ) -> Result<Output> {
        let (output, session) = self.attend(actor, command, limit, max_bytes).await?;
        if let Some(session) = session.filter(|_| output.ending == Ending::TimedOut) {
            let kill = format!("session={session}\n{}", include_str!("kill.sh"));
            self.attend(&root(), &kill, CHORE_TIMEOUT, 0).await?;
        }
        Ok(output)
    }

    /// Also gives the command's session, if it got as far as having one.
    async fn attend(
        &self,
        actor: &Actor,
        command: &str,
        limit: Duration,
        max_bytes: usize,
    ) -> Result<(Output, Option<i32>)> {
        let (container, name) = (&self.container, format!("{:016x}", fastrand::u64(..)));
        let [script, out, err] =
            ["sh", "out", "err"].map(|ending| container.control().join(format!("{name}.{ending}")));
        container.put(&format!("{name}.sh"), command.as_bytes())?;
        let (mut stdout, mut stderr) = (
            Stream::open(&out, max_bytes)?,
            Stream::open(&err, max_bytes)?,
        );
        [&out, &err]
            .iter()
            .try_for_each(|fifo| fs_err::set_permissions(fifo, Permissions::from_mode(0o622)))?;

        // The model may have removed the working folder, and the engine would then run nothing.
        let mut client = held::client(container.engine, &["exec", "--workdir=/"]);
        client.args(actor.user.iter().map(|user| format!("--user={user}")));
        client.args(
            actor
                .env
                .iter()
                .map(|(name, value)| format!("--env={name}={value}")),
        );
        client.args([
            &container.name,
            "sh",
            "-c",
            RUNNER,
            &format!("{CONTROL}/{name}"),
            &self.workdir,
        ]);
        let (reader, writer) = std::io::pipe()?;
        client.stdout(writer.try_clone()?).stderr(writer);
        let spawned = tokio::process::Command::from(client)
            .kill_on_drop(true)
            .spawn();
        let _client = spawned.map_err(|error| held::absent(container.engine, error))?;
        let mut reader =
            tokio::net::unix::pipe::Receiver::from_owned_fd(reader.into())?.take(64 << 10);
        let mut said = Vec::new();
        let is_late = tokio::select! {
            read = tokio::time::timeout(limit, reader.read_to_end(&mut said)) => read.is_err(),
            error = stdout.collect() => return Err(error),
            error = stderr.collect() => return Err(error),
        };
        [script, out, err]
            .iter()
            .try_for_each(fs_err::remove_file)?;

        let (said, mut stderr) = (String::from_utf8_lossy(&said), stderr.finish());
        let session = number_after("mmbt-session", &said);
        let ending = match number_after("mmbt-status", &said) {
            Some(status) => Ending::Exited(status),
            None if is_late => Ending::TimedOut,
            None => {
                self.revive().await?;
                stderr.push(if session.is_none() {
                    said.as_bytes()
                } else {
                    b""
                });
                if session.is_none() {
                    Ending::Exited(CANNOT_RUN)
                } else {
                    Ending::Killed
                }
            }
        };
        Ok((
            Output {
                ending,
                stdout: stdout.finish(),
                stderr,
            },
            session,
        ))
    }

    /// Fails if the container is gone, or was stopped by what cannot have been the model. Only an entry point or
    /// a lack of memory lets it end the first process, and it may then have made the container unable to start.
    pub(super) async fn revive(&self) -> Result<()> {
        let facts = "--format={{.State.Running}} {{.State.OOMKilled}} {{.Path}} {{index .Args 1}}";
        let state = held::ask(
            self.container.engine,
            &["container", "inspect", facts, &self.container.name],
        )
        .await?;
        if state == format!("false false sh {IDLE}") {
            return Err(Error::failed(
                "the task's container was stopped from outside",
            ));
        } else if !state.starts_with("true") {
            let _ = self.container.ask("start").await;
        }
        Ok(())
    }
}
