//! The tags that flaky work was sealed with, kept in the ledger.
//!
//! The index of outputs has them too, but it can be deleted, and holds only each node's latest key.

use super::Key;
use super::ledger::{Ledger, Note};
use crate::base::Result;
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

const NOTE: &str = "verdicts";

/// By tag, the starts of keys.
type Listing = BTreeMap<String, Vec<String>>;

#[derive(Default)]
pub struct Tags {
    current: Mutex<BTreeMap<Key, String>>,
    sealed: OnceLock<HashMap<String, String>>,
}

fn start_of(key: Key) -> String {
    hex::encode(&key.0[..8])
}

/// The ledger's tags, by the start of their key. A note that cannot be read is passed over.
fn read_sealed(ledger: &Ledger) -> HashMap<String, String> {
    let mut tags = HashMap::new();
    for entry in ledger.notes() {
        if entry.note.kind != NOTE {
            continue;
        }
        for (tag, keys) in entry.data::<Listing>().unwrap_or_default() {
            for key in keys {
                tags.insert(key, tag.clone());
            }
        }
    }
    tags
}

impl Tags {
    pub fn remember(&self, key: Key, tag: Option<&str>) {
        if let Some(tag) = tag {
            self.current.lock().insert(key, tag.to_owned());
        }
    }

    pub fn sealed(&self, ledger: &Ledger, key: Key) -> Option<String> {
        let sealed = self.sealed.get_or_init(|| read_sealed(ledger));
        sealed.get(&start_of(key)).cloned()
    }

    /// The note for those that the ledger lacks, if any.
    pub fn note(&self, ledger: &Ledger) -> Result<Option<Note>> {
        let mut listing = Listing::new();
        for (key, tag) in self.current.lock().iter() {
            if self.sealed(ledger, *key).is_none() {
                listing.entry(tag.clone()).or_default().push(start_of(*key));
            }
        }
        if listing.is_empty() {
            return Ok(None);
        }
        Ok(Some(Note {
            routine: true,
            ..Note::new(NOTE, &listing)?
        }))
    }
}
