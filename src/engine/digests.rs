//! The digests of a few files, by name. There is one for each attempt and each output, so it is
//! kept small.

use super::Digest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::iter::Zip;
use std::sync::Arc;
use std::{slice, vec};

/// Sorted by name. It is written as a map.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "BTreeMap<String, Digest>")]
pub struct Digests {
    names: Arc<[String]>,
    digests: Box<[Digest]>,
}

type Iter<'a> = Zip<slice::Iter<'a, String>, slice::Iter<'a, Digest>>;

impl Digests {
    pub fn get(&self, name: &str) -> Option<&Digest> {
        let found = self
            .names
            .binary_search_by(|listed| listed.as_str().cmp(name));
        self.digests.get(found.ok()?)
    }

    pub fn iter(&self) -> Iter<'_> {
        self.names.iter().zip(self.digests.iter())
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.names.iter()
    }

    /// Most attempts have the same files. This takes `last` for its names if they are equal, and
    /// otherwise leaves its own there.
    pub(super) fn share_names(&mut self, last: &mut Arc<[String]>) {
        if self.names == *last {
            self.names = last.clone();
        } else {
            *last = self.names.clone();
        }
    }
}

impl From<BTreeMap<String, Digest>> for Digests {
    fn from(map: BTreeMap<String, Digest>) -> Self {
        let mut digests = Vec::with_capacity(map.len());
        digests.extend(map.values());
        Self {
            digests: digests.into(),
            names: map.into_keys().collect(),
        }
    }
}

impl FromIterator<(String, Digest)> for Digests {
    fn from_iter<T: IntoIterator<Item = (String, Digest)>>(entries: T) -> Self {
        BTreeMap::from_iter(entries).into()
    }
}

impl<'a> IntoIterator for &'a Digests {
    type Item = (&'a String, &'a Digest);
    type IntoIter = Iter<'a>;

    fn into_iter(self) -> Iter<'a> {
        self.iter()
    }
}

impl IntoIterator for Digests {
    type Item = (String, Digest);
    type IntoIter = Zip<vec::IntoIter<String>, vec::IntoIter<Digest>>;

    fn into_iter(self) -> Self::IntoIter {
        let names = self.names.to_vec();
        names.into_iter().zip(self.digests.into_vec())
    }
}

impl Serialize for Digests {
    fn serialize<S: serde::Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        writer.collect_map(self)
    }
}
