//! `pipelines/NAME.yaml`, as it is typed.

use super::Probe;
use super::replicas::{Replica, Replicas};
use super::speed::{Bench, Operating, Rule};
use crate::agent::limits::Limits;
use crate::base::yaml::schema;
use crate::machine::production::Production;
use crate::sandbox;
use crate::serve::launch::Engine;
use crate::serve::sampling::Sampling;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pipeline {
    /// Shown on the scorecard.
    pub title: Option<String>,
    /// What the campaign is to answer. A freeze covers it.
    pub question: Option<String>,
    /// The author's own rules for `invalidate`, added to mmbt's.
    pub exclusion_policy: Option<String>,
    /// The weights, or the name by which a server knows them.
    pub model: Option<Model>,
    /// The server, and how it is run.
    pub serve: Option<Serve>,
    /// Tables that were measured elsewhere, in place of `serve` and `suites`.
    pub import: Option<Import>,
    /// Sets campaigns against each other. Beside `matrix`, it gives the terms of the sweep's
    /// comparison.
    pub compare: Option<super::compare::Terms>,
    /// From a key, such as `sampling.temperature`, to its values. Each combination is a campaign,
    /// NAME@ARM.
    #[serde(rename = "matrix")]
    pub _matrix: BTreeMap<String, serde_json::Value>,
    /// Probes that each deployment must pass. Default `[chat, tools]`, or `[chat]` with only
    /// data sets.
    pub warmup: Option<Vec<Probe>>,
    /// Sent with every request. What is not set is left to the server.
    pub sampling: Sampling,
    /// Limits on a cell. A task's own override them.
    pub limits: Limits,
    /// Where the model's commands and the graders run.
    pub sandbox: sandbox::Typed,
    /// The suites to run, by their names in `rules/suites/`.
    pub suites: BTreeMap<String, SuiteChoice>,
    /// Names in `rules/corrections/`. The last that applies to a cell decides.
    pub corrections: Vec<String>,
    /// What normally runs on this machine, and is stopped and put back.
    pub production: Option<Production>,
    /// Measurements of speed.
    pub bench: Option<Bench>,
    /// Ways of serving, among which the fastest is chosen.
    pub topology: Option<Topology>,
    /// Stages of your own, by name.
    pub steps: BTreeMap<String, Step>,
    /// The path of a file of claims.
    pub claims: Option<String>,
    /// A Markdown file's path, or the text itself.
    pub notes: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    /// A repository on the Hugging Face hub: `ORG/REPO`.
    pub hf: Option<String>,
    /// A branch, tag or commit of the repository.
    pub revision: Option<String>,
    /// One file of the repository. A shard of a split GGUF takes all its shards.
    pub file: Option<String>,
    /// Patterns that pick files of the repository.
    pub files: Vec<String>,
    /// A local file or folder.
    pub path: Option<String>,
    /// The name by which the server knows the model. For `ollama`, alone, a model that you have
    /// pulled.
    pub name: Option<String>,
    /// Turns the pinned files into the served ones.
    pub prepare: Option<Prepare>,
}

impl Model {
    pub fn has_weights(&self) -> bool {
        self.hf.is_some() || self.path.is_some()
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prepare {
    /// Runs on the host, in the project's root, with `{model}` and `{output}` filled in.
    pub command: String,
    /// Files that the command reads, pinned by content.
    #[serde(default)]
    pub inputs: Vec<String>,
    /// The file or folder that it makes.
    pub output: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Serve {
    /// The kind of server.
    pub engine: Engine,
    /// Tokens for each slot.
    pub context: Option<u64>,
    /// Cells in flight on each replica. Default 1.
    pub slots: Option<u32>,
    /// How many servers there are, or an entry for each with its GPUs.
    pub replicas: Option<Replicas>,
    /// Makes each replica a job on a Slurm cluster.
    #[serde(rename = "slurm")]
    pub cluster: Option<crate::slurm::Settings>,
    /// Each GPU's power limit in watts, which is put back afterwards.
    pub power_limit_w: Option<u32>,
    /// The server's program. Default `llama-server`, `vllm`, `sglang` or `ollama` on PATH.
    pub binary: Option<String>,
    /// For `vllm` or `sglang`, a container image in place of a binary.
    pub image: Option<String>,
    /// For `ollama`, a Modelfile with the model's template or parameters, pinned by content.
    pub modelfile: Option<String>,
    /// Variables that can change an answer. They are published.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// For `command`, a shell command that serves `http://127.0.0.1:{port}/v1`.
    pub command: Option<String>,
    /// For `endpoint`, one URL for each replica.
    #[serde(default)]
    pub urls: Vec<String>,
    /// The variable that holds the server's key.
    pub api_key_env: Option<String>,
    /// Flags that can change an answer. They are published.
    #[serde(default)]
    pub args: Vec<String>,
    /// Flags that cannot change an answer, and so rerun no cell.
    #[serde(default)]
    pub operational_args: Vec<String>,
    /// Names of your own variables that the server needs and that cannot change an answer.
    #[serde(default)]
    pub operational_env: Vec<String>,
    /// Files that `args` or `command` name, pinned by content.
    #[serde(default)]
    pub files: Vec<String>,
    /// Seconds that a server may take to become ready. Default 1800.
    pub startup_s: Option<u32>,
    /// Seconds that a server may send nothing in the middle of a request. Default 1200.
    pub silence_s: Option<u32>,
}

impl Serve {
    pub fn slots(&self) -> u32 {
        self.slots.unwrap_or(1)
    }

    fn listed_replicas(&self) -> Option<&[Replica]> {
        Some(&self.replicas.as_ref()?.0)
    }

    pub fn names_gpus(&self) -> bool {
        self.listed_replicas()
            .unwrap_or_default()
            .iter()
            .any(|replica| !replica.gpus.is_empty())
    }

    pub fn operating(&self) -> Operating {
        let named = self.listed_replicas().map(|replicas| {
            replicas
                .iter()
                .map(|replica| replica.gpus.clone())
                .collect()
        });
        let secrets = crate::base::secrets::in_arguments(&self.operational_args);
        let mut operational_args = self.operational_args.clone();
        for argument in &mut operational_args {
            for (_, value) in &secrets {
                *argument = argument.replace(value, crate::base::secrets::MASK);
            }
        }

        Operating {
            slots: self.slots(),
            replicas: named.unwrap_or(vec![Vec::new(); self.urls.len().max(1)]),
            power_limit_w: self.power_limit_w,
            operational_args,
            args_as_typed: None,
            job_gpus: self.cluster.as_ref().and_then(|job| job.gpus.clone()),
        }
        .masked()
    }

    pub fn startup(&self) -> std::time::Duration {
        std::time::Duration::from_secs(self.startup_s.unwrap_or(1800).into())
    }

    /// The default leaves time to read a long prompt, during which servers send nothing.
    pub fn silence(&self) -> std::time::Duration {
        std::time::Duration::from_secs(self.silence_s.unwrap_or(1200).into())
    }
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SuiteChoice {
    /// Replicates of each task or item. Default 1.
    pub n: Option<u64>,
    /// Numbers of replicates that are each scored. Default `[n]`.
    pub cohorts: Vec<u32>,
    /// The tasks to run, or the ids of a data set's items. Default all.
    pub tasks: Option<Vec<String>>,
    /// Of a data set: the groups to ask. Default all.
    pub groups: Option<Vec<String>>,
    /// Of a data set: asks only this many items, the first in an order that the seed shuffles.
    pub limit: Option<u64>,
    /// Of a data set: the seed that shuffles it, and that generates `quick`. Default
    /// `sampling.seed`.
    pub seed: Option<u32>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(transform = |it: &mut schemars::Schema| schema::add_alias(it, "license", "licence"))]
pub struct Import {
    /// The name to score the tables under.
    pub suite: String,
    /// A CSV file with a row for each cell.
    pub cells: String,
    /// Numbers of replicates that are each scored.
    #[serde(default)]
    pub cohorts: Vec<u32>,
    /// Every family that the table must hold. Without it, a family that is wholly absent goes
    /// unnoticed.
    pub tasks: Option<Vec<String>>,
    /// A CSV file with the reason for each corrected verdict.
    pub corrections: Option<String>,
    /// A CSV file with a row for each attempt at a long task.
    pub extended: Option<String>,
    /// Whose measurements these are.
    pub credit: Option<String>,
    /// The path of the tables' licence, which is published with them.
    #[serde(alias = "license")]
    pub licence: Option<String>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Topology {
    /// By name. Each key that one sets replaces the same key of `serve`.
    pub candidates: BTreeMap<String, Candidate>,
    /// How the winner is chosen.
    pub rule: Rule,
}

/// Each key that is set replaces the same key of `serve`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Candidate {
    /// Replaces `serve.context`.
    pub context: Option<u64>,
    /// Replaces `serve.slots`.
    pub slots: Option<u32>,
    /// Replaces `serve.replicas`.
    pub replicas: Option<Replicas>,
    /// Replaces `serve.slurm`.
    #[serde(rename = "slurm")]
    pub cluster: Option<crate::slurm::Settings>,
    /// Replaces `serve.power_limit_w`.
    pub power_limit_w: Option<u32>,
    /// Replaces `serve.args`.
    pub args: Option<Vec<String>>,
    /// Replaces `serve.operational_args`.
    pub operational_args: Option<Vec<String>>,
    /// Replaces `serve.env`.
    pub env: Option<BTreeMap<String, String>>,
}

impl Candidate {
    pub fn over(&self, base: &Serve) -> Serve {
        let candidate = self.clone();
        let base = base.clone();
        Serve {
            context: candidate.context.or(base.context),
            slots: candidate.slots.or(base.slots),
            replicas: candidate.replicas.or(base.replicas),
            cluster: candidate.cluster.or(base.cluster),
            power_limit_w: candidate.power_limit_w.or(base.power_limit_w),
            args: candidate.args.unwrap_or(base.args),
            operational_args: candidate.operational_args.unwrap_or(base.operational_args),
            env: candidate.env.unwrap_or(base.env),
            ..base
        }
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// What the command reads: files of the campaign's folder, or of the project.
    #[serde(default)]
    pub inputs: Vec<String>,
    /// A shell command, run in the sandbox.
    pub command: String,
    /// The files that it makes, which are published.
    pub outputs: Vec<String>,
    /// Seconds that the command may take. Default 600.
    pub timeout_s: Option<u32>,
}
