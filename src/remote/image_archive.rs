//! Tells whether an archive of `docker save` or `podman save` is just the image that a plan pins.
//!
//! An engine gives a loaded image whatever tags its archive asks for, and so could be made to
//! replace the user's own.

use crate::base::Result;
use crate::engine::Digest;
use regex::Regex;
use serde_json::Value as Json;
use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

const MAX_LIST_BYTES: u64 = 1 << 20;
const MAX_ENTRIES: usize = 10_000;
const LISTS: [&str; 3] = ["manifest.json", "index.json", "repositories"];

/// With no other names, no entry can take a list's place.
static NAMES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let names = concat!(
        r"manifest\.json|index\.json|repositories|oci-layout|blobs(/sha256(/HEX)?)?|",
        r"HEX(\.json|\.tar|/VERSION|/json|/layer\.tar)?",
    );
    Regex::new(&format!("^({})$", names.replace("HEX", "[0-9a-f]{64}"))).ok()
});

/// Whether a list of images has one, with no keys but these. Engines read keys in any case, so none
/// is passed over.
fn only_item<'a>(list: &'a Json, keys: &[&str]) -> Option<&'a Json> {
    let [item] = &list.as_array()?[..] else {
        return None;
    };
    if has_only_keys(item, keys) {
        Some(item)
    } else {
        None
    }
}

fn has_only_keys(value: &Json, keys: &[&str]) -> bool {
    value
        .as_object()
        .is_some_and(|object| object.keys().all(|key| keys.contains(&key.as_str())))
}

fn is_empty(value: &Json) -> bool {
    value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|object| object.is_empty())
}

/// The engine itself checks the layers against the file whose digest is the id.
pub fn is_only(path: &Path, id: Digest) -> Result<bool> {
    Ok(examine(fs_err::File::open(path)?, id).unwrap_or(false))
}

fn examine(file: fs_err::File, id: Digest) -> Option<bool> {
    let mut archive = tar::Archive::new(file);
    let mut names = HashSet::new();
    let mut lists = BTreeMap::new();
    let mut has_id = false;
    for entry in archive.entries_with_seek().ok()? {
        let entry = entry.ok()?;
        let name = entry
            .path()
            .ok()?
            .to_str()?
            .trim_end_matches('/')
            .to_owned();
        let kind = entry.header().entry_type();
        let is_plain =
            kind.is_file() || kind.is_dir() || (kind.is_symlink() && name.ends_with("/layer.tar"));
        if !is_plain
            || !NAMES.as_ref()?.is_match(&name)
            || !names.insert(name.clone())
            || names.len() > MAX_ENTRIES
        {
            return None;
        }
        if LISTS.contains(&name.as_str()) {
            lists.insert(
                name,
                serde_json::from_reader::<_, Json>(entry.take(MAX_LIST_BYTES)).ok()?,
            );
        } else if names_file(&name, id) {
            has_id = Digest::of_reader(entry, 0).ok()? == id;
        }
    }

    let image = only_item(
        lists.get("manifest.json")?,
        &["Config", "RepoTags", "Layers", "LayerSources", "Parent"],
    )?;
    let mut is_named = names_file(image["Config"].as_str()?, id);
    if let Some(index) = lists.get("index.json") {
        if !has_only_keys(index, &["schemaVersion", "mediaType", "manifests"]) {
            return None;
        }
        let listed = only_item(
            &index["manifests"],
            &["mediaType", "digest", "size", "annotations", "platform"],
        )?;
        if let Some(annotations) = listed["annotations"].as_object()
            && annotations.keys().any(|key| key.ends_with(".name"))
        {
            return None;
        }
        // On containerd's store, an image's id is the digest of its manifest.
        is_named |= listed["digest"] == id.to_string();
    }
    Some(
        has_id
            && is_named
            && is_empty(&image["RepoTags"])
            && lists.get("repositories").is_none_or(is_empty),
    )
}

fn names_file(name: &str, digest: Digest) -> bool {
    name.strip_prefix("blobs/sha256/")
        .or(name.strip_suffix(".json"))
        .and_then(Digest::from_hex)
        == Some(digest)
}
