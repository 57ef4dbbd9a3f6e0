//! A task, its grader, and corrections to that grader.

use super::harbor;
use crate::agent::limits::Limits;
use crate::base::is_default;
use crate::checks::Check;
use crate::engine::{Digest, Inputs};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    pub prompt: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<Digest>,
    pub input: Option<Digest>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub network: bool,
    /// By their path inside the sandbox.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub mounts: BTreeMap<String, Mount>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<String>,
    pub limits: Limits,
    /// `done` is refused until these hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gate: Vec<Check>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builds_on: Option<BuildsOn>,
    /// What a person reviews by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rubric: Option<Digest>,
    /// For a task that brings its own image.
    #[serde(rename = "harbor", default, skip_serializing_if = "Option::is_none")]
    pub container: Option<Arc<harbor::Harbor>>,
    pub grader: Arc<Grader>,
}

impl Task {
    pub fn trees(&self) -> impl Iterator<Item = Digest> {
        let mounts = self
            .mounts
            .values()
            .filter(|mount| mount.from.is_none())
            .map(|mount| mount.content);
        mounts.chain(self.input).chain(self.image_files())
    }

    pub fn has_own_container(&self) -> bool {
        self.container.is_some()
    }

    /// The folder from which the task's own image is built.
    pub fn image_files(&self) -> Option<Digest> {
        self.container.as_ref()?.image.files
    }

    /// The file that its prompt comes from.
    pub fn prompt_name(&self) -> &'static str {
        if self.has_own_container() {
            harbor::INSTRUCTION
        } else {
            "prompt.md"
        }
    }

    /// What a program can feel of `task.yaml`.
    pub fn environment(&self) -> Option<Digest> {
        let mounts: BTreeMap<_, _> = self
            .mounts
            .iter()
            .map(|(inside, mount)| (inside, mount.content))
            .collect();
        if !self.network && mounts.is_empty() {
            return None;
        }
        Some(Digest::of_json(&(self.network, mounts)))
    }

    /// The inputs of its runs that only some tasks have.
    pub fn optional_run_inputs(&self) -> Inputs {
        self.container
            .as_ref()
            .map_or_else(Inputs::default, |container| container.inputs())
            .with_setting("task.yaml gate", &self.gate)
            .with_some(
                "task.yaml builds_on",
                self.builds_on.as_ref().map(Digest::of_json),
            )
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Mount {
    /// From the project's root, or with `~/` from the home folder. Absent for a tree that is
    /// published with the task.
    pub from: Option<String>,
    pub content: Digest,
}

/// The final workspace of the same replicate of another task of the suite.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BuildsOn {
    /// The other task's name.
    pub task: String,
    /// Where it is mounted, read-only.
    pub at: String,
    /// Without one of these files there is nothing to build on.
    #[serde(default)]
    pub needs: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Grader {
    pub checks: Vec<Check>,
    pub key: Option<Digest>,
    /// The suite's `_lib/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lib: Option<Digest>,
    /// For a task with its own container: who runs its tests, which are the `key`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verifier: Option<harbor::Verifier>,
}

impl Grader {
    /// Under the names of the files that they come from.
    pub fn inputs(&self) -> Inputs {
        let Some(verifier) = &self.verifier else {
            return Inputs::default()
                .with("grade.yaml", Digest::of_json(&self.checks))
                .with_some("key/", self.key);
        };

        let mut inputs = Inputs::default().with(
            "task.toml",
            Digest::of_json(&(&self.checks, &verifier.actor)),
        );
        if !is_default(&verifier.reward) {
            inputs.insert("suite.yaml", Digest::of_json(&verifier.reward));
        }
        inputs.with_some("tests/", self.key)
    }

    pub fn runs_programs(&self) -> bool {
        self.checks.iter().any(Check::is_program)
    }

    pub fn digest(&self) -> Digest {
        Digest::of_json(self)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Correction {
    pub name: String,
    /// `SUITE/TASK`.
    pub task: String,
    pub reason: String,
    pub grader: Arc<Grader>,
}
