//! The command line and environment that start a server.

use crate::base::text::shell_word;
use crate::base::{container, secrets};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    #[serde(rename = "llama.cpp")]
    LlamaCpp,
    Vllm,
    Command,
    Endpoint,
}

impl Engine {
    pub fn name(self) -> &'static str {
        match self {
            Self::LlamaCpp => "llama.cpp",
            Self::Vllm => "vllm",
            Self::Command => "command",
            Self::Endpoint => "endpoint",
        }
    }

    /// Whether mmbt itself gives the server its weights, and a name for them.
    pub fn loads_weights(self) -> bool {
        matches!(self, Self::LlamaCpp | Self::Vllm)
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
    pub patience: Duration,
}

fn owned<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    words.into_iter().map(str::to_owned).collect()
}

impl Launch {
    /// For a server that is not in a container.
    pub fn variables(&self) -> BTreeMap<String, String> {
        // CUDA counts the fastest card first unless told to count as NVML does. vLLM fails on UUIDs.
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

    /// `container` names the container, if the program is an image.
    pub fn command_line(&self, port: &str, container: &str) -> Vec<String> {
        let (slots, address) = (
            self.slots.to_string(),
            ["--host", "127.0.0.1", "--port", port],
        );
        let (mut line, context_flag, context) = match self.engine {
            Engine::Command | Engine::Endpoint => {
                return owned(["sh", "-c", &self.shell_text(port)]);
            }
            Engine::LlamaCpp => {
                // Each slot gets a context of its own, and a full one is an error rather than a silent loss.
                let per_slot = [
                    "--parallel",
                    &slots,
                    "--no-kv-unified",
                    "--no-context-shift",
                    "--jinja",
                ];
                let line = [
                    &self.program,
                    "--model",
                    &self.model_path,
                    "--alias",
                    &self.model_name,
                ]
                .into_iter()
                .chain(address)
                .chain(per_slot);
                (
                    owned(line),
                    "--ctx-size",
                    self.context.map(|context| context * u64::from(self.slots)),
                )
            }
            Engine::Vllm => {
                let mut line = if self.is_image {
                    self.in_container(container)
                } else {
                    vec![self.program.clone()]
                };
                line.extend(owned(
                    [
                        "serve",
                        &self.model_path,
                        "--served-model-name",
                        &self.model_name,
                        "--max-num-seqs",
                        &slots,
                    ]
                    .into_iter()
                    .chain(address),
                ));
                (line, "--max-model-len", self.context)
            }
        };
        line.extend(
            context
                .into_iter()
                .flat_map(|context| [context_flag.to_owned(), context.to_string()]),
        );
        line.extend(self.arguments.iter().cloned());
        line
    }

    fn shell_text(&self, port: &str) -> String {
        let filled = |text: &str, model: &str| {
            let text = text
                .replace("{port}", port)
                .replace("{slots}", &self.slots.to_string());
            text.replace("{context}", &self.context.unwrap_or_default().to_string())
                .replace("{model}", model)
        };
        let mut text = filled(self.program.trim_end(), &shell_word(&self.model_path));
        text.extend(
            self.arguments
                .iter()
                .map(|argument| format!(" {}", shell_word(&filled(argument, &self.model_path)))),
        );
        text
    }

    /// Paths are the same inside as outside, so that the arguments need no rewriting.
    fn in_container(&self, name: &str) -> Vec<String> {
        let engine = container::installed();
        // Tensor parallelism needs the host's shared memory.
        let mut line = owned([
            engine,
            "run",
            "--rm",
            "--pull=never",
            "--name",
            name,
            "--network=host",
            "--ipc=host",
            "--entrypoint=vllm",
        ]);
        line.extend(container::ulimits(engine));
        line.extend(match (engine, &self.gpu_uuids[..]) {
            (_, []) => Vec::new(),
            ("podman", uuids) => uuids
                .iter()
                .map(|uuid| format!("--device=nvidia.com/gpu={uuid}"))
                .collect(),
            (_, uuids) => vec![format!("--gpus=\"device={}\"", uuids.join(","))],
        });
        line.extend(
            self.environment
                .iter()
                .map(|(name, value)| format!("--env={name}={value}")),
        );
        // A hub snapshot's files are links into the repository's folder above it.
        let weights = Path::new(&self.model_path);
        let weights = weights
            .ancestors()
            .find(|folder| folder.join("snapshots").is_dir() && folder.join("blobs").is_dir())
            .unwrap_or(weights);
        line.extend(
            self.files
                .iter()
                .map(PathBuf::as_path)
                .chain([weights])
                .map(|path| container::bind(path, &path.to_string_lossy(), false)),
        );
        line.extend([
            format!("--workdir={}", self.folder.display()),
            self.program.clone(),
        ]);
        line
    }

    /// As it could be typed, with secrets masked.
    pub fn shown(&self) -> String {
        let variables = self
            .variables()
            .into_iter()
            .filter(|_| !self.is_image)
            .map(|(name, value)| format!("{name}={}", shell_word(&value)));
        let quoted = |word: String| {
            if ["{port}", "{name}"].contains(&word.as_str()) {
                word
            } else {
                shell_word(&secrets::redact(&word))
            }
        };
        variables
            .chain(
                self.command_line("{port}", "{name}")
                    .into_iter()
                    .map(quoted),
            )
            .collect::<Vec<_>>()
            .join(" ")
    }
}
