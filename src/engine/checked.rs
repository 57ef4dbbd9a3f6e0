//! Files of the cache that end in a checksum, so that a damaged one reads as absent.

use crate::base::files::{self, Durability};
use crate::base::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::Path;

/// Part of every checksum, so that files of another layout are misses.
const LAYOUT: &str = "mmbt cache 2";

pub fn write_checked(path: &Path, value: &impl Serialize) -> Result<()> {
    let mut bytes = postcard::to_stdvec(value).map_err(Error::failed)?;
    bytes.extend(blake3::derive_key(LAYOUT, &bytes));
    files::write(path, &bytes, Durability::Remakeable)
}

pub fn read_checked<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = files::read_if_present(path).ok()??;
    let (body, checksum) = bytes.split_last_chunk::<32>()?;
    if blake3::derive_key(LAYOUT, body) != *checksum {
        return None;
    }
    postcard::from_bytes(body).ok()
}
