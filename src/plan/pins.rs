//! What exactly was measured: the weights, the server and the sandbox.

use super::as_typed::{self, AsTyped};
use super::pipeline::Prepare;
use crate::base::text::count;
use crate::engine::{Digest, Inputs};
use crate::sandbox;
use crate::serve::ServerKind;
use crate::serve::facts::{SERVER, ServerFacts, basic_among};
use crate::serve::launch::Engine;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Digests by file name.
pub type Files = BTreeMap<String, Digest>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelPin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hf: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The one among the files that a server is given. Without it, it gets their folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: Files,
    /// The name by which a server picks the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub told: ServerFacts,
    /// Set in a lock, where an endpoint told a path.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub as_typed: AsTyped,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PreparedPin {
    #[serde(flatten)]
    pub recipe: Prepare,
    /// The pinned model, the command and its input files.
    pub made_from: Inputs,
    pub files: Files,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RuntimePin {
    pub engine: Engine,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// The executable and its own libraries.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: Files,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub told: ServerFacts,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SandboxPin {
    #[serde(flatten)]
    pub spec: sandbox::Spec,
    pub policy: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Pins {
    pub model: ModelPin,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prepared: Option<PreparedPin>,
    pub runtime: RuntimePin,
    pub sandbox: SandboxPin,
    /// The image's id for each task with its own container, by `SUITE/TASK`. Each is an input of
    /// that task's runs alone.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub images: BTreeMap<String, Digest>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub as_typed: AsTyped,
}

/// One file stands for itself, so that its pin is the digest that a hub shows.
fn digest_of(files: &Files) -> Digest {
    match files.values().collect::<Vec<_>>()[..] {
        [only] => *only,
        _ => Digest::of_json(files),
    }
}

impl ModelPin {
    /// The identity of what is served: these files, or those that were prepared from them.
    pub fn digest(&self, prepared: Option<&PreparedPin>) -> Digest {
        if prepared.is_none()
            && let Some(as_told) = self.as_typed.get(as_typed::MODEL)
        {
            return *as_told;
        }
        let weights = digest_of(prepared.map_or(&self.files, |prepared| &prepared.files));
        if self.name.is_none() && self.told.is_empty() {
            return weights;
        }
        Digest::of_json(&(weights, &self.name, &self.told))
    }

    pub fn label(&self) -> String {
        match (&self.hf, &self.file, &self.name) {
            (Some(repository), Some(file), _) => format!("{repository}/{file}"),
            (Some(repository), None, _) => repository.clone(),
            (None, _, Some(name)) => name.clone(),
            (None, Some(file), None) => file.clone(),
            (None, None, None) => "a local folder".to_owned(),
        }
    }
}

/// The words that an endpoint told for the first of these facts.
fn told_as<'a>(told: &'a ServerFacts, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| told.get(*name)?.as_str())
}

impl RuntimePin {
    /// Per slot, if an endpoint told it.
    pub fn context(&self) -> Option<u64> {
        self.told.get("context")?.as_u64()
    }

    /// Such as "endpoint: vLLM 0.32.0".
    pub fn label(&self) -> String {
        let engine = self.engine.name();
        let Some(server) = told_as(&self.told, &[SERVER]) else {
            return engine.to_owned();
        };
        match told_as(&self.told, &["server_version", "version", "build"]) {
            Some(version) => format!("{engine}: {server} {version}"),
            None => format!("{engine}: {server}"),
        }
    }
}

impl Pins {
    /// The file and the quantisation, as far as an endpoint told them.
    pub fn told_weights(&self) -> String {
        let words = ["file", "quantization"].map(|name| told_as(&self.model.told, &[name]));
        Vec::from_iter(words.into_iter().flatten()).join(", ")
    }

    /// The pins that mmbt 0.1 would have made of the same server.
    pub fn with_basic_facts(&self) -> Self {
        let mut pins = self.clone();
        pins.model.told = basic_among(&self.model.told);
        pins.runtime.told = basic_among(&self.runtime.told);
        pins
    }

    /// All that the model worked in, in words and as one digest.
    pub fn sandboxes(&self) -> (String, Digest) {
        let shared = self.sandbox.spec.to_string();
        if self.images.is_empty() {
            return (shared, Digest::of_json(&self.sandbox));
        }

        let tasks = count(self.images.len(), "Harbor task");
        let words = format!("an image of its own for {tasks}, and otherwise {shared}");
        let images: BTreeSet<_> = self.images.values().collect();
        (words, Digest::of_json(&(&self.sandbox, images)))
    }

    /// As far as the facts that every lock holds show it.
    pub fn server_kind(&self) -> ServerKind {
        if self.runtime.told.contains_key("build") {
            ServerKind::LlamaCpp
        } else if self.model.told.contains_key("root") {
            ServerKind::Vllm
        } else if self.runtime.told.contains_key("version") {
            ServerKind::Ollama
        } else {
            self.runtime.engine.server_kind()
        }
    }

    pub fn model_digest(&self) -> Digest {
        self.as_typed
            .get(as_typed::MODEL)
            .copied()
            .unwrap_or_else(|| self.model.digest(self.prepared.as_ref()))
    }

    pub fn runtime_digest(&self) -> Digest {
        self.as_typed
            .get(as_typed::RUNTIME)
            .copied()
            .unwrap_or_else(|| Digest::of_json(&self.runtime))
    }

    pub fn inputs_of_server(&self) -> Inputs {
        Inputs::default()
            .with("model", self.model_digest())
            .with("runtime", self.runtime_digest())
    }

    pub fn inputs(&self) -> Inputs {
        self.inputs_of_server()
            .with("sandbox", Digest::of_json(&self.sandbox))
    }
}

/// The first way in which two sets of named things differ.
pub fn first_difference<T: PartialEq + std::fmt::Display>(
    pinned: &BTreeMap<String, T>,
    found: &BTreeMap<String, T>,
) -> Option<String> {
    for name in pinned.keys().chain(found.keys()) {
        match (pinned.get(name), found.get(name)) {
            (Some(pinned), Some(found)) if pinned == found => {}
            (Some(pinned), Some(found)) => return Some(format!("{name} is {found}, not {pinned}")),
            (Some(_), None) => return Some(format!("{name} is missing")),
            (None, _) => return Some(format!("{name} is new")),
        }
    }
    None
}
