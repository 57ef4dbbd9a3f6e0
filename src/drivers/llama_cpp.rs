//! llama.cpp's `llama-server`. It is pinned by its executable and its own libraries.

use super::driver::{Driver, Installation, OwnSetting, words};
use super::{gguf, llama_config, version};
use crate::base::{Result, files};
use crate::engine::look;
use crate::plan::pins::Files;
use crate::serve::launch::Launch;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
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

    fn own_flags(&self) -> &'static [OwnSetting] {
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

    fn pinned_files(&self, installation: &Installation) -> Result<Files> {
        let mut files = BTreeMap::new();
        for library in llama_libraries(installation.executable)? {
            files.insert(files::name_of(&library), library);
        }
        files.insert(EXECUTABLE.to_owned(), installation.executable.to_owned());
        llama_config::add_system_file(&mut files);
        for path in files.values() {
            look::watch(path);
        }
        files
            .into_par_iter()
            .map(|(name, path)| Ok((name, installation.stats.digest(&path)?)))
            .collect()
    }

    fn version(&self, installation: &Installation) -> Option<String> {
        build_in(&version::printed_by(installation, &[])?)
    }

    fn model_path(&self, weights: PathBuf, files: &Files) -> Result<PathBuf> {
        gguf::model_in(weights, files, "llama.cpp")
    }

    fn checks_flags_with_version(&self) -> bool {
        true
    }
}

/// `version: 9222 (3c585b3)` is the release `b9222`. A shallow clone counts only one commit.
fn build_in(printed: &str) -> Option<String> {
    let version = printed
        .lines()
        .find_map(|line| line.strip_prefix("version: "))?;
    let Some((number, commit)) = version.split_once(" (") else {
        return Some(version.to_owned());
    };
    Some(match number.parse::<u32>() {
        Ok(0 | 1) => format!("b{number}-{}", commit.trim_end_matches(')')),
        Ok(_) => format!("b{number}"),
        Err(_) => version.to_owned(),
    })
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
