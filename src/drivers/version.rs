//! Asks an executable for its version.

use super::driver::Installation;
use crate::base::process;
use crate::serve::environment;
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// A build for GPUs looks for its cards first.
const PATIENCE: Duration = Duration::from_secs(5);

/// All that `--version` prints, if it succeeds in time.
pub fn printed_by(installation: &Installation, variables: &[(&str, &str)]) -> Option<String> {
    // A file, since a pipe could fill up, or be held open by a process that it leaves behind.
    let mut output = tempfile::tempfile().ok()?;
    let mut command = Command::new(installation.executable);
    command
        .arg("--version")
        .current_dir(installation.folder)
        .env_clear()
        .envs(environment::inherited(&[]))
        .envs(installation.environment)
        .envs(variables.iter().copied())
        .stdin(Stdio::null())
        .stdout(output.try_clone().ok()?)
        .stderr(output.try_clone().ok()?);
    let mut child = command.spawn().ok()?;

    let began = Instant::now();
    while matches!(child.try_wait(), Ok(None)) && began.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(5));
    }
    if matches!(child.try_wait(), Ok(None)) {
        for pid in process::descendants(child.id()) {
            process::signal(pid, nix::sys::signal::SIGKILL);
        }
        let _ = child.kill();
    }
    if !child.wait().ok()?.success() {
        return None;
    }

    let mut bytes = Vec::new();
    output.rewind().ok()?;
    output.take(1 << 16).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
