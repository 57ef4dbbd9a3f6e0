//! What mmbt must know of an engine.
//!
//! What a running server tells of itself, and what its errors mean, is not here. An endpoint can be
//! any engine, so `serve::identity` and `serve::session` find that out by asking.

use crate::base::log::Log;
use crate::base::text::shell_word;
use crate::base::{Result, secrets};
use crate::engine::stat_cache::StatCache;
use crate::plan::pins::{Files, first_difference};
use crate::serve::client::Client;
use crate::serve::launch::Launch;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Spellings of a flag or a variable that mmbt sets, and what a pipeline uses in its place.
pub type OwnSetting = (&'static [&'static str], &'static str);

/// An engine's executable, and how it would be started.
pub struct Installation<'a> {
    /// With links resolved.
    pub executable: &'a Path,
    /// The project's root.
    pub folder: &'a Path,
    /// That of `serve.env`.
    pub environment: &'a BTreeMap<String, String>,
    pub stats: &'a StatCache,
}

#[async_trait::async_trait]
pub trait Driver: Sync {
    /// Those of `binary`, `image`, `modelfile`, `command` and `urls` that it reads under `serve`.
    fn keys(&self) -> &'static [&'static str];

    /// `container` names the container, if the program is an image.
    fn command_line(&self, launch: &Launch, port: &str, container: &str) -> Vec<String>;

    fn starts_server(&self) -> bool {
        true
    }

    fn takes_flags(&self) -> bool {
        self.starts_server()
    }

    /// What its executable is called on PATH, where mmbt runs one of the engine's own.
    fn executable_name(&self) -> Option<&'static str> {
        None
    }

    /// Whether mmbt itself gives the server its weights, its context and a name for the model.
    fn loads_weights(&self) -> bool {
        self.executable_name().is_some()
    }

    fn own_flags(&self) -> &'static [OwnSetting] {
        &[]
    }

    fn own_variables(&self) -> &'static [OwnSetting] {
        &[]
    }

    /// The files that make up the runtime's pin, by their names in the lock.
    fn pinned_files(&self, _installation: &Installation) -> Result<Files> {
        Ok(Files::new())
    }

    /// How an installation departs from the pinned files, if it does.
    fn departure(&self, installation: &Installation, pinned: &Files) -> Result<Option<String>> {
        Ok(first_difference(pinned, &self.pinned_files(installation)?))
    }

    /// In words, for messages. No key holds it.
    fn version(&self, _installation: &Installation) -> Option<String> {
        None
    }

    /// The part of the server that these files leave out, if they are only its launcher.
    fn unpinned_part(&self, _pinned: &Files) -> Option<String> {
        None
    }

    /// The path that the server is given, for the pinned `files` at `weights`.
    fn model_path(&self, weights: PathBuf, _files: &Files) -> Result<PathBuf> {
        Ok(weights)
    }

    /// Whether a server that is given one file looks for settings in that file's folder.
    fn reads_beside_model(&self) -> bool {
        false
    }

    /// The nearest name that the server accepts for a model.
    fn served_name(&self, name: &str) -> String {
        name.to_owned()
    }

    /// Whether `--version`, given last, makes it check its flags and leave before it loads a model.
    fn checks_flags_with_version(&self) -> bool {
        false
    }

    /// Whether each start gets an empty folder, which is removed when the server has gone.
    fn needs_folder(&self) -> bool {
        false
    }

    /// Fills that folder before the server starts.
    fn fill_folder(&self, _launch: &Launch, _folder: &Path) -> Result<()> {
        Ok(())
    }

    /// The settings that it takes from variables.
    fn variables(&self, _launch: &Launch, _port: &str, _folder: &str) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// Loads the model into a server that answers before it has one.
    async fn load(&self, _launch: &Launch, _folder: &Path, _: &Client, _: &Log) -> Result<()> {
        Ok(())
    }

    /// The command line as it could be typed, with secrets masked.
    fn shown(&self, launch: &Launch) -> String {
        let mut words = Vec::new();
        if !launch.is_image {
            for (name, value) in launch.variables() {
                words.push(format!("{name}={}", shell_word(&value)));
            }
            for (name, value) in self.variables(launch, "{port}", "{folder}") {
                words.push(format!("{name}={value}"));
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
