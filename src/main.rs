//! mmbt: a build tool for benchmark campaigns on self-hosted language models.
//!
//! `docs/architecture.md` is the map. Imports point down its list of modules only.

#![cfg_attr(test, allow(clippy::unwrap_used))]

mod agent;
mod base;
mod campaign;
mod checks;
mod cli;
mod cluster;
mod compare;
mod deploy;
mod drivers;
mod engine;
mod export;
#[cfg(test)]
mod fuzz;
mod machine;
mod plan;
mod project;
mod remote;
mod report;
mod results;
mod sandbox;
mod scorers;
mod serve;
mod slurm;
mod stages;
mod stats;
mod tables;
mod verify;
mod workloads;

fn main() -> std::process::ExitCode {
    let status = cli::main();
    sandbox::remove_shared_copies();
    if let Some(error) = base::console::lost_result() {
        base::console::error(error);
        return std::process::ExitCode::FAILURE;
    }
    status
}
