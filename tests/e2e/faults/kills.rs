//! `kill -9` at random moments: of the build, of its guardian, or of every process at once.

use super::campaign::{CELLS, Campaign};
use super::rounds::{rounds_while, setting};
use super::tripwire::{Build, Moment, send};
use crate::support::{is_alive, wait_until};
use fastrand::Rng;
use nix::sys::signal::Signal;
use parking_lot::Mutex;
use serde_json::Value as Json;
use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

const STAGES: [&str; 13] = [
    "pin",
    "plan",
    "lease",
    "deploy",
    "warm-up",
    "run",
    "grade",
    "correct",
    "restore",
    "audit",
    "scorecard",
    "seal",
    "recovery",
];

/// From this many kills on, a stage that none of them hit is a failure.
const KILLS_FOR_EVERY_STAGE: u64 = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Victim {
    Build,
    Guardian,
    Tree,
}

/// What is on disk, as far as it tells how far a build has come.
struct Sight {
    events: Vec<Json>,
    journal: Option<Vec<u8>>,
    audit: Option<Vec<u8>>,
    scorecard: Option<Vec<u8>>,
}

impl Sight {
    fn of(campaign: &Campaign) -> Self {
        let ledger = campaign.published("ledger.jsonl").unwrap_or_default();
        let lines = ledger
            .split(|byte| *byte == b'\n')
            .flat_map(serde_json::from_slice::<Json>);
        Self {
            events: lines.map(|mut line| line["event"].take()).collect(),
            journal: campaign.journal(),
            audit: campaign.published("audit.json"),
            scorecard: campaign.published("scorecard.json"),
        }
    }

    /// The nodes of those of `events` that begin an attempt which has not ended.
    fn open<'a>(&self, events: &'a [Json]) -> Vec<&'a str> {
        let has_ended = |begin: &Json| {
            self.events
                .iter()
                .any(|event| event["end"]["attempt"] == begin["attempt"])
        };
        let open = events
            .iter()
            .filter_map(|event| event.get("begin"))
            .filter(|begin| !has_ended(begin));
        open.map(|begin| begin["node"].as_str().unwrap()).collect()
    }
}

/// The stages in hand, judged from the disk. Grading goes on beside runs and the restore.
fn stages(campaign: &Campaign, at_start: &Sight) -> Vec<&'static str> {
    let now = Sight::of(campaign);
    let new = &now.events[at_start.events.len()..];
    let lock =
        std::fs::read_to_string(campaign.lab.path("pipelines/demo.lock")).unwrap_or_default();
    if !now.open(&at_start.events).is_empty()
        || (now.journal.is_some() && now.journal == at_start.journal)
    {
        return vec!["recovery"];
    } else if !["\nmodel:", "\nruntime:", "\nsandbox:"]
        .iter()
        .all(|part| lock.contains(part))
    {
        return vec!["pin"];
    } else if now.events.is_empty() {
        return vec!["plan"];
    }
    let has_begun = |node: &str| new.iter().any(|event| event["begin"]["node"] == node);
    let finished: Vec<_> = CELLS
        .into_iter()
        .filter(|cell| campaign.finished_attempt(cell).is_some())
        .collect();
    let machine = if finished.len() == CELLS.len() {
        now.journal.is_some().then_some("restore")
    } else if has_begun("warmup") {
        Some(if now.open(new).contains(&"warmup") {
            "warm-up"
        } else {
            "run"
        })
    } else {
        Some(if has_begun("deploy") {
            "deploy"
        } else {
            "lease"
        })
    };
    let has = |file: String| campaign.published(&file).is_some();
    let grade = finished
        .iter()
        .any(|cell| !has(format!("grades/{cell}.json")))
        .then_some("grade");
    let is_correcting =
        has("grades/own/navy/1.json".into()) && !has("corrections/shades/own/navy/1.json".into());
    let in_hand: Vec<_> = [machine, grade, is_correcting.then_some("correct")]
        .into_iter()
        .flatten()
        .collect();
    let is_old = |now: &Option<Vec<u8>>, then: &Option<Vec<u8>>| {
        now.is_none() || (now == then && has_begun("deploy"))
    };
    match () {
        () if !in_hand.is_empty() => in_hand,
        () if is_old(&now.audit, &at_start.audit) => vec!["audit"],
        () if is_old(&now.scorecard, &at_start.scorecard) => vec!["scorecard"],
        () => vec!["seal"],
    }
}

/// As a power cut would: none of them sees another die.
fn kill_tree(build: &Build) {
    let mut stopped = Vec::new();
    loop {
        let new: Vec<_> = build
            .tree()
            .into_iter()
            .map(|(pid, _)| pid)
            .filter(|pid| !stopped.contains(pid))
            .collect();
        if new.is_empty() {
            break;
        }
        for pid in new.iter() {
            send(Signal::SIGSTOP, *pid);
        }
        stopped.extend(new);
    }
    stopped
        .iter()
        .rev()
        .for_each(|pid| send(Signal::SIGKILL, *pid));
}

#[derive(Default)]
struct Tally {
    victims: BTreeMap<Victim, u64>,
    stages: BTreeMap<&'static str, u64>,
}

impl Tally {
    fn kills(&self) -> u64 {
        self.victims.values().sum()
    }
}

/// Who was hit and in which stages, unless the build had ended by then.
fn kill_at(
    campaign: &Campaign,
    moment: Moment,
    random: &mut Rng,
) -> Option<(Victim, Vec<&'static str>)> {
    let (choice, delay) = (
        random.u8(..10),
        random
            .bool()
            .then(|| Duration::from_micros(random.u64(..3000))),
    );
    let (at_start, build) = (Sight::of(campaign), Build::until(campaign, moment));
    let guardian = build
        .tree()
        .into_iter()
        .find(|(pid, name)| name == "guardian" && is_alive(*pid));
    if let (0, Some((guardian, _))) = (choice, guardian) {
        let stages = stages(campaign, &at_start);
        send(Signal::SIGKILL, guardian);
        let ran = build.finish();
        assert!(matches!(ran.status, Some(0 | 1)), "{}", ran.stderr);
        campaign.assert_production_is_up();
        return Some((Victim::Guardian, stages));
    }
    // Half of the kills come while the build runs freely, and so between any two instructions.
    if let Some(delay) = delay {
        build.release();
        std::thread::sleep(delay);
    }
    let victim = if choice > 6 {
        Victim::Tree
    } else {
        Victim::Build
    };
    if victim == Victim::Tree {
        kill_tree(&build)
    } else {
        send(Signal::SIGKILL, build.pid())
    }
    wait_until("the build is dead", || !is_alive(build.pid()));
    let (stages, ran) = (stages(campaign, &at_start), build.finish());
    if ran.status.is_some() {
        ran.exits(0);
        return None;
    }
    Some((victim, stages))
}

/// Up to three kills in a row, so that builds which are recovering from one are killed too.
fn round(seed: u64, random: &mut Rng, tally: &Mutex<Tally>) {
    let (mut campaign, mut only_builds_died) = (Campaign::new(), true);
    if random.u8(..5) == 0 {
        campaign.mmbt(&["build", "--suite", "first"]).exits(0);
    }
    for number in 0..random.choice([1, 1, 2, 3]).unwrap() {
        let moment = if number > 0 && random.bool() {
            Moment::at(random.i64(1..200))
        } else {
            Moment::random(random)
        };
        let (waits_for_the_guardian, hit) = (random.bool(), kill_at(&campaign, moment, random));
        println!("seed {seed}: {moment:?} hit {hit:?}");
        campaign.note_finished_cells();
        let Some((victim, stages)) = hit else {
            continue;
        };
        only_builds_died &= victim == Victim::Build;
        if only_builds_died && waits_for_the_guardian {
            wait_until("the guardian has closed the lease", || {
                campaign.journal().is_none()
            });
            campaign.assert_production_is_up();
        }
        let mut tally = tally.lock();
        *tally.victims.entry(victim).or_default() += 1;
        for stage in stages {
            *tally.stages.entry(stage).or_default() += 1;
        }
    }
    campaign.assert_recovers();
    campaign.assert_each_restore_is_on_record();
    if only_builds_died {
        campaign.assert_each_stop_had_one_start();
    }
}

#[test]
fn after_kill_9_at_any_moment_a_build_completes_and_nothing_finished_is_lost_or_run_twice() {
    let (wanted, tally) = (
        setting("MMBT_FAULT_KILLS").unwrap_or(24),
        Mutex::new(Tally::default()),
    );
    rounds_while(
        |_| tally.lock().kills() < wanted,
        |seed, random| round(seed, random, &tally),
    );
    let tally = tally.into_inner();
    let by_stage = STAGES
        .map(|stage| format!("{stage} {}", tally.stages.get(stage).unwrap_or(&0)))
        .join(", ");
    // Written past the test runner's capture, which would hide it.
    let _ = writeln!(
        std::io::stderr(),
        "{} kills, {:?}; by stage: {by_stage}",
        tally.kills(),
        tally.victims
    );
    assert!(
        wanted < KILLS_FOR_EVERY_STAGE || tally.stages.len() == STAGES.len(),
        "a stage was never hit"
    );
}
