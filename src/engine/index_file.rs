//! `outputs.jsonl`: the index of a folder's derived outputs, one node on each line.

use crate::base::{Error, Result, files, json};
use crate::engine::digest::Digest;
use crate::engine::format::Format;
use crate::engine::ledger::Seal;
use crate::engine::output_record::{Index, OutputRecord};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::Arc;

pub const INDEX: &str = "outputs.jsonl";

#[derive(Serialize, Deserialize)]
struct IndexHeader {
    format: Format<1>,
}

pub(super) fn encode_index(index: &Index) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(&IndexHeader {
        format: Format::FIRST,
    })?;
    for record in index.values() {
        bytes.push(b'\n');
        serde_json::to_writer(&mut bytes, record)?;
    }
    bytes.push(b'\n');
    Ok(bytes)
}

pub fn read_index(folder: &Path, seal: Seal) -> Result<Index> {
    let bytes = files::read_if_present(&folder.join(INDEX))?
        .ok_or_else(|| Error::failed("it is missing"))?;
    if Digest::of(&bytes) != seal.outputs {
        return Err(Error::failed(
            "it differs from what the ledger's seal recorded",
        ));
    }
    decode_index(&bytes)
}

pub(super) fn decode_index(bytes: &[u8]) -> Result<Index> {
    let mut lines = json::lines(bytes);
    serde_json::from_slice::<IndexHeader>(lines.next().unwrap_or_default())?;
    let mut records = lines
        .collect::<Vec<_>>()
        .into_par_iter()
        .with_min_len(256)
        .map(|line| {
            json::parse::<OutputRecord>(line).map(|record| (record.node.clone(), Arc::new(record)))
        })
        .collect::<Result<Vec<_>, _>>()?;
    records.sort_by(|a, b| a.0.cmp(&b.0));
    match records.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(Error::failed(format!("it names {} twice", pair[0].0))),
        None => Ok(records.into_iter().collect()),
    }
}
