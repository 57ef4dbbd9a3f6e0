//! vLLM, as an executable or in a container. The executable is pinned by the package it imports.

use super::driver::{Driver, OwnFlag, words};
use crate::base::{Result, container};
use crate::engine::stat_cache::StatCache;
use crate::engine::tree::Tree;
use crate::plan::pins::Files;
use crate::serve::launch::Launch;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

const EXECUTABLE: &str = "vllm";

pub struct Vllm;

impl Driver for Vllm {
    fn keys(&self) -> &'static [&'static str] {
        &["binary", "image"]
    }

    fn command_line(&self, launch: &Launch, port: &str, container: &str) -> Vec<String> {
        let mut line = if launch.is_image {
            in_container(launch, container)
        } else {
            words([&launch.program])
        };
        line.extend(words(["serve", &launch.model_path]));
        line.extend(words(["--served-model-name", &launch.model_name]));
        line.extend(words(["--max-num-seqs", &launch.slots.to_string()]));
        line.extend(words(["--host", "127.0.0.1", "--port", port]));
        if let Some(context) = launch.context {
            line.extend(words(["--max-model-len", &context.to_string()]));
        }
        line.extend(launch.arguments.iter().cloned());
        line
    }

    fn executable_name(&self) -> Option<&'static str> {
        Some(EXECUTABLE)
    }

    fn own_flags(&self) -> &'static [OwnFlag] {
        &[
            (&["--model"], "the key `model`"),
            (&["--max-model-len"], "`serve.context`"),
            (&["--max-num-seqs"], "`serve.slots`"),
            (&["--served-model-name"], "`model.name`"),
        ]
    }

    fn pinned_files(&self, executable: &Path, stats: &StatCache) -> Result<Files> {
        let (name, digest) = match vllm_package(executable) {
            Some(package) => ("vllm/", Tree::scan(&package, stats)?.digest()),
            None => (EXECUTABLE, stats.digest(executable)?),
        };
        Ok([(name.to_owned(), digest)].into())
    }
}

/// Paths are the same inside as outside, so that the arguments need no rewriting.
fn in_container(launch: &Launch, name: &str) -> Vec<String> {
    let engine = container::installed();
    let mut line = words([engine, "run", "--rm", "--pull=never", "--name", name]);
    // Tensor parallelism needs the host's shared memory.
    line.extend(words(["--network=host", "--ipc=host", "--entrypoint=vllm"]));
    line.extend(container::ulimits(engine));

    if engine == "podman" {
        for uuid in &launch.gpu_uuids {
            line.push(format!("--device=nvidia.com/gpu={uuid}"));
        }
    } else if !launch.gpu_uuids.is_empty() {
        line.push(format!("--gpus=\"device={}\"", launch.gpu_uuids.join(",")));
    }
    for (name, value) in &launch.environment {
        line.push(format!("--env={name}={value}"));
    }

    // A hub snapshot's files are links into the repository's folder above it.
    let weights = Path::new(&launch.model_path);
    let is_repository =
        |folder: &&Path| folder.join("snapshots").is_dir() && folder.join("blobs").is_dir();
    let weights = weights.ancestors().find(is_repository).unwrap_or(weights);
    for path in launch.files.iter().map(PathBuf::as_path).chain([weights]) {
        line.push(container::bind(path, &path.to_string_lossy(), false));
    }

    line.push(format!("--workdir={}", launch.folder.display()));
    line.push(launch.program.clone());
    line
}

/// `vllm` is a few lines that name an interpreter. The server is the package that it imports.
fn vllm_package(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    std::fs::File::open(script)
        .ok()?
        .take(1000)
        .read_to_end(&mut start)
        .ok()?;
    let interpreter = String::from_utf8_lossy(&start)
        .lines()
        .next()?
        .strip_prefix("#!")?
        .trim()
        .to_owned();
    if !interpreter.contains("python") {
        return None;
    }

    let words: Vec<_> = interpreter.split_whitespace().collect();
    let find =
        "import importlib.util as u; print(u.find_spec('vllm').submodule_search_locations[0])";
    let output = Command::new(words.first()?)
        .args(&words[1..])
        .args(["-c", find])
        .current_dir(script.parent()?)
        .output()
        .ok()?;
    let package = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim_end());
    if package.is_dir() {
        Some(package)
    } else {
        None
    }
}
