//! llama.cpp's `llama-server`. It is pinned by its executable and its own libraries.

use super::driver::{Driver, OwnFlag, words};
use crate::base::{Error, Result, files};
use crate::engine::stat_cache::StatCache;
use crate::plan::pins::Files;
use crate::serve::hub::shards;
use crate::serve::launch::Launch;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

const EXECUTABLE: &str = "llama-server";

/// The libraries that llama.cpp is built from. The system's own (libc, CUDA) are no part of it.
const LIBRARIES: [&str; 3] = ["libllama", "libggml", "libmtmd"];

pub struct LlamaCpp;

impl Driver for LlamaCpp {
    fn keys(&self) -> &'static [&'static str] {
        &["binary"]
    }

    fn command_line(&self, launch: &Launch, port: &str, _: &str) -> Vec<String> {
        let mut line = words([&launch.program, "--model", &launch.model_path]);
        line.extend(words(["--alias", &launch.model_name]));
        line.extend(words(["--host", "127.0.0.1", "--port", port]));
        // Each slot gets a context of its own, and a full one is an error and no silent loss.
        line.extend(words(["--parallel", &launch.slots.to_string()]));
        line.extend(words(["--no-kv-unified", "--no-context-shift", "--jinja"]));
        if let Some(context) = launch.context {
            let total = context * u64::from(launch.slots);
            line.extend(words(["--ctx-size", &total.to_string()]));
        }
        line.extend(launch.arguments.iter().cloned());
        line
    }

    fn executable_name(&self) -> Option<&'static str> {
        Some(EXECUTABLE)
    }

    fn own_flags(&self) -> &'static [OwnFlag] {
        &[
            (
                &["-m", "--model", "-hf", "--hf-repo", "-mu", "--model-url"],
                "the key `model`",
            ),
            (&["-c", "--ctx-size"], "`serve.context`"),
            (&["-np", "--parallel"], "`serve.slots`"),
            (&["-a", "--alias"], "`model.name`"),
        ]
    }

    fn pinned_files(&self, executable: &Path, stats: &StatCache) -> Result<Files> {
        llama_libraries(executable)?
            .into_par_iter()
            .map(|path| (files::name_of(&path), path))
            .chain([(EXECUTABLE.to_owned(), executable.to_owned())])
            .map(|(name, path)| Ok((name, stats.digest(&path)?)))
            .collect()
    }

    fn model_path(&self, weights: PathBuf, files: &Files) -> Result<PathBuf> {
        gguf_in(weights, files)
    }

    fn checks_flags_with_version(&self) -> bool {
        true
    }
}

fn is_llama_library(path: &Path) -> bool {
    let name = files::name_of(path);
    name.contains(".so") && LIBRARIES.iter().any(|start| name.starts_with(start))
}

fn llama_libraries(executable: &Path) -> Result<BTreeSet<PathBuf>> {
    // A script or a static binary has no libraries, and `ldd` fails on it.
    let listing = Command::new("ldd")
        .arg(executable)
        .output()
        .map(|output| output.stdout)
        .unwrap_or_default();
    let listing = String::from_utf8_lossy(&listing);
    let linked = listing.lines().filter_map(|line| {
        Some(PathBuf::from(
            line.split_once(" => ")?.1.rsplit_once(" (")?.0,
        ))
    });
    let mut libraries: BTreeSet<_> = linked.filter(|path| is_llama_library(path)).collect();

    // ggml loads its backends at run time, from beside itself or the executable.
    let folders: BTreeSet<_> = libraries
        .iter()
        .map(PathBuf::as_path)
        .chain([executable])
        .filter_map(|path| Some(path.parent()?.to_owned()))
        .collect();
    for folder in folders {
        libraries.extend(
            files::visible_entries(&folder)?.into_iter().filter(|path| {
                files::name_of(path).starts_with("libggml-") && is_llama_library(path)
            }),
        );
    }
    Ok(libraries
        .iter()
        .filter_map(|path| path.canonicalize().ok())
        .collect())
}

/// llama.cpp takes a file, so a folder must hold just one model.
fn gguf_in(path: PathBuf, files: &Files) -> Result<PathBuf> {
    if !path.is_dir() {
        return Ok(path);
    }

    let is_model = |name: &&String| {
        name.ends_with(".gguf") && shards(name)[0] == **name && !name.contains("mmproj")
    };
    match files.keys().filter(is_model).collect::<Vec<_>>()[..] {
        [only] => Ok(path.join(only)),
        ref found => Err(Error::failed(format!(
            "llama.cpp needs one GGUF model, and {} has {}",
            path.display(),
            found.len()
        ))
        .hint("name the file with `model.file` or `model.path`, or make one with `model.prepare`")),
    }
}
