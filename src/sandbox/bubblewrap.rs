//! Bubblewrap's command line. A change that would make stored results unfit to compare needs a new
//! `POLICY`.

use super::etc;
use super::layout::{Access, CONTROL, WORKSPACE, folder_path};
use crate::base::text::shell_word;
use crate::base::{Error, Result, process};
use std::path::{Path, PathBuf};
use std::process::Command;

const PROFILE_FILE: &str = "/etc/apparmor.d/mmbt-bwrap";

const SYSTEM: [&str; 7] = [
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
];

pub fn command(access: &Access, workspace: &Path, private: &Path) -> Result<Command> {
    let program = process::find_on_path("bwrap").ok_or_else(|| {
        Error::failed("the sandbox cannot start: bubblewrap (`bwrap`) is not on PATH").hint(
            "install the package `bubblewrap`; `sandbox: none` in the pipeline would run the \
             model's commands on this machine, unconfined",
        )
    })?;

    let mut command = Command::new(program);
    // The same user inside, whether or not mmbt runs as root.
    command.args([
        "--unshare-all",
        "--unshare-user",
        "--uid",
        "1000",
        "--gid",
        "1000",
        "--cap-drop",
        "ALL",
    ]);
    command.args([
        "--as-pid-1",
        "--new-session",
        "--die-with-parent",
        "--hostname",
        "sandbox",
    ]);

    for folder in SYSTEM {
        match std::fs::read_link(folder) {
            Ok(target) => command.arg("--symlink").arg(target).arg(folder),
            Err(_) => command.args(["--ro-bind-try", folder, folder]),
        };
    }
    show_settings(&mut command, access, private)?;
    if access.network {
        command.arg("--share-net");
    }

    // Each tmpfs could take half of the machine's memory, so all but /dev/shm end up read-only.
    let mut read_only = vec![PathBuf::from("/"), PathBuf::from("/dev")];
    if has_mounts_in_etc(access) {
        read_only.push("/etc".into());
    }
    for path in hidden_folders(access) {
        command.arg("--tmpfs").arg(&path);
        // One that a later one covers is out of reach.
        read_only.retain(|covered| !covered.starts_with(&path));
        read_only.push(path);
    }

    command.args(["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/dev/shm"]);
    command.arg("--bind").arg(private.join("tmp")).arg("/tmp");
    command.arg("--bind").arg(workspace).arg(WORKSPACE);
    command
        .arg("--ro-bind")
        .arg(private.join("control"))
        .arg(CONTROL);
    for (inside, host) in &access.mounts {
        command.arg("--ro-bind").arg(host).arg(inside);
    }
    for (variable, host) in &access.folders {
        command
            .arg("--ro-bind")
            .arg(host)
            .arg(folder_path(variable));
    }
    for folder in read_only {
        command.arg("--remount-ro").arg(folder);
    }

    // The shell enters the workspace for each command. It must start even if the model has locked
    // that.
    command.args(["--chdir", "/", "--", "/bin/sh"]);
    Ok(command)
}

/// The folders to keep out of sight that a system folder would otherwise show.
fn hidden_folders(access: &Access) -> impl Iterator<Item = PathBuf> {
    access
        .hidden
        .iter()
        .cloned()
        .chain(std::env::home_dir())
        .filter_map(|path| path.canonicalize().ok())
        .filter(|path| SYSTEM.iter().any(|folder| path.starts_with(folder)))
        .filter(|path| path.components().count() > 3)
}

fn has_mounts_in_etc(access: &Access) -> bool {
    access
        .mounts
        .iter()
        .any(|(inside, _)| Path::new(inside).starts_with("/etc"))
}

fn show_settings(command: &mut Command, access: &Access, private: &Path) -> Result<()> {
    if has_mounts_in_etc(access) {
        // Bubblewrap has to make those mount points, and no other sandbox may find them.
        let private_copy = private.join("etc");
        if !private_copy.exists() {
            etc::copy_to(&private_copy)?;
        }
        command.arg("--bind").arg(private_copy).arg("/etc");
    } else {
        let shared_copy = etc::shared_copy(private.parent().unwrap_or(private))?;
        command.arg("--ro-bind").arg(shared_copy.path()).arg("/etc");
    }

    for folder in etc::MOUNTED
        .map(Path::new)
        .into_iter()
        .chain(etc::data_folders().iter().map(PathBuf::as_path))
    {
        command.arg("--ro-bind-try").args([folder, folder]);
    }
    if access.network {
        for (file, _) in etc::NETWORK_FILES {
            command.args(["--ro-bind-try", file, file]);
        }
    }
    Ok(())
}

/// An AppArmor profile that lets this machine's `bwrap`, and what it starts, make user namespaces.
fn apparmor_profile() -> String {
    // AppArmor knows a program by its path without links.
    let program = process::find_on_path("bwrap").and_then(|path| path.canonicalize().ok());
    let program = program.unwrap_or("/usr/bin/bwrap".into());
    format!(
        "abi <abi/4.0>, profile mmbt-bwrap \"{}\" flags=(unconfined) {{ userns, }}",
        program.display()
    )
}

pub fn failure(said: &str) -> Error {
    let profile = shell_word(&apparmor_profile());
    Error::failed(format!("the sandbox cannot start: {said}")).hint(format!(
        "bubblewrap needs user namespaces. On Ubuntu 24.04, an AppArmor profile allows them for \
         bwrap alone: `echo {profile} | sudo tee {PROFILE_FILE}`, then \
         `sudo apparmor_parser -r {PROFILE_FILE}`. On older Debian: `sudo sysctl \
         kernel.unprivileged_userns_clone=1`. In a container: start it with `--privileged`. \
         `sandbox: none` in the pipeline would run the model's commands on this machine, \
         unconfined"
    ))
}
