//! `pipelines/NAME.yaml`, as it is typed.

use super::Probe;
use crate::agent::limits::Limits;
use crate::sandbox;
use crate::serve::launch::Engine;
use crate::serve::sampling::Sampling;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pipeline {
    pub title: Option<String>,
    pub question: Option<String>,
    /// The author's own rules for `invalidate`, added to mmbt's.
    pub exclusion_policy: Option<String>,
    pub model: Option<Model>,
    pub serve: Option<Serve>,
    pub import: Option<Import>,
    pub warmup: Option<Vec<Probe>>,
    pub sampling: Sampling,
    pub limits: Limits,
    pub sandbox: sandbox::Kind,
    pub suites: BTreeMap<String, SuiteChoice>,
    pub corrections: Vec<String>,
    pub claims: Option<String>,
    /// A Markdown file's path, or the text itself.
    pub notes: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    pub hf: Option<String>,
    pub revision: Option<String>,
    pub file: Option<String>,
    /// Patterns that pick files of the repository.
    pub files: Vec<String>,
    pub path: Option<String>,
    pub name: Option<String>,
    pub prepare: Option<Prepare>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prepare {
    pub command: String,
    #[serde(default)]
    pub inputs: Vec<String>,
    pub output: String,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Serve {
    pub engine: Engine,
    pub context: Option<u64>,
    pub slots: Option<u32>,
    pub binary: Option<String>,
    pub command: Option<String>,
    #[serde(default)]
    pub urls: Vec<String>,
    pub api_key_env: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub operational_args: Vec<String>,
    #[serde(default)]
    pub files: Vec<String>,
    /// How long a server may take to become ready.
    pub startup_s: Option<u32>,
    /// How long a server may send nothing in the middle of a request.
    pub silence_s: Option<u32>,
}

impl Serve {
    pub fn slots(&self) -> u32 {
        self.slots.unwrap_or(1)
    }

    pub fn replica_count(&self) -> usize {
        self.urls.len().max(1)
    }

    pub fn startup(&self) -> std::time::Duration {
        std::time::Duration::from_secs(self.startup_s.unwrap_or(1800).into())
    }

    /// The default leaves time to read a long prompt, during which servers send nothing.
    pub fn silence(&self) -> std::time::Duration {
        std::time::Duration::from_secs(self.silence_s.unwrap_or(1200).into())
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SuiteChoice {
    pub n: Option<u64>,
    pub cohorts: Vec<u32>,
    pub tasks: Option<Vec<String>>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Import {
    pub suite: String,
    pub cells: String,
    #[serde(default)]
    pub cohorts: Vec<u32>,
    /// Every family that the table must hold. Without it, a family that is wholly absent goes unnoticed.
    pub tasks: Option<Vec<String>>,
    pub corrections: Option<String>,
    pub extended: Option<String>,
    pub credit: Option<String>,
    #[serde(alias = "license")]
    pub licence: Option<String>,
}
