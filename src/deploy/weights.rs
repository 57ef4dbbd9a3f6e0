//! Finding a model's files, on this machine or on a hub, and checking them against their pin.

use super::campaign::LocalCampaign;
use crate::base::text::suggest;
use crate::base::{Context, Error, Result, blocking, files};
use crate::engine::stat_cache::StatCache;
use crate::plan::paths::locate;
use crate::plan::pins::{Files, ModelPin, first_difference};
use crate::serve::hub::{self, RemoteFile, Repository, shards};
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::sync::Arc;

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
        names.extend(
            entry
                .file_type()
                .is_file()
                .then(|| name.to_string_lossy().into_owned()),
        );
    }
    match names.is_empty() {
        true => Err(Error::failed(format!(
            "the folder {} holds no files",
            path.display()
        ))),
        false => Ok(ModelPin {
            files: hash(path, names, stats)?,
            ..ModelPin::default()
        }),
    }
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

fn choose(site: &LocalCampaign, listed: Vec<RemoteFile>) -> Result<Vec<RemoteFile>> {
    let absent = |name: &str| {
        let hint = suggest(name, listed.iter().map(|file| file.path.as_str()));
        Error::failed(format!(
            "{} has no file `{name}`",
            site.model.hf.as_deref().unwrap_or_default()
        ))
        .hint(hint)
    };
    let mut chosen = Vec::new();
    for name in site.model.file.as_deref().map(shards).unwrap_or_default() {
        chosen.push(
            listed
                .iter()
                .find(|file| file.path == name)
                .ok_or_else(|| absent(&name))?
                .clone(),
        );
    }
    for pattern in &site.model.files {
        let glob = globset::GlobBuilder::new(pattern)
            .literal_separator(true)
            .build()
            .map_err(Error::bad_input)
            .context("model.files")?;
        let (matcher, before) = (glob.compile_matcher(), chosen.len());
        chosen.extend(
            listed
                .iter()
                .filter(|file| matcher.is_match(&file.path))
                .cloned(),
        );
        if chosen.len() == before {
            return Err(absent(pattern));
        }
    }
    if chosen.is_empty() {
        chosen.extend(
            listed
                .iter()
                .filter(|file| !file.path.starts_with('.'))
                .cloned(),
        );
        let ggufs: Vec<_> = chosen
            .iter()
            .filter(|file| file.path.ends_with(".gguf") && shards(&file.path)[0] == file.path)
            .collect();
        if ggufs.len() > 1 {
            let names: Vec<_> = ggufs.iter().map(|file| file.path.as_str()).collect();
            return Err(
                Error::failed("the repository has several GGUF models").hint(format!(
                    "choose one with `model.file`: {}",
                    names.join(", ")
                )),
            );
        }
    }
    Ok(chosen)
}

/// Pins the weights that the pipeline names, downloading them if need be.
pub async fn pin(site: &Arc<LocalCampaign>) -> Result<ModelPin> {
    let store = site.folder.store.clone();
    if let Some(typed) = &site.model.path {
        let path = locate(&site.root, typed);
        if !path.exists() {
            return Err(Error::failed(format!("model.path: {typed} does not exist"))
                .hint("relative paths start at the project's root"));
        }
        return blocking(move || pin_path(&path, &store.stats)).await;
    }
    let Some(name) = &site.model.hf else {
        return Ok(ModelPin::default());
    };
    let repository = Repository::new(name)?;
    let commit = repository.commit_of(site.model.revision.as_deref()).await?;
    let chosen = choose(site, repository.files(&commit).await?)?;
    for file in &chosen {
        repository.fetch(&commit, file, &store).await?;
    }
    let (snapshot, names) = (
        hub::snapshot(name, &commit),
        chosen.into_iter().map(|file| file.path).collect(),
    );
    let files = blocking(move || hash(&snapshot, names, &store.stats)).await?;
    let file = site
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

/// Where the pinned weights are, once their bytes are known to be right. A hub is asked only for what is missing.
pub async fn obtain(site: &Arc<LocalCampaign>, pin: &ModelPin) -> Result<Option<PathBuf>> {
    let (store, pinned) = (site.folder.store.clone(), pin.files.clone());
    if let Some(typed) = &site.model.path {
        let path = locate(&site.root, typed);
        let served = if path.is_dir() {
            path.clone()
        } else {
            path.with_file_name(&shards(&files::name_of(&path))[0])
        };
        let checked = blocking(move || departure(&path, &pinned, &store.stats)).await;
        return match checked.map_err(|error| {
            error.hint(format!(
                "put the pinned weights at {typed}, or change `model.path`"
            ))
        })? {
            Some(how) => Err(site.differs_from_pin("model", format_args!("in {typed}, {how}"))),
            None => Ok(Some(served)),
        };
    }
    let (Some(name), Some(commit)) = (&pin.hf, &pin.commit) else {
        return Ok(None);
    };
    let snapshot = hub::snapshot(name, commit);
    let wanting = || {
        let (snapshot, store, pinned) = (snapshot.clone(), store.clone(), pinned.clone());
        let differs = move |(name, digest): &(String, _)| {
            store.stats.digest(&snapshot.join(name)).ok() != Some(*digest)
        };
        blocking(move || {
            Ok(pinned
                .into_par_iter()
                .filter(differs)
                .map(|(name, _)| name)
                .collect::<Vec<_>>())
        })
    };
    let wanted = wanting().await?;
    if !wanted.is_empty() {
        let repository = Repository::new(name)?;
        for file in repository
            .files(commit)
            .await?
            .iter()
            .filter(|file| wanted.contains(&file.path))
        {
            repository.fetch(commit, file, &store).await?;
        }
        if let Some(file) = wanting().await?.first() {
            return Err(site.differs_from_pin(
                "model",
                format_args!("the hub has other bytes for {file}, or none"),
            ));
        }
    }
    Ok(Some(
        pin.file
            .as_ref()
            .map_or(snapshot.clone(), |file| snapshot.join(file)),
    ))
}
