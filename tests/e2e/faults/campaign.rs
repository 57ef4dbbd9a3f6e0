//! A small campaign that goes through every stage, and what must be true of it after any fault.

use super::kit::{BLUE, PIPELINE, WRITE_BLUE, files_under};
use super::tripwire::compiled;
use crate::support::{Lab, Ran, wait_until};
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

pub static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let given = std::env::var_os("MMBT_FAULT_BINARY").unwrap_or(env!("CARGO_BIN_EXE_mmbt").into());
    std::fs::canonicalize(given).expect("MMBT_FAULT_BINARY must name a file")
});

/// It starts far sooner than the relay in Python.
static RELAY: LazyLock<PathBuf> = LazyLock::new(|| compiled("tasks/relay.c", &[]));

pub const CELLS: [&str; 4] = ["first/blue/1", "first/blue/2", "own/copy/1", "own/navy/1"];
pub const COPY: &str = "rules/suites/own/copy";

/// A cell whose attempt had a receipt, and no exclusion, when a fault came.
struct Finished {
    attempt: String,
    files: BTreeMap<PathBuf, Vec<u8>>,
    conversations: usize,
}

pub struct Campaign {
    pub lab: Lab,
    /// On a disk of its own, whatever happens to the project's.
    production: tempfile::TempDir,
    finished: BTreeMap<&'static str, Finished>,
}

impl Campaign {
    pub fn new() -> Self {
        Self::in_lab(Lab::empty())
    }

    pub fn in_lab(lab: Lab) -> Self {
        lab.task("first/blue", &format!("first/blue\n{WRITE_BLUE}"), BLUE);
        lab.task("own/navy", "own/navy\nwrite answer.txt navy", BLUE);
        lab.task(
            "own/copy",
            "own/copy\nbash cp colour answer.txt",
            "{run: cmp answer.txt $MMBT_KEY/colour}",
        );
        for folder in ["input", "key"].iter() {
            lab.write(&format!("{COPY}/{folder}/colour"), "blue");
        }
        lab.write(
            "rules/corrections/shades/correction.yaml",
            "task: own/navy\nreason: Navy is a blue.\n",
        );
        lab.write(
            "rules/corrections/shades/grade.yaml",
            "checks: [{file: answer.txt, contains: navy}]\n",
        );
        let figures = "evidence: [scorecard.json], figures: {suites/first/cohorts/n=2/raw: 2}";
        lab.write(
            "claims.yaml",
            format!("claims: [{{id: demo.score, text: 2 cells pass., {figures}}}]\n"),
        );

        let production = tempfile::tempdir().unwrap();
        for (name, content) in [("up", ""), ("events", ""), ("config.json", "live")] {
            std::fs::write(production.path().join(name), content).unwrap();
        }
        let (folder, port) = (production.path().display(), lab.server.port);
        let relay = shlex::try_quote(RELAY.to_str().unwrap()).unwrap();
        let pipeline = json!({
            "model": {"name": "stand-in"},
            "serve": {"engine": "command", "slots": 2, "command": format!("env UPSTREAM={port} {relay} serve {folder} --port {{port}}")},
            "sampling": {"seed": 0},
            "suites": {"first": {"n": 2}, "own": {"n": 1}},
            "corrections": ["shades"],
            "production": {
                "stop": format!("cd {folder}; echo stop >> events; rm -f up; echo off > config.json"),
                "start": format!("cd {folder}; echo start >> events; : > up"),
                "files": [format!("{folder}/config.json")],
                "checks": [{"run": format!("test -e {folder}/up")}],
                "ready_s": 1,
            },
        });
        lab.write(PIPELINE, format!("{pipeline:#}\n"));
        Self {
            lab,
            production,
            finished: BTreeMap::new(),
        }
    }

    /// As the lab's, with the binary under test.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let (usual, mut command) = (self.lab.command(arguments), Command::new(&*BINARY));
        command
            .args(arguments)
            .current_dir(&self.lab.root)
            .env_clear();
        command.envs(
            usual
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn mmbt(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    pub fn published(&self, file: &str) -> Option<Vec<u8>> {
        std::fs::read(self.lab.path(&format!("benchmarks/demo/{file}"))).ok()
    }

    pub fn journal(&self) -> Option<Vec<u8>> {
        std::fs::read(
            self.lab
                .path("../home/.local/state/mmbt/lease/journal.json"),
        )
        .ok()
    }

    /// How often the server has seen a cell begin.
    pub fn conversations(&self, cell: &str) -> usize {
        let requests = self
            .lab
            .server
            .task_requests()
            .into_iter()
            .filter(|request| request.turn() == 0);
        requests
            .filter(|it| {
                format!(
                    "{}/{}",
                    it.prompt().lines().next().unwrap(),
                    it.body["seed"]
                ) == cell
            })
            .count()
    }

    pub fn finished_attempt(&self, cell: &str) -> Option<String> {
        let attempts = std::fs::read_dir(
            self.lab
                .path(&format!("benchmarks/demo/evidence/run/{cell}")),
        )
        .ok()?;
        attempts
            .flatten()
            .map(|entry| format!("evidence/run/{cell}/{}", entry.file_name().display()))
            .find(|attempt| {
                let receipt = self.published(&format!("{attempt}/receipt.json"));
                receipt.is_some_and(|bytes| {
                    serde_json::from_slice::<Json>(&bytes).unwrap()["excluded"].is_null()
                })
            })
    }

    /// To be called while no build runs.
    pub fn note_finished_cells(&mut self) {
        for cell in CELLS {
            if let Some(attempt) = self
                .finished_attempt(cell)
                .filter(|_| !self.finished.contains_key(cell))
            {
                let files = files_under(&self.lab.path(&format!("benchmarks/demo/{attempt}")));
                self.finished.insert(
                    cell,
                    Finished {
                        attempt,
                        files,
                        conversations: self.conversations(cell),
                    },
                );
            }
        }
    }

    fn of_production(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.production.path().join(name)).ok()
    }

    #[track_caller]
    pub fn assert_production_is_up(&self) {
        assert_eq!(
            [self.of_production("up"), self.of_production("config.json")],
            [Some("".into()), Some("live".into())]
        );
    }

    #[track_caller]
    pub fn assert_each_stop_had_one_start(&self) {
        assert_eq!(
            self.of_production("events")
                .unwrap()
                .replace("stop\nstart\n", ""),
            ""
        );
    }

    #[track_caller]
    pub fn assert_each_restore_is_on_record(&self) {
        let restores = self.lab.scorecard()["restores"].take();
        assert!(
            restores
                .as_array()
                .unwrap()
                .iter()
                .all(|restore| restore["ok"] == true),
            "{restores}"
        );
    }

    /// For each of `CELLS`, its raw and its corrected verdict.
    pub fn verdicts(&self) -> Vec<String> {
        let verdicts = |row: Json| {
            format!(
                "{} {}",
                row["raw"].as_str().unwrap(),
                row["corrected"].as_str().unwrap()
            )
        };
        CELLS.map(|cell| verdicts(self.row(cell))).into()
    }

    fn row(&self, cell: &str) -> Json {
        let is_it = |row: &&Json| {
            format!("{}/{}/{}", row["suite"], row["task"], row["replicate"]).replace('"', "")
                == cell
        };
        self.lab.scorecard()["cells"]
            .as_array()
            .unwrap()
            .iter()
            .find(is_it)
            .unwrap()
            .clone()
    }

    /// Builds once more, and checks all that no fault may change.
    pub fn assert_recovers(&mut self) {
        self.note_finished_cells();
        self.mmbt(&["build", "--json"]).exits(0);
        self.assert_is_whole();
    }

    pub fn assert_is_whole(&self) {
        self.mmbt(&["verify"]).exits(0);
        assert_eq!(
            self.verdicts(),
            ["pass pass", "pass pass", "pass pass", "fail pass"]
        );
        for (cell, finished) in &self.finished {
            assert_eq!(
                self.conversations(cell),
                finished.conversations,
                "{cell} ran again"
            );
            assert_eq!(
                self.row(cell)["attempt"],
                finished.attempt,
                "{cell} has another result"
            );
            let files = files_under(
                &self
                    .lab
                    .path(&format!("benchmarks/demo/{}", finished.attempt)),
            );
            assert!(
                files == finished.files,
                "the evidence of {cell} has changed"
            );
        }
        let excluded = self.lab.scorecard()["excluded"].take();
        for cell in CELLS {
            let counted = excluded
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["node"] == format!("run/{cell}"))
                .count();
            let transcript = format!(
                "benchmarks/demo/{}/transcript.jsonl",
                self.row(cell)["attempt"].as_str().unwrap()
            );
            // A first request that is sent again looks like another conversation.
            let counted = counted + self.lab.read(&transcript).matches("\"sent_again\"").count();
            assert!(
                (1..=1 + counted).contains(&self.conversations(cell)),
                "a try at {cell} is hidden: {excluded}"
            );
        }
        self.assert_production_is_up();
        assert!(self.journal().is_none(), "a lease is open");
        wait_until("no server is left", || !self.has_a_server());
    }

    fn has_a_server(&self) -> bool {
        let own = format!("serve\0{}\0", self.production.path().display());
        let mut lines = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .map(|entry| entry.path().join("cmdline"));
        lines.any(|line| std::fs::read_to_string(line).is_ok_and(|line| line.contains(&own)))
    }
}
