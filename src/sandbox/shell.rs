//! The first process of a sandbox: a loop that runs one command for each line that it is sent.
//!
//! A command's end is the status that the loop reports, not the end of its output, so a background
//! process cannot hold up a call. When the loop ends, everything that it started ends with it.

use super::kind::Kind;
use super::layout::{Access, CONTROL, WORKSPACE, folder_path};
use super::output::{Ending, Output};
use super::spec::Spec;
use super::stream::Stream;
use super::{bubblewrap, container};
use crate::base::{Error, Result, keeper, process};
use nix::sys::signal::Signal;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::time::timeout;

/// If the machine runs out of memory all the same, the kernel is to kill here, and not the model's
/// server.
const LOOP: &str = concat!(
    r#"echo ready; exec 2>/dev/null; echo 1000 >/proc/self/oom_score_adj
while read -r n; do
  cd "$MMBT_START" && (unset MMBT_START; exec bash -c 'eval "set --; $(<"$1")"' bash "#,
    r#""$0/$n.sh") </dev/null >"$0/$n.out" 2>"$0/$n.err"
  echo "$n $?"
done"#
);

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
const START_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Shell {
    kind: Kind,
    child: Child,
    requests: Option<ChildStdin>,
    statuses: BufReader<ChildStdout>,
    control: PathBuf,
}

pub fn control_path(kind: Kind, control: &Path) -> String {
    if kind == Kind::None {
        control.display().to_string()
    } else {
        CONTROL.to_owned()
    }
}

fn variables(
    kind: Kind,
    access: &Access,
    workspace: &Path,
    private: &Path,
) -> Vec<(&'static str, String)> {
    let mut variables = Vec::from(
        [
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
            ("TERM", "dumb"),
            ("USER", "agent"),
        ]
        .map(|(name, value)| (name, value.to_owned())),
    );

    if kind == Kind::None {
        let places = [
            ("MMBT_START", workspace.to_owned()),
            ("HOME", private.join("tmp")),
            ("TMPDIR", private.join("tmp")),
        ];
        for (name, path) in places.iter().chain(&access.folders) {
            variables.push((*name, path.display().to_string()));
        }
    } else {
        variables.extend([
            ("MMBT_START", WORKSPACE.to_owned()),
            ("HOME", "/tmp".to_owned()),
        ]);
        for (name, _) in &access.folders {
            variables.push((*name, folder_path(name)));
        }
    }
    variables
}

fn command(
    spec: &Spec,
    access: &Access,
    workspace: &Path,
    private: &Path,
) -> Result<std::process::Command> {
    let variables = variables(spec.kind, access, workspace, private);
    let mut command;
    match (spec.kind, &spec.container) {
        (Kind::Docker | Kind::Podman, Some(settings)) => {
            command =
                container::command(spec.kind, settings, access, workspace, private, &variables)?
        }
        (Kind::None, _) => {
            command = keeper::command("/bin/sh", &Default::default());
            command.env_clear().envs(variables).env(
                "PATH",
                std::env::var_os("PATH").unwrap_or(SYSTEM_PATH.into()),
            );
        }
        _ => {
            command = bubblewrap::command(access, workspace, private)?;
            command
                .env_clear()
                .envs(variables)
                .env("PATH", SYSTEM_PATH)
                .process_group(0);
        }
    }

    command.args([
        "-c",
        LOOP,
        &control_path(spec.kind, &private.join("control")),
    ]);
    Ok(command)
}

/// A shell whose process runs, and whose `ready` line has not been read.
pub struct Starting {
    shell: Shell,
    stderr: ChildStderr,
    /// The file to create once a container runs.
    mark: Option<PathBuf>,
}

impl Starting {
    /// Not for a blocking thread: those end when idle, and bubblewrap dies with the thread that
    /// started it.
    pub fn launch(spec: &Spec, access: &Access, workspace: &Path, private: &Path) -> Result<Self> {
        let mut command = tokio::process::Command::from(command(spec, access, workspace, private)?);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command
            .spawn()
            .map_err(|error| Error::failed(format!("the sandbox cannot start: {error}")))?;

        let requests = child.stdin.take();
        let Some((statuses, stderr)) = child.stdout.take().zip(child.stderr.take()) else {
            return Err(Error::failed("the sandbox has no pipes"));
        };

        let shell = Shell {
            kind: spec.kind,
            child,
            requests,
            statuses: BufReader::new(statuses),
            control: private.join("control"),
        };
        let mark = spec
            .container
            .as_ref()
            .map(|_| private.join(container::STARTED));
        Ok(Self {
            shell,
            stderr,
            mark,
        })
    }

    /// For a shell that got no command. A container that is known to run is removed the fastest.
    pub async fn close(self) {
        if let Ok(shell) = self.ready_within(Duration::from_secs(1)).await {
            shell.close().await;
        }
    }

    pub async fn ready(self) -> Result<Shell> {
        self.ready_within(START_TIMEOUT).await
    }

    async fn ready_within(self, patience: Duration) -> Result<Shell> {
        let Self {
            mut shell,
            stderr,
            mark,
        } = self;
        if let Ok(Some(line)) = timeout(patience, next_line(&mut shell.statuses)).await
            && line == "ready"
        {
            if let Some(mark) = mark {
                fs_err::write(mark, "")?;
            }
            return Ok(shell);
        }

        let kind = shell.kind;
        shell.kill().await;
        let mut said = String::new();
        let _ = timeout(
            Duration::from_secs(1),
            stderr.take(4000).read_to_string(&mut said),
        )
        .await;

        Err(match kind {
            Kind::Bubblewrap => bubblewrap::failure(said.trim()),
            Kind::None => Error::failed(format!("the shell cannot start: {}", said.trim())),
            _ => Error::failed(format!("the sandbox cannot start: {}", said.trim())).hint(format!(
                "`{} run` must work for this user, and the image needs /bin/sh and bash",
                kind.name()
            )),
        })
    }
}

impl Shell {
    pub fn pid(&self) -> Option<u32> {
        self.child.id()
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    pub async fn run(
        &mut self,
        command: &str,
        limit: Duration,
        max_bytes: usize,
    ) -> Result<Output> {
        let name = format!("{:016x}", fastrand::u64(..));
        let [script, out, err] =
            ["sh", "out", "err"].map(|ending| self.control.join(format!("{name}.{ending}")));
        fs_err::write(&script, command)?;
        let mut stdout = Stream::open(&out, max_bytes)?;
        let mut stderr = Stream::open(&err, max_bytes)?;

        if let Some(requests) = &mut self.requests {
            // If the loop is gone, the end of its statuses says so.
            let _ = requests.write_all(format!("{name}\n").as_bytes()).await;
        }
        let ending = tokio::select! {
            ending = timeout(limit, status_of(&mut self.statuses, &name)) => {
                ending.unwrap_or(Ending::TimedOut)
            }
            error = stdout.collect() => return Err(error),
            error = stderr.collect() => return Err(error),
        };
        for file in [script, out, err] {
            fs_err::remove_file(file)?;
        }

        Ok(Output {
            ending,
            stdout: stdout.finish(),
            stderr: stderr.finish(),
        })
    }

    pub async fn close(mut self) {
        self.requests = None;
        if timeout(Duration::from_secs(1), self.child.wait())
            .await
            .is_err()
        {
            self.kill().await;
        }
    }

    pub async fn kill(mut self) {
        self.signal_end();
        if timeout(Duration::from_secs(30), self.child.wait())
            .await
            .is_err()
        {
            let _ = self.child.kill().await;
        }
    }

    /// Bubblewrap and the keeper are left alive, since their exit proves that nothing else is left.
    fn signal_end(&mut self) {
        self.requests = None;
        match (self.kind, self.child.id()) {
            (Kind::Bubblewrap, Some(pid)) => {
                for descendant in process::descendants(pid) {
                    process::signal(descendant, Signal::SIGKILL);
                }
            }
            (_, Some(pid)) => process::signal(pid, Signal::SIGTERM),
            (_, None) => {}
        }
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.signal_end();
    }
}

async fn next_line(statuses: &mut BufReader<ChildStdout>) -> Option<String> {
    let mut line = Vec::new();
    let length = statuses.take(256).read_until(b'\n', &mut line).await.ok()?;
    if length == 0 {
        return None;
    }
    Some(String::from_utf8_lossy(&line).trim_end().to_owned())
}

async fn status_of(statuses: &mut BufReader<ChildStdout>, name: &str) -> Ending {
    while let Some(line) = next_line(statuses).await {
        if let Some(status) = line
            .split_once(name)
            .and_then(|(_, status)| status.trim().parse().ok())
        {
            return Ending::Exited(status);
        }
    }
    Ending::Killed
}
