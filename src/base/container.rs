//! Containers and their images, through the `docker` or `podman` command.

use super::text::last_lines;
use super::{Error, Result, console, process};
use std::process::{Command, Stdio};

/// Docker, unless only Podman is there.
pub fn installed() -> &'static str {
    if process::find_on_path("docker").is_none() && process::find_on_path("podman").is_some() {
        "podman"
    } else {
        "docker"
    }
}

fn ask(engine: &str, arguments: &[&str]) -> Result<String> {
    ask_into(engine, arguments, Stdio::piped())
}

fn ask_into(engine: &str, arguments: &[&str], stdout: Stdio) -> Result<String> {
    let absent = |error| {
        Error::failed(format!("cannot run {engine}: {error}"))
            .hint(format!("install {engine}, and let this user use it"))
    };
    let output = Command::new(engine)
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(stdout)
        .output()
        .map_err(absent)?;
    if !output.status.success() {
        let complaint = last_lines(&String::from_utf8_lossy(&output.stderr), 5);
        let arguments = arguments.join(" ");
        return Err(Error::failed(format!(
            "`{engine} {arguments}` failed: {complaint}"
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub fn version(engine: &str) -> Result<String> {
    let format = if engine == "podman" {
        "{{.Client.Version}}"
    } else {
        "{{.Server.Version}}"
    };
    ask(engine, &["version", "--format", format])
}

/// Whether the engine runs containers without the host's root.
pub fn is_rootless(engine: &str) -> bool {
    static DOCKER: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    let docker = || {
        ask("docker", &["info", "--format", "{{.SecurityOptions}}"])
            .is_ok_and(|options| options.contains("rootless"))
    };
    !nix::unistd::getuid().is_root() && (engine == "podman" || *DOCKER.get_or_init(docker))
}

/// The id of an image that is on this machine. Podman leaves out the `sha256:`.
fn id_of(engine: &str, image: &str) -> Result<String> {
    let id = ask(
        engine,
        &["image", "inspect", "--format", "{{.Id}}", "--", image],
    )?;
    Ok(format!("sha256:{}", id.trim_start_matches("sha256:")))
}

/// A name for an image that no later push can change: its registry's digest as typed, or else its
/// id. A bare name is never pulled, since it may mean an image that was to be built here.
pub fn pin(engine: &str, image: &str) -> Result<String> {
    if image.contains("@sha256:") || image.starts_with("sha256:") {
        return Ok(image.to_owned());
    }
    id_of(engine, image).map_err(|error| {
        let hint = error.hint.clone().unwrap_or(format!(
            "build or pull {image} first, or name it as REPOSITORY@sha256:DIGEST"
        ));
        error.hint(hint)
    })
}

/// Makes sure that a pinned image is on this machine.
pub fn obtain(engine: &str, pinned: &str) -> Result<()> {
    match id_of(engine, pinned) {
        Err(error) if error.hint.is_none() && pinned.contains('@') => {
            console::say(format_args!("pulling {pinned}"));
            ask(engine, &["pull", "--quiet", "--", pinned]).map(drop)
        }
        Err(error) if error.hint.is_none() => Err(error.hint(
            "load the pinned image, as `mmbt pull --images` does, or move the pin with `mmbt pin`",
        )),
        found => found.map(drop),
    }
}

/// Whether an image is on this machine. An engine that cannot be run is an error.
pub fn has(engine: &str, image: &str) -> Result<bool> {
    if id_of(engine, image).is_ok() {
        return Ok(true);
    }
    version(engine)?;
    Ok(false)
}

/// Writes an image as a tar archive. Saved by its id, it has no tags.
pub fn save(engine: &str, id: &str, to: &std::fs::File) -> Result<()> {
    ask_into(engine, &["save", "--", id], to.try_clone()?.into()).map(drop)
}

pub fn load(engine: &str, archive: &std::path::Path) -> Result<()> {
    ask(
        engine,
        &["load", "--quiet", "--input", &archive.to_string_lossy()],
    )
    .map(drop)
}

/// As root, Podman asks for a million files and processes, and fails where the machine allows
/// fewer.
pub fn ulimits(engine: &str) -> Vec<String> {
    use nix::sys::resource::{Resource, getrlimit};
    if engine != "podman" {
        return Vec::new();
    }

    let limits = [
        ("nofile", Resource::RLIMIT_NOFILE),
        ("nproc", Resource::RLIMIT_NPROC),
    ];
    let mut flags = Vec::new();
    for (name, resource) in limits {
        if let Ok((_, hard)) = getrlimit(resource) {
            flags.push(format!("--ulimit={name}={}", hard.min(1 << 14)));
        }
    }
    flags
}

/// A name for a container that no other has.
pub fn new_name() -> String {
    format!("mmbt-{}-{:08x}", std::process::id(), fastrand::u32(..))
}

/// A shell command that removes a container, running or not, and the volumes that its image made
/// for it.
pub fn removal(engine: &str, name: &str) -> String {
    format!("{engine} rm --force --volumes {name} >/dev/null 2>&1")
}

/// Like `removal`, for a container that may not exist yet: an engine goes on creating one after
/// its client is gone. The tries come later, in the background.
pub fn late_removal(engine: &str, name: &str) -> String {
    format!(
        "for s in 1 2 4 8; do sleep $s; {}; done >/dev/null 2>&1 &",
        removal(engine, name)
    )
}

/// A container with a bind mount needs this flag. SELinux would keep it from the mounted files, and
/// the other way in, a label on the mount, would relabel the user's own folders for good.
pub const WITHOUT_LABELS: &str = "--security-opt=label=disable";

/// A bind mount's flag. Its fields are CSV, so a path with a comma or a quote needs quoting.
pub fn bind(host: &std::path::Path, inside: &str, writable: bool) -> String {
    let source = csv_field(format!("source={}", host.display()));
    let target = csv_field(format!("target={inside}"));
    let access = if writable { "" } else { ",readonly" };
    format!("--mount=type=bind,{source},{target}{access}")
}

fn csv_field(field: String) -> String {
    if field.contains([',', '"']) {
        format!("\"{}\"", field.replace('"', "\"\""))
    } else {
        field
    }
}
