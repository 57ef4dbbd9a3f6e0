//! Whatever happens to any file under `cache/`, the results are the same and no model runs.

use super::campaign::Campaign;
use super::kit::*;
use super::rounds::rounds;
use super::tripwire::{Build, Moment};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

type Files = BTreeMap<PathBuf, Vec<u8>>;

fn damage(path: &Path, now: &Files, earlier: &Files, random: &mut Rng) {
    let mut bytes = now[path].clone();
    let at = random.usize(..bytes.len().max(1));
    std::fs::remove_file(path).unwrap();
    match random.u8(..8) {
        0 => return,
        1 => bytes.truncate(at),
        2 => bytes
            .iter_mut()
            .skip(at)
            .take(1)
            .for_each(|byte| *byte ^= 1),
        3 => bytes[at..].fill(0),
        4 => bytes.extend_from_within(at..),
        5 => bytes = earlier.get(path).cloned().unwrap_or_default(),
        _ => bytes = random.choice(now.values()).unwrap().clone(),
    }
    std::fs::write(path, bytes).unwrap();
}

#[test]
fn any_damage_to_any_file_of_the_cache_is_only_a_miss() {
    rounds(4, |_, random| {
        let mut campaign = Campaign::new();
        campaign.assert_recovers();
        campaign.note_finished_cells();
        let (lab, mut colour) = (&campaign.lab, "blue");
        let earlier = files_under(&lab.path("cache"));
        for _ in 0..8 {
            // The cache comes to hold both graders' verdicts, so a wrong one is there to be served.
            match random.u8(..4) {
                0 => {}
                1 => std::fs::remove_dir_all(lab.path("benchmarks/demo/grades")).unwrap(),
                _ => {
                    colour = if colour == "blue" { "navy" } else { "blue" };
                    lab.write(
                        "rules/suites/own/navy/grade.yaml",
                        format!("checks: [{}]", BLUE.replace("blue", colour)),
                    );
                }
            }
            let (now, share) = (
                files_under(&lab.path("cache")),
                random.choice([0.1, 0.5, 1.0]).unwrap(),
            );
            for path in now.keys() {
                if random.f64() < share {
                    damage(path, &now, &earlier, random);
                }
            }
            let verb = random
                .choice(["plan", "status", "gc", "stop", "plan"])
                .unwrap();
            campaign.mmbt(&[verb]).exits(0);
            campaign.mmbt(&["build", "--no-measure"]).exits(0);
            let navy = if colour == "navy" {
                "pass pass"
            } else {
                "fail pass"
            };
            assert_eq!(
                campaign.verdicts(),
                ["pass pass", "pass pass", "pass pass", navy]
            );
            campaign.mmbt(&["verify"]).exits(0);
        }
    });
}

#[test]
fn a_cache_that_is_deleted_at_any_moment_of_a_build_changes_no_verdict() {
    rounds(4, |_, random| {
        let mut campaign = Campaign::new();
        let build = Build::until(&campaign, Moment::random(random));
        let bin = campaign.lab.outer.path().join("bin");
        let _ = std::fs::rename(campaign.lab.path("cache"), &bin)
            .and_then(|()| std::fs::remove_dir_all(bin));
        let ran = build.finish();
        assert!(matches!(ran.status, Some(0 | 1)), "{}", ran.stderr);
        campaign.assert_production_is_up();
        campaign.assert_recovers();
    });
}

#[test]
fn a_grader_whose_copy_of_the_workspace_is_deleted_gives_no_verdict() {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
    let [started, deleted] = ["started", "deleted"].map(|name| lab.outer.path().join(name));
    let wait = format!(
        "touch {}; until test -e {}; do sleep 0.02; done",
        started.display(),
        deleted.display()
    );
    lab.write(
        GRADER,
        format!("checks: [{{run: '{wait}; grep blue answer.txt'}}]"),
    );
    append(&lab, PIPELINE, "sandbox: none");
    let build = Background::build(&lab);
    crate::support::wait_until("the grader runs", || started.exists());
    let copies = walkdir::WalkDir::new(lab.path("cache"))
        .into_iter()
        .flatten();
    for answer in Vec::from_iter(copies.filter(|entry| entry.file_name() == "answer.txt")) {
        let _ = std::fs::remove_dir_all(answer.path().parent().unwrap());
    }
    std::fs::write(deleted, "").unwrap();
    build.finish().exits(1);
    assert_eq!(measured(&lab), NONE);
    assert_eq!(ending(&lab, "hello"), "pass done");
}
