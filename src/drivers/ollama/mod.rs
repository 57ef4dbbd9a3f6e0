//! A private Ollama, with a home and a store of its own. It is pinned with its runners' libraries.

mod loading;
mod manifest;
mod modelfile;
mod name;
mod store;

pub use modelfile::Modelfile;
pub use name::Name;
pub use store::{MANIFEST, stored_model};

use super::driver::{Driver, Installation, OwnSetting, words};
use super::{gguf, llama_config};
use crate::base::log::Log;
use crate::base::{Error, Result, files};
use crate::engine::look;
use crate::plan::pins::Files;
use crate::serve::client::Client;
use crate::serve::hub::shards;
use crate::serve::launch::Launch;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const EXECUTABLE: &str = "ollama";

/// Where Ollama looks for its runners' libraries, from its executable's folder, in order.
const LIBRARY_FOLDERS: [&str; 3] = ["../lib/ollama", "lib/ollama", "build/lib/ollama"];

/// The store's name in the server's own folder.
const STORE: &str = "models";

pub struct Ollama;

#[async_trait::async_trait]
impl Driver for Ollama {
    fn keys(&self) -> &'static [&'static str] {
        &["binary", "modelfile"]
    }

    fn command_line(&self, launch: &Launch, _: &str, _: &str) -> Vec<String> {
        words([&launch.program, "serve"])
    }

    fn takes_flags(&self) -> bool {
        false
    }

    fn executable_name(&self) -> Option<&'static str> {
        Some(EXECUTABLE)
    }

    fn own_variables(&self) -> &'static [OwnSetting] {
        &[
            (
                &["OLLAMA_HOST"],
                "nothing: mmbt picks a free port on loopback",
            ),
            (&["OLLAMA_CONTEXT_LENGTH"], "`serve.context`"),
            (&["OLLAMA_NUM_PARALLEL"], "`serve.slots`"),
            (&["OLLAMA_LOAD_TIMEOUT"], "`serve.startup_s`"),
            (
                &["OLLAMA_MODELS"],
                "an exported OLLAMA_MODELS, where mmbt looks for the model",
            ),
            (
                &["OLLAMA_KEEP_ALIVE", "OLLAMA_MAX_LOADED_MODELS"],
                "nothing: the one model stays loaded",
            ),
            (
                &["OLLAMA_NO_CLOUD", "OLLAMA_NOPRUNE", "HOME"],
                "nothing: the server has a home of its own, and no cloud",
            ),
        ]
    }

    fn pinned_files(&self, installation: &Installation) -> Result<Files> {
        let mut files = libraries(installation.executable)?;
        files.insert(EXECUTABLE.to_owned(), installation.executable.to_owned());
        // Recent versions run llama-server, which is among the libraries.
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
        // Otherwise it asks whichever Ollama runs on this machine. No server has this port.
        let variables = [("OLLAMA_HOST", "127.0.0.1:0"), ("OLLAMA_NO_CLOUD", "1")];
        let printed = super::version::printed_by(installation, &variables)?;
        let (_, rest) = printed.rsplit_once("version is ")?;
        rest.split_whitespace().next().map(str::to_owned)
    }

    fn unpinned_part(&self, pinned: &Files) -> Option<String> {
        if pinned.len() > 1 {
            return None;
        }
        Some("the libraries of Ollama's runners".to_owned())
    }

    fn model_path(&self, weights: PathBuf, files: &Files) -> Result<PathBuf> {
        let path = gguf::model_in(weights, files, "Ollama")?;
        if shards(&files::name_of(&path)).len() > 1 {
            return Err(
                Error::failed("mmbt cannot give Ollama a GGUF that is split into shards")
                    .hint("join them in `model.prepare`, with `llama-gguf-split --merge`"),
            );
        }
        Ok(path)
    }

    fn served_name(&self, name: &str) -> String {
        name::served(name)
    }

    fn needs_folder(&self) -> bool {
        true
    }

    fn fill_folder(&self, launch: &Launch, folder: &Path) -> Result<()> {
        let store = folder.join(STORE);
        fs_err::create_dir_all(store.join("blobs"))?;
        if launch.is_from_store {
            loading::add_stored(launch, &store)?;
        }
        Ok(())
    }

    fn variables(&self, launch: &Launch, port: &str, folder: &str) -> BTreeMap<String, String> {
        let mut variables = vec![
            ("HOME", folder.to_owned()),
            ("OLLAMA_HOST", format!("127.0.0.1:{port}")),
            ("OLLAMA_MODELS", format!("{folder}/{STORE}")),
            ("OLLAMA_NO_CLOUD", "1".to_owned()),
            ("OLLAMA_NOPRUNE", "1".to_owned()),
            ("OLLAMA_KEEP_ALIVE", "-1".to_owned()),
            ("OLLAMA_MAX_LOADED_MODELS", "1".to_owned()),
            ("OLLAMA_NUM_PARALLEL", launch.slots.to_string()),
            (
                "OLLAMA_LOAD_TIMEOUT",
                format!("{}s", launch.patience.as_secs()),
            ),
        ];
        if let Some(context) = launch.context {
            variables.push(("OLLAMA_CONTEXT_LENGTH", context.to_string()));
        }
        variables
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .collect()
    }

    async fn load(&self, launch: &Launch, folder: &Path, client: &Client, log: &Log) -> Result<()> {
        loading::load(launch, &folder.join(STORE), client, log).await
    }
}

/// By their names in the lock. A link to another of them adds nothing.
fn libraries(executable: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let beside = executable.parent().unwrap_or(executable);
    let mut folders = LIBRARY_FOLDERS.iter().map(|folder| beside.join(folder));
    let Some(folder) = folders.find(|folder| folder.is_dir()) else {
        return Ok(BTreeMap::new());
    };

    let folder = fs_err::canonicalize(folder)?;
    look::watch(&folder);
    let mut libraries = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&folder)
        .follow_links(true)
        .into_iter()
        .flatten()
    {
        if !entry.file_type().is_file() {
            continue;
        }
        let file = fs_err::canonicalize(entry.path())?;
        let within = file
            .strip_prefix(&folder)
            .or(entry.path().strip_prefix(&folder));
        let name = format!("lib/{}", within.unwrap_or(&file).display());
        libraries.insert(name, file);
    }
    Ok(libraries)
}
