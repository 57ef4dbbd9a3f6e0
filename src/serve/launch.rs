//! The engines, and what it takes to start one replica. Each engine's driver makes the command
//! line.

use super::kind::ServerKind;
use crate::engine::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Engine {
    #[serde(rename = "llama.cpp")]
    #[strum(serialize = "llama.cpp")]
    LlamaCpp,
    Vllm,
    Sglang,
    Ollama,
    Command,
    Endpoint,
}

impl Engine {
    /// An endpoint or a command can be any kind, until it tells.
    pub fn server_kind(self) -> ServerKind {
        match self {
            Self::LlamaCpp => ServerKind::LlamaCpp,
            Self::Ollama => ServerKind::Ollama,
            Self::Vllm => ServerKind::Vllm,
            Self::Sglang => ServerKind::Sglang,
            Self::Command | Self::Endpoint => ServerKind::Other,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// All that it takes to start one replica, but for its port.
#[derive(Clone)]
pub struct Launch {
    pub engine: Engine,
    /// The executable or image, or for `command` the text for the shell.
    pub program: String,
    pub is_image: bool,
    pub model_path: String,
    /// The pinned files, by their paths on this machine.
    pub model_files: BTreeMap<PathBuf, Digest>,
    /// The model is one of Ollama's store, and `model_path` is its manifest.
    pub is_from_store: bool,
    pub modelfile: Option<PathBuf>,
    pub model_name: String,
    pub context: Option<u64>,
    pub slots: u32,
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    /// Empty where the pipeline names none.
    pub gpu_numbers: Vec<String>,
    pub gpu_uuids: Vec<String>,
    /// Those that the arguments name.
    pub files: Vec<PathBuf>,
    pub folder: PathBuf,
    /// Holds the folders that last as long as one start of the server.
    pub temp_folder: PathBuf,
    pub patience: Duration,
}

impl Launch {
    /// For a server that is not in a container.
    pub fn variables(&self) -> BTreeMap<String, String> {
        // CUDA counts the fastest card first unless told to count as NVML does. vLLM fails on
        // UUIDs.
        let mut variables = BTreeMap::new();
        if !self.gpu_numbers.is_empty() {
            variables.insert(
                "CUDA_VISIBLE_DEVICES".to_owned(),
                self.gpu_numbers.join(","),
            );
        }
        if !self.gpu_numbers.is_empty() || std::env::var_os("CUDA_VISIBLE_DEVICES").is_some() {
            variables.insert("CUDA_DEVICE_ORDER".to_owned(), "PCI_BUS_ID".to_owned());
        }
        variables.extend(self.environment.clone());
        variables
    }
}
