//! How the model is served and asked.

use super::as_typed;
use crate::engine::{Digest, Inputs};
use crate::serve::launch::Engine;
use crate::serve::sampling::Sampling;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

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
    /// The one among them that is Ollama's Modelfile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modelfile: Option<String>,
    pub sampling: Sampling,
    pub warmup: Vec<Probe>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub as_typed: as_typed::AsTyped,
}

impl Setup {
    /// What a model can feel of its server, apart from the pins.
    pub fn inputs(&self) -> Inputs {
        let mut inputs = Inputs::default()
            .with_setting("serve.args", &self.args)
            .with_setting("serve.context", &self.context)
            .with_setting("serve.env", &self.env)
            .with_setting("serve.modelfile", &self.modelfile)
            .with_some(as_typed::ARGS, self.as_typed.get(as_typed::ARGS).copied())
            .with_some(as_typed::ENV, self.as_typed.get(as_typed::ENV).copied());
        for (path, digest) in &self.files {
            inputs.insert(format!("serve.files {path}"), *digest);
        }
        inputs
    }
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
