//! A project, the binary that is run in it, and what came of a run.

use super::server::Server;
use serde_json::Value as Json;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub struct Lab {
    /// Holds the project, and the home folder beside it.
    pub outer: tempfile::TempDir,
    pub root: PathBuf,
    pub server: Server,
}

/// Waits for something that another process does. The limit only keeps a broken test from hanging.
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(
            began.elapsed() < Duration::from_secs(120),
            "waited in vain until {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn is_alive(pid: u64) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

impl Lab {
    /// The campaign `demo`: two replicates of the task `own/hello`, which passes, on an endpoint.
    pub fn new() -> Self {
        let lab = Self::empty();
        lab.task(
            "own/hello",
            "write answer.txt blue",
            "{file: answer.txt, contains: blue}",
        );
        lab.pipeline("suites: {own: {n: 2}}");
        lab
    }

    /// Its path holds a space and an accent, so that every test shows that they do no harm.
    pub fn empty() -> Self {
        let outer = tempfile::tempdir().unwrap();
        let root = outer.path().join("caf\u{e9} lab");
        std::fs::create_dir_all(&root).unwrap();
        Self {
            outer,
            root,
            server: Server::start(),
        }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn json(&self, path: &str) -> Json {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} lacks {old:?}");
        self.write(path, text.replace(old, new));
    }

    /// `checks` are the items of a YAML list, such as `{file: a}, {run: "true"}`.
    pub fn task(&self, id: &str, prompt: &str, checks: &str) {
        self.write(&format!("rules/suites/{id}/prompt.md"), prompt);
        self.write(
            &format!("rules/suites/{id}/grade.yaml"),
            format!("checks: [{checks}]\n"),
        );
    }

    /// Writes `demo` for the stand-in as an endpoint. `rest` is all but `model` and `serve`.
    pub fn pipeline(&self, rest: &str) {
        let serve = format!("serve: {{engine: endpoint, urls: [{}]}}", self.server.url());
        self.write(
            "pipelines/demo.yaml",
            format!("model: {{name: stand-in}}\n{serve}\n{rest}\n"),
        );
    }

    /// A command line, without `--port`, for a server that mmbt can start and that relays to the stand-in.
    pub fn relay(&self) -> String {
        let (script, record) = (
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/support/relay.py"),
            self.outer.path().join("starts"),
        );
        let words = [
            "python3",
            "-S",
            script,
            &self.server.port.to_string(),
            record.to_str().unwrap(),
        ];
        shlex::try_join(words).unwrap()
    }

    /// Like `pipeline`, with the relay as a `command` engine. `serve` holds further keys, each after a comma.
    pub fn managed_pipeline(&self, serve: &str, rest: &str) {
        let command = Json::from(format!("{} --port {{port}}", self.relay()));
        self.write(
            "pipelines/demo.yaml",
            format!("model: {{name: stand-in}}\nserve: {{engine: command, command: {command}{serve}}}\n{rest}\n"),
        );
    }

    /// Every start of the relay so far: its `pid`, `arguments` and `gpus`.
    pub fn starts(&self) -> Vec<Json> {
        let record = std::fs::read_to_string(self.outer.path().join("starts")).unwrap_or_default();
        record
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect()
    }

    /// With no variable of the host's but PATH, and a hub that is the stand-in.
    pub fn command_in(&self, folder: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mmbt"));
        command
            .args(arguments)
            .current_dir(folder)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.outer.path().join("home")).env(
            "HF_ENDPOINT",
            format!("http://127.0.0.1:{}", self.server.port),
        );
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_in(&self.root, arguments)
    }

    pub fn mmbt(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// A build that must succeed.
    #[track_caller]
    pub fn build(&self) -> Ran {
        self.mmbt(&["build", "--json"]).exits(0)
    }

    pub fn scorecard(&self) -> Json {
        self.json("benchmarks/demo/scorecard.json")
    }

    /// The largest complete cohort of the suite `own`.
    pub fn cohort(&self) -> Json {
        self.scorecard()["suites"]["own"]["cohorts"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()
            .clone()
    }
}

pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        Self::wait(command.spawn().unwrap())
    }

    pub fn wait(child: Child) -> Self {
        // The limit only keeps a hang from holding up the other tests for ever.
        let (pid, (ended, watched)) = (
            nix::unistd::Pid::from_raw(child.id() as i32),
            std::sync::mpsc::channel::<()>(),
        );
        std::thread::spawn(move || {
            if watched.recv_timeout(Duration::from_secs(900))
                == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
            {
                let _ = nix::sys::signal::kill(pid, nix::sys::signal::SIGKILL);
            }
        });
        let output = child.wait_with_output().unwrap();
        drop(ended);
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self {
            status: output.status.code(),
            stdout,
            stderr,
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(
            self.status,
            Some(status),
            "stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// On stdout.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "stdout lacks {text:?}:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// On stderr.
    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "stderr lacks {text:?}:\n{}",
            self.stderr
        );
        self
    }

    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}", self.stdout))
    }

    fn ids_where(&self, test: impl Fn(&Json) -> bool) -> Vec<String> {
        self.json()["nodes"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|node| test(node))
            .map(|node| node["id"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn ids(&self, stage: &str, status: &str) -> Vec<String> {
        self.ids_where(|node| node["stage"] == stage && node["status"] == status)
    }

    pub fn with_status(&self, status: &str) -> Vec<String> {
        self.ids_where(|node| node["status"] == status)
    }
}
