//! One look at a sandbox after another, and what follows when it is over a bound.

use super::defaults::{self, MB};
use super::disk::{self, Amount, Cuts, Disk};
use super::processes::{Namespace, Paused, Process};
use crate::base::Result;
use crate::base::process::{self, Identity};
use crate::base::text::count;
use crate::sandbox::kind::Kind;
use crate::sandbox::spec::Spec;
use nix::sys::signal::Signal;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

/// A command that passes its bounds more often than this loses the whole sandbox.
const MAX_STRIKES: u32 = 25;

/// About the fastest that a sandbox can grow in a second. They say how soon the next look is due.
const BYTES_PER_S: f64 = 4e9;
const PROCESSES_PER_S: f64 = 20_000.0;
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

const SHARED_MEMORY: &str = "/dev/shm";

/// When any sandbox's inspector last found the disk full.
static LAST_FULL: Mutex<Option<Instant>> = Mutex::new(None);

pub fn was_disk_full_since(moment: Instant) -> bool {
    LAST_FULL.lock().is_some_and(|last| last >= moment)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    Memory,
    Processes,
    Disk,
}

impl Bound {
    /// Its key in a pipeline's `sandbox`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Memory => "memory_mb",
            Self::Processes => "processes",
            Self::Disk => "disk_mb",
        }
    }
}

pub struct Overrun {
    pub bound: Bound,
    pub value: u64,
    pub note: String,
}

enum Shell {
    /// Before the first command, and once it was ended.
    Absent,
    Bubblewrap(Namespace),
    /// By its keeper. The engine bounds its memory and processes.
    Container(Identity),
}

pub struct Inspector {
    spec: Spec,
    shell: Shell,
    has_ended_shell: bool,
    strikes: u32,
    overruns: Vec<Overrun>,
    began: SystemTime,
    command_began: SystemTime,
    next_process_check: Instant,
    /// The workspace and `/tmp`, which are on one disk.
    folders: [PathBuf; 2],
    /// What the folders held at the start.
    given: Amount,
    /// What they held besides, at the last survey.
    held: Amount,
    /// All that the disk has lost since then, to any writer. So the sandbox cannot have grown by
    /// much more.
    lost: Amount,
    disk: Disk,
    earliest_survey: Instant,
    latest_survey: Instant,
}

impl Inspector {
    pub fn new(spec: &Spec, folders: [PathBuf; 2]) -> Self {
        let now = Instant::now();
        let mut inspector = Self {
            spec: spec.clone(),
            shell: Shell::Absent,
            has_ended_shell: false,
            strikes: 0,
            overruns: Vec::new(),
            began: SystemTime::now(),
            command_began: SystemTime::now(),
            next_process_check: now,
            given: disk::usage_of(&folders[..1]),
            held: Amount::default(),
            lost: Amount::default(),
            disk: Disk::of(&folders[1]),
            folders,
            earliest_survey: now,
            latest_survey: now,
        };
        inspector.plan_next_survey(now.elapsed());
        inspector
    }

    fn memory_mb(&self) -> u64 {
        self.spec
            .bounds
            .memory_mb
            .map_or_else(|| *defaults::MEMORY_MB, u64::from)
    }

    fn max_processes(&self) -> u64 {
        self.spec
            .bounds
            .processes
            .map_or_else(|| *defaults::PROCESSES, u64::from)
    }

    fn disk_bytes(&self) -> u64 {
        self.spec
            .bounds
            .disk_mb
            .map_or(defaults::DISK_MB, u64::from)
            * MB
    }

    pub fn attach(&mut self, launcher: u32) -> Result<()> {
        self.shell = match self.spec.kind {
            Kind::Bubblewrap => Shell::Bubblewrap(Namespace::below(launcher)?),
            _ => Identity::of(launcher).map_or(Shell::Absent, Shell::Container),
        };
        Ok(())
    }

    /// Says whether the shell was ended since the last command began.
    pub fn begin_command(&mut self) -> bool {
        self.strikes = 0;
        self.command_began = SystemTime::now();
        std::mem::take(&mut self.has_ended_shell)
    }

    pub fn take_overruns(&mut self) -> Vec<Overrun> {
        std::mem::take(&mut self.overruns)
    }

    /// Whether something may be running besides the shell.
    pub fn has_processes(&self) -> bool {
        match &self.shell {
            Shell::Absent => false,
            Shell::Bubblewrap(namespace) => namespace.has_processes(),
            Shell::Container(keeper) => keeper.is_alive(),
        }
    }

    /// How long a command in an idle sandbox can go unwatched.
    pub fn grace(&self) -> Duration {
        let room = self
            .disk
            .allowance(self.disk_bytes(), self.held)
            .minus(self.held);
        time_to_use(room.bytes.min(self.memory_mb() * MB), self.max_processes()) / 2
    }

    /// Whether there is nothing to look at, at the cost of a few system calls.
    pub fn is_quiet(&mut self) -> bool {
        self.overruns.is_empty()
            && !self.has_processes()
            && !self.is_survey_due()
            && !self.is_process_check_due()
    }

    pub fn inspect(&mut self) {
        if self.is_process_check_due() {
            self.check_processes();
        }
        if self.is_survey_due() && Instant::now() >= self.earliest_survey {
            self.survey_disk();
        }
    }

    /// What a command leaves behind is judged before the next one starts.
    pub fn inspect_at_end(&mut self) {
        self.check_processes();
        if self.is_survey_due() {
            self.survey_disk();
        }
    }

    fn is_process_check_due(&self) -> bool {
        let Shell::Bubblewrap(namespace) = &self.shell else {
            return false;
        };
        Instant::now() >= self.next_process_check
            && (namespace.has_processes() || shared_bytes(namespace) > 0)
    }

    fn check_processes(&mut self) {
        let Shell::Bubblewrap(namespace) = &self.shell else {
            return;
        };
        let began = Instant::now();
        self.next_process_check = began;

        let folders = namespace.process_folders();
        if folders.len() as u64 > self.max_processes() {
            return self.limit_processes();
        }
        let processes: Vec<_> = folders.into_iter().map(Process::at).collect();
        let threads: u64 = processes.iter().map(|process| process.threads).sum();
        let Some(spare_threads) = self.max_processes().checked_sub(threads) else {
            return self.limit_processes();
        };

        let bound = self.memory_mb() * MB;
        let in_files = shared_bytes(namespace);
        let memory_files: HashMap<_, _> =
            processes.iter().flat_map(Process::memory_files).collect();
        let in_all_files = in_files + memory_files.values().sum::<u64>();
        let Some(spare_bytes) = bound.checked_sub(memory_of(&processes, in_all_files, bound))
        else {
            return self.limit_memory(in_files);
        };

        let cost = began.elapsed().min(LONGEST_PAUSE);
        self.next_process_check =
            Instant::now() + time_to_use(spare_bytes, spare_threads).max(cost);
    }

    fn limit_processes(&mut self) {
        let Shell::Bubblewrap(namespace) = &self.shell else {
            return;
        };
        let bound = self.max_processes();
        if namespace
            .pause()
            .kill_heaviest(bound / 2, |process| process.threads)
        {
            self.record_overrun(
                Bound::Processes,
                bound,
                format!("over the limit of {bound} processes and threads: some were killed"),
            );
        }
    }

    fn limit_memory(&mut self, in_files: u64) {
        let Shell::Bubblewrap(namespace) = &self.shell else {
            return;
        };
        let bound_mb = self.memory_mb();
        let half = bound_mb * MB / 2;
        let over = format!("over the limit of {bound_mb} MB of memory");
        let paused = namespace.pause();

        if in_files > half {
            let excess = Amount {
                bytes: in_files - half,
                entries: 0,
            };
            let cuts = disk::make_room(
                &[namespace.path_of(SHARED_MEMORY)],
                excess,
                [self.command_began, self.began],
            );
            let outcome = self.kill_writer(paused, &cuts);
            self.record_overrun(
                Bound::Memory,
                bound_mb,
                format!("{over}, with {SHARED_MEMORY}: {outcome}"),
            );
        } else if paused.kill_heaviest(half / 2, memory_held_by) {
            self.record_overrun(
                Bound::Memory,
                bound_mb,
                format!("{over}: the process that took the most was killed"),
            );
        }
    }

    fn is_survey_due(&mut self) -> bool {
        let disk = Disk::of(&self.folders[1]);
        self.lost = self.lost.plus(self.disk.free.minus(disk.free));
        self.disk = disk;
        if disk.free.bytes < MB || disk.free.entries == 0 {
            *LAST_FULL.lock() = Some(Instant::now());
        }

        let could_be_over = self
            .held
            .plus(self.lost)
            .exceeds(disk.allowance(self.disk_bytes(), self.held));
        could_be_over || Instant::now() >= self.latest_survey
    }

    /// Some surveys come unprompted, since others may free room as fast as this sandbox takes it.
    fn plan_next_survey(&mut self, cost: Duration) {
        let time_to_fill = Duration::from_secs_f64(self.disk_bytes() as f64 / BYTES_PER_S);
        self.earliest_survey = Instant::now() + cost.min(LONGEST_PAUSE);
        self.latest_survey = Instant::now() + time_to_fill.max(cost * 50);
    }

    fn survey_disk(&mut self) {
        let began = Instant::now();
        let named = disk::usage_of(&self.folders).minus(self.given);
        let held = named.plus(self.nameless_files());
        self.plan_next_survey(began.elapsed());

        let has_grown = held.exceeds(self.held);
        self.held = held;
        self.lost = Amount::default();
        let allowance = Disk::of(&self.folders[1]).allowance(self.disk_bytes(), held);
        if has_grown && held.exceeds(allowance) {
            self.limit_disk(allowance);
        }
    }

    /// Temporary files that were removed, and are still open.
    fn nameless_files(&self) -> Amount {
        let Shell::Bubblewrap(namespace) = &self.shell else {
            return Amount::default();
        };
        let Ok(folder) = self.folders[1].metadata() else {
            return Amount::default();
        };

        let mut blocks = HashMap::new();
        for process in namespace.processes() {
            for file in process
                .open_files()
                .filter(|file| file.nlink() == 0 && file.dev() == folder.dev())
            {
                blocks.insert(file.ino(), file.blocks());
            }
        }
        Amount {
            bytes: blocks.values().sum::<u64>() * 512,
            entries: 0,
        }
    }

    fn limit_disk(&mut self, allowance: Amount) {
        let over = if self.held.entries > allowance.entries {
            format!("{} files", allowance.entries)
        } else {
            format!("{} MB", allowance.bytes / MB)
        };

        let paused = match &self.shell {
            Shell::Bubblewrap(namespace) => Some(namespace.pause()),
            _ => None,
        };
        // With some room to go on.
        let target = allowance.minus(allowance.divided_by(4));
        let excess = disk::usage_of(&self.folders)
            .minus(self.given)
            .minus(target);
        let cuts = disk::make_room(&self.folders, excess, [self.command_began, self.began]);
        self.held = disk::usage_of(&self.folders).minus(self.given);

        let outcome = paused.map_or_else(
            || describe(&cuts, false),
            |paused| self.kill_writer(paused, &cuts),
        );
        self.record_overrun(
            Bound::Disk,
            allowance.bytes / MB,
            format!("over the limit of {over} on disk: {outcome}"),
        );
    }

    /// Says what was cut and killed.
    fn kill_writer(&self, paused: Paused, cuts: &Cuts) -> String {
        let weight_of = |process: &Process| {
            let holds_a_cut_file = process
                .open_files()
                .any(|file| file.nlink() == 0 || cuts.inodes.contains(&file.ino()));
            // One that writes file after file may hold none of them.
            if holds_a_cut_file || self.strikes > 0 {
                process.written_bytes()
            } else {
                0
            }
        };
        describe(cuts, paused.kill_heaviest(MB, weight_of))
    }

    fn record_overrun(&mut self, bound: Bound, value: u64, what: String) {
        // The last of a kind says how things stand.
        self.overruns.retain(|overrun| overrun.bound != bound);
        self.overruns.push(Overrun {
            bound,
            value,
            note: format!("[the sandbox went {what}]"),
        });
        self.strikes += 1;

        match &self.shell {
            Shell::Bubblewrap(namespace) if self.strikes > MAX_STRIKES => namespace.kill_all(),
            // A container's processes are out of reach one by one, so one that goes on writing ends
            // them all.
            Shell::Container(keeper) if self.strikes > 1 && keeper.is_alive() => {
                process::signal(keeper.pid, Signal::SIGTERM)
            }
            _ => return,
        }
        self.shell = Shell::Absent;
        self.has_ended_shell = true;
    }
}

fn time_to_use(bytes: u64, processes: u64) -> Duration {
    let seconds = (bytes as f64 / BYTES_PER_S).min(processes as f64 / PROCESSES_PER_S);
    Duration::from_secs_f64(seconds).min(LONGEST_PAUSE)
}

fn shared_bytes(namespace: &Namespace) -> u64 {
    let disk = Disk::of(&namespace.path_of(SHARED_MEMORY));
    disk.size.minus(disk.free).bytes
}

fn memory_held_by(process: &Process) -> u64 {
    process.memory_bytes + process.memory_files().values().sum::<u64>()
}

/// `in_files` is what /dev/shm and `memfd` files hold, which processes may have mapped too. Exact
/// only where it is over `bound`.
fn memory_of(processes: &[Process], in_files: u64, bound: u64) -> u64 {
    let at_most = in_files
        + processes
            .iter()
            .map(|process| process.memory_bytes)
            .sum::<u64>();
    if at_most <= bound {
        return at_most;
    }

    let mut private = 0;
    let mut shared = 0;
    for (private_bytes, shared_bytes) in processes.iter().map(Process::exact_memory) {
        private += private_bytes;
        shared += shared_bytes;
    }
    private + shared.max(in_files)
}

fn describe(cuts: &Cuts, has_killed: bool) -> String {
    let mut parts = Vec::new();
    if has_killed {
        parts.push("killed the process that wrote the most".to_owned());
    }
    if cuts.shortened > 0 {
        let files = count(cuts.shortened, "file");
        parts.push(format!(
            "cut {files} to {} KB ({})",
            disk::KEPT_BYTES >> 10,
            cuts.names.join(", ")
        ));
    }
    if cuts.removed > 0 {
        parts.push(format!(
            "removed the newest {}",
            count(cuts.removed, "file")
        ));
    }
    if parts.is_empty() {
        "nothing was cut".to_owned()
    } else {
        parts.join("; ")
    }
}
