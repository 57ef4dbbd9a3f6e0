//! `file` checks straight from a workspace's archive, which spares unpacking it.

use super::file::{self, Reading};
use super::{Check, Judgement, Verdict};
use crate::base::{Result, files};
use crate::engine::archive::{self, Item};
use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::path::Path;

/// No file system that a workspace is unpacked on takes a longer name, and the reason would be
/// another.
const MAX_NAME_BYTES: usize = 255;

fn plain_name(check: &Check) -> Option<&str> {
    let name = check.file.as_deref()?;
    let has_plain_parts = name
        .split('/')
        .all(|part| !["", ".", ".."].contains(&part) && part.len() <= MAX_NAME_BYTES);
    if has_plain_parts && name.len() < 1000 {
        Some(name)
    } else {
        None
    }
}

pub fn are_simple(checks: &[Check]) -> bool {
    checks.iter().all(|check| plain_name(check).is_some())
}

/// Absent where only unpacking can tell: a name or an entry leads through a link, or a name is no
/// regular file.
pub fn judge(checks: &[Check], workspace: impl Read) -> Result<Option<Judgement>> {
    let names: Vec<_> = checks.iter().filter_map(plain_name).collect();
    let mut readings: Vec<_> = checks.iter().map(Reading::for_check).collect();
    let mut digests: BTreeMap<_, _> = names
        .iter()
        .map(|name| ((*name).to_owned(), None))
        .collect();
    let mut is_simple = names.len() == checks.len();
    let mut seen = HashSet::new();
    // The entries that are no folders. By their hashes, since there may be a million.
    let mut leaves = HashSet::new();
    let hasher = RandomState::new();

    archive::for_each_item(flate2::read::GzDecoder::new(workspace), |path, item| {
        is_simple &= !path
            .ancestors()
            .any(|above| leaves.contains(&hasher.hash_one(above)));
        if !matches!(item, Item::Folder) {
            leaves.insert(hasher.hash_one(path));
        }

        let is_met = |name: &&str| Path::new(name) == path;
        let is_above = |name: &&str| Path::new(name).starts_with(path) && !is_met(name);
        let is_below = |name: &&str| path.starts_with(name) && !is_met(name);
        is_simple &= files::stays_inside(path) && !names.iter().any(is_below);
        is_simple &= matches!(item, Item::Folder) || !names.iter().any(is_above);
        match (names.iter().copied().find(is_met), item) {
            (None, _) => {}
            (Some(name), Item::File { bytes, .. }) if seen.insert(name) => {
                let mut of_file: Vec<_> = readings
                    .iter_mut()
                    .zip(&names)
                    .filter(|(_, other)| **other == name)
                    .map(|(reading, _)| reading)
                    .collect();
                let digest = file::read(bytes, &mut of_file)?;
                digests.insert(name.to_owned(), Some(digest));
            }
            _ => is_simple = false,
        }
        Ok(())
    })?;

    if !is_simple {
        return Ok(None);
    }

    let mut findings = Vec::new();
    for ((check, name), reading) in checks.iter().zip(&names).zip(readings) {
        if seen.contains(name) {
            findings.push(reading.finding(check));
        } else {
            findings.push(file::fault(check, file::MISSING));
        }
    }
    Ok(Some(Judgement {
        verdict: Verdict::of_all(&findings),
        checks: findings,
        files: digests,
        log: String::new(),
    }))
}
