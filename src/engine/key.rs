//! Keys, and the named inputs that they are made of.
//!
//! One description serves both to hash and to explain, so `why` cannot disagree with `build`.
//! The encoding is a file format: a change to it orphans every stored measurement.

use super::digest::{Digest, hash_type, push_field};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;

hash_type!(
    /// What was asked for: the identity of a piece of work.
    Key,
    "blake3"
);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs(BTreeMap<Cow<'static, str>, Digest>);

impl Inputs {
    pub fn with(mut self, name: impl Into<Cow<'static, str>>, digest: Digest) -> Self {
        self.insert(name, digest);
        self
    }

    /// An input that enters the key only when it is there.
    pub fn with_some(self, name: &'static str, digest: Option<Digest>) -> Self {
        match digest {
            Some(digest) => self.with(name, digest),
            None => self,
        }
    }

    /// A setting that enters the key only when it is set.
    pub fn with_setting<T: Serialize + Default + PartialEq>(
        self,
        name: &'static str,
        value: &T,
    ) -> Self {
        if *value == T::default() {
            return self;
        }
        self.with(name, Digest::of_json(value))
    }

    pub fn merged(mut self, other: &Self) -> Self {
        self.0.extend(other.0.clone());
        self
    }

    pub fn insert(&mut self, name: impl Into<Cow<'static, str>>, digest: Digest) {
        self.0.insert(name.into(), digest);
    }

    pub fn get(&self, name: &str) -> Option<Digest> {
        self.0.get(name).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Digest)> {
        self.0.iter().map(|(name, digest)| (name.as_ref(), *digest))
    }

    /// Names the inputs that differ from `earlier`, if any do.
    pub fn changes_since(&self, earlier: &Self) -> Option<String> {
        const NAMED: usize = 4;
        let differing = self
            .iter()
            .filter_map(|(name, digest)| match earlier.get(name) {
                Some(old) if old == digest => None,
                Some(_) => Some((name, "changed")),
                None => Some((name, "is new")),
            });
        let gone = earlier
            .iter()
            .filter(|(name, _)| self.get(name).is_none())
            .map(|(name, _)| (name, "is gone"));
        let mut changes = differing.chain(gone);
        let mut named: Vec<_> = changes
            .by_ref()
            .take(NAMED)
            .map(|(name, how)| format!("{name} {how}"))
            .collect();
        if named.is_empty() {
            return None;
        }

        let more = changes.count();
        if more > 0 {
            named.push(format!("and {more} more"));
        }
        Some(named.join(", "))
    }
}

/// What every output says about how it was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub stage: Cow<'static, str>,
    pub stage_version: u32,
    pub key: Key,
    pub inputs: Inputs,
}

impl Stamp {
    pub fn new(stage: &'static str, stage_version: u32, inputs: Inputs) -> Self {
        Self {
            key: key_of(stage, stage_version, &inputs),
            stage: stage.into(),
            stage_version,
            inputs,
        }
    }

    /// Whether the key follows from the rest, in a stamp that was read from a file.
    pub fn is_consistent(&self) -> bool {
        self.key == key_of(&self.stage, self.stage_version, &self.inputs)
    }

    pub fn changes_since(&self, earlier: &Self) -> Option<String> {
        if let Some(changes) = self.inputs.changes_since(&earlier.inputs) {
            return Some(changes);
        }
        if self.stage_version == earlier.stage_version {
            return None;
        }
        Some(format!("the {} stage has a new version", self.stage))
    }
}

fn key_of(stage: &str, version: u32, inputs: &Inputs) -> Key {
    let mut encoded = Vec::with_capacity(1024);
    push_field(&mut encoded, b"mmbt key 1");
    push_field(&mut encoded, stage.as_bytes());
    push_field(&mut encoded, &version.to_le_bytes());
    for (name, digest) in inputs.iter() {
        push_field(&mut encoded, name.as_bytes());
        push_field(&mut encoded, &digest.0);
    }
    Key(blake3::hash(&encoded).into())
}
