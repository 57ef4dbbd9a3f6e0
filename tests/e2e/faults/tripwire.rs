//! Holds a build at a chosen moment, through the library built from `tripwire.c`.

use super::campaign::{BINARY, Campaign};
use crate::support::{Ran, is_alive};
use fastrand::Rng;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Renamed into place, since another run of the tests may be using the old one.
pub fn compiled(source: &str, flags: &[&str]) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/e2e")
        .join(source);
    let output = Path::new(env!("CARGO_TARGET_TMPDIR")).join(source.file_stem().unwrap());
    let draft = output.with_extension(std::process::id().to_string());
    assert!(
        Command::new("cc")
            .arg(source)
            .args(flags)
            .arg("-o")
            .arg(&draft)
            .status()
            .unwrap()
            .success()
    );
    std::fs::rename(draft, &output).unwrap();
    output
}

static LIBRARY: LazyLock<PathBuf> =
    LazyLock::new(|| compiled("faults/tripwire.c", &["-shared", "-fPIC", "-ldl"]));

static STEPS_OF_A_BUILD: LazyLock<i64> = LazyLock::new(|| {
    let campaign = Campaign::new();
    let mut build = Build::start(&campaign, Moment::at(NEVER));
    assert!(!build.is_held());
    let steps = build.get(STEPS);
    build.finish().exits(0);
    assert!(
        steps > 100,
        "the tripwire counted {steps} steps; it needs a binary that is linked to glibc"
    );
    steps
});

/// Parts of paths that are first touched in a stage too short to be hit often by chance.
const CUES: [&str; 12] = [
    "/pipelines/",
    "/demo/rules",
    "/machine.lock",
    "/evidence/deploy",
    "/evidence/warmup",
    "/workspace.tar.gz",
    "/grades/",
    "/demo/corrections/",
    "/restored",
    "/audit.json",
    "/scorecard.json",
    "/claims.json",
];

const NEVER: i64 = 1 << 62;

/// The places of the fields of `wire`.
const STEPS: u64 = 0;
const HOLD_FROM: u64 = 8;
const CLOCK_OFFSET_S: u64 = 16;
const CUE: u64 = 32;
const WIRE_BYTES: u64 = 96;

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    cue: &'static str,
    step: i64,
}

impl Moment {
    pub fn at(step: i64) -> Self {
        Self::after("", step)
    }

    pub fn after(cue: &'static str, step: i64) -> Self {
        Self { cue, step }
    }

    pub fn random(random: &mut Rng) -> Self {
        // A fraction, so that a seed draws the same numbers whatever the count of steps.
        let (fraction, cue) = (random.f64(), random.choice(CUES).unwrap());
        match random.u8(..3) {
            0 => Self::after(cue, 1 + (fraction * 40.0) as i64),
            _ => Self::at(1 + (fraction * *STEPS_OF_A_BUILD as f64) as i64),
        }
    }
}

pub struct Build {
    child: Option<Child>,
    wire: tempfile::NamedTempFile,
}

impl Build {
    pub fn start(campaign: &Campaign, moment: Moment) -> Self {
        let mut build = Self {
            child: None,
            wire: tempfile::NamedTempFile::new().unwrap(),
        };
        build.wire.as_file().set_len(WIRE_BYTES).unwrap();
        build
            .wire
            .as_file()
            .write_all_at(moment.cue.as_bytes(), CUE)
            .unwrap();
        build.set(HOLD_FROM, moment.step);
        let mut command = campaign.command(&["build", "--json"]);
        command
            .env("LD_PRELOAD", &*LIBRARY)
            .env("TRIPWIRE_PROGRAM", &*BINARY)
            .env("TRIPWIRE_FILE", build.wire.path());
        build.child = Some(command.spawn().unwrap());
        build
    }

    /// Returns at the moment, or when the build has ended without coming to it.
    pub fn until(campaign: &Campaign, moment: Moment) -> Self {
        let mut build = Self::start(campaign, moment);
        build.is_held();
        build
    }

    fn get(&self, field: u64) -> i64 {
        let mut bytes = [0; 8];
        self.wire
            .as_file()
            .read_exact_at(&mut bytes, field)
            .unwrap();
        i64::from_ne_bytes(bytes)
    }

    fn set(&self, field: u64, value: i64) {
        self.wire
            .as_file()
            .write_all_at(&value.to_ne_bytes(), field)
            .unwrap();
    }

    pub fn pid(&self) -> u64 {
        self.child.as_ref().unwrap().id().into()
    }

    /// Waits until the build is held or has ended.
    pub fn is_held(&mut self) -> bool {
        let began = Instant::now();
        while self.get(STEPS) < self.get(HOLD_FROM) {
            if !is_alive(self.pid()) {
                return false;
            }
            assert!(
                began.elapsed() < Duration::from_secs(600),
                "the build hangs"
            );
            std::thread::sleep(Duration::from_millis(2));
        }
        true
    }

    pub fn advance(&mut self, steps: i64) {
        self.set(HOLD_FROM, self.get(STEPS) + steps);
        self.is_held();
    }

    pub fn release(&self) {
        self.set(HOLD_FROM, NEVER);
    }

    pub fn shift_clock(&self, seconds: i64) {
        self.set(CLOCK_OFFSET_S, seconds);
    }

    pub fn finish(mut self) -> Ran {
        self.release();
        Ran::wait(self.child.take().unwrap())
    }

    /// The build and every process below it, with their names.
    pub fn tree(&self) -> Vec<(u64, String)> {
        let describe = |entry: std::fs::DirEntry| {
            let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
            let (pid, (name, rest)) = stat
                .split_once(" (")
                .and_then(|(pid, rest)| Some((pid, rest.rsplit_once(") ")?)))?;
            Some((
                pid.parse::<u64>().ok()?,
                name.to_owned(),
                rest.split(' ').nth(1)?.parse::<u64>().ok()?,
            ))
        };
        let all: Vec<_> = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(describe)
            .collect();
        let (mut tree, mut visited) = (vec![(self.pid(), "mmbt".to_owned())], 0);
        while let Some(&(parent, _)) = tree.get(visited) {
            tree.extend(
                all.iter()
                    .filter(|it| it.2 == parent)
                    .map(|(pid, name, _)| (*pid, name.clone())),
            );
            visited += 1;
        }
        tree
    }
}

pub fn send(signal: Signal, pid: u64) {
    let _ = kill(Pid::from_raw(pid as i32), signal);
}

impl Drop for Build {
    fn drop(&mut self) {
        self.release();
        if let Some(child) = &mut self.child {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
