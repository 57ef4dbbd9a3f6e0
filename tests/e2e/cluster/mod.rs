//! Campaigns whose replicas are Slurm jobs.

mod slurm;

mod leases;
mod losses;
mod serving;
mod settings;

use crate::building::kit::*;
use crate::operating::{each, evidence, list, model, receipts, verify};
use crate::support::{Lab, Ran, wait_until};
use nix::sys::signal::Signal;
use serde_json::{Value as Json, json};
use slurm::{NODES, Slurm, on_slurm};

/// Each job takes a whole node. `keys` are more for `slurm`, each after a comma.
fn cluster_pipeline(lab: &Lab, replicas: usize, keys: &str, n: u32) {
    let serve = format!(", replicas: {replicas}, slurm: {{cpus: 2{keys}}}");
    lab.managed_pipeline(
        &serve,
        &format!("sampling: {{seed: 0}}\nsuites: {{own: {{n: {n}}}}}"),
    );
}

fn start_build(lab: &Lab, slurm: &Slurm) -> Background {
    Background::start(slurm.reach(&mut lab.command(&["build", "--json"])))
}

/// The receipts of the cells' results, or of their excluded attempts.
fn attempts(lab: &Lab, are_valid: bool) -> Vec<Json> {
    receipts(lab, "run")
        .into_iter()
        .filter(|receipt| receipt["excluded"].is_null() == are_valid)
        .collect()
}

fn wait_until_no_server_runs(slurm: &Slurm) {
    let is_ours = |(_, line): &(_, String)| line.contains("relay.py") || line.contains("__node");
    wait_until("no server is left", || {
        !NODES
            .iter()
            .flat_map(|node| slurm.processes(node))
            .any(|it| is_ours(&it))
    });
}
