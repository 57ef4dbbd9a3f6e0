//! What mmbt must know of an engine.
//!
//! What a running server tells of itself, and what its errors mean, is not here. An endpoint can be
//! any engine, so `serve::identity` and `serve::session` find that out by asking.

use crate::base::text::shell_word;
use crate::base::{Result, secrets};
use crate::engine::stat_cache::StatCache;
use crate::plan::pins::Files;
use crate::serve::launch::Launch;
use std::path::{Path, PathBuf};

/// Spellings of a flag that mmbt gives the server itself, and what a pipeline sets in its place.
pub type OwnFlag = (&'static [&'static str], &'static str);

pub trait Driver: Sync {
    /// Those of `binary`, `image`, `command` and `urls` that it reads under `serve`.
    fn keys(&self) -> &'static [&'static str];

    /// `container` names the container, if the program is an image.
    fn command_line(&self, launch: &Launch, port: &str, container: &str) -> Vec<String>;

    fn starts_server(&self) -> bool {
        true
    }

    /// What its executable is called on PATH, where mmbt runs one of the engine's own.
    fn executable_name(&self) -> Option<&'static str> {
        None
    }

    /// Whether mmbt itself gives the server its weights, its context and a name for the model.
    fn loads_weights(&self) -> bool {
        self.executable_name().is_some()
    }

    fn own_flags(&self) -> &'static [OwnFlag] {
        &[]
    }

    /// The files that make up the runtime's pin, by their names in the lock.
    fn pinned_files(&self, _executable: &Path, _stats: &StatCache) -> Result<Files> {
        Ok(Files::new())
    }

    /// The path that the server is given, for the pinned `files` at `weights`.
    fn model_path(&self, weights: PathBuf, _files: &Files) -> Result<PathBuf> {
        Ok(weights)
    }

    /// Whether `--version`, given last, makes it check its flags and leave before it loads a model.
    fn checks_flags_with_version(&self) -> bool {
        false
    }

    /// The command line as it could be typed, with secrets masked.
    fn shown(&self, launch: &Launch) -> String {
        let mut words = Vec::new();
        if !launch.is_image {
            for (name, value) in launch.variables() {
                words.push(format!("{name}={}", shell_word(&value)));
            }
        }
        for word in self.command_line(launch, "{port}", "{name}") {
            if word == "{port}" || word == "{name}" {
                words.push(word);
            } else {
                words.push(shell_word(&secrets::redact(&word)));
            }
        }
        words.join(" ")
    }
}

pub fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}
