//! `restore` and `doctor`: verbs about the machine, which need no project.

use super::invocation::{Invocation, Status};
use super::watch;
use crate::base::{Error, Result, process};
use crate::machine::gpu;
use crate::machine::journal::{self, Journal};
use crate::machine::restore::{self, Effort, Found};
use crate::project::root::Project;
use crate::sandbox::{self, Access};
use crate::serve::hub;
use serde::Serialize;
use serde_json::json;
use std::path::Path;

/// Finish an interrupted restore, from the state folder alone
#[derive(clap::Args)]
pub struct RestoreArguments {
    /// Production was put back by hand: change nothing, and only run the checks
    #[arg(long)]
    checks_only: bool,
    /// Drop the open lease and its copies of files, without restoring anything
    #[arg(long, conflicts_with = "checks_only")]
    forget: bool,
}

fn in_use() -> Error {
    Error::failed("a running build has the machine")
        .hint("end it with `mmbt stop` in its project; it restores the machine itself")
}

pub async fn restore(invocation: &Invocation, arguments: RestoreArguments) -> Result<Status> {
    let outcome = if arguments.forget {
        let _lock = journal::try_lock_machine()?.ok_or_else(in_use)?;
        Journal::close()?;
        "no lease is open now; nothing was restored"
    } else {
        let effort = if arguments.checks_only {
            Effort::ChecksOnly
        } else {
            Effort::Full
        };
        match restore::finish_open_lease(effort, &invocation.cancel).await? {
            Found::Nothing => "no lease is open, so there is nothing to restore",
            Found::Restored => "the machine is back as it was",
            Found::InUse(journal) => {
                return Err(Error {
                    message: format!("{}, in {}", in_use(), journal.order.project.display()),
                    ..in_use()
                });
            }
        }
    };
    invocation.answer(&json!({"ok": true, "outcome": outcome}), || {
        outcome.to_owned()
    });
    Ok(0)
}

#[derive(Serialize)]
struct Finding {
    topic: &'static str,
    name: String,
    available: bool,
    detail: String,
}

fn finding(topic: &'static str, name: &str, outcome: Result<String, String>) -> Finding {
    Finding {
        topic,
        name: name.to_owned(),
        available: outcome.is_ok(),
        detail: outcome.unwrap_or_else(|why| why),
    }
}

fn free_space(path: &Path) -> Result<String, String> {
    let volume = path
        .ancestors()
        .find_map(|folder| nix::sys::statvfs::statvfs(folder).ok())
        .ok_or("unknown")?;
    Ok(format!(
        "{} free at {}",
        indicatif::HumanBytes(volume.blocks_available() * volume.fragment_size()),
        path.display()
    ))
}

fn on_path(name: &str) -> Result<String, String> {
    let path = process::find_on_path(name).ok_or("not on PATH")?;
    Ok(path.display().to_string())
}

async fn try_sandbox(project: &Project) -> Result<String, String> {
    let spec = sandbox::Spec::default();
    match sandbox::try_out(&spec, Access::default(), &[], &project.temp_folder()).await {
        Ok(_) => Ok("starts".to_owned()),
        Err(error) => Err(error.with_hint()),
    }
}

fn container_version(engine: &'static str) -> Result<String, String> {
    on_path(engine)?;
    crate::base::container::version(engine).map_err(|error| error.message)
}

fn gpu_finding(gpu: gpu::Gpu) -> Finding {
    let processes = gpu.read().processes;
    let facts = [
        gpu.name,
        Some(gpu.uuid),
        gpu.memory_mib.map(|size| format!("{size} MiB")),
        gpu.driver.map(|driver| format!("driver {driver}")),
        gpu.power_limit_w.map(|watts| format!("limit {watts} W")),
        gpu.set_power_limit_w
            .map(|watts| format!("though set to {watts} W")),
        processes.map(|processes| format!("{} running", processes.len())),
    ];
    let known: Vec<_> = facts.into_iter().flatten().collect();
    finding("GPU", &gpu.index.to_string(), Ok(known.join(", ")))
}

fn render(finding: &Finding) -> String {
    let mark = if finding.available { "ok" } else { "no" };
    let detail = crate::base::text::one_line(&finding.detail);
    format!(
        "{mark:3} {:10} {:12} {detail}\n",
        finding.topic, finding.name
    )
}

pub async fn doctor(invocation: &Invocation) -> Result<Status> {
    let project = Project::find_loosely()?;
    let mut findings = Vec::new();
    for server in crate::drivers::executable_names() {
        findings.push(finding("server", server, on_path(server)));
    }
    findings.push(finding(
        "sandbox",
        "bubblewrap",
        try_sandbox(&project).await,
    ));
    for engine in ["docker", "podman"] {
        findings.push(finding("containers", engine, container_version(engine)));
    }
    findings.push(finding("cluster", "slurm", on_path("srun")));

    findings.extend(gpu::all().into_iter().map(gpu_finding));
    if gpu::all().is_empty() {
        let why = gpu::absence().unwrap_or("NVML lists none");
        let detail = format!("none, so nothing is sampled ({why})");
        findings.push(finding("GPU", "NVIDIA", Err(detail)));
    }

    findings.push(finding("disk", "project", free_space(&project.root)));
    findings.push(finding("disk", "hub cache", free_space(&hub::cache())));

    let lease = watch::open_lease()?;
    let needs_restoring = lease.as_ref().is_some_and(|lease| lease.is_orphaned);
    let outcome = match lease {
        Some(lease) => Err(lease.line),
        None => Ok("none is open".to_owned()),
    };
    findings.push(finding("lease", "machine", outcome));

    let document = json!({
        "findings": findings,
        "gpus": gpu::all(),
        "needs_restoring": needs_restoring,
    });
    invocation.answer(&document, || findings.iter().map(render).collect());
    Ok(needs_restoring.into())
}
