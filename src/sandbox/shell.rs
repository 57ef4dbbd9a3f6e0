//! The first process of a sandbox: a loop that runs one command for each line that it is sent.
//!
//! A command's end is the status that the loop reports, not the end of its output, so a background
//! process cannot hold up a call. When the loop ends, everything that it started ends with it.

use super::{Access, Captured, Ending, Kind, Output, Spec, bubblewrap, container};
use crate::base::{Error, Result, keeper, process};
use nix::sys::signal::Signal;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::time::timeout;

/// If the machine runs out of memory all the same, the kernel is to kill here, and not the model's server.
const LOOP: &str = r#"echo ready; exec 2>/dev/null; echo 1000 >/proc/self/oom_score_adj
while read -r n; do
  cd "$MMBT_START" && (unset MMBT_START; exec bash -c 'eval "set --; $(<"$1")"' bash "$0/$n.sh") </dev/null >"$0/$n.out" 2>"$0/$n.err"
  echo "$n $?"
done"#;

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// The most that a pipe can hold, and so the most that a finished command can have left in one.
const PIPE_BYTES: usize = 1 << 20;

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
        super::CONTROL.to_owned()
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
        variables.extend(
            places
                .iter()
                .chain(&access.folders)
                .map(|(name, path)| (*name, path.display().to_string())),
        );
    } else {
        variables.extend([
            ("MMBT_START", super::WORKSPACE.to_owned()),
            ("HOME", "/tmp".to_owned()),
        ]);
        variables.extend(
            access
                .folders
                .iter()
                .map(|(name, _)| (*name, super::folder_path(name))),
        );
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
        (Kind::Docker | Kind::Podman, Some(its)) => {
            command = container::command(spec.kind, its, access, [workspace, private], &variables)?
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
            std::os::unix::process::CommandExt::process_group(
                command.env_clear().envs(variables).env("PATH", SYSTEM_PATH),
                0,
            );
        }
    }
    command.args([
        "-c",
        LOOP,
        &control_path(spec.kind, &private.join("control")),
    ]);
    Ok(command)
}

/// A shell whose process runs, and whose word that it is ready has not been read.
pub struct Starting {
    shell: Shell,
    stderr: ChildStderr,
    /// To be made once a container runs.
    mark: Option<PathBuf>,
}

impl Starting {
    /// Not for a blocking thread: those end when idle, and bubblewrap dies with the thread that started it.
    pub fn launch(spec: &Spec, access: &Access, workspace: &Path, private: &Path) -> Result<Self> {
        let mut command = tokio::process::Command::from(command(spec, access, workspace, private)?);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command
            .spawn()
            .map_err(|error| Error::failed(format!("the sandbox cannot start: {error}")))?;
        let (requests, Some(statuses), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Error::failed("the sandbox has no pipes"));
        };
        let (statuses, control) = (BufReader::new(statuses), private.join("control"));
        let shell = Shell {
            kind: spec.kind,
            child,
            requests,
            statuses,
            control,
        };
        Ok(Self {
            shell,
            stderr,
            mark: spec
                .container
                .is_some()
                .then(|| private.join(container::STARTED)),
        })
    }

    /// One that got no command. A container that is known to run is removed the fastest.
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
            mark.iter().try_for_each(|mark| fs_err::write(mark, ""))?;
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
        let (mut stdout, mut stderr) = (
            Stream::open(&out, max_bytes)?,
            Stream::open(&err, max_bytes)?,
        );
        if let Some(requests) = &mut self.requests {
            // If the loop is gone, the end of its statuses says so.
            let _ = requests.write_all(format!("{name}\n").as_bytes()).await;
        }
        let ending = tokio::select! {
            ending = timeout(limit, status_of(&mut self.statuses, &name)) => ending.unwrap_or(Ending::TimedOut),
            error = stdout.collect() => return Err(error),
            error = stderr.collect() => return Err(error),
        };
        [script, out, err]
            .iter()
            .try_for_each(fs_err::remove_file)?;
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
            (Kind::Bubblewrap, Some(pid)) => process::descendants(pid)
                .into_iter()
                .for_each(|pid| process::signal(pid, Signal::SIGKILL)),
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
    (length > 0).then(|| String::from_utf8_lossy(&line).trim_end().to_owned())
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

/// One of a command's two outputs.
pub struct Stream {
    reader: pipe::Receiver,
    /// Keeps the pipe from reading as ended before the command has opened it.
    writer: pipe::Sender,
    captured: Captured,
    buffer: Vec<u8>,
}

impl Stream {
    pub fn open(path: &Path, max_bytes: usize) -> Result<Self> {
        nix::unistd::mkfifo(path, nix::sys::stat::Mode::S_IRWXU)?;
        let options = pipe::OpenOptions::new();
        let (reader, writer) = (options.open_receiver(path)?, options.open_sender(path)?);
        Ok(Self {
            reader,
            writer,
            captured: Captured::new(max_bytes),
            buffer: vec![0; 32 << 10],
        })
    }

    pub async fn collect(&mut self) -> Error {
        loop {
            match self.reader.read(&mut self.buffer).await {
                Ok(length) => self.captured.push(&self.buffer[..length]),
                Err(error) => return error.into(),
            }
        }
    }

    pub fn finish(self) -> Captured {
        let Self {
            mut reader,
            writer,
            mut captured,
            mut buffer,
        } = self;
        drop(writer);
        let mut taken = 0;
        // Straight from the pipe: the runtime may not have heard yet of what is in it.
        while taken < PIPE_BYTES {
            match nix::unistd::read(&reader, &mut buffer) {
                Ok(0) => return captured,
                Ok(length) => {
                    captured.push(&buffer[..length]);
                    taken += length;
                }
                Err(_) => break,
            }
        }
        // A background process still holds the pipe, and would die of writing to a closed one.
        tokio::spawn(async move { tokio::io::copy(&mut reader, &mut tokio::io::sink()).await });
        captured
    }
}
