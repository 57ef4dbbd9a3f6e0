//! `file` checks straight from a workspace's archive, which spares unpacking it.

use super::file::{self, Reading};
use super::{Check, Judgement, Verdict};
use crate::base::{Result, files};
use crate::engine::archive::{self, Item};
use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::path::Path;

/// No file system that a workspace is unpacked on takes a longer name, and the reason would be another.
const MAX_NAME_BYTES: usize = 255;

fn plain_name(check: &Check) -> Option<&str> {
    let is_plain = |name: &&str| {
        name.split('/')
            .all(|part| !["", ".", ".."].contains(&part) && part.len() <= MAX_NAME_BYTES)
            && name.len() < 1000
    };
    check.file.as_deref().filter(is_plain)
}

pub fn are_simple(checks: &[Check]) -> bool {
    checks.iter().all(|check| plain_name(check).is_some())
}

/// Absent where only unpacking can tell: a name or an entry leads through a link, or a name is no regular file.
pub fn judge(checks: &[Check], workspace: impl Read) -> Result<Option<Judgement>> {
    let names: Vec<_> = checks.iter().filter_map(plain_name).collect();
    let (mut readings, mut digests): (Vec<_>, BTreeMap<_, _>) = (
        checks.iter().map(Reading::for_check).collect(),
        names
            .iter()
            .map(|name| ((*name).to_owned(), None))
            .collect(),
    );
    let (mut is_simple, mut seen) = (names.len() == checks.len(), HashSet::new());
    // By their hashes, since there may be a million.
    let (mut leaves, hasher) = (HashSet::new(), RandomState::new());
    archive::for_each_item(flate2::read::GzDecoder::new(workspace), |path, item| {
        is_simple &= !path
            .ancestors()
            .any(|above| leaves.contains(&hasher.hash_one(above)));
        leaves.extend((!matches!(item, Item::Folder)).then(|| hasher.hash_one(path)));
        let is_met = |name: &&str| Path::new(name) == path;
        let is_above = |name: &&str| Path::new(name).starts_with(path) && !is_met(name);
        let is_below = |name: &&str| path.starts_with(name) && !is_met(name);
        is_simple &= files::stays_inside(path) && !names.iter().any(is_below);
        is_simple &= matches!(item, Item::Folder) || !names.iter().any(is_above);
        match (names.iter().copied().find(is_met), item) {
            (None, _) => {}
            (Some(name), Item::File { bytes, .. }) if seen.insert(name) => {
                let own = readings
                    .iter_mut()
                    .zip(&names)
                    .filter(|(_, other)| **other == name)
                    .map(|(reading, _)| reading);
                digests.insert(
                    name.to_owned(),
                    Some(file::read(bytes, &mut own.collect::<Vec<_>>())?),
                );
            }
            _ => is_simple = false,
        }
        Ok(())
    })?;
    let finding = |((check, name), reading): ((&Check, &&str), Reading)| match seen.contains(name) {
        true => reading.finding(check),
        false => file::fault(check, file::MISSING),
    };
    let checks: Vec<_> = checks
        .iter()
        .zip(&names)
        .zip(readings)
        .map(finding)
        .collect();
    Ok(is_simple.then(|| Judgement {
        verdict: Verdict::of_all(&checks),
        checks,
        files: digests,
        log: String::new(),
    }))
}
