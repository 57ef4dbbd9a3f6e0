//! Projects as earlier versions stored them, under `tests/stored/`. Today's mmbt must still accept each.

use super::kit::*;
use crate::publishing::fixtures::{copy, remove};
use crate::support::Lab;
use serde_json::{Value as Json, json};
use std::path::{Path, PathBuf};

pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
pub const HOST: &str = "example";

struct Fixture {
    name: &'static str,
    /// The key of each measurement. A change that needs one of them edited makes users' models run again.
    keys: &'static str,
    /// Each campaign, with its raw and corrected passes, its excluded attempts, and whether it is frozen.
    figures: &'static [(&'static str, u32, u32, u32, bool)],
    /// Those whose graders need no image.
    reproducible: &'static [&'static str],
}

const FIXTURES: [Fixture; 2] = [
    Fixture {
        name: "0.1.0",
        keys: include_str!("keys-0.1.0.txt"),
        figures: &[("local", 2, 4, 2, true), ("remote", 2, 4, 0, true)],
        reproducible: &["local", "remote"],
    },
    Fixture {
        name: "0.1.0-wide",
        keys: include_str!("keys-0.1.0-wide.txt"),
        figures: &[
            ("command", 2, 2, 0, true),
            ("vllm", 1, 1, 0, false),
            ("harbor", 1, 1, 0, true),
            ("faulty", 3, 3, 1, false),
        ],
        reproducible: &["command", "faulty"],
    },
];

pub fn copy_of(name: &str) -> Lab {
    let lab = Lab::empty();
    copy(
        &Path::new(CHECKOUT).join("tests/stored").join(name),
        &lab.root,
    );
    lab
}

fn fixtures() -> impl Iterator<Item = (Fixture, Lab)> {
    let stored = Path::new(CHECKOUT).join("tests/stored");
    assert_eq!(
        std::fs::read_dir(&stored).unwrap().count(),
        FIXTURES.len(),
        "each fixture needs its keys here"
    );
    FIXTURES.into_iter().map(|fixture| {
        let lab = copy_of(fixture.name);
        (fixture, lab)
    })
}

/// A line for each run, benchmark and trial.
pub fn measurement_keys(lab: &Lab) -> String {
    let mut lines = std::collections::BTreeSet::new();
    for (path, bytes) in files_under(&lab.path("benchmarks")) {
        if !path.ends_with("receipt.json") {
            continue;
        }
        let receipt: Json = serde_json::from_slice(&bytes).unwrap();
        let campaign = path
            .strip_prefix(lab.path("benchmarks"))
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .display();
        let [stage, node, key] =
            ["stage", "node", "key"].map(|field| receipt[field].as_str().unwrap());
        if MEASUREMENTS.contains(&stage) {
            lines.insert(format!("{campaign}:{node} {key}\n"));
        }
    }
    lines.into_iter().collect()
}

const MEASUREMENTS: [&str; 3] = ["run", "bench", "trial"];

#[track_caller]
fn assert_holds_its_figures(fixture: &Fixture, lab: &Lab) {
    let verified = lab.mmbt(&["verify", "--strict"]).exits(0);
    for (campaign, raw, corrected, excluded, frozen) in fixture.figures {
        assert_has(&verified.stdout, campaign);
        let card = lab.json(&format!("benchmarks/{campaign}/scorecard.json"));
        let cohort = &card["suites"].as_object().unwrap().values().next().unwrap()["cohorts"][0];
        assert_eq!(
            json!([
                cohort["raw"],
                cohort["corrected"],
                cohort["excluded_attempts"],
                card["preregistration"]["frozen"]
            ]),
            json!([raw, corrected, excluded, frozen]),
            "{campaign}"
        );
    }
}

#[test]
fn a_stored_project_verifies_and_reproduces_as_it_is() {
    for (fixture, lab) in fixtures() {
        assert_holds_its_figures(&fixture, &lab);
        for campaign in fixture.reproducible {
            lab.mmbt(&["reproduce", campaign, "--trust"]).exits(0);
        }
    }
}

#[test]
fn no_measurement_of_a_stored_project_is_stale_with_or_without_its_cache() {
    for (fixture, lab) in fixtures() {
        assert!(
            measurement_keys(&lab) == fixture.keys,
            "the keys in {} are\n{}",
            fixture.name,
            measurement_keys(&lab)
        );
        let [grades, scorecard] = ["grades", "scorecard.json"]
            .map(|output| format!("benchmarks/{}/{output}", fixture.figures[0].0));
        for lost in [&[][..], &[], &["cache"], &["cache", &grades, &scorecard]] {
            for path in lost {
                remove(&lab, path);
            }
            let build = lab.mmbt(&["build", "--no-measure", "--json"]).exits(0);
            let fresh: usize = MEASUREMENTS
                .iter()
                .map(|stage| build.ids(stage, "fresh").len())
                .sum();
            assert_eq!(fresh, fixture.keys.lines().count());
            assert_eq!(
                [build.ids("pin", "built"), build.ids("prepare", "built")],
                [NONE; 2]
            );
            assert_holds_its_figures(&fixture, &lab);
        }
    }
}

#[test]
fn stored_results_that_may_come_from_a_fault_are_named_and_one_command_measures_them_again() {
    let lab = copy_of("0.1.0-wide");
    let build = lab.mmbt(&["build", "--no-measure"]).exits(0);
    for (task, cause) in [
        ("busy", "one failed request"),
        ("cached", "the server left cached tokens out"),
        ("filter", "the server's parser or filter"),
        ("half", "a call was run although"),
        ("no-call", "the server's parser or filter"),
        ("other", "another model answered"),
        ("shared", "other cells had filled"),
        ("tag", "the server's parser or filter"),
        ("twice", "a call that the server sent twice"),
    ] {
        let line = build
            .stderr
            .lines()
            .find(|line| line.contains(&format!("odd/{task}/1")) && line.contains("may be"));
        assert_has(
            line.unwrap_or_else(|| panic!("{task} is not named in:\n{}", build.stderr)),
            cause,
        );
    }
    assert_eq!(
        build.stderr.matches("may come from faults").count(),
        1,
        "{}",
        build.stderr
    );
    build
        .complains("faulty: 9 results")
        .complains("mmbt invalidate faulty --doubtful");

    lab.mmbt(&[
        "invalidate",
        "faulty",
        "--doubtful",
        "--reason",
        "an upgrade",
    ])
    .exits(0)
    .says("9 results");
    let pipeline = lab.read("pipelines/faulty.yaml");
    let old_url = pipeline.split(['[', ']']).nth(1).unwrap();
    lab.edit("pipelines/faulty.yaml", old_url, &lab.server.url());
    lab.server.intercept(super::storing::telling_reply);
    let build = lab.mmbt(&["build", "faulty", "--json"]).exits(0);
    assert_eq!(
        [
            build.ids("run", "built").len(),
            build.ids("run", "fresh").len()
        ],
        [9, 1]
    );
    assert!(
        !build.stderr.contains("may come from faults"),
        "{}",
        build.stderr
    );
    let cohort = &lab.json("benchmarks/faulty/scorecard.json")["suites"]["odd"]["cohorts"][0];
    assert_eq!(
        [&cohort["raw"], &cohort["exclusion_bounds"]["raw"]],
        [&json!(10), &json!([1, 10])]
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn a_stored_project_names_no_real_machine() {
    for (_, lab) in fixtures() {
        assert_eq!(files_holding(&lab.root, CHECKOUT), [] as [PathBuf; 0]);
        let deployments = files_holding(&lab.root, "\"host\":");
        assert!(
            !deployments.is_empty()
                && deployments == files_holding(&lab.root, &format!("\"host\": \"{HOST}\""))
        );
    }
}
