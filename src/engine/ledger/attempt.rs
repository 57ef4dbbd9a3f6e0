//! One attempt, as the ledger's lines about it add up.

use super::line::{Ending, FILE, Invalidation};
use crate::base::{Context, Error, Result};
use crate::engine::{Digest, Key};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

#[derive(Clone, Debug)]
pub struct Attempt {
    /// Its folder, from the campaign's.
    pub folder: String,
    pub node: String,
    pub key: Key,
    pub begun_at_line: usize,
    pub entered_late: bool,
    /// It is known to be the work of an mmbt that masks what is private.
    pub is_masked: bool,
    pub ending: Option<Ending>,
    /// Boxed, since few attempts have one.
    pub invalidation: Option<Box<Invalidation>>,
    /// A seal stands between its beginning and its invalidation, so its result had been published.
    pub invalidated_after_seal: bool,
}

impl Attempt {
    pub fn exclusion(&self) -> Option<&str> {
        let invalidated = self
            .invalidation
            .as_ref()
            .map(|invalidation| invalidation.reason.as_str());
        invalidated.or(self.ending.as_ref()?.excluded.as_deref())
    }

    /// Whether it ran to its end and nothing excludes it.
    pub fn is_valid(&self) -> bool {
        self.ending.is_some() && self.exclusion().is_none()
    }

    pub fn facts<T: DeserializeOwned>(&self) -> Result<T> {
        let facts = self
            .ending
            .as_ref()
            .and_then(|ending| ending.facts.as_deref());
        serde_json::from_str(facts.map_or("null", RawValue::get))
            .context(format_args!("{FILE}: the facts of {}", self.folder))
    }

    pub fn path_of(&self, name: &str) -> String {
        [&self.folder, "/", name].concat()
    }

    pub fn digest_of(&self, name: &str) -> Result<Digest> {
        let digest = self
            .ending
            .as_ref()
            .and_then(|ending| ending.files.get(name).copied());
        digest.ok_or_else(|| Error::failed(format!("{FILE} names no {}", self.path_of(name))))
    }

    /// The files that its folder must hold, by their path from the campaign's folder.
    pub fn files(&self) -> impl Iterator<Item = (String, Digest)> {
        let recorded = self.ending.iter().flat_map(|ending| &ending.files);
        recorded.filter_map(|(name, digest)| {
            let damage = self
                .invalidation
                .as_ref()
                .and_then(|invalidation| invalidation.damaged.get(name));
            match damage {
                Some(found) => Some((self.path_of(name), (*found)?)),
                None => Some((self.path_of(name), *digest)),
            }
        })
    }
}
