//! Docker's and Podman's command line. A change to what it shows or allows needs a new `POLICY`.

use super::kind::Kind;
use super::layout::{Access, CONTROL, WORKSPACE, accounts, folder_path};
use crate::base::Result;
use crate::base::container::{self, bind};
use crate::base::keeper::{self, KeeperOptions};
use crate::base::text::shell_word;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// How long a client gets to leave by itself.
const GRACE: Duration = Duration::from_secs(1);

/// A file in the private folder, there once the container runs and so can be removed at the first
/// try.
pub const STARTED: &str = "started";

/// Both engines pass these on from the host or its settings, unless they are set.
const PROXY_VARIABLES: [&str; 5] = [
    "http_proxy",
    "https_proxy",
    "ftp_proxy",
    "all_proxy",
    "no_proxy",
];

/// The image that a pipeline names, and the bounds that its engine holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Container {
    pub image: String,
    pub memory_mb: u32,
    pub processes: u32,
}

pub fn without_proxies() -> impl Iterator<Item = String> {
    PROXY_VARIABLES.iter().flat_map(|name| {
        [
            format!("--env={name}="),
            format!("--env={}=", name.to_uppercase()),
        ]
    })
}

/// The engine's client, under a keeper that removes the container `name` afterwards.
fn keeper_for(engine: &str, name: &str, private: &Path) -> Command {
    let started = private.join(STARTED);
    let _ = std::fs::remove_file(&started);
    let cleanup = format!(
        "if [ -e {} ]; then {}; else {} fi",
        shell_word(&started.to_string_lossy()),
        container::removal(engine, name),
        container::late_removal(engine, name)
    );
    keeper::command(
        engine,
        &KeeperOptions {
            grace: GRACE,
            cleanup: Some(cleanup),
            ..KeeperOptions::default()
        },
    )
}

/// Without privileges an engine maps the container's root to the user, who so owns the files.
fn user_and_group(engine: &str) -> (u32, u32) {
    if container::is_rootless(engine) {
        return (0, 0);
    }
    (
        nix::unistd::getuid().as_raw(),
        nix::unistd::getgid().as_raw(),
    )
}

/// Ends in the image, whose entry point is the shell.
pub fn command(
    kind: Kind,
    spec: &Container,
    access: &Access,
    workspace: &Path,
    private: &Path,
    variables: &[(&str, String)],
) -> Result<Command> {
    let engine = kind.name();
    let name = container::new_name();

    let mut command = keeper_for(engine, &name, private);
    command.args([
        "run",
        "--interactive",
        "--rm",
        "--pull=never",
        "--name",
        &name,
        "--log-driver=none",
        "--hostname=sandbox",
    ]);
    command.args([
        "--read-only",
        "--cap-drop=ALL",
        "--security-opt=no-new-privileges",
        container::WITHOUT_LABELS,
        "--no-healthcheck",
        // The shell ignores SIGTERM, and Podman's removal would wait for it.
        "--stop-timeout=0",
        "--entrypoint=/bin/sh",
    ]);
    command
        .args(["--memory", "--memory-swap"].map(|flag| format!("{flag}={}m", spec.memory_mb)))
        .arg(format!("--pids-limit={}", spec.processes));
    command.args(container::ulimits(engine));
    if !access.network {
        command.arg("--network=none");
    }

    let (user, group) = user_and_group(engine);
    command.arg(format!("--user={user}:{group}"));
    let control = private.join("control");
    for (name, content) in accounts(user, group) {
        fs_err::write(control.join(name), content)?;
        command.arg(bind(&control.join(name), &format!("/etc/{name}"), false));
    }

    command.args([
        bind(workspace, WORKSPACE, true),
        bind(&private.join("tmp"), "/tmp", true),
        bind(&control, CONTROL, false),
    ]);
    for (inside, host) in &access.mounts {
        command.arg(bind(host, inside, false));
    }
    for (variable, host) in &access.folders {
        command.arg(bind(host, &folder_path(variable), false));
    }

    command.args(without_proxies());
    for (name, value) in variables {
        command.arg(format!("--env={name}={value}"));
    }
    command
        .arg(format!("--workdir={WORKSPACE}"))
        .arg("--")
        .arg(&spec.image);
    Ok(command)
}
