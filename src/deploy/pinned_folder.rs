//! A folder of links to the pinned files of a hub's snapshot, and to nothing else.
//!
//! The hub's other clients add files to a snapshot, such as `generation_config.json`, and a server
//! would read them.

use super::campaign::LocalCampaign;
use crate::base::Result;
use crate::engine::Digest;
use crate::plan::pins::ModelPin;
use crate::serve::hub::{self, RepositoryKind};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// Whether the server would read a folder of which only a part is pinned.
pub fn is_needed(campaign: &LocalCampaign) -> bool {
    let model = &campaign.model;
    !model.files.is_empty() || (model.file.is_some() && campaign.driver().reads_beside_model())
}

fn snapshot(pin: &ModelPin) -> Option<PathBuf> {
    let repository = pin.hf.as_ref()?;
    Some(hub::snapshot(
        RepositoryKind::Model,
        repository,
        pin.commit.as_ref()?,
    ))
}

/// It holds the repository's name, by which servers guess a model's family. It stays the same from
/// build to build, since their caches of compiled code go by it.
pub fn path(root: &Path, pin: &ModelPin) -> Option<PathBuf> {
    let content = Digest::of_json(&(snapshot(pin)?.to_string_lossy(), &pin.files));
    let folder = root.join("cache/weights").join(content.short());
    Some(folder.join(pin.hf.as_ref()?.replace('/', "--")))
}

/// Makes the folder, or mends it. The nodes of a cluster may do so at the same time.
pub fn make(root: &Path, pin: &ModelPin) -> Result<Option<PathBuf>> {
    let Some((folder, snapshot)) = path(root, pin).zip(snapshot(pin)) else {
        return Ok(None);
    };

    for entry in walkdir::WalkDir::new(&folder).into_iter().flatten() {
        let name = entry.path().strip_prefix(&folder).unwrap_or(entry.path());
        let is_pinned = pin.files.contains_key(&*name.to_string_lossy())
            && entry.path().read_link().ok() == snapshot.join(name).canonicalize().ok();
        if !is_pinned
            && !entry.file_type().is_dir()
            && let Err(error) = fs_err::remove_file(entry.path())
            && error.kind() != ErrorKind::NotFound
        {
            return Err(error.into());
        }
    }

    for name in pin.files.keys() {
        let link = folder.join(name);
        fs_err::create_dir_all(link.parent().unwrap_or(&folder))?;
        let target = fs_err::canonicalize(snapshot.join(name))?;
        if let Err(error) = fs_err::os::unix::fs::symlink(target, link)
            && error.kind() != ErrorKind::AlreadyExists
        {
            return Err(error.into());
        }
    }
    Ok(Some(folder))
}
