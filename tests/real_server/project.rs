//! A project in a temporary folder, and the commands that are run in it.

use serde_json::Value as Json;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const WEIGHTS: &str = "cache/smollm2-360m-q8_0.gguf";

pub struct Project {
    pub folder: tempfile::TempDir,
}

impl Project {
    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mmbt"));
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .env("XDG_STATE_HOME", self.path("state"))
            .stdin(Stdio::null());
        command
    }

    pub fn mmbt(&self, arguments: &[&str]) -> Json {
        let output = self.command(arguments).arg("--json").output().unwrap();
        assert!(
            output.status.success(),
            "mmbt {arguments:?}:\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        serde_json::from_slice(&output.stdout).unwrap()
    }

    pub fn shell(&self, command: &str) -> bool {
        Command::new("sh")
            .args(["-c", command])
            .current_dir(self.folder.path())
            .status()
            .unwrap()
            .success()
    }

    /// The servers and their runners that run in this folder.
    pub fn servers(&self) -> usize {
        let is_ours = |process: &Path| {
            std::fs::read_link(process.join("cwd")).is_ok_and(|folder| folder == self.folder.path())
        };
        let is_server = |process: &Path| {
            std::fs::read_to_string(process.join("comm"))
                .is_ok_and(|name| name == "llama-server\n" || name == "ollama\n")
        };
        std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter(|entry| is_server(&entry.path()) && is_ours(&entry.path()))
            .count()
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        self.shell("[ ! -f production.pid ] || kill $(cat production.pid)");
    }
}

pub fn stages(build: &Json, status: &str) -> Vec<String> {
    let nodes = build["nodes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|node| node["status"] == status);
    nodes
        .map(|node| node["stage"].as_str().unwrap().to_owned())
        .collect()
}

/// The limit only keeps a broken test from hanging.
pub fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(
            began.elapsed() < Duration::from_secs(600),
            "waited in vain until {what}"
        );
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Below the ports that the kernel hands out, so that nothing takes it while its server is stopped.
pub fn free_port() -> u16 {
    let mut ports = (30_000..32_000).skip(std::process::id() as usize % 1000);
    ports
        .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}
