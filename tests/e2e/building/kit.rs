//! What the tests of building share, beyond the lab.

use crate::support::server::{Request, Response};
use crate::support::{Lab, Ran, is_alive, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value as Json;
use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub const NONE: [&str; 0] = [];
pub const PIPELINE: &str = "pipelines/demo.yaml";
pub const PROMPT: &str = "rules/suites/own/hello/prompt.md";
pub const GRADER: &str = "rules/suites/own/hello/grade.yaml";
/// A prompt that passes the check `BLUE`.
pub const WRITE_BLUE: &str = "write answer.txt blue";
pub const BLUE: &str = "{file: answer.txt, contains: blue}";

/// One replicate of each (task, prompt, checks), in the suite `own`.
pub fn lab_with(tasks: &[(&str, &str, &str)]) -> Lab {
    let lab = Lab::empty();
    for (name, prompt, checks) in tasks {
        lab.task(&format!("own/{name}"), prompt, checks);
    }
    lab.pipeline("suites: {own: {n: 1}}");
    lab
}

/// Adds keys to the `serve` of a pipeline that `Lab::pipeline` wrote.
pub fn serve_with(lab: &Lab, keys: &str) {
    lab.edit(
        PIPELINE,
        "engine: endpoint",
        &format!("engine: endpoint, {keys}"),
    );
}

pub fn append(lab: &Lab, path: &str, line: &str) {
    lab.write(path, format!("{}\n{line}\n", lab.read(path)));
}

pub fn set_mode(path: &Path, mode: u32) {
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(mode)).unwrap();
}

pub fn script(lab: &Lab, path: &str, body: &str) {
    lab.write(path, format!("#!/bin/sh\n{body}\n"));
    set_mode(&lab.path(path), 0o755);
}

/// Writes `demo` for llama.cpp, whose binary is a script that starts the relay.
pub fn llama_pipeline(lab: &Lab, model: &str, serve: &str) {
    script(
        lab,
        "bin/llama-server",
        &format!("exec {} \"$@\"", lab.relay()),
    );
    let serve = format!("serve: {{engine: llama.cpp, binary: bin/llama-server{serve}}}");
    lab.write(
        PIPELINE,
        format!("model: {model}\n{serve}\nsuites: {{own: {{n: 2}}}}\n"),
    );
}

pub fn last_arguments(lab: &Lab) -> Vec<String> {
    serde_json::from_value(lab.starts().last().unwrap()["arguments"].clone()).unwrap()
}

/// The value that followed `flag` when the server was last started.
pub fn flag(lab: &Lab, flag: &str) -> String {
    let arguments = last_arguments(lab);
    arguments
        .iter()
        .skip_while(|word| *word != flag)
        .nth(1)
        .unwrap_or_else(|| panic!("{arguments:?}"))
        .clone()
}

/// The first replicate of a task, from the scorecard.
#[track_caller]
pub fn cell(lab: &Lab, task: &str) -> Json {
    let card = lab.scorecard();
    let found = card["cells"]
        .as_array()
        .unwrap()
        .iter()
        .find(|cell| cell["task"] == task);
    found
        .unwrap_or_else(|| panic!("the scorecard lacks {task}"))
        .clone()
}

/// A task's verdict and finish, such as `pass done`.
#[track_caller]
pub fn ending(lab: &Lab, task: &str) -> String {
    let cell = cell(lab, task);
    format!(
        "{} {}",
        cell["raw"].as_str().unwrap(),
        cell["finish"].as_str().unwrap()
    )
}

/// The transcript's entries of one type.
pub fn entries(lab: &Lab, task: &str, kind: &str) -> Vec<Json> {
    let shown = lab
        .mmbt(&["show", &format!("own/{task}/1"), "--json"])
        .exits(0)
        .json();
    shown["transcript"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|line| line["type"] == kind)
        .cloned()
        .collect()
}

/// What the tools told the model.
pub fn answers(lab: &Lab, task: &str) -> Vec<String> {
    entries(lab, task, "tool")
        .iter()
        .map(|line| line["content"].as_str().unwrap().to_owned())
        .collect()
}

/// The cells, as sorted `TASK/REPLICATE`, whose node of this stage has this status.
pub fn cells_with(ran: &Ran, stage: &str, status: &str) -> Vec<String> {
    let mut cells: Vec<_> = ran
        .ids(stage, status)
        .iter()
        .map(|id| id.splitn(3, '/').last().unwrap().to_owned())
        .collect();
    cells.sort();
    cells
}

/// Builds, and gives the cells that were measured.
#[track_caller]
pub fn measured(lab: &Lab) -> Vec<String> {
    cells_with(&lab.build(), "run", "built")
}

#[track_caller]
pub fn reason(ran: &Ran, id: &str) -> String {
    let document = ran.json();
    let node = document["nodes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|node| node["id"] == id);
    node.unwrap_or_else(|| panic!("no {id} in {document}"))["reason"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// Every regular file below a folder.
pub fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files
        .map(|entry| {
            (
                entry.path().to_owned(),
                std::fs::read(entry.path()).unwrap(),
            )
        })
        .collect()
}

/// The files below a folder that hold `text`, packed or not.
pub fn files_holding(folder: &Path, text: &str) -> Vec<PathBuf> {
    let holds = |bytes: &[u8]| {
        let mut unpacked = Vec::new();
        let _ = std::io::Read::read_to_end(&mut flate2::read::GzDecoder::new(bytes), &mut unpacked);
        [bytes, &unpacked]
            .iter()
            .any(|bytes| String::from_utf8_lossy(bytes).contains(text))
    };
    files_under(folder)
        .into_iter()
        .filter(|(_, bytes)| holds(bytes))
        .map(|(path, _)| path)
        .collect()
}

/// A `sleep` command that no other test runs, so that `is_running` can look for it.
pub fn unique_sleep() -> String {
    format!("sleep 200.{}", fastrand::u64(1_000_000_000..))
}

pub fn is_running(command: &str) -> bool {
    let wanted = command.replace(' ', "\0") + "\0";
    let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
    processes.any(|entry| {
        std::fs::read(entry.path().join("cmdline")).is_ok_and(|line| line == wanted.as_bytes())
    })
}

/// Holds requests back until it is opened or dropped.
pub struct Gate {
    reached: Arc<AtomicBool>,
    is_open: Arc<AtomicBool>,
}

impl Gate {
    pub fn before(lab: &Lab, which: impl Fn(&Request) -> bool + Send + Sync + 'static) -> Self {
        let gate = Self {
            reached: Arc::default(),
            is_open: Arc::default(),
        };
        let (reached, is_open) = (gate.reached.clone(), gate.is_open.clone());
        lab.server.intercept(move |request| {
            if which(request) {
                reached.store(true, Ordering::SeqCst);
                wait_until("the gate opens", || is_open.load(Ordering::SeqCst));
            }
            None::<Response>
        });
        gate
    }

    /// Holds a replicate's requests, which it knows by their seed. The base seed must be 0.
    /// It counts as reached once the cell before, which is stored while this one starts, has ended.
    pub fn before_replicate(lab: &Lab, replicate: u64) -> Self {
        let ledger = lab.path("benchmarks/demo/ledger.jsonl");
        let ending = format!(
            r#""end":{{"attempt":"evidence/run/own/hello/{}/"#,
            replicate - 1
        );
        Self::before(lab, move |request| {
            let is_held = request.is_task() && request.body["seed"] == replicate;
            if is_held && replicate > 1 {
                wait_until("the cell before has ended", || {
                    std::fs::read_to_string(&ledger).unwrap().contains(&ending)
                });
            }
            is_held
        })
    }

    pub fn wait(&self) {
        wait_until("a request reaches the gate", || {
            self.reached.load(Ordering::SeqCst)
        });
    }

    pub fn open(&self) {
        self.is_open.store(true, Ordering::SeqCst);
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.open();
    }
}

/// A command whose stderr can be read while it runs. A test that fails does not leave it behind.
pub struct Background {
    child: Option<Child>,
    stderr: tempfile::NamedTempFile,
}

impl Background {
    pub fn build(lab: &Lab) -> Self {
        Self::start(&mut lab.command(&["build", "--json"]))
    }

    pub fn start(command: &mut Command) -> Self {
        let stderr = tempfile::NamedTempFile::new().unwrap();
        // If the tests run under `nohup`, mmbt would inherit its deafness. SAFETY: no handler is set.
        unsafe { libc::signal(libc::SIGHUP, libc::SIG_DFL) };
        Self {
            child: Some(command.stderr(stderr.reopen().unwrap()).spawn().unwrap()),
            stderr,
        }
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.stderr.path()).unwrap()).into_owned()
    }

    pub fn wait_for(&self, text: &str) {
        wait_until(&format!("mmbt says {text:?}"), || {
            self.has_ended() || self.stderr().contains(text)
        });
        assert_has(&self.stderr(), text);
    }

    pub fn has_ended(&self) -> bool {
        !is_alive(self.child.as_ref().unwrap().id().into())
    }

    /// The command, and every process below it.
    pub fn tree(&self) -> Vec<Pid> {
        let mut tree = vec![Pid::from_raw(self.child.as_ref().unwrap().id() as i32)];
        for next in 0.. {
            let Some(parent) = tree.get(next) else { break };
            let threads = std::fs::read_dir(format!("/proc/{parent}/task"))
                .into_iter()
                .flatten()
                .flatten();
            let children: String = threads
                .flat_map(|it| std::fs::read_to_string(it.path().join("children")))
                .collect();
            tree.extend(
                children
                    .split_whitespace()
                    .map(|pid| Pid::from_raw(pid.parse().unwrap())),
            );
        }
        tree
    }

    pub fn signal(self, signal: Signal) -> Ran {
        kill(
            Pid::from_raw(self.child.as_ref().unwrap().id() as i32),
            signal,
        )
        .unwrap();
        self.finish()
    }

    pub fn finish(mut self) -> Ran {
        let ran = Ran::wait(self.child.take().unwrap());
        assert!(!self.stderr().contains("panicked"), "{}", self.stderr());
        Ran {
            stderr: self.stderr(),
            ..ran
        }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
