//! Picks the model for an engine that takes one GGUF file.

use crate::base::{Error, Result};
use crate::plan::pins::Files;
use crate::serve::hub::shards;
use std::path::PathBuf;

/// `path` itself if it is a file. A folder must hold just one model.
pub fn model_in(path: PathBuf, files: &Files, engine: &str) -> Result<PathBuf> {
    if !path.is_dir() {
        return Ok(path);
    }

    let is_model = |name: &&String| {
        name.ends_with(".gguf") && shards(name)[0] == **name && !name.contains("mmproj")
    };
    match files.keys().filter(is_model).collect::<Vec<_>>()[..] {
        [only] => Ok(path.join(only)),
        ref found => Err(Error::failed(format!(
            "{engine} needs one GGUF model, and {} has {}",
            path.display(),
            found.len()
        ))
        .hint("name the file with `model.file` or `model.path`, or make one with `model.prepare`")),
    }
}
