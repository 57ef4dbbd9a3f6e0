//! Harbor tasks for a lab, and the images that mmbt builds for them.

use super::super::images::Image;
pub use super::super::kit::*;
pub use crate::support::{Lab, Ran};
pub use serde_json::{Value as Json, json};

pub const CLOSED: &str = "[environment]\nnetwork_mode = \"no-network\"\n";
pub const IS_BLUE: &str = "grep -q blue /app/answer.txt";

pub fn file(task: &str, name: &str) -> String {
    format!("rules/suites/own/{task}/{name}")
}

/// A `test.sh` whose reward is 1 if `condition` holds.
pub fn tests(condition: &str) -> String {
    format!(
        "#!/bin/bash\nif (set -x; {condition}) >&2; then echo 1; else echo 0; fi >/logs/verifier/reward.txt\n"
    )
}

pub fn write_task(lab: &Lab, base: &str, name: &str, instruction: &str, condition: &str) {
    lab.write(&file(name, "task.toml"), CLOSED);
    lab.write(&file(name, "instruction.md"), instruction);
    lab.write(
        &file(name, "environment/Dockerfile"),
        format!("FROM {base}\nWORKDIR /app\n"),
    );
    lab.write(&file(name, "tests/test.sh"), tests(condition));
}

/// What Harbor's own model makes of these folders. It fails on one that Harbor would not take.
#[track_caller]
pub fn read_by_harbor(lab: &Lab, folders: &[String]) -> Option<Json> {
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/e2e/tasks/harbor/model.py"
    );
    let arguments: Vec<_> = [script]
        .into_iter()
        .chain(folders.iter().map(String::as_str))
        .collect();
    Some(
        crate::exports::kit::python(lab, &arguments)?
            .exits(0)
            .json(),
    )
}

/// A lab with a base image. All that was built on it is removed afterwards.
pub struct Port {
    pub base: Image,
    pub lab: Lab,
}

impl Port {
    /// One replicate of each (task, instruction, condition), in the suite `own`.
    pub fn with(tasks: &[(&str, &str, &str)]) -> Option<Self> {
        let lab = lab_with(&[]);
        let files: [(&str, &[u8]); 3] = [
            ("etc/motd", b"hello"),
            ("srv/old/a", b"a"),
            ("srv/kept", b"kept"),
        ];
        let base = Image::with(
            if has("docker") { "docker" } else { "podman" },
            &lab,
            &files,
        )?;
        for (name, instruction, condition) in tasks.iter() {
            write_task(&lab, &base.tag, name, instruction, condition)
        }
        Some(Self { base, lab })
    }

    /// The ids of the images or containers that have inherited the base's label.
    fn listed(&self, command: &[&str]) -> Vec<String> {
        let label = self.base.ask(
            &[
                "inspect",
                "--format={{index .Config.Labels \"mmbt-test\"}}",
                &self.base.id,
            ],
            &[],
        );
        let filter = format!("--filter=label=mmbt-test={}", label.unwrap());
        let ids = self
            .base
            .ask(
                &[command, &["--quiet", "--no-trunc", &filter]].concat(),
                &[],
            )
            .unwrap();
        ids.lines()
            .filter(|id| *id != self.base.id)
            .map(str::to_owned)
            .collect()
    }

    pub fn containers(&self) -> Vec<String> {
        self.listed(&["ps", "--all"])
    }

    pub fn remove_built_images(&self) {
        for id in self.listed(&["images"]) {
            let _ = self.base.ask(&["rmi", "--force", &id], &[]);
        }
    }

    pub fn image_of(&self, task: &str) -> String {
        self.lab.scorecard()["pins"]["images"][format!("own/{task}")]
            .as_str()
            .unwrap()
            .to_owned()
    }
}

fn has(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .any(|folder| folder.join(program).exists())
}

impl Drop for Port {
    fn drop(&mut self) {
        for container in self.containers() {
            let _ = self.base.ask(&["rm", "--force", &container], &[]);
        }
        self.remove_built_images();
    }
}
