//! Finding a model's files, on this machine or on a hub, and checking them against their pin.

use super::campaign::LocalCampaign;
use super::pinned_folder;
use crate::base::text::suggest;
use crate::base::{Context, Error, Result, blocking, files};
use crate::drivers::ollama;
use crate::engine::Digest;
use crate::engine::stat_cache::StatCache;
use crate::plan::paths::locate;
use crate::plan::pins::{Files, ModelPin, first_difference};
use crate::serve::hub::{self, RemoteFile, Repository, RepositoryKind, shards};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What a server is given.
#[derive(Clone, Default)]
pub struct Weights {
    /// A file or a folder.
    pub path: PathBuf,
    /// The pinned files, by their paths on this machine.
    pub files: BTreeMap<PathBuf, Digest>,
}

/// `path` is the folder of the pinned `files`, or one of them. A single file may have any name.
pub fn located(path: &Path, files: &Files) -> BTreeMap<PathBuf, Digest> {
    let mut folder = path;
    if !path.is_dir() {
        if let [only] = files.values().collect::<Vec<_>>()[..] {
            return [(path.to_owned(), *only)].into();
        }
        let own_names = files.keys().filter(|name| path.ends_with(name));
        let depth = own_names.map(|name| name.split('/').count()).max();
        folder = path.ancestors().nth(depth.unwrap_or(1)).unwrap_or(path);
    }
    files
        .iter()
        .map(|(name, digest)| (folder.join(name), *digest))
        .collect()
}

fn hash(folder: &Path, names: Vec<String>, stats: &StatCache) -> Result<Files> {
    names
        .into_par_iter()
        .map(|name| Ok((name.clone(), stats.digest(&folder.join(name))?)))
        .collect()
}

/// Hashes a file with its fellow shards, or a folder without its hidden entries.
pub fn pin_path(path: &Path, stats: &StatCache) -> Result<ModelPin> {
    if !path.is_dir() {
        let names = shards(&files::name_of(path));
        return Ok(ModelPin {
            file: names.first().cloned(),
            files: hash(path.parent().unwrap_or(path), names, stats)?,
            ..ModelPin::default()
        });
    }

    let walk = walkdir::WalkDir::new(path)
        .follow_links(true)
        .min_depth(1)
        .into_iter();
    let mut names = Vec::new();
    for entry in walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
    {
        let entry = entry?;
        let name = entry.path().strip_prefix(path).unwrap_or(entry.path());
        if entry.file_type().is_file() {
            names.push(name.to_string_lossy().into_owned());
        }
    }
    if names.is_empty() {
        return Err(Error::failed(format!(
            "the folder {} holds no files",
            path.display()
        )));
    }
    Ok(ModelPin {
        files: hash(path, names, stats)?,
        ..ModelPin::default()
    })
}

/// How the files at `path` depart from pinned ones, if they do. A single file may have any name.
pub fn departure(path: &Path, pinned: &Files, stats: &StatCache) -> Result<Option<String>> {
    let found = pin_path(path, stats)?.files;
    Ok(if found.len() == 1 && found.values().eq(pinned.values()) {
        None
    } else {
        first_difference(pinned, &found)
    })
}

fn no_such_file(campaign: &LocalCampaign, name: &str, listed: &[RemoteFile]) -> Error {
    let repository = campaign.model.hf.as_deref().unwrap_or_default();
    let hint = suggest(name, listed.iter().map(|file| file.path.as_str()));
    Error::failed(format!("{repository} has no file `{name}`")).hint(hint)
}

/// All but the hidden files, for a pipeline that names none.
fn whole_repository(mut listed: Vec<RemoteFile>) -> Result<Vec<RemoteFile>> {
    listed.retain(|file| !file.path.starts_with('.'));
    let ggufs: Vec<_> = listed
        .iter()
        .map(|file| file.path.as_str())
        .filter(|path| path.ends_with(".gguf") && shards(path)[0] == *path)
        .collect();
    if ggufs.len() > 1 {
        let hint = format!("choose one with `model.file`: {}", ggufs.join(", "));
        return Err(Error::failed("the repository has several GGUF models").hint(hint));
    }
    Ok(listed)
}

fn choose(campaign: &LocalCampaign, listed: Vec<RemoteFile>) -> Result<Vec<RemoteFile>> {
    let mut chosen = Vec::new();
    for name in campaign
        .model
        .file
        .as_deref()
        .map(shards)
        .unwrap_or_default()
    {
        let Some(file) = listed.iter().find(|file| file.path == name) else {
            return Err(no_such_file(campaign, &name, &listed));
        };
        chosen.push(file.clone());
    }

    for pattern in &campaign.model.files {
        let glob = globset::GlobBuilder::new(pattern)
            .literal_separator(true)
            .build()
            .map_err(Error::bad_input)
            .context("model.files")?;
        let matcher = glob.compile_matcher();
        let before = chosen.len();
        chosen.extend(
            listed
                .iter()
                .filter(|file| matcher.is_match(&file.path))
                .cloned(),
        );
        if chosen.len() == before {
            return Err(no_such_file(campaign, pattern, &listed));
        }
    }

    if chosen.is_empty() {
        return whole_repository(listed);
    }
    Ok(chosen)
}

/// Pins the weights that the pipeline names, downloading them if need be.
pub async fn pin(campaign: &Arc<LocalCampaign>) -> Result<ModelPin> {
    let store = campaign.folder.store.clone();
    if let Some(name) = campaign.name_in_store().map(str::to_owned) {
        let stored = blocking(move || ollama::stored_model(&name, &store.stats)).await?;
        return Ok(ModelPin {
            files: stored.files,
            ..ModelPin::default()
        });
    }
    if let Some(typed) = &campaign.model.path {
        let path = locate(&campaign.root, typed);
        if !path.exists() {
            return Err(Error::failed(format!("model.path: {typed} does not exist"))
                .hint("relative paths start at the project's root"));
        }
        return blocking(move || pin_path(&path, &store.stats)).await;
    }

    let Some(name) = &campaign.model.hf else {
        return Ok(ModelPin::default());
    };
    let repository = Repository::new(RepositoryKind::Model, name)?;
    let commit = repository
        .commit_of(campaign.model.revision.as_deref())
        .await?;
    let chosen = choose(campaign, repository.files(&commit).await?)?;
    for file in &chosen {
        repository.fetch(&commit, file, &store).await?;
    }

    let snapshot = hub::snapshot(RepositoryKind::Model, name, &commit);
    let names = chosen.into_iter().map(|file| file.path).collect();
    let files = blocking(move || hash(&snapshot, names, &store.stats)).await?;
    let file = campaign
        .model
        .file
        .as_deref()
        .map(|file| shards(file).swap_remove(0));
    Ok(ModelPin {
        hf: Some(name.clone()),
        commit: Some(commit),
        file,
        files,
        ..ModelPin::default()
    })
}

/// The file or folder to serve, for weights at `model.path`.
async fn confirm_local(campaign: &LocalCampaign, typed: &str, pin: &ModelPin) -> Result<PathBuf> {
    let path = locate(&campaign.root, typed);
    let served = if path.is_dir() {
        path.clone()
    } else {
        path.with_file_name(&shards(&files::name_of(&path))[0])
    };

    let store = campaign.folder.store.clone();
    let pinned = pin.files.clone();
    match blocking(move || departure(&path, &pinned, &store.stats)).await {
        Ok(None) => Ok(served),
        Ok(Some(how)) => Err(campaign.differs_from_pin("model", format_args!("in {typed}, {how}"))),
        Err(error) => Err(error.hint(format!(
            "put the pinned weights at {typed}, or change `model.path`"
        ))),
    }
}

/// The pinned files that a hub's snapshot lacks, or has with other bytes.
async fn missing_files(
    campaign: &LocalCampaign,
    snapshot: &Path,
    pin: &ModelPin,
) -> Result<BTreeSet<String>> {
    let snapshot = snapshot.to_owned();
    let store = campaign.folder.store.clone();
    let pinned = pin.files.clone();
    blocking(move || {
        let differing = pinned.into_par_iter().filter(|(name, digest)| {
            store.stats.digest(&snapshot.join(name)).ok() != Some(*digest)
        });
        Ok(differing.map(|(name, _)| name).collect())
    })
    .await
}

/// Where the pinned weights are, once their bytes are known to be right.
/// A hub is asked only for what is missing.
pub async fn obtain(campaign: &Arc<LocalCampaign>, pin: &ModelPin) -> Result<Option<PathBuf>> {
    if let Some(typed) = &campaign.model.path {
        return Ok(Some(confirm_local(campaign, typed, pin).await?));
    }
    let Some((name, commit)) = pin.hf.as_ref().zip(pin.commit.as_ref()) else {
        return Ok(None);
    };

    let snapshot = hub::snapshot(RepositoryKind::Model, name, commit);
    let missing = missing_files(campaign, &snapshot, pin).await?;
    if !missing.is_empty() {
        let repository = Repository::new(RepositoryKind::Model, name)?;
        for file in repository.files(commit).await? {
            if missing.contains(&file.path) {
                repository
                    .fetch(commit, &file, &campaign.folder.store)
                    .await?;
            }
        }
        if let Some(file) = missing_files(campaign, &snapshot, pin).await?.first() {
            return Err(campaign.differs_from_pin(
                "model",
                format_args!("the hub has other bytes for {file}, or none"),
            ));
        }
    }
    Ok(Some(match &pin.file {
        Some(file) => snapshot.join(file),
        None => snapshot,
    }))
}

/// Like `obtain`, for a server: it must find no file there that is not pinned.
pub async fn obtain_alone(
    campaign: &Arc<LocalCampaign>,
    pin: &ModelPin,
) -> Result<Option<PathBuf>> {
    let shared = obtain(campaign, pin).await?;
    if !pinned_folder::is_needed(campaign) {
        return Ok(shared);
    }
    let folder = pinned_folder::make(&campaign.root, pin)?;
    Ok(match &pin.file {
        Some(file) => folder.map(|folder| folder.join(file)),
        None => folder,
    })
}

/// How a model in Ollama's store departs from its pin, if it is there and does.
pub fn change_in_store(campaign: &LocalCampaign, pin: &ModelPin) -> Option<Error> {
    let name = campaign.name_in_store()?;
    let stored = ollama::stored_model(name, &campaign.folder.store.stats).ok()?;
    let how = first_difference(&pin.files, &stored.files)?;
    Some(campaign.differs_from_pin("model", format_args!("in `{name}`, {how}")))
}

/// The manifest of a model in Ollama's store, once that model is known to be the pinned one.
pub fn obtain_stored(campaign: &LocalCampaign, name: &str, pin: &ModelPin) -> Result<Weights> {
    let stored = ollama::stored_model(name, &campaign.folder.store.stats)?;
    if let Some(error) = change_in_store(campaign, pin) {
        return Err(error);
    }

    let mut files = pin.files.clone();
    files.retain(|name, _| name == ollama::MANIFEST);
    Ok(Weights {
        files: located(&stored.manifest, &files),
        path: stored.manifest,
    })
}
