//! `restore` and `doctor`: verbs about the machine, which need no project.

use super::{Invocation, Status, watch};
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

pub async fn restore(invocation: &Invocation, arguments: RestoreArguments) -> Result<Status> {
    let in_use = || {
        Error::failed("a running build has the machine")
            .hint("end it with `mmbt stop` in its project; it restores the machine itself")
    };
    let outcome = if arguments.forget {
        let _lock = journal::try_lock_machine()?.ok_or_else(in_use)?;
        Journal::close().map(|()| "no lease is open now; nothing was restored")?
    } else {
        match restore::finish_open_lease(
            if arguments.checks_only {
                Effort::ChecksOnly
            } else {
                Effort::Full
            },
            &invocation.cancel,
        )
        .await?
        {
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

pub async fn doctor(invocation: &Invocation) -> Result<Status> {
    let project = Project::find_loosely()?;
    let on_path = |name| {
        process::find_on_path(name)
            .map(|path| path.display().to_string())
            .ok_or("not on PATH".to_owned())
    };
    let mut findings =
        Vec::from(["llama-server", "vllm"].map(|name| finding("server", name, on_path(name))));
    let tried = sandbox::try_out(
        &sandbox::Spec::default(),
        Access::default(),
        &[],
        &project.temp_folder(),
    )
    .await;
    findings.push(finding(
        "sandbox",
        "bubblewrap",
        tried
            .map(|_| "starts".to_owned())
            .map_err(|error| error.with_hint()),
    ));
    findings.extend(["docker", "podman"].map(|engine| {
        finding(
            "containers",
            engine,
            on_path(engine).and_then(|_| {
                crate::base::container::version(engine).map_err(|error| error.message)
            }),
        )
    }));
    findings.push(finding("cluster", "slurm", on_path("srun")));
    for gpu in gpu::all() {
        let limit = gpu.power_limit_w.map(|watts| format!("limit {watts} W"));
        let busy = gpu
            .read()
            .processes
            .map(|processes| format!("{} running", processes.len()));
        let facts = [
            gpu.name,
            Some(gpu.uuid),
            gpu.memory_mib.map(|size| format!("{size} MiB")),
            gpu.driver.map(|driver| format!("driver {driver}")),
            limit,
            busy,
        ];
        findings.push(finding(
            "GPU",
            &gpu.index.to_string(),
            Ok(facts.into_iter().flatten().collect::<Vec<_>>().join(", ")),
        ));
    }
    if gpu::all().is_empty() {
        findings.push(finding(
            "GPU",
            "NVIDIA",
            Err(format!(
                "none, so nothing is sampled ({})",
                gpu::absence().unwrap_or("NVML lists none")
            )),
        ));
    }
    findings.extend(
        [
            ("project", project.root.clone()),
            ("hub cache", hub::cache()),
        ]
        .map(|(name, path)| finding("disk", name, free_space(&path))),
    );
    let lease = watch::lease_line()?;
    let needs_restoring = lease.as_ref().is_some_and(|(_, is_orphaned)| *is_orphaned);
    findings.push(finding(
        "lease",
        "machine",
        lease.map_or(Ok("none is open".to_owned()), |(line, _)| Err(line)),
    ));
    invocation.answer(
        &json!({"findings": findings, "gpus": gpu::all(), "needs_restoring": needs_restoring}),
        || {
            let line = |it: &Finding| {
                format!(
                    "{:3} {:10} {:12} {}\n",
                    if it.available { "ok" } else { "no" },
                    it.topic,
                    it.name,
                    crate::base::text::one_line(&it.detail)
                )
            };
            findings.iter().map(line).collect()
        },
    );
    Ok(needs_restoring.into())
}
