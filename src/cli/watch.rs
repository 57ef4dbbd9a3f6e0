//! A build as other terminals see it: `status`, `stop`, and `build --detach`.

use super::invocation::{Invocation, Status};
use crate::base::files::{self, Durability};
use crate::base::process::{self, Identity};
use crate::base::{Error, Result};
use crate::machine::journal::Journal;
use crate::project::root::Project;
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

const POLL: Duration = Duration::from_millis(50);

/// End the running build after the cells in flight; it then restores the machine
#[derive(clap::Args)]
pub struct StopArguments {
    /// Do not let the cells in flight finish. They are excluded, and run again by the next build
    #[arg(long)]
    now: bool,
    /// Return only when the build has ended
    #[arg(long)]
    wait: bool,
}

/// What a build leaves in `cache/` for `status` to read.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BuildStatus {
    pub process: Option<Identity>,
    pub since: String,
    pub cells: usize,
    pub done: usize,
    pub passes: usize,
    pub progress: String,
    /// The nodes in hand.
    pub working_on: Vec<String>,
    /// Why each of the cluster's jobs that has not started waits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending: Vec<String>,
    pub stopping: bool,
    pub exit_status: Option<u8>,
}

pub fn status_path(root: &Path) -> PathBuf {
    root.join("cache/build.json")
}

fn log_path(project: &Project) -> PathBuf {
    project.root.join("cache/build.log")
}

impl BuildStatus {
    fn read(project: &Project) -> Option<Self> {
        serde_json::from_slice(&files::read_if_present(&status_path(&project.root)).ok()??).ok()
    }

    /// A build goes on even if this cannot be written.
    pub fn post(&self, path: &Path) {
        if let Ok(bytes) = serde_json::to_vec(self) {
            let _ = files::write(path, &bytes, Durability::Remakeable);
        }
    }

    fn running_process(&self) -> Option<Identity> {
        self.process
            .filter(|process| process.is_alive() && self.exit_status.is_none())
    }
}

/// What the state folder says of the machine.
pub struct OpenLease {
    pub line: String,
    /// Its build is gone, so it needs someone's attention.
    pub is_orphaned: bool,
}

pub fn open_lease() -> Result<Option<OpenLease>> {
    let Some(journal) = Journal::read()? else {
        return Ok(None);
    };

    let taken = if journal.order.production.is_some() {
        "production is stopped"
    } else {
        "the GPUs are taken"
    };
    let mut line = format!(
        "{taken} since {}, by a build in {}",
        journal.since,
        journal.order.project.display()
    );
    let is_orphaned = !journal.is_owned();
    if is_orphaned {
        line += " that is gone; `mmbt restore` finishes the job";
    }
    Ok(Some(OpenLease { line, is_orphaned }))
}

fn render_running(build: &BuildStatus) -> String {
    let state = if build.stopping {
        "stopping"
    } else {
        "running"
    };
    let pid = build.process.map_or(0, |process| process.pid);
    let nodes = crate::base::text::shorten(&build.working_on.join(", "), 400);
    format!(
        "a build is {state} since {}, as process {pid}\n{}\nin hand: {nodes}\n",
        build.since, build.progress
    )
}

fn render_ended(build: &BuildStatus) -> String {
    let end = match build.exit_status {
        Some(status) => format!("ended with status {status}"),
        None => "was killed".to_owned(),
    };
    format!(
        "no build is running; the last began at {} and {end}, at {}/{} cells\n",
        build.since, build.done, build.cells
    )
}

pub fn status(invocation: &Invocation) -> Result<Status> {
    let project = Project::find()?;
    let status = BuildStatus::read(&project);
    let lease = open_lease()?.map(|lease| lease.line);
    let is_running = status
        .as_ref()
        .and_then(BuildStatus::running_process)
        .is_some();

    let document = json!({"running": is_running, "build": status, "lease": lease});
    invocation.answer(&document, || {
        let mut text = match &status {
            Some(build) if is_running => render_running(build),
            Some(build) => render_ended(build),
            None => "no build is running\n".to_owned(),
        };
        if log_path(&project).exists() {
            text += "the last detached build's output is in cache/build.log\n";
        }
        text + lease.as_deref().unwrap_or_default()
    });
    Ok(0)
}

pub async fn stop(invocation: &Invocation, arguments: StopArguments) -> Result<Status> {
    let build = BuildStatus::read(&Project::find()?).and_then(|status| status.running_process());
    if let Some(build) = build {
        let signal = if arguments.now {
            Signal::SIGTERM
        } else {
            Signal::SIGUSR1
        };
        process::signal(build.pid, signal);
        while arguments.wait && build.is_alive() {
            tokio::time::sleep(POLL).await;
        }
    }

    let text = if build.is_none() {
        "no build is running"
    } else if arguments.wait {
        "the build has ended"
    } else if arguments.now {
        "the build ends now, and restores the machine"
    } else {
        "the build ends after the cells in flight, and then restores the machine; \
         `mmbt status` shows when"
    };
    invocation.answer(&json!({"stopped": build.is_some()}), || text.to_owned());
    Ok(0)
}

fn has_posted(project: &Project, pid: u32) -> bool {
    let process = BuildStatus::read(project).and_then(|status| status.process);
    process.is_some_and(|process| process.pid == pid)
}

/// Starts `mmbt` with these arguments in a session of its own, out of reach of a logout's hang-up.
pub async fn detach(
    invocation: &Invocation,
    project: &Project,
    arguments: &[String],
) -> Result<Status> {
    if let Some(build) = BuildStatus::read(project).and_then(|status| status.running_process()) {
        return Err(Error::failed(format!(
            "a build is running already, as process {}",
            build.pid
        ))
        .hint("watch it with `mmbt status`, or end it with `mmbt stop`"));
    }

    fs_err::create_dir_all(project.root.join("cache"))?;
    let log = fs_err::File::create(log_path(project))?.into_file();
    let mut command = process::this_program();
    command
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log);
    process::in_own_session(&mut command);
    let mut child = command.spawn()?;

    // So that a `status` or `stop` typed next finds it. One that waits for another's lock is not
    // waited for.
    for _ in 0..100 {
        if child.try_wait()?.is_some() || has_posted(project, child.id()) {
            break;
        }
        tokio::time::sleep(POLL).await;
    }

    let pid = child.id();
    let document = json!({"pid": pid, "log": log_path(project), "nodes": []});
    invocation.answer(&document, || {
        format!(
            "building as process {pid}; its output goes to cache/build.log\n\
             Watch it with `mmbt status`, and end it with `mmbt stop`."
        )
    });
    Ok(0)
}
