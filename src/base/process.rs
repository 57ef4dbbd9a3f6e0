//! Finding programs, and finding and ending the processes that they start.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
}

pub fn find_on_path(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    let found = std::env::split_paths(&folders)
        .map(|folder| folder.join(name))
        .find(|path| is_executable(path))?;
    std::path::absolute(found).ok()
}

/// A command that runs this very binary, even if its file was replaced since.
pub fn this_program() -> std::process::Command {
    let mut command = std::process::Command::new("/proc/self/exe");
    std::os::unix::process::CommandExt::arg0(&mut command, "mmbt");
    command
}

/// Moves a child into a session of its own, out of reach of the terminal's signals.
pub fn in_own_session(command: &mut std::process::Command) {
    let detach = || Ok(nix::unistd::setsid().map(drop)?);
    // SAFETY: `setsid` is async-signal-safe.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, detach) };
}

/// Every live process below `root`.
pub fn descendants(root: u32) -> Vec<u32> {
    let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
    for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let pid = entry
            .file_name()
            .to_str()
            .and_then(|name| name.parse().ok());
        if let Some(pid) = pid
            && let Some(parent) = parent_of(pid)
        {
            children.entry(parent).or_default().push(pid);
        }
    }

    let mut found = Vec::new();
    let mut unvisited = vec![root];
    while let Some(pid) = unvisited.pop() {
        let below = children.remove(&pid).unwrap_or_default();
        found.extend(&below);
        unvisited.extend(below);
    }
    found
}

/// The fields of `/proc/PID/stat` from the state on.
fn status_fields(pid: u32) -> Option<Vec<String>> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name before these fields is in brackets and may hold anything.
    let (_, fields) = stat.rsplit_once(')')?;
    Some(fields.split_whitespace().map(str::to_owned).collect())
}

fn parent_of(pid: u32) -> Option<u32> {
    status_fields(pid)?.get(1)?.parse().ok()
}

/// A process, told apart from any later one that gets its id, after a reboot too.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Identity {
    pub pid: u32,
    started: u64,
    boot: u32,
}

impl Identity {
    pub fn of(pid: u32) -> Option<Self> {
        let fields = status_fields(pid)?;
        let is_zombie = fields.first()? == "Z";
        if is_zombie {
            return None;
        }

        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let boot = boot
            .get(..8)
            .and_then(|digits| u32::from_str_radix(digits, 16).ok())
            .unwrap_or_default();
        Some(Self {
            pid,
            started: fields.get(19)?.parse().ok()?,
            boot,
        })
    }

    pub fn is_alive(self) -> bool {
        Self::of(self.pid) == Some(self)
    }
}

/// Each cell in flight holds several files open, and the usual soft limit is only 1,024.
pub fn allow_many_files() {
    use nix::sys::resource::{Resource, getrlimit, setrlimit};
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(1 << 16)), hard);
    }
}

pub fn signal(pid: u32, signal: Signal) {
    let _ = kill(Pid::from_raw(pid as i32), signal);
}
