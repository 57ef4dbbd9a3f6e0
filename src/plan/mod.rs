//! A campaign's plan: all that decides its numbers, and nothing that belongs to one machine.
//!
//! The plan is published with the rule files that it names. Stages work from those copies, so a
//! file that is edited during a build cannot change a result, and a stranger needs nothing else.

pub mod claims;
pub mod compare;
pub mod decisions;
pub mod diff;
pub mod harbor;
pub mod host_folder;
pub mod import;
pub mod lock;
pub mod masking;
pub mod paths;
pub mod pins;
pub mod pipeline;
pub mod record;
pub mod replicas;
pub mod rules;
pub mod speed;
pub mod table;

use crate::agent::limits::Limits;
use crate::base::{files, is_default};
use crate::checks::Check;
use crate::engine::format::Format;
use crate::engine::{Digest, Inputs};
use crate::serve::launch::Engine;
use crate::serve::sampling::Sampling;
use pins::Pins;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Part of every frozen plan, so its wording must never change.
pub const EXCLUSION_POLICY: &str = "The first valid attempt at a cell is its result. An attempt that the infrastructure cut is kept, excluded and tried again. Any other exclusion needs a recorded reason.";

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub format: Format<1>,
    pub campaign: String,
    pub title: Option<String>,
    pub design: Design,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub corrections: Vec<Arc<Correction>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notes: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<claims::Claim>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub steps: BTreeMap<String, Arc<Step>>,
}

/// The part of a plan that a freeze fixes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Design {
    pub question: Option<String>,
    pub exclusion_policy: String,
    /// Absent until the pin nodes have run, and in an imported campaign.
    pub pins: Option<Pins>,
    pub setup: Option<Arc<Setup>>,
    pub suites: BTreeMap<String, Suite>,
    /// Part of the plan only where speed is measured. Elsewhere slots and replicas may change freely.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operating: Option<speed::Operating>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bench: Option<speed::Bench>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topology: Option<speed::Topology>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub import: Option<import::Import>,
    /// A comparison has nothing else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compare: Option<compare::Declared>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Probe {
    /// An answer that is not empty.
    Chat,
    /// A real tool call, and a reply to its result.
    Tools,
    /// Three markers back from a prompt that fills 90% of the context.
    Recall,
    /// One request for each slot at once, each getting its own answer.
    Concurrency,
    /// A cold restart, after which the other probes pass again.
    Restart,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub protocol: u32,
    pub engine: Engine,
    pub args: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    pub context: Option<u64>,
    /// By their path as the pipeline gives it.
    pub files: BTreeMap<String, Digest>,
    pub sampling: Sampling,
    pub warmup: Vec<Probe>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub as_typed: masking::AsTyped,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Suite {
    /// Rising. The last is the suite's `n`.
    pub cohorts: Vec<u32>,
    pub tasks: BTreeMap<String, Arc<Task>>,
}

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harbor: Option<Arc<harbor::Harbor>>,
    pub grader: Arc<Grader>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Mount {
    /// From the project's root, or with `~/` from the home folder. Absent for a tree that is published with the task.
    pub from: Option<String>,
    pub content: Digest,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Grader {
    pub checks: Vec<Check>,
    pub key: Option<Digest>,
    /// The suite's `_lib/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lib: Option<Digest>,
    /// For a Harbor task: who runs its tests, which are the `key`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verifier: Option<harbor::Verifier>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Correction {
    pub name: String,
    /// `SUITE/TASK`.
    pub task: String,
    pub reason: String,
    pub grader: Arc<Grader>,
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

/// A stage of the pipeline's own.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub command: String,
    /// Paths in the campaign's folder.
    pub reads: Vec<String>,
    /// Files and folders of the project, by their path.
    pub files: BTreeMap<String, RuleFile>,
    pub outputs: Vec<String>,
    pub timeout_s: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RuleFile {
    pub content: Digest,
    pub is_folder: bool,
}

impl Step {
    pub fn earlier_steps(&self) -> Vec<&str> {
        self.reads
            .iter()
            .filter_map(|path| path.strip_prefix("steps/")?.split('/').next())
            .collect()
    }

    pub fn validation_error(&self) -> Option<String> {
        let is_nested = |path: &&String| {
            self.files
                .keys()
                .any(|other| other != *path && std::path::Path::new(path).starts_with(other))
        };
        self.files
            .keys()
            .find(|path| !files::stays_inside(path) || is_nested(path))
            .map(|path| format!("the input {path} lies within another, or outside the project"))
    }
}

/// Each after those that it needs. One whose needs are absent, or go round in a circle, is left out.
pub fn in_order<'a, T>(
    items: &'a BTreeMap<String, T>,
    needs: impl Fn(&'a T) -> Vec<&'a str>,
) -> Vec<(&'a String, &'a T)> {
    let (mut ordered, mut placed) = (Vec::new(), std::collections::HashSet::new());
    loop {
        let is_ready = |(name, item): &(&'a String, &'a T)| {
            !placed.contains(name.as_str()) && needs(item).iter().all(|need| placed.contains(need))
        };
        let ready: Vec<_> = items.iter().filter(is_ready).collect();
        if ready.is_empty() {
            return ordered;
        }
        placed.extend(ready.iter().map(|(name, _)| name.as_str()));
        ordered.extend(ready);
    }
}

/// One replicate of one task.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cell {
    pub suite: Arc<str>,
    pub task_name: Arc<str>,
    pub replicate: u32,
    pub task: Arc<Task>,
}

impl Cell {
    pub fn task_id(&self) -> String {
        format!("{}/{}", self.suite, self.task_name)
    }

    /// The run whose workspace this one builds on.
    pub fn foundation_node(&self) -> Option<String> {
        self.task
            .builds_on
            .as_ref()
            .map(|base| format!("run/{}/{}/{}", self.suite, base.task, self.replicate))
    }

    pub fn run_node(&self) -> String {
        format!("run/{self}")
    }
}

impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}/{}/{}", self.suite, self.task_name, self.replicate)
    }
}

pub const MAX_REPLICATES: u32 = 10_000;
pub const MAX_CELLS: u64 = 1_000_000;

pub const NAME_RULE: &str = "a name has up to 200 bytes, does not start with `.`, and holds no `/`, `\\`, `:` or control character";

/// Whether a campaign, suite, task or correction may be called this. Names become paths and ids.
pub fn is_name(name: &str) -> bool {
    (1..=200).contains(&name.len())
        && !name.starts_with('.')
        && !name.contains(|c: char| c.is_control() || "/\\:".contains(c))
}

impl Plan {
    /// What is wrong with a plan that was read from a stranger's folder.
    pub fn validation_error(&self) -> Option<String> {
        let tasks = self
            .design
            .suites
            .iter()
            .flat_map(|(name, suite)| suite.tasks.keys().chain([name]));
        let mut names = tasks
            .chain(self.corrections.iter().map(|correction| &correction.name))
            .chain(self.steps.keys())
            .chain([&self.campaign]);
        let stray = self
            .corrections
            .iter()
            .find(|correction| self.design.task(&correction.task).is_none());
        let too_many = self.design.cell_count() > MAX_CELLS
            || self
                .design
                .suites
                .values()
                .any(|suite| !suite.cohorts.is_sorted_by(|a, b| a < b));
        let bad_name = names
            .find(|name| !is_name(name))
            .map(|name| format!("it names `{name}`, and {NAME_RULE}"));
        let stray = stray
            .map(|correction| format!("the correction {} is of no task in it", correction.name));
        let is_tangled = self
            .design
            .suites
            .values()
            .any(|suite| suite.tasks_in_order().len() != suite.tasks.len());
        let stray = stray
            .or(self.steps.values().find_map(|step| step.validation_error()))
            .or(is_tangled.then(|| "a task builds on one that it lacks".to_owned()));
        let terms = self
            .design
            .compare
            .as_ref()
            .and_then(|declared| Some(declared.validation_error()?.1));
        bad_name.or(stray).or(terms).or(too_many
            .then(|| format!("its cohorts do not rise, or hold more than {MAX_CELLS} cells")))
    }
}

impl Suite {
    pub fn tasks_in_order(&self) -> Vec<(&String, &Arc<Task>)> {
        in_order(&self.tasks, |task| {
            task.builds_on
                .iter()
                .map(|base| base.task.as_str())
                .collect()
        })
    }

    pub fn n(&self) -> u32 {
        self.cohorts.last().copied().unwrap_or_default()
    }
}

impl Design {
    pub fn cell_count(&self) -> u64 {
        self.suites
            .values()
            .map(|suite| u64::from(suite.n()) * suite.tasks.len() as u64)
            .sum()
    }

    pub fn cells(&self) -> Vec<Cell> {
        let mut cells = Vec::new();
        for (name, suite) in &self.suites {
            let name = Arc::<str>::from(name.as_str());
            for (task_name, task) in suite.tasks_in_order() {
                let first = Cell {
                    suite: name.clone(),
                    task_name: task_name.as_str().into(),
                    replicate: 1,
                    task: task.clone(),
                };
                cells.extend((1..=suite.n()).map(|replicate| Cell {
                    replicate,
                    ..first.clone()
                }));
            }
        }
        cells
    }

    /// By `SUITE/TASK`.
    pub fn tasks(&self) -> impl Iterator<Item = (String, &Arc<Task>)> {
        self.suites.iter().flat_map(|(suite, chosen)| {
            chosen
                .tasks
                .iter()
                .map(move |(name, task)| (format!("{suite}/{name}"), task))
        })
    }

    pub fn task(&self, id: &str) -> Option<&Arc<Task>> {
        let (suite, task) = id.split_once('/')?;
        self.suites.get(suite)?.tasks.get(task)
    }
}

impl Setup {
    /// What a model can feel of its server, apart from the pins.
    pub fn inputs(&self) -> Inputs {
        let inputs = Inputs::default()
            .with_setting("serve.args", &self.args)
            .with_setting("serve.context", &self.context)
            .with_setting("serve.env", &self.env)
            .with_some(masking::ARGS, self.as_typed.get(masking::ARGS).copied())
            .with_some(masking::ENV, self.as_typed.get(masking::ENV).copied());
        self.files.iter().fold(inputs, |inputs, (path, digest)| {
            inputs.with(format!("serve.files {path}"), *digest)
        })
    }
}

impl Task {
    pub fn trees(&self) -> impl Iterator<Item = Digest> {
        let mounts = self
            .mounts
            .values()
            .filter(|mount| mount.from.is_none())
            .map(|mount| mount.content);
        mounts
            .chain(self.input)
            .chain(self.harbor.as_ref().and_then(|harbor| harbor.image.files))
    }

    /// The file that its prompt comes from.
    pub fn prompt_name(&self) -> &'static str {
        if self.harbor.is_some() {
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
        (self.network || !mounts.is_empty()).then(|| Digest::of_json(&(self.network, mounts)))
    }

    /// The inputs of its runs that only some tasks have.
    pub fn optional_run_inputs(&self) -> Inputs {
        self.harbor
            .as_ref()
            .map_or_else(Inputs::default, |harbor| harbor.inputs())
            .with_setting("task.yaml gate", &self.gate)
            .with_some(
                "task.yaml builds_on",
                self.builds_on.as_ref().map(Digest::of_json),
            )
    }
}

impl Grader {
    /// Under the names of the files that they come from.
    pub fn inputs(&self) -> Inputs {
        match &self.verifier {
            Some(verifier) => Inputs::default()
                .with(
                    "task.toml",
                    Digest::of_json(&(&self.checks, &verifier.actor)),
                )
                .with_some(
                    "suite.yaml",
                    (!is_default(&verifier.reward)).then(|| Digest::of_json(&verifier.reward)),
                )
                .with_some("tests/", self.key),
            None => Inputs::default()
                .with("grade.yaml", Digest::of_json(&self.checks))
                .with_some("key/", self.key),
        }
    }

    pub fn runs_programs(&self) -> bool {
        self.checks.iter().any(Check::is_program)
    }

    pub fn digest(&self) -> Digest {
        Digest::of_json(self)
    }
}
