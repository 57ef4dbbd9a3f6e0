//! Docker's and Podman's command line. A change to what it shows or allows needs a new `POLICY`.

use super::spec::{Container, Kind};
use super::{Access, CONTROL, WORKSPACE, folder_path};
use crate::base::Result;
use crate::base::container::{self, bind};
use crate::base::keeper::{self, KeeperOptions};
use crate::base::text::shell_word;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// How long a client gets to leave by itself.
const GRACE: Duration = Duration::from_secs(1);

/// A file in the private folder, there once the container runs and so can be removed at the first try.
pub const STARTED: &str = "started";

/// Both engines pass these on from the host or its settings, unless they are set.
const PROXY_VARIABLES: [&str; 5] = [
    "http_proxy",
    "https_proxy",
    "ftp_proxy",
    "all_proxy",
    "no_proxy",
];

pub fn without_proxies() -> impl Iterator<Item = String> {
    PROXY_VARIABLES.iter().flat_map(|name| {
        [
            format!("--env={name}="),
            format!("--env={}=", name.to_uppercase()),
        ]
    })
}

/// Ends in the image, whose entry point is the shell.
pub fn command(
    kind: Kind,
    spec: &Container,
    access: &Access,
    [workspace, private]: [&Path; 2],
    variables: &[(&str, String)],
) -> Result<Command> {
    let (engine, name) = (kind.name(), container::new_name());
    let started = private.join(STARTED);
    let _ = std::fs::remove_file(&started);
    let cleanup = format!(
        "if [ -e {} ]; then {}; else {} fi",
        shell_word(&started.to_string_lossy()),
        container::removal(engine, &name),
        container::late_removal(engine, &name)
    );
    let mut command = keeper::command(
        engine,
        &KeeperOptions {
            grace: GRACE,
            cleanup: Some(cleanup),
            ..KeeperOptions::default()
        },
    );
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
        "--no-healthcheck",
        // The shell ignores SIGTERM, and Podman's removal would wait for it.
        "--stop-timeout=0",
        "--entrypoint=/bin/sh",
    ]);
    command
        .args(["--memory", "--memory-swap"].map(|flag| format!("{flag}={}m", spec.memory_mb)))
        .arg(format!("--pids-limit={}", spec.processes));
    command.args(container::ulimits(engine));
    command.args((!access.network).then_some("--network=none"));
    // Without privileges an engine maps the container's root to the user, who so owns the files.
    let (user, group) = if container::is_rootless(engine) {
        (0, 0)
    } else {
        (
            nix::unistd::getuid().as_raw(),
            nix::unistd::getgid().as_raw(),
        )
    };
    command.arg(format!("--user={user}:{group}"));
    let control = private.join("control");
    for (name, content) in super::accounts(user, group) {
        fs_err::write(control.join(name), content)?;
        command.arg(bind(&control.join(name), &format!("/etc/{name}"), false));
    }
    command.args([
        bind(workspace, WORKSPACE, true),
        bind(&private.join("tmp"), "/tmp", true),
        bind(&control, CONTROL, false),
    ]);
    command.args(
        access
            .mounts
            .iter()
            .map(|(inside, host)| bind(host, inside, false)),
    );
    command.args(
        access
            .folders
            .iter()
            .map(|(variable, host)| bind(host, &folder_path(variable), false)),
    );
    command.args(without_proxies());
    command.args(
        variables
            .iter()
            .map(|(name, value)| format!("--env={name}={value}")),
    );
    command
        .arg(format!("--workdir={WORKSPACE}"))
        .arg("--")
        .arg(&spec.image);
    Ok(command)
}
