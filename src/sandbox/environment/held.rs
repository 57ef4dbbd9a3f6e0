//! A container that a keeper removes once it is let go, or mmbt dies.

use crate::base::files::Scratch;
use crate::base::keeper::{self, KeeperOptions};
use crate::base::text::{last_lines, shell_word};
use crate::base::{Error, Result, blocking, container};
use crate::sandbox::container::STARTED;
use crate::sandbox::layout::CONTROL;
use std::fs::Permissions;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use tokio::io::AsyncReadExt;

/// Runs its arguments, says so, and waits for the end of its input.
const HOLD: &str = r#""$@" >/dev/null && printf made && read -r _"#;

pub struct Held {
    pub engine: &'static str,
    pub name: String,
    keeper: parking_lot::Mutex<Option<tokio::process::Child>>,
    private: Scratch,
}

/// Out of the terminal's reach, so that mmbt alone decides what an interrupt ends.
pub fn client(engine: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(engine);
    command
        .args(arguments)
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

pub fn absent(engine: &str, error: io::Error) -> Error {
    Error::failed(format!("cannot run {engine}: {error}"))
        .hint("Harbor tasks need Docker or Podman: install one, and let this user use it")
}

fn printed(engine: &str, verb: &str, output: Output) -> Result<String> {
    if !output.status.success() {
        let complaint = last_lines(&String::from_utf8_lossy(&output.stderr), 5);
        return Err(Error::failed(format!(
            "`{engine} {verb}` failed: {complaint}"
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub async fn ask(engine: &str, arguments: &[&str]) -> Result<String> {
    let output = tokio::process::Command::from(client(engine, arguments))
        .kill_on_drop(true)
        .output()
        .await;
    printed(
        engine,
        arguments.first().unwrap_or(&""),
        output.map_err(|error| absent(engine, error))?,
    )
}

impl Held {
    /// `arguments` are those of the engine's `create`.
    pub async fn create(
        engine: &'static str,
        arguments: &[String],
        temp_folder: &Path,
    ) -> Result<Self> {
        let name = container::new_name();
        let private = Scratch::new_in(temp_folder)?;
        let control = private.path().join("control");
        let mark = private.path().join(STARTED);
        fs_err::create_dir(&control)?;
        // The container's users are not this one. The folder above keeps the host's out.
        fs_err::set_permissions(&control, Permissions::from_mode(0o755))?;

        let cleanup = format!(
            "{}; if [ ! -e {} ]; then {} fi",
            container::removal(engine, &name),
            shell_word(&mark.to_string_lossy()),
            container::late_removal(engine, &name)
        );
        let mut command = keeper::command(
            "/bin/sh",
            &KeeperOptions {
                cleanup: Some(cleanup),
                ..KeeperOptions::default()
            },
        );
        command.args([
            "-c",
            HOLD,
            "sh",
            engine,
            "create",
            "--pull=never",
            "--log-driver=none",
            container::WITHOUT_LABELS,
            "--name",
            &name,
        ]);
        command
            .arg(container::bind(&control, CONTROL, false))
            .args(arguments);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());

        let mut keeper = tokio::process::Command::from(command).spawn()?;
        let mut stdout = keeper
            .stdout
            .take()
            .ok_or_else(|| Error::failed("the keeper has no pipes"))?;
        if stdout.read_exact(&mut [0; 4]).await.is_err() {
            printed(engine, "create", keeper.wait_with_output().await?)?;
            return Err(Error::failed(format!(
                "`{engine} create` made no container"
            )));
        }
        fs_err::write(mark, "")?;
        Ok(Self {
            engine,
            name,
            keeper: Some(keeper).into(),
            private,
        })
    }

    /// The folder that the container sees, read-only, at `CONTROL`.
    pub fn control(&self) -> PathBuf {
        self.private.path().join("control")
    }

    /// Writes a file there, and returns its path inside.
    pub fn put(&self, name: &str, bytes: &[u8]) -> Result<String> {
        let path = self.control().join(name);
        fs_err::write(&path, bytes)?;
        fs_err::set_permissions(&path, Permissions::from_mode(0o644))?;
        Ok(format!("{CONTROL}/{name}"))
    }

    pub async fn ask(&self, verb: &str) -> Result<String> {
        ask(self.engine, &[verb, &self.name]).await
    }

    /// Shows `read` all the container's files as a tar stream. It returns whether it read to the
    /// last of them.
    pub async fn export<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut dyn Read) -> Result<(T, bool)> + Send + 'static,
    ) -> Result<T> {
        let engine = self.engine;
        let mut command = client(engine, &["export", &self.name]);
        blocking(move || {
            let mut child = command.spawn().map_err(|error| absent(engine, error))?;
            let pipe = child
                .stdout
                .take()
                .ok_or_else(|| Error::failed("the export has no pipe"))?;

            let mut stream = BufReader::with_capacity(256 << 10, pipe);
            let found = read(&mut stream);
            if let Ok((_, true)) = found {
                io::copy(&mut stream, &mut io::sink())?;
            }
            drop(stream);

            // Files that a broken export lacks must not pass for deleted ones.
            match (found, printed(engine, "export", child.wait_with_output()?)) {
                (Ok((found, false)), _) | (Ok((found, true)), Ok(_)) => Ok(found),
                (Err(error), Err(ending)) => Err(Error::failed(format!("{error}; {ending}"))),
                (Err(error), _) | (_, Err(error)) => Err(error),
            }
        })
        .await
    }

    /// Unpacks the tar stream that `write` makes into a folder of the container, with its owners.
    pub async fn receive(
        &self,
        folder: &str,
        write: impl FnOnce(&mut dyn Write) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let engine = self.engine;
        let to = format!("{}:{folder}", self.name);
        blocking(move || {
            let mut command = client(engine, &["cp", "--archive=false", "-", &to]);
            let mut child = command
                .stdin(Stdio::piped())
                .spawn()
                .map_err(|error| absent(engine, error))?;

            let mut pipe = BufWriter::new(
                child
                    .stdin
                    .take()
                    .ok_or_else(|| Error::failed("the copy has no pipe"))?,
            );
            let written = write(&mut pipe).and_then(|()| Ok(pipe.flush()?));
            drop(pipe);
            printed(engine, "cp", child.wait_with_output()?).and(written)
        })
        .await
    }

    /// Returns once it is gone. Dropping it removes it too, a moment later.
    pub async fn remove(&self) {
        let keeper = self.keeper.lock().take();
        if let Some(mut keeper) = keeper {
            keeper::end(&mut keeper).await;
        }
    }
}
