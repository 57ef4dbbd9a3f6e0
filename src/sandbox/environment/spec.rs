//! What a task asks of its own container.

use crate::base::is_default;
use crate::engine::Digest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Who runs a command. Without a user it is the image's.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Actor {
    pub user: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
}

/// What `task.toml` says of the container. A setting enters a key only when it is set.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub workdir: Option<String>,
    /// The model's.
    pub user: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    pub cpus: Option<f64>,
    pub memory_mb: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub network: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    /// The image's id.
    pub image: Digest,
    pub settings: Settings,
}
