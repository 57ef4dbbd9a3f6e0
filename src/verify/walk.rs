//! Checks one derived output at a time: its record, its stamp and its content.

use super::departure::departure;
use super::faults;
use crate::base::{Error, Result};
use crate::engine::derive::{Derived, Index, OutputRecord};
use crate::engine::graph::Stage;
use crate::engine::{Digest, Folder, Inputs, Stamp};
use crate::plan::Plan;
use std::collections::BTreeMap;

pub struct Walk<'a> {
    pub folder: &'a Folder,
    pub plan: &'a Plan,
    pub index: &'a Index,
    /// Pages that an older version of their stage rendered.
    pub uncompared: parking_lot::Mutex<Vec<String>>,
}

impl Walk<'_> {
    /// The sealed record of `node`, and the digest that it gives for `file`.
    pub fn record(&self, node: &str, file: &str) -> Result<(&OutputRecord, Digest)> {
        if let Some(record) = self.index.get(node)
            && let Some(digest) = record.files.get(file)
        {
            return Ok((&**record, *digest));
        }
        Err(faults::not_sealed(self.folder, file))
    }

    /// An older version of a stage may have had other inputs. Those that both know must agree.
    pub fn check_stamp(
        &self,
        file: &str,
        record: &OutputRecord,
        found: &Stamp,
        expected: &Stamp,
    ) -> Result<()> {
        if found == expected && found.key == record.key {
            return Ok(());
        }
        if found.stage_version == 0 {
            return Err(faults::of_version_zero(self.folder, file));
        }
        if found.stage_version > expected.stage_version {
            return Err(faults::from_newer_mmbt(self.folder, file));
        }

        let changes = if found.stage_version == expected.stage_version {
            expected.changes_since(found)
        } else {
            found
                .inputs
                .iter()
                .find(|(name, digest)| expected.inputs.get(name).is_some_and(|now| now != *digest))
                .map(|(name, _)| format!("{name} changed"))
        };
        if let Some(changes) = changes {
            return Err(faults::from_other_inputs(self.folder, file, &changes));
        }

        if !found.is_consistent() || found.key != record.key || found.stage != expected.stage {
            return Err(faults::wrong_key(self.folder, file));
        }
        Ok(())
    }

    /// Checks one output against what `make` gives now, and returns its digest.
    pub fn output(
        &self,
        node: &str,
        file: &str,
        stage: Stage,
        inputs: Inputs,
        make: impl FnOnce(&Stamp) -> Result<Derived>,
    ) -> Result<Digest> {
        let (record, digest) = self.record(node, file)?;
        let stamp: Stamp = self.folder.read_json(file, digest)?;
        self.check_stamp(file, record, &stamp, &stage.stamp(inputs))?;

        let made: BTreeMap<_, _> = make(&stamp)?.files.into_iter().collect();
        let digests: BTreeMap<_, _> = made
            .iter()
            .map(|(path, bytes)| (path, Digest::of(bytes)))
            .collect();
        // As values they take many times the memory, so they are parsed only if the bytes differ.
        if digests.get(&file.to_owned()) != Some(&digest) {
            let published = self.folder.read_json(file, digest)?;
            let computed = serde_json::from_slice(made.get(file).map_or(b"null", Vec::as_slice))?;
            if let Some(place) = departure(&published, &computed) {
                let shown = self.folder.shown(file);
                let place = place.trim_start_matches('/');
                return Err(Error::failed(format!("{shown}: {place}")));
            }
        }

        if stamp.stage_version != stage.version {
            let pages = record.files.keys().filter(|path| *path != file);
            self.uncompared.lock().extend(pages.cloned());
            return Ok(digest);
        }
        for path in record.files.keys().chain(made.keys()) {
            if record.files.get(path) != digests.get(path) {
                return Err(faults::wrong_content(self.folder, path));
            }
        }
        Ok(digest)
    }
}
