//! The pin of a server that is a Python package: its files, and the libraries that it runs on.

mod launcher;

use super::driver::Installation;
use crate::base::Result;
use crate::engine::Digest;
use crate::engine::look;
use crate::engine::stat_cache::StatCache;
use crate::engine::tree::Tree;
use crate::plan::pins::{Files, first_difference};
use launcher::{Launcher, Package};
use std::collections::BTreeMap;

const TRANSFORMERS: &str = "transformers";
const TORCH: &str = "torch";

/// They tell one build of torch from another. The whole of it is gigabytes.
const TORCH_FILES: [&str; 2] = ["__init__.py", "version.py"];

/// The package's files go by `NAME/`, its launcher by `NAME`, and a library by `NAME VERSION`.
pub fn pinned_files(installation: &Installation, package: &str) -> Result<Files> {
    let stats = installation.stats;
    let launcher = Launcher::read(installation.executable, package)?;
    let found = launcher.packages(installation, &[package, TRANSFORMERS, TORCH])?;
    for folder in found.values().filter_map(|package| package.folder.as_ref()) {
        // An installer writes every file of a package again.
        look::watch(&folder.join("__init__.py"));
    }
    let folder = found.get(package).and_then(|own| own.folder.as_ref());
    // An upgrade writes this file of a package anew.
    for folder in found.values().filter_map(|package| package.folder.as_ref()) {
        look::watch(&folder.join("__init__.py"));
    }

    // A shell script can add flags and variables of its own.
    let mut files = Files::new();
    if folder.is_none() || launcher == Launcher::Shell {
        files.insert(package.to_owned(), stats.digest(installation.executable)?);
    }
    let Some(folder) = folder else {
        return Ok(files);
    };

    look::watch(folder);
    files.insert(format!("{package}/"), Tree::scan(folder, stats)?.digest());
    for name in [TRANSFORMERS, TORCH] {
        if let Some(library) = found.get(name) {
            files.extend(library_pin(name, library, stats)?);
        }
    }
    Ok(files)
}

fn library_pin(
    name: &str,
    library: &Package,
    stats: &StatCache,
) -> Result<Option<(String, Digest)>> {
    let digest = match (&library.folder, &library.version) {
        (Some(folder), _) if name == TORCH => {
            Digest::of_json(&TORCH_FILES.map(|file| stats.digest(&folder.join(file)).ok()))
        }
        (Some(folder), _) => Tree::scan(folder, stats)?.digest(),
        (None, Some(version)) => Digest::of(version),
        (None, None) => return Ok(None),
    };
    Ok(Some(match &library.version {
        Some(version) => (format!("{name} {version}"), digest),
        None => (name.to_owned(), digest),
    }))
}

fn versions(files: &Files) -> BTreeMap<String, &str> {
    let libraries = files.keys().filter_map(|name| name.split_once(' '));
    libraries
        .map(|(name, version)| (name.to_owned(), version))
        .collect()
}

pub fn departure(
    installation: &Installation,
    package: &str,
    pinned: &Files,
) -> Result<Option<String>> {
    let mut found = pinned_files(installation, package)?;
    if pinned.len() > 1 {
        let other_version = first_difference(&versions(pinned), &versions(&found));
        return Ok(other_version.or(first_difference(pinned, &found)));
    }

    // mmbt 0.1 pinned either the launcher or the package, which it sought without `serve.env`.
    let is_same = pinned
        .iter()
        .all(|(name, digest)| found.get(name) == Some(digest));
    if !is_same && !installation.environment.is_empty() {
        let environment = &BTreeMap::new();
        let without_variables = Installation {
            environment,
            ..*installation
        };
        found = pinned_files(&without_variables, package)?;
    }
    let launcher = installation.stats.digest(installation.executable)?;
    found.insert(package.to_owned(), launcher);
    found.retain(|name, _| pinned.contains_key(name));
    Ok(first_difference(pinned, &found))
}

pub fn version(installation: &Installation, package: &str) -> Option<String> {
    let launcher = Launcher::read(installation.executable, package).ok()?;
    let found = launcher.packages(installation, &[package]).ok()?;
    found.get(package)?.version.clone()
}

pub fn unpinned_part(package: &str, pinned: &Files) -> Option<String> {
    if pinned.contains_key(&format!("{package}/")) {
        return None;
    }
    Some(format!("the Python package `{package}`"))
}
