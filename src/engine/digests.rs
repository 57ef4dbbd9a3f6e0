//! The digests of a few files, by name. There is one for each attempt and each output, so it is
//! kept small.

use super::Digest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Sorted by name. It is written as a map.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "BTreeMap<String, Digest>")]
pub struct Digests(Box<[(String, Digest)]>);

type Iter<'a> = std::iter::Map<
    std::slice::Iter<'a, (String, Digest)>,
    fn(&'a (String, Digest)) -> (&'a String, &'a Digest),
>;

impl Digests {
    pub fn get(&self, name: &str) -> Option<&Digest> {
        self.0
            .binary_search_by(|(listed, _)| listed.as_str().cmp(name))
            .ok()
            .map(|index| &self.0[index].1)
    }

    pub fn iter(&self) -> Iter<'_> {
        self.0.iter().map(|(name, digest)| (name, digest))
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.iter().map(|(name, _)| name)
    }
}

impl From<BTreeMap<String, Digest>> for Digests {
    fn from(map: BTreeMap<String, Digest>) -> Self {
        let mut entries = Vec::with_capacity(map.len());
        entries.extend(map);
        Self(entries.into())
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
    type IntoIter = std::vec::IntoIter<(String, Digest)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_vec().into_iter()
    }
}

impl Serialize for Digests {
    fn serialize<S: serde::Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        writer.collect_map(self)
    }
}
