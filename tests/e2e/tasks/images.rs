//! Container images made of this machine's own programs, so that no test needs a registry.

use super::kit::{PIPELINE, append};
use crate::support::{Lab, wait_until};
use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, OnceLock};

const PROGRAMS: [&str; 22] = [
    "sh", "bash", "cat", "chmod", "chown", "cksum", "dirname", "env", "find", "grep", "head", "id",
    "ln", "ls", "mkdir", "mkfifo", "rm", "setsid", "sleep", "stat", "tail", "wc",
];

/// The programs and their libraries, as a tar file that lacks its end.
static BASE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let find = |name| {
        ["/usr/bin", "/bin"]
            .iter()
            .map(|folder| Path::new(folder).join(name))
            .find(|path| path.exists())
    };
    let programs = PROGRAMS.map(|name| find(name).unwrap());
    let listing =
        String::from_utf8(Command::new("ldd").args(&programs).output().unwrap().stdout).unwrap();
    let libraries: BTreeSet<_> = listing
        .split_whitespace()
        .filter(|word| word.starts_with('/') && !word.ends_with(':'))
        .collect();
    let mut tar = tar::Builder::new(Vec::new());
    for (name, path) in PROGRAMS.iter().zip(&programs) {
        tar.append_path_with_name(path, format!("bin/{name}"))
            .unwrap();
    }
    for library in libraries {
        tar.append_path_with_name(library, &library[1..]).unwrap();
    }
    tar.get_ref().clone()
});

/// Written past the test runner's capture, which would hide it.
pub fn skip(why: &str) {
    let _ = writeln!(
        std::io::stderr(),
        "skipped {}: {why}",
        std::thread::current().name().unwrap_or_default()
    );
}

/// An image of one test's own. It is removed afterwards, with any container that was made from it.
pub struct Image {
    pub engine: &'static str,
    pub tag: String,
    pub id: String,
    home: PathBuf,
}

impl Image {
    /// Nothing, and a word on why, where the engine cannot run a container.
    pub fn new(engine: &'static str, lab: &Lab) -> Option<Self> {
        Self::with(engine, lab, &[])
    }

    pub fn with(engine: &'static str, lab: &Lab, files: &[(&str, &[u8])]) -> Option<Self> {
        static TRIALS: [OnceLock<Result<String, String>>; 2] = [OnceLock::new(), OnceLock::new()];
        let make = |files| {
            let tag = format!("localhost/mmbt-test:{:016x}", fastrand::u64(..));
            Self {
                engine,
                tag,
                id: String::new(),
                home: lab.outer.path().join("home"),
            }
            .filled(files)
        };
        let trial = TRIALS[usize::from(engine == "podman")].get_or_init(|| {
            let image = make(&[])?;
            image.ask(
                &[
                    "run",
                    "--rm",
                    "--network=none",
                    "--ulimit=nofile=1024",
                    "--ulimit=nproc=4096",
                    &image.id,
                    "/bin/sh",
                    "-c",
                    ":",
                ],
                &[],
            )
        });
        match trial {
            Ok(_) => Some(make(files).unwrap()),
            Err(why) => {
                skip(&format!("{engine} cannot run a container here: {why}"));
                None
            }
        }
    }

    fn filled(mut self, files: &[(&str, &[u8])]) -> Result<Self, String> {
        let mut tar = tar::Builder::new(BASE.clone());
        for (path, bytes) in files {
            let mut header = tar::Header::new_gnu();
            header.set_mode(0o755);
            header.set_size(bytes.len() as u64);
            tar.append_data(&mut header, path, *bytes).unwrap();
        }
        std::fs::create_dir_all(&self.home).unwrap();
        // The label gives the image an id that no other test's has.
        let label = format!("LABEL mmbt-test={}", fastrand::u64(..));
        self.id = self.ask(
            &["import", "--change", &label, "-", &self.tag],
            &tar.into_inner().unwrap(),
        )?;
        Ok(self)
    }

    /// Another image, which takes over the tag.
    pub fn successor(&self, files: &[(&str, &[u8])]) -> Self {
        let (tag, home) = (self.tag.clone(), self.home.clone());
        Self {
            engine: self.engine,
            tag,
            id: String::new(),
            home,
        }
        .filled(files)
        .unwrap()
    }

    /// Runs the engine in the environment that the lab gives mmbt.
    pub fn ask(&self, arguments: &[&str], input: &[u8]) -> Result<String, String> {
        let mut command = Command::new(self.engine);
        command
            .args(arguments)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.home);
        let command = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| error.to_string())?;
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() {
            Ok(text(&output.stdout))
        } else {
            Err(text(&output.stderr))
        }
    }

    /// Running or not.
    pub fn containers(&self) -> Vec<String> {
        let filter = format!("ancestor={}", self.id.trim_start_matches("sha256:"));
        let listed = self
            .ask(&["ps", "--all", "--quiet", "--filter", &filter], &[])
            .unwrap();
        listed.lines().map(str::to_owned).collect()
    }

    pub fn wait_until_unused(&self) {
        wait_until("no container is left", || self.containers().is_empty());
    }

    /// Makes it the lab's sandbox. `limits` holds further keys, each after a comma.
    pub fn confine(&self, lab: &Lab, limits: &str) {
        append(
            lab,
            PIPELINE,
            &format!("sandbox: {{{}: '{}'{limits}}}", self.engine, self.tag),
        );
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        if !self.id.is_empty() && self.ask(&["rmi", &self.id], &[]).is_err() {
            for container in self.containers() {
                let _ = self.ask(&["rm", "--force", &container], &[]);
            }
            let _ = self.ask(&["rmi", &self.id], &[]);
        }
    }
}
