//! The YAML files that users write. Nothing outside this module names the parser.
//!
//! A file is read into a tree that keeps each scalar as it was typed, so `0.50` reaches a command
//! line as `0.50`, and then into typed settings, with errors that name the line.

mod document;
mod graft;
mod lost;
pub mod schema;
mod tree;
mod typed;

use super::{Error, Result};
use serde::Serialize;

pub use document::{Document, Place};
pub use graft::Shape;

pub fn to_string(value: &impl Serialize) -> Result<String> {
    // By way of JSON, so that enums are written as maps and not as tags.
    let json = serde_json::to_string(value)?;
    let ordered: serde_yaml::Value = serde_json::from_str(&json)?;
    serde_yaml::to_string(&ordered).map_err(Error::failed)
}
