//! Finds a model that the user has pulled, and pins it. Nothing here writes to the user's store.

use super::manifest::{self, Manifest};
use super::name::Name;
use crate::base::text::shell_word;
use crate::base::{Error, Result, files};
use crate::engine::look;
use crate::engine::stat_cache::StatCache;
use crate::plan::pins::Files;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// The name of the manifest among a model's pinned files.
pub const MANIFEST: &str = "manifest";

/// Where Ollama's own installer, and the distributions' packages, keep the service's models.
const SYSTEM_STORES: [&str; 5] = [
    "/usr/share/ollama/.ollama/models",
    "/var/lib/ollama/.ollama/models",
    "/var/lib/ollama/models",
    "/var/lib/ollama",
    "/var/snap/ollama/common/models",
];

pub struct StoredModel {
    pub manifest: PathBuf,
    /// The manifest, and each layer by its kind.
    pub files: Files,
}

/// In the order in which they are searched.
fn stores() -> Vec<PathBuf> {
    let mut stores = Vec::new();
    if let Some(named) = std::env::var_os("OLLAMA_MODELS") {
        stores.extend(std::path::absolute(named).ok());
    }
    if let Some(home) = std::env::home_dir() {
        stores.push(home.join(".ollama/models"));
    }
    stores.extend(SYSTEM_STORES.map(PathBuf::from));
    stores
}

/// The store that holds a manifest.
pub fn store_of(manifest: &Path) -> &Path {
    manifest.ancestors().nth(5).unwrap_or(manifest)
}

/// Ollama ignores the case of a name.
fn manifest_in(store: &Path, name: &Name) -> Option<PathBuf> {
    let mut path = store.join("manifests");
    for part in &name.path() {
        if path.join(part).exists() {
            path.push(part);
            continue;
        }
        let entries = files::visible_entries(&path).ok()?;
        path = entries
            .into_iter()
            .find(|entry| part.eq_ignore_ascii_case(files::name_of(entry)))?;
    }
    Some(path)
}

fn not_found(typed: &str, name: &Name) -> Error {
    let mut hint = format!(
        "get it with `ollama pull {}`, or name its store with OLLAMA_MODELS",
        shell_word(typed)
    );
    for store in stores() {
        let listing = manifest::path_of(&store, name).metadata();
        if listing.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
            hint += &format!("; this user may not read {}", store.display());
        }
    }
    Error::failed(format!("Ollama's store has no model `{typed}`")).hint(hint)
}

fn find(typed: &str) -> Result<PathBuf> {
    let name = Name::parse(typed)
        .ok_or_else(|| Error::bad_input(format!("`{typed}` is not a name that Ollama gives")))?;
    for store in stores() {
        let found = manifest_in(&store, &name);
        look::watch(found.as_ref().unwrap_or(&manifest::path_of(&store, &name)));
        if let Some(path) = found {
            return Ok(path);
        }
    }
    Err(not_found(typed, &name))
}

/// The model of this name, once each of its blobs is known to have the bytes that it should.
pub fn stored_model(typed: &str, stats: &StatCache) -> Result<StoredModel> {
    let path = find(typed)?;
    let (manifest, digest) = Manifest::read(&path)?;
    if manifest.layers().is_empty() {
        return Err(
            Error::failed(format!("`{typed}` has no weights on this machine"))
                .hint("name a model that runs here; mmbt turns Ollama's cloud features off"),
        );
    }

    let mut layers = vec![("config", &manifest.config)];
    layers.extend(manifest.layers().iter().map(|layer| (layer.kind(), layer)));
    let mut files = Files::from([(MANIFEST.to_owned(), digest)]);
    for (number, (kind, layer)) in layers.into_iter().enumerate() {
        let blob = manifest::blob(store_of(&path), layer.digest);
        let problem = match stats.digest(&blob) {
            Ok(found) if found == layer.digest => None,
            Ok(_) => Some(format!("{} is damaged", blob.display())),
            Err(error) => Some(error.message),
        };
        if let Some(problem) = problem {
            let name = shell_word(typed);
            return Err(
                Error::failed(format!("the {kind} of `{typed}`: {problem}")).hint(format!(
                    "get it again, with `ollama rm {name}` and `ollama pull {name}`"
                )),
            );
        }

        let mut name = kind.to_owned();
        if files.contains_key(&name) {
            name = format!("{kind}-{number}");
        }
        files.insert(name, layer.digest);
    }
    Ok(StoredModel {
        manifest: path,
        files,
    })
}
