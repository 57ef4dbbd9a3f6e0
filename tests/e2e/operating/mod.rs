//! Serving like an operator: production, replicas, probes, speed, topology and GPUs.

pub mod cards;
mod committed;
pub mod model;
pub mod service;

mod bench;
mod checks;
mod crashes;
mod files;
mod gpus;
mod power;
mod probes;
mod production;
mod recipes;
mod replicas;
mod topology;
mod vllm;
mod watching;

use crate::support::Lab;
use nix::sys::signal::{Signal, kill};
use serde_json::Value as Json;

#[track_caller]
pub fn verify(lab: &Lab) {
    lab.mmbt(&["verify"]).exits(0);
}

fn kill_9(pid: u64) {
    kill(nix::unistd::Pid::from_raw(pid as i32), Signal::SIGKILL).unwrap();
}

fn server_pids(lab: &Lab) -> Vec<u64> {
    lab.starts()
        .iter()
        .map(|start| start["pid"].as_u64().unwrap())
        .collect()
}

pub fn list(json: &Json) -> Vec<Json> {
    json.as_array()
        .unwrap_or_else(|| panic!("{json} is no list"))
        .clone()
}

/// One field of each item, as a JSON list.
pub fn each(items: &[Json], pointer: &str) -> Json {
    items
        .iter()
        .map(|item| {
            item.pointer(pointer)
                .unwrap_or_else(|| panic!("{item} lacks {pointer}"))
                .clone()
        })
        .collect()
}

/// The receipts of the attempts at or below a node of `demo`, by path.
pub fn receipts(lab: &Lab, node: &str) -> Vec<Json> {
    let files = kit::files_under(&lab.path(&format!("benchmarks/demo/evidence/{node}")));
    let receipts = files
        .iter()
        .filter(|(path, _)| path.ends_with("receipt.json"));
    receipts
        .map(|(_, bytes)| serde_json::from_slice(bytes).unwrap())
        .collect()
}

/// A file of the attempt that a receipt or a scorecard's row names.
pub fn evidence(row: &Json, file: &str) -> String {
    format!(
        "benchmarks/demo/{}/{file}",
        row["attempt"].as_str().unwrap()
    )
}

use crate::building::kit;
