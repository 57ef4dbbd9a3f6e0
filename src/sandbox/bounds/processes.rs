//! The processes of a bubblewrap sandbox, seen from outside: how many, how large, and which of them
//! to kill.

use crate::base::process::{self, Identity};
use crate::base::{Context, Error, Result};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The number after `name` in a file of /proc that has one on each line.
pub fn field(text: &str, name: &str) -> u64 {
    let value = text.lines().find_map(|line| line.strip_prefix(name));
    value
        .and_then(|value| value.split_whitespace().next()?.parse().ok())
        .unwrap_or(0)
}

fn text_of(file: PathBuf) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned()
}

/// The oldest comes first.
fn children_of(pid: u32) -> Result<Vec<u32>> {
    let listed = fs_err::read_to_string(format!("/proc/{pid}/task/{pid}/children"))?;
    Ok(listed
        .split_whitespace()
        .filter_map(|child| child.parse().ok())
        .collect())
}

pub struct Process {
    folder: PathBuf,
    parent: u32,
    pub threads: u64,
    /// Pages that it shares with others count in full.
    pub memory_bytes: u64,
}

impl Process {
    pub fn at(folder: PathBuf) -> Self {
        let status = text_of(folder.join("status"));
        let memory_kb =
            field(&status, "RssAnon:") + field(&status, "RssShmem:") + field(&status, "VmSwap:");
        let parent = field(&status, "PPid:") as u32;
        Self {
            folder,
            parent,
            threads: field(&status, "Threads:"),
            memory_bytes: memory_kb << 10,
        }
    }

    /// Its fair share of private and of shared memory. The kernel has to look at every page for
    /// this.
    pub fn exact_memory(&self) -> (u64, u64) {
        let sums = text_of(self.folder.join("smaps_rollup"));
        if sums.is_empty() {
            return (Self::at(self.folder.clone()).memory_bytes, 0);
        }
        let shared_kb = field(&sums, "Pss_Shmem:");
        let private_kb = field(&sums, "Pss:").saturating_sub(field(&sums, "Pss_File:") + shared_kb);
        (
            (private_kb + field(&sums, "SwapPss:")) << 10,
            shared_kb << 10,
        )
    }

    /// With what its children wrote, once they have ended.
    pub fn written_bytes(&self) -> u64 {
        field(&text_of(self.folder.join("io")), "wchar:")
    }

    fn handles(&self) -> impl Iterator<Item = PathBuf> {
        let entries = std::fs::read_dir(self.folder.join("fd"));
        entries
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    }

    pub fn open_files(&self) -> impl Iterator<Item = Metadata> {
        self.handles()
            .filter_map(|handle| std::fs::metadata(handle).ok())
            .filter(Metadata::is_file)
    }

    /// The bytes of each of its `memfd` files, by inode. No other figure counts them unless they
    /// are mapped.
    pub fn memory_files(&self) -> HashMap<u64, u64> {
        let mut sizes = HashMap::new();
        for handle in self.handles() {
            if let Ok(target) = std::fs::read_link(&handle)
                && target.to_string_lossy().starts_with("/memfd:")
                && let Ok(file) = std::fs::metadata(&handle)
            {
                sizes.insert(file.ino(), file.blocks() * 512);
            }
        }
        sizes
    }
}

/// Known by its first process, which adopts every orphan and whose end is the end of all.
pub struct Namespace {
    first: Identity,
}

impl Namespace {
    pub fn below(launcher: u32) -> Result<Self> {
        let our_namespace = fs_err::read_link("/proc/self/ns/pid")?;
        let mut pid = launcher;
        loop {
            let children = children_of(pid).context("cannot watch the sandbox's processes")?;
            let Some(child) = children.first().and_then(|child| Identity::of(*child)) else {
                return Err(Error::failed("the sandbox ended as soon as it had started"));
            };
            if fs_err::read_link(format!("/proc/{}/ns/pid", child.pid))? != our_namespace {
                return Ok(Self { first: child });
            }
            pid = child.pid;
        }
    }

    pub fn path_of(&self, inside: &str) -> PathBuf {
        format!("/proc/{}/root{inside}", self.first.pid).into()
    }

    /// Besides the first.
    pub fn has_processes(&self) -> bool {
        children_of(self.first.pid).is_ok_and(|children| !children.is_empty())
    }

    /// Quick, so that it gets its turn on a machine that a fork bomb keeps busy.
    pub fn process_folders(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.path_of("/proc"))
            .into_iter()
            .flatten()
            .flatten();
        let is_process = |entry: &std::fs::DirEntry| {
            entry
                .file_name()
                .as_encoded_bytes()
                .iter()
                .all(u8::is_ascii_digit)
        };
        entries
            .filter(is_process)
            .map(|entry| entry.path())
            .collect()
    }

    pub fn processes(&self) -> Vec<Process> {
        self.process_folders()
            .into_iter()
            .map(Process::at)
            .collect()
    }

    pub fn kill_all(&self) {
        if self.first.is_alive() {
            self.signal_group(Signal::SIGSTOP);
            process::signal(self.first.pid, Signal::SIGKILL);
        }
    }

    /// Reaches at once all that did not start a process group of their own.
    fn signal_group(&self, signal: Signal) {
        let _ = killpg(Pid::from_raw(self.first.pid as i32), signal);
    }

    /// Stops all processes until the result is dropped, so that none can start another or write
    /// more.
    pub fn pause(&self) -> Paused<'_> {
        const ROUNDS: usize = 20;
        let mut stopped = HashSet::new();
        if !self.first.is_alive() {
            return Paused {
                namespace: self,
                pids: stopped,
            };
        }

        self.signal_group(Signal::SIGSTOP);
        for _ in 0..ROUNDS {
            let known = stopped.len();
            for pid in process::descendants(self.first.pid) {
                if stopped.insert(pid) {
                    process::signal(pid, Signal::SIGSTOP);
                }
            }
            if stopped.len() == known {
                break;
            }
        }
        Paused {
            namespace: self,
            pids: stopped,
        }
    }
}

pub struct Paused<'a> {
    namespace: &'a Namespace,
    pids: HashSet<u32>,
}

impl Paused<'_> {
    /// Kills the branch of processes that carries the load, and spares what started it. So a grader
    /// outlives a program that it runs, and can judge it. Kills nothing, and says so, if the load
    /// is no longer above `least`.
    pub fn kill_heaviest(self, least: u64, weight_of: impl Fn(&Process) -> u64) -> bool {
        let first = self.namespace.first.pid;
        let mut tree = Tree::default();
        for &pid in &self.pids {
            let process = Process::at(Path::new("/proc").join(pid.to_string()));
            tree.children.entry(process.parent).or_default().push(pid);
            tree.weights.insert(pid, weight_of(&process));
        }

        let loads = tree.loads(first);
        if loads[&first] <= least {
            return false;
        }

        let culprit = tree.culprit(first, &loads);
        let mut branches = vec![culprit];
        if culprit == first {
            // Orphans carry the load. The oldest child is the grader, where there is one.
            branches = children_of(first)
                .unwrap_or_default()
                .into_iter()
                .skip(1)
                .collect();
            branches.retain(|child| loads.get(child).is_some_and(|load| *load > 0));
        }

        let victims: Vec<_> = branches
            .into_iter()
            .flat_map(|pid| tree.branch(pid))
            .collect();
        for &pid in &victims {
            process::signal(pid, Signal::SIGKILL);
        }
        drop(self);
        wait_for_the_end_of(victims);
        true
    }
}

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        if !self.namespace.first.is_alive() {
            return;
        }
        for &pid in &self.pids {
            process::signal(pid, Signal::SIGCONT);
        }
        self.namespace.signal_group(Signal::SIGCONT);
    }
}

/// A process that is still dying would count again, and get another one killed.
fn wait_for_the_end_of(victims: Vec<u32>) {
    let deadline = Instant::now() + Duration::from_secs(10);
    for pid in victims {
        while Identity::of(pid).is_some() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

#[derive(Default)]
struct Tree {
    children: HashMap<u32, Vec<u32>>,
    weights: HashMap<u32, u64>,
}

impl Tree {
    fn children_of(&self, pid: u32) -> &[u32] {
        self.children.get(&pid).map_or(&[], Vec::as_slice)
    }

    fn weight_of(&self, pid: u32) -> u64 {
        self.weights.get(&pid).copied().unwrap_or(0)
    }

    /// A process and all below it, each before its children.
    fn branch(&self, top: u32) -> Vec<u32> {
        let mut branch = vec![top];
        let mut next = 0;
        while let Some(&pid) = branch.get(next) {
            branch.extend(self.children_of(pid));
            next += 1;
        }
        branch
    }

    /// The weight of each process's whole branch.
    fn loads(&self, top: u32) -> HashMap<u32, u64> {
        let mut loads = HashMap::new();
        for pid in self.branch(top).into_iter().rev() {
            let below: u64 = self.children_of(pid).iter().map(|child| loads[child]).sum();
            loads.insert(pid, self.weight_of(pid) + below);
        }
        loads
    }

    /// The lowest process whose branch has a third of the load.
    fn culprit(&self, top: u32, loads: &HashMap<u32, u64>) -> u32 {
        let mut culprit = top;
        while let Some(&child) = self
            .children_of(culprit)
            .iter()
            .max_by_key(|child| loads[child])
        {
            if loads[&child] < loads[&top].div_ceil(3) || loads[&child] < self.weight_of(culprit) {
                break;
            }
            culprit = child;
        }
        culprit
    }
}
