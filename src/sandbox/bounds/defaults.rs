//! The bounds of a sandbox whose pipeline sets none. They are generous, and lower only where one
//! cell could otherwise take most of what mmbt may have.

use nix::sys::resource::{Resource, getrlimit};
use std::path::Path;
use std::sync::LazyLock;

pub const MB: u64 = 1 << 20;
pub const DISK_MB: u64 = 8192;

pub static MEMORY_MB: LazyLock<u64> = LazyLock::new(|| {
    let mut limits = cgroup_limits("memory", &["memory.max", "memory.limit_in_bytes"]);
    let meminfo = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
    limits.push(super::processes::field(&meminfo, "MemTotal:") << 10);
    share_of(limits, 2, 8192 * MB) / MB
});

pub static PROCESSES: LazyLock<u64> = LazyLock::new(|| {
    let mut limits = cgroup_limits("pids", &["pids.max"]);
    for file in ["/proc/sys/kernel/pid_max", "/proc/sys/kernel/threads-max"] {
        if let Some(limit) = number_in(Path::new(file)) {
            limits.push(limit);
        }
    }
    if let Ok((soft, _)) = getrlimit(Resource::RLIMIT_NPROC) {
        limits.push(soft);
    }
    share_of(limits, 4, 2048)
});

fn share_of(limits: Vec<u64>, divisor: u64, most: u64) -> u64 {
    limits
        .into_iter()
        .filter(|limit| *limit > 0)
        .map(|limit| limit / divisor)
        .fold(most, u64::min)
}

fn number_in(file: &Path) -> Option<u64> {
    std::fs::read_to_string(file).ok()?.trim().parse().ok()
}

/// Of this process's cgroup and those above it, as a container, a cluster's job or a login session
/// has them.
fn cgroup_limits(controller: &str, files: &[&str]) -> Vec<u64> {
    let mut limits = Vec::new();
    for line in std::fs::read_to_string("/proc/self/cgroup")
        .unwrap_or_default()
        .lines()
    {
        let [_, controllers, group] = line.splitn(3, ':').collect::<Vec<_>>()[..] else {
            continue;
        };
        // Version 2 names no controller.
        if !controllers.is_empty() && controllers != controller {
            continue;
        }

        for folder in Path::new(group.trim_start_matches('/')).ancestors() {
            let folder = Path::new("/sys/fs/cgroup").join(controllers).join(folder);
            limits.extend(
                files
                    .iter()
                    .filter_map(|name| number_in(&folder.join(name))),
            );
        }
    }
    limits
}
