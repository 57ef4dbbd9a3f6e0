//! Makes `report.html` and its bundles again, and compares them with the sealed ones.

use crate::base::{Error, Result};
use crate::engine::derive::{Derived, Index, OutputRecord};
use crate::engine::evidence::RECEIPT;
use crate::engine::{Folder, Inputs, Stamp};
use crate::machine::telemetry;
use crate::plan::Plan;
use crate::report::bundle::{FOLDER, stamp_in};
use crate::report::html;
use crate::results::scorecard::Scorecard;
use crate::stages::bundle::{self, Part, Place};
use crate::stages::report::{self, Subject};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};

/// Whether an older mmbt made the page. A newer one's is refused.
fn is_older(folder: &Folder, record: &OutputRecord, expected: &Stamp) -> Result<bool> {
    if record.key == expected.key {
        return Ok(false);
    }
    let shown = folder.shown(html::FILE);
    let page = record
        .files
        .get(html::FILE)
        .map(|digest| folder.read_checked(html::FILE, *digest))
        .transpose()?;
    let found = page
        .and_then(|page| stamp_in(&page))
        .filter(|found| found.is_consistent() && found.key == record.key);
    let found = found.ok_or_else(|| {
        Error::failed(format!(
            "the key of {shown} does not follow from its inputs"
        ))
    })?;
    if found.stage_version > expected.stage_version {
        return Err(Error::failed(format!("{shown} was made by a newer mmbt"))
            .hint("verify it with that one"));
    }
    // An older version may have had further inputs.
    let is_of_these = expected
        .inputs
        .iter()
        .all(|(name, digest)| found.inputs.get(name) == Some(digest));
    if found.stage_version < expected.stage_version && is_of_these {
        return Ok(true);
    }
    let changes = expected
        .changes_since(&found)
        .unwrap_or("it is of another stage".to_owned());
    Err(Error::failed(format!(
        "{shown} was not made from the published inputs: {changes}"
    )))
}

fn compare(folder: &Folder, record: &OutputRecord, stamp: &Stamp, made: Derived) -> Result<()> {
    let made: BTreeMap<_, _> = made.files.into_iter().collect();
    // The sealed file has been hashed already, and reading it again is quicker than hashing its twin.
    let sealed = |path: &str| folder.read_checked(path, *record.files.get(path)?).ok();
    let differs = |path: &&String| {
        record.key != stamp.key || sealed(path).is_none_or(|bytes| made.get(*path) != Some(&bytes))
    };
    match record.files.keys().chain(made.keys()).find(differs) {
        Some(path) => Err(Error::failed(format!(
            "{} is not what its inputs give",
            folder.shown(path)
        ))),
        None => Ok(()),
    }
}

/// The nodes that made nothing but a report's files.
fn nodes_in(index: &Index) -> Vec<String> {
    let is_reports = |record: &OutputRecord| {
        record
            .files
            .keys()
            .all(|path| path == html::FILE || path.starts_with(FOLDER))
    };
    index
        .values()
        .filter(|record| is_reports(record))
        .map(|record| record.node.clone())
        .collect()
}

/// Returns the report's nodes. Adds to `uncompared` what an older mmbt rendered, and to `unchecked` what
/// cannot be made again without absent evidence.
///
/// The scorecard or the comparison is checked already. A folder from before there were reports has none.
pub fn check(
    folder: &Folder,
    plan: &Plan,
    index: &Index,
    from_plan: Inputs,
    uncompared: &mut Vec<String>,
    unchecked: &mut Vec<String>,
) -> Result<Vec<String>> {
    let (node, file) = Subject::source(plan);
    let digest = index
        .get(node)
        .and_then(|record| record.files.get(file))
        .copied();
    // Whatever version made it, it has what the first one had.
    let subject = Subject::read(folder, plan, digest)?;
    let Some(record) = index.get(report::NODE) else {
        return Ok(Vec::new());
    };
    let stamp = report::STAGE.stamp(from_plan.with_some(file, digest));
    if is_older(folder, record, &stamp)? || subject.is_older() {
        uncompared.extend([html::FILE, FOLDER].map(str::to_owned));
        return Ok(nodes_in(index));
    }
    let speed = if let Subject::Campaign(card) = &subject {
        &card.operation.speed[..]
    } else {
        &[]
    };
    let lacks_samples = speed
        .iter()
        .any(|row| folder.may_lack(&format!("{}/{}", row.attempt, telemetry::FILE)));
    unchecked.extend(
        record
            .files
            .keys()
            .filter(|_| lacks_samples)
            .map(|file| shows_absent(file)),
    );
    let (page, bundles) = rayon::join(
        || {
            if lacks_samples {
                Ok(())
            } else {
                compare(
                    folder,
                    record,
                    &stamp,
                    subject.render(folder, plan, &stamp)?,
                )
            }
        },
        || {
            if let Subject::Campaign(card) = &subject {
                bundles(folder, plan, index, card)
            } else {
                Ok(Vec::new())
            }
        },
    );
    let bundles = page.and(bundles)?;
    unchecked.extend(bundles.iter().filter_map(|(_, gap)| gap.clone()));
    Ok(bundles
        .into_iter()
        .map(|(node, _)| node)
        .chain([report::NODE.to_owned()])
        .collect())
}

fn shows_absent(file: &str) -> String {
    format!("that {file} shows what the evidence holds")
}

/// Each one's node, and what was left unchecked of it.
fn bundles(
    folder: &Folder,
    plan: &Plan,
    index: &Index,
    card: &Scorecard,
) -> Result<Vec<(String, Option<String>)>> {
    let mut inputs = HashMap::<_, Inputs>::new();
    for (file, digest) in card.stamp.inputs.iter() {
        if let Some(place) = file
            .strip_suffix(".json")
            .and_then(|name| Place::of(Part::Grades, name))
        {
            inputs
                .entry(place)
                .or_default()
                .insert(file.to_owned(), digest);
        }
    }
    let result_of = |name: &String| folder.ledger().attempt(name).cloned();
    let results: Vec<_> = card
        .cells
        .iter()
        .filter_map(|cell| result_of(cell.provenance.attempt.as_ref()?))
        .collect();
    for attempt in &results {
        if let Some(place) = Place::of(Part::Runs, &attempt.node) {
            inputs
                .entry(place)
                .or_default()
                .insert(attempt.path_of(RECEIPT), attempt.digest_of(RECEIPT)?);
        }
    }
    let check_bundle = |(place, bundle): &(Place, bundle::Bundle)| {
        let (node, stamp) = (
            bundle.node(),
            bundle::STAGE.stamp(inputs.get(place).cloned().unwrap_or_default()),
        );
        let absent = || {
            Error::failed(format!(
                "{} is not among the sealed outputs",
                folder.shown(&bundle.file())
            ))
        };
        let record = index.get(&node).ok_or_else(absent)?;
        if !bundle.shows_forgone(folder, &stamp) {
            return compare(folder, record, &stamp, bundle.make(folder, &stamp)?)
                .map(|()| (node, None));
        }
        match record.key == stamp.key && record.files.keys().eq([&bundle.file()]) {
            true => Ok((node, Some(shows_absent(&bundle.file())))),
            false => Err(Error::failed(format!(
                "{} is not what its inputs give",
                folder.shown(&bundle.file())
            ))),
        }
    };
    bundle::planned(plan).par_iter().map(check_bundle).collect()
}
