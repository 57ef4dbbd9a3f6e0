//! The digests that masked settings had as they were typed.

use crate::engine::Digest;
use std::collections::BTreeMap;

/// By the name of a masked part, its digest before masking.
pub type AsTyped = BTreeMap<String, Digest>;

pub const MODEL: &str = "model";
pub const MODEL_NAME: &str = "model.name";
pub const PREPARED: &str = "prepared";
pub const RUNTIME: &str = "runtime";
pub const ARGS: &str = "serve.args";
pub const ENV: &str = "serve.env";
/// What a comparison tells two servers apart by.
pub const ENGINE: &str = "engine";
