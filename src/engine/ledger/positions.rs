//! Finds attempts by a name without a copy of it, since a ledger may hold a million.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};

/// Positions in a list, by the hash of a name.
#[derive(Default)]
pub struct Positions {
    hasher: RandomState,
    by_hash: BTreeSet<(u64, usize)>,
}

impl Positions {
    pub fn add(&mut self, name: &str, position: usize) {
        self.by_hash.insert((self.hasher.hash_one(name), position));
    }

    /// In ascending order. Another name may have the same hash, so the caller compares names.
    pub fn candidates(&self, name: &str) -> impl DoubleEndedIterator<Item = usize> + use<'_> {
        let hash = self.hasher.hash_one(name);
        let found = self.by_hash.range((hash, 0)..=(hash, usize::MAX));
        found.map(|(_, position)| *position)
    }
}
