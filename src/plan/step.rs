//! The stages that a pipeline adds under `steps`.

use crate::base::files;
use crate::engine::Digest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

/// A stage of the pipeline's own.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub command: String,
    /// Paths in the campaign's folder.
    pub reads: Vec<String>,
    /// Files and folders of the project, by their path.
    pub files: BTreeMap<String, RuleFile>,
    pub outputs: Vec<String>,
    pub timeout_s: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RuleFile {
    pub content: Digest,
    pub is_folder: bool,
}

impl Step {
    pub fn earlier_steps(&self) -> Vec<&str> {
        self.reads
            .iter()
            .filter_map(|path| path.strip_prefix("steps/")?.split('/').next())
            .collect()
    }

    pub fn validation_error(&self) -> Option<String> {
        for path in self.files.keys() {
            let is_nested = self
                .files
                .keys()
                .any(|other| other != path && Path::new(path).starts_with(other));
            if is_nested || !files::stays_inside(path) {
                return Some(format!(
                    "the input {path} lies within another, or outside the project"
                ));
            }
        }
        None
    }
}
