//! Bubblewrap's command line. A change to what it shows or allows needs a new `POLICY`.

use super::{Access, CONTROL, WORKSPACE, folder_path};
use crate::base::{Error, Result, process};
use std::path::Path;
use std::process::Command;

const SYSTEM: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];

/// What programs need of `/etc`. The rest may hold the host's secrets.
const SETTINGS: [&str; 8] =
    ["alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "fonts", "libreoffice", "mime.types", "python3"];
const NETWORK_SETTINGS: [&str; 5] = ["resolv.conf", "hosts", "ssl/certs", "pki/tls/certs", "pki/ca-trust"];

pub fn command(access: &Access, workspace: &Path, private: &Path) -> Result<Command> {
    let program = process::find_on_path("bwrap").ok_or_else(|| {
        Error::failed("the sandbox cannot start: bubblewrap (`bwrap`) is not on PATH")
            .hint("install the package `bubblewrap`; `sandbox: none` in the pipeline would run the model's commands on this machine, unconfined")
    })?;
    let mut command = Command::new(program);
    // The same user inside, whether or not mmbt runs as root.
    command.args(["--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"]);
    command.args(["--as-pid-1", "--new-session", "--die-with-parent", "--hostname", "sandbox"]);
    for folder in SYSTEM {
        match std::fs::read_link(folder) {
            Ok(target) => command.arg("--symlink").arg(target).arg(folder),
            Err(_) => command.args(["--ro-bind-try", folder, folder]),
        };
    }
    let network_settings = NETWORK_SETTINGS.iter().filter(|_| access.network);
    for path in SETTINGS.iter().chain(network_settings).map(|name| format!("/etc/{name}")) {
        command.args(["--ro-bind-try", &path, &path]);
    }
    let control = private.join("control");
    let mut own_settings = Vec::from(super::accounts(1000, 1000));
    match access.network {
        true => drop(command.arg("--share-net")),
        false => own_settings.push(("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n".to_owned())),
    }
    for (name, content) in own_settings {
        fs_err::write(control.join(name), content)?;
        command.arg("--ro-bind").arg(control.join(name)).arg(format!("/etc/{name}"));
    }
    let hidden = access.hidden.iter().cloned().chain(std::env::home_dir()).filter_map(|path| path.canonicalize().ok());
    for path in
        hidden.filter(|path| SYSTEM.iter().any(|folder| path.starts_with(folder)) && path.components().count() > 3)
    {
        command.arg("--tmpfs").arg(path);
    }
    command.args(["--proc", "/proc", "--dev", "/dev"]);
    command.arg("--bind").arg(private.join("tmp")).arg("/tmp");
    command.arg("--bind").arg(workspace).arg(WORKSPACE);
    command.arg("--ro-bind").arg(control).arg(CONTROL);
    for (inside, host) in &access.mounts {
        command.arg("--ro-bind").arg(host).arg(inside);
    }
    for (variable, host) in &access.folders {
        command.arg("--ro-bind").arg(host).arg(folder_path(variable));
    }
    command.args(["--chdir", WORKSPACE, "--", "/bin/sh"]);
    Ok(command)
}

pub fn failure(said: &str) -> Error {
    Error::failed(format!("the sandbox cannot start: {said}")).hint(
        "bubblewrap needs user namespaces. On Ubuntu 24.04: `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; \
         on older Debian: `sudo sysctl kernel.unprivileged_userns_clone=1`; in a container: start it with `--privileged`. \
         `sandbox: none` in the pipeline would run the model's commands on this machine, unconfined",
    )
}
