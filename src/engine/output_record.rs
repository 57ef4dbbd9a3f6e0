//! What a folder records of each derived output.

use super::Key;
use super::digests::Digests;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// One line of the index of derived outputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputRecord {
    pub node: String,
    pub key: Key,
    pub files: Digests,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

pub type Index = BTreeMap<String, Arc<OutputRecord>>;
