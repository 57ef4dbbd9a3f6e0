//! Makes `report.html` and its bundles again, and compares them with the sealed ones.

use super::faults;
use crate::base::Result;
use crate::engine::derive::{Derived, Index, OutputRecord};
use crate::engine::evidence::RECEIPT;
use crate::engine::{Folder, Inputs, Stamp};
use crate::machine::telemetry;
use crate::plan::Plan;
use crate::report::bundle::{FOLDER, stamp_in};
use crate::report::html;
use crate::results::scorecard::Scorecard;
use crate::stages::bundle::{self, BundlePlace, Part};
use crate::stages::item_bundle::{ItemBundle, Script};
use crate::stages::report::{self, Subject};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};

/// Whether an older mmbt made the page. A newer one's is refused.
fn is_older(folder: &Folder, record: &OutputRecord, expected: &Stamp) -> Result<bool> {
    if record.key == expected.key {
        return Ok(false);
    }

    let Some(digest) = record.files.get(html::FILE) else {
        return Err(faults::wrong_key(folder, html::FILE));
    };
    let found = match stamp_in(&folder.read_checked(html::FILE, *digest)?) {
        Some(found) if found.is_consistent() && found.key == record.key => found,
        _ => return Err(faults::wrong_key(folder, html::FILE)),
    };
    if found.stage_version == 0 {
        return Err(faults::of_version_zero(folder, html::FILE));
    }
    if found.stage_version > expected.stage_version {
        return Err(faults::from_newer_mmbt(folder, html::FILE));
    }

    // An older version may have had further inputs.
    let has_expected_inputs = expected
        .inputs
        .iter()
        .all(|(name, digest)| found.inputs.get(name) == Some(digest));
    if found.stage_version < expected.stage_version && has_expected_inputs {
        return Ok(true);
    }
    let changes = expected
        .changes_since(&found)
        .unwrap_or("it is of another stage".to_owned());
    Err(faults::from_other_inputs(folder, html::FILE, &changes))
}

fn compare(folder: &Folder, record: &OutputRecord, stamp: &Stamp, made: Derived) -> Result<()> {
    let made: BTreeMap<_, _> = made.files.into_iter().collect();
    // The sealed file has been hashed already, and reading it again is quicker than hashing its
    // twin.
    let sealed = |path: &str| folder.read_checked(path, *record.files.get(path)?).ok();
    for path in record.files.keys().chain(made.keys()) {
        if record.key != stamp.key
            || sealed(path).is_none_or(|bytes| made.get(path) != Some(&bytes))
        {
            return Err(faults::wrong_content(folder, path));
        }
    }
    Ok(())
}

/// The nodes that made nothing but a report's files.
fn nodes_in(index: &Index) -> Vec<String> {
    let mut nodes = Vec::new();
    for record in index.values() {
        let mut paths = record.files.keys();
        if paths.all(|path| path == html::FILE || path.starts_with(FOLDER)) {
            nodes.push(record.node.clone());
        }
    }
    nodes
}

/// Returns the report's nodes. Adds to `uncompared` what an older mmbt rendered, and to `unchecked`
/// what cannot be made again without absent evidence.
///
/// The scorecard or the comparison is checked already.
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
        return Err(faults::not_sealed(folder, html::FILE));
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
    if lacks_samples {
        unchecked.extend(record.files.keys().map(|file| shows_absent(file)));
    }

    let (page, bundles) = rayon::join(
        || {
            if lacks_samples {
                return Ok(());
            }
            let made = subject.render(folder, plan, &stamp)?;
            compare(folder, record, &stamp, made)
        },
        || match &subject {
            Subject::Campaign(card) => check_bundles(folder, plan, index, card),
            _ => Ok(Vec::new()),
        },
    );
    page?;

    let mut nodes = Vec::new();
    for bundle in bundles? {
        nodes.push(bundle.node);
        // The scripts of one batch share a gap.
        if let Some(gap) = bundle.unchecked
            && unchecked.last() != Some(&gap)
        {
            unchecked.push(gap);
        }
    }
    nodes.push(report::NODE.to_owned());
    Ok(nodes)
}

fn shows_absent(file: &str) -> String {
    format!("that {file} shows what the evidence holds")
}

struct CheckedBundle {
    node: String,
    /// What could not be checked without absent evidence.
    unchecked: Option<String>,
}

fn check_bundles(
    folder: &Folder,
    plan: &Plan,
    index: &Index,
    card: &Scorecard,
) -> Result<Vec<CheckedBundle>> {
    let mut inputs = HashMap::<_, Inputs>::new();
    for (file, digest) in card.stamp.inputs.iter() {
        if let Some(place) = file
            .strip_suffix(".json")
            .and_then(|name| BundlePlace::of(Part::Grades, name))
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
        .filter(|cell| cell.item.is_none())
        .filter_map(|cell| result_of(cell.provenance.attempt.as_ref()?))
        .collect();
    for attempt in &results {
        if let Some(place) = BundlePlace::of(Part::Runs, &attempt.node) {
            inputs
                .entry(place)
                .or_default()
                .insert(attempt.path_of(RECEIPT), attempt.digest_of(RECEIPT)?);
        }
    }

    let mut checked: Vec<_> = bundle::planned(plan)
        .par_iter()
        .map(|(place, bundle)| {
            let inputs = inputs.get(place).cloned().unwrap_or_default();
            check_bundle(folder, index, bundle, inputs)
        })
        .collect::<Result<_>>()?;
    for bundle in ItemBundle::planned(folder, plan)? {
        checked.extend(check_item_bundle(folder, plan, index, card, &bundle)?);
    }
    Ok(checked)
}

/// The list of a batch's items is made without its replies, so it is always compared.
fn check_item_bundle(
    folder: &Folder,
    plan: &Plan,
    index: &Index,
    card: &Scorecard,
    bundle: &ItemBundle,
) -> Result<Vec<CheckedBundle>> {
    let mut inputs = bundle.inputs();
    for scoring in &bundle.scorings {
        let file = scoring.file();
        if let Some(digest) = card.stamp.inputs.get(&file) {
            inputs.insert(file, digest);
        }
    }
    let stamp = bundle::STAGE.stamp(inputs);
    let batch = bundle.open(folder, plan, &stamp)?;

    let mut checked = Vec::new();
    for script in bundle.scripts() {
        let node = bundle.node(script);
        let file = bundle.file(script);
        let Some(record) = index.get(&node) else {
            return Err(faults::not_sealed(folder, &file));
        };
        let mut unchecked = None;
        if matches!(script, Script::Index) || !batch.lacks_replies() {
            compare(folder, record, &stamp, bundle.make(script, &batch, &stamp)?)?;
        } else {
            check_key_alone(folder, record, &stamp, &file)?;
            unchecked = Some(shows_absent(&bundle.folder()));
        }
        checked.push(CheckedBundle { node, unchecked });
    }
    Ok(checked)
}

/// For a file that cannot be made again without absent evidence.
fn check_key_alone(
    folder: &Folder,
    record: &OutputRecord,
    stamp: &Stamp,
    file: &str,
) -> Result<()> {
    if record.key != stamp.key || !record.files.keys().eq([file]) {
        return Err(faults::wrong_content(folder, file));
    }
    Ok(())
}

fn check_bundle(
    folder: &Folder,
    index: &Index,
    bundle: &bundle::Bundle,
    inputs: Inputs,
) -> Result<CheckedBundle> {
    let node = bundle.node();
    let stamp = bundle::STAGE.stamp(inputs);
    let Some(record) = index.get(&node) else {
        return Err(faults::not_sealed(folder, &bundle.file()));
    };
    if !bundle.shows_forgone(folder, &stamp) {
        compare(folder, record, &stamp, bundle.make(folder, &stamp)?)?;
        return Ok(CheckedBundle {
            node,
            unchecked: None,
        });
    }

    let file = bundle.file();
    check_key_alone(folder, record, &stamp, &file)?;
    Ok(CheckedBundle {
        node,
        unchecked: Some(shows_absent(&file)),
    })
}
