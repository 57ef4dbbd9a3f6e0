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

impl Tags {
    pub fn remember(&self, key: Key, tag: Option<&str>) {
        self.current
            .lock()
            .extend(tag.map(|tag| (key, tag.to_owned())));
    }

    pub fn sealed(&self, ledger: &Ledger, key: Key) -> Option<String> {
        let read = || {
            let listings = ledger
                .notes()
                .iter()
                .filter(|entered| entered.note.kind == NOTE)
                .flat_map(|entered| entered.data::<Listing>());
            listings
                .flatten()
                .flat_map(|(tag, keys)| keys.into_iter().map(move |key| (key, tag.clone())))
                .collect()
        };
        self.sealed.get_or_init(read).get(&start_of(key)).cloned()
    }

    /// The note for those that the ledger lacks, if any.
    pub fn note(&self, ledger: &Ledger) -> Result<Option<Note>> {
        let mut listing = Listing::new();
        for (key, tag) in self
            .current
            .lock()
            .iter()
            .filter(|(key, _)| self.sealed(ledger, **key).is_none())
        {
            listing.entry(tag.clone()).or_default().push(start_of(*key));
        }
        (!listing.is_empty())
            .then(|| {
                Ok(Note {
                    routine: true,
                    ..Note::new(NOTE, &listing)?
                })
            })
            .transpose()
    }
}
