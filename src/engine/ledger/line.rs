//! What one line of a ledger holds. These types are a file format.

use crate::base::{Result, is_default};
use crate::engine::digests::Digests;
use crate::engine::format::Format;
use crate::engine::{Digest, Key};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::BTreeMap;

pub const FILE: &str = "ledger.jsonl";

/// Digests by path. Paths start at an attempt's folder, or at the campaign's in a note.
pub type Files = BTreeMap<String, Digest>;

#[derive(Serialize, Deserialize)]
pub struct Line {
    pub(super) format: Format<1>,
    pub(super) prev: Option<Digest>,
    /// A seal has no time, so that every byte of the last line can be checked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at: String,
    /// The digest of the line in another clone's ledger that this one repeats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) adopted: Option<Digest>,
    /// Its writer keeps home paths, hosts' names and private addresses out of what it publishes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) masked: bool,
    pub event: Event,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Begin {
        attempt: String,
        node: String,
        key: Key,
        /// The attempt was found on disk, so it began at some unknown time before this line.
        #[serde(default, skip_serializing_if = "is_default")]
        late: bool,
    },
    End {
        attempt: String,
        outcome: Ending,
    },
    Invalidate {
        attempt: String,
        invalidation: Invalidation,
    },
    Note(Note),
    Seal(Seal),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ending {
    pub files: Digests,
    /// What was observed, in brief. Absent when the attempt was cut.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub facts: Option<Box<RawValue>>,
    /// Why the attempt is no result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excluded: Option<String>,
    /// The attempt was found on disk, and the ledger lacked it or its end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub adopted: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invalidation {
    pub reason: String,
    /// The attempt's verdict, if it had one by then.
    pub known_verdict: Option<String>,
    /// Files that no longer matched the ledger, with what they held by then.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub damaged: BTreeMap<String, Option<Digest>>,
}

/// Anything else that a stage must put on record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub kind: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: Files,
    pub data: Box<RawValue>,
    /// Notes that only say which rules are in use are no part of what happened.
    #[serde(default, skip_serializing_if = "is_default")]
    pub routine: bool,
}

impl Note {
    pub fn new(kind: &str, data: &impl Serialize) -> Result<Self> {
        Ok(Self {
            kind: kind.to_owned(),
            files: Files::new(),
            data: serde_json::value::to_raw_value(data)?,
            routine: false,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seal {
    /// Over every published file but the ledger and the sums.
    pub files: Digest,
    /// The digest of the index of derived outputs.
    pub outputs: Digest,
}
