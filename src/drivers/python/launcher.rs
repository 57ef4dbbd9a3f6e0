//! Finds the Python packages behind a launcher, by asking the interpreter that it would start.

use crate::base::keeper::{self, KeeperOptions};
use crate::base::{Error, Result, files, process};
use crate::drivers::driver::Installation;
use nix::sys::signal::Signal;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const FIND_PACKAGES: &str = include_str!("find_packages.py");

/// An environment on a network's file system can be slow to start.
const PATIENCE: Duration = Duration::from_secs(120);

const MAX_SCRIPT_BYTES: u64 = 16 << 10;

/// The commands with which a wrapper only sets up an environment.
const SETUP_COMMANDS: [&str; 6] = ["export", "unset", "set", "source", ".", "cd"];

#[derive(serde::Deserialize)]
pub struct Package {
    pub folder: Option<PathBuf>,
    pub version: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Launcher {
    /// A Python script, with the words of its first line.
    Python(Vec<String>),
    /// A shell script that does nothing but start the package.
    Shell,
    /// It may do anything, so it is run only to serve.
    Opaque,
}

impl Launcher {
    pub fn read(executable: &Path, package: &str) -> Result<Self> {
        let mut start = Vec::new();
        let file = fs_err::File::open(executable)?;
        file.take(MAX_SCRIPT_BYTES).read_to_end(&mut start)?;
        Ok(Self::parse(&String::from_utf8_lossy(&start), package))
    }

    fn parse(script: &str, package: &str) -> Self {
        let mut lines = script.lines().map(str::trim);
        let Some(interpreter) = lines.next().and_then(|line| line.strip_prefix("#!")) else {
            return Self::Opaque;
        };
        if interpreter.contains("python") {
            return Self::Python(interpreter.split_whitespace().map(str::to_owned).collect());
        }

        let commands: Vec<_> = lines
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .collect();
        // pip, uv and conda write this where the interpreter's path cannot stand in a first line.
        let is_installed = commands
            .first()
            .is_some_and(|line| line.starts_with("'''exec'"));
        let Some((last, before)) = commands.split_last() else {
            return Self::Opaque;
        };
        let is_wrapper = before.iter().all(|line| is_setup(line)) && starts(last, package);
        if is_installed || is_shim(last) || is_wrapper {
            Self::Shell
        } else {
            Self::Opaque
        }
    }

    /// Each of `names` as its Python has it. Empty if that could not be asked.
    pub fn packages(
        &self,
        installation: &Installation,
        names: &[&str],
    ) -> Result<BTreeMap<String, Package>> {
        let scratch = tempfile::tempdir()?;
        let Some(mut command) = self.command(installation, scratch.path())? else {
            return Ok(BTreeMap::new());
        };

        let answer = scratch.path().join("answer.json");
        command
            .arg("--version")
            .current_dir(installation.folder)
            .env("MMBT_LAUNCHER", installation.executable)
            .env("MMBT_PACKAGES", names.join(" "))
            .env("MMBT_ANSWER", &answer);
        run_quietly(command, installation.executable)?;

        let written = files::read_if_present(&answer)?.unwrap_or_default();
        Ok(serde_json::from_slice(&written).unwrap_or_default())
    }

    fn command(&self, installation: &Installation, scratch: &Path) -> Result<Option<Command>> {
        let options = KeeperOptions::default();
        let mut command;
        match self {
            Self::Python(words) => {
                let Some((interpreter, flags)) = words.split_first() else {
                    return Ok(None);
                };
                command = keeper::command(interpreter, &options);
                command.args(flags).args(["-c", FIND_PACKAGES]);
                command.envs(installation.environment);
            }
            Self::Shell => {
                fs_err::write(scratch.join("sitecustomize.py"), FIND_PACKAGES)?;
                command = keeper::command(installation.executable, &options);
                command.envs(installation.environment);
                command.env("PYTHONPATH", python_path(installation, scratch));
            }
            Self::Opaque => return Ok(None),
        }
        Ok(Some(command))
    }
}

/// The server's own, with `first` before it.
fn python_path(installation: &Installation, first: &Path) -> OsString {
    let typed = installation.environment.get("PYTHONPATH");
    let mut path = first.as_os_str().to_owned();
    if let Some(own) = typed.map(OsString::from).or(std::env::var_os("PYTHONPATH")) {
        path.push(":");
        path.push(own);
    }
    path
}

fn run_quietly(mut command: Command, launcher: &Path) -> Result<()> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = command.spawn()?;

    let began = Instant::now();
    while child.try_wait()?.is_none() {
        if began.elapsed() > PATIENCE {
            process::signal(child.id(), Signal::SIGTERM);
            child.wait()?;
            return Err(Error::failed(format!(
                "{} did not start its Python within {} s",
                launcher.display(),
                PATIENCE.as_secs()
            )));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}

/// The last line of a version manager's shim.
fn is_shim(line: &str) -> bool {
    let words = shlex::split(line).unwrap_or_default();
    let [first, manager, verb, ..] = &words[..] else {
        return false;
    };
    let manager = files::name_of(Path::new(manager));
    first == "exec" && ["pyenv", "asdf"].contains(&manager.as_str()) && verb == "exec"
}

fn is_setup(line: &str) -> bool {
    let words = shlex::split(line).unwrap_or_default();
    let is_one_command = !line.contains([';', '&', '|']);
    match &words[..] {
        [only] => only.contains('='),
        [first, ..] => is_one_command && SETUP_COMMANDS.contains(&first.as_str()),
        [] => false,
    }
}

/// Whether a line runs the package's own command, or one of its modules, with the arguments.
fn starts(line: &str, package: &str) -> bool {
    let words = shlex::split(line.trim_start_matches("exec ")).unwrap_or_default();
    let [program, arguments @ ..] = &words[..] else {
        return false;
    };
    let program = files::name_of(Path::new(program));
    match arguments {
        [first, ..] if first == "$@" => program == package,
        [flag, module, first, ..] if flag == "-m" && first == "$@" => {
            program.starts_with("python") && module.split('.').next() == Some(package)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_script_that_just_starts_the_package_is_run() {
        let cases = [
            (
                "'''exec' \"/my env/python\" \"$0\" \"$@\"\n' '''\nimport sys",
                true,
            ),
            (
                "[ -n \"$D\" ] && set -x\nexec \"/opt/pyenv\" exec \"$program\" \"$@\"",
                true,
            ),
            ("exec asdf exec \"vllm\" \"$@\"", true),
            (
                "set -e\n. /env/bin/activate\nA=\"b c\"\nexec vllm \"$@\"",
                true,
            ),
            (
                "\"$HOME/env/bin/python3\" -m vllm.entrypoints.cli.main \"$@\"",
                true,
            ),
            ("systemctl stop other\nexec vllm \"$@\"", false),
            ("cd /env && make\nexec vllm \"$@\"", false),
            ("exec docker run image vllm \"$@\"", false),
            ("exec vllm serve \"$@\"", false),
            ("", false),
        ];
        for (body, is_run) in cases {
            let launcher = Launcher::parse(&format!("#!/bin/sh\n{body}\n"), "vllm");
            assert_eq!(launcher == Launcher::Shell, is_run, "{body}");
        }
    }
}
