//! Another command, an edit or a jump of the clock, at any moment of a build.

use super::campaign::{CELLS, COPY, Campaign};
use super::kit::*;
use super::rounds::{in_turn, rounds};
use super::tripwire::{Build, Moment};
use crate::support::wait_until;
use std::os::unix::fs::FileExt;
use std::time::Instant;

#[track_caller]
fn assert_was_not_disturbed(campaign: &Campaign) {
    campaign.assert_is_whole();
    campaign.assert_each_stop_had_one_start();
    campaign.assert_each_restore_is_on_record();
    assert_eq!(CELLS.map(|cell| campaign.conversations(cell)), [1; 4]);
}

#[test]
fn a_second_build_or_gc_at_any_moment_disturbs_nothing() {
    rounds(4, |seed, random| {
        let campaign = Campaign::new();
        let first = Build::until(&campaign, Moment::random(random));
        let second = Background::start(&mut campaign.command(&[in_turn(seed, &["build", "gc"])]));
        wait_until("the second waits or has ended", || {
            second.has_ended() || second.stderr().contains("waiting")
        });
        first.finish().exits(0);
        second.finish().exits(0);
        assert_was_not_disturbed(&campaign);
        assert_eq!(
            campaign
                .mmbt(&["build", "--json"])
                .exits(0)
                .with_status("built"),
            NONE
        );
    });
}

#[test]
fn an_edit_at_any_moment_is_taken_whole_or_left_for_the_next_build() {
    // Each keeps the file's size, and makes the task fail.
    let edits = [
        ("input/colour", "blue", "grey"),
        ("key/colour", "blue", "grey"),
        ("prompt.md", "answer.txt", "answer.bak"),
        ("grade.yaml", "answer.txt", "answer.bak"),
    ];
    rounds(4, |seed, random| {
        let (campaign, (file, old, new)) = (Campaign::new(), in_turn(seed, &edits));
        let path = format!("{COPY}/{file}");
        let overwrite = |old: &str, new: &str| {
            let at = campaign.lab.read(&path).find(old).unwrap();
            let file = std::fs::File::options()
                .write(true)
                .open(campaign.lab.path(&path))
                .unwrap();
            file.write_all_at(new.as_bytes(), at as u64).unwrap();
        };
        let build = Build::until(
            &campaign,
            if random.bool() {
                Moment::at(random.i64(1..200))
            } else {
                Moment::random(random)
            },
        );
        overwrite(old, new);
        match build.finish() {
            ran if ran.status == Some(0) => campaign.mmbt(&["verify"]).exits(0),
            ran => ran
                .exits(1)
                .complains("changed during the build")
                .complains(&path),
        };
        campaign.mmbt(&["build"]).exits(0);
        assert_eq!(campaign.verdicts()[2], "fail fail");
        overwrite(new, old);
        campaign.mmbt(&["build"]).exits(0);
        assert_eq!(campaign.verdicts()[2], "pass pass");
        campaign.mmbt(&["verify"]).exits(0);
        assert!(
            campaign.conversations("own/copy/1") <= 2 && campaign.conversations("own/navy/1") == 1
        );
    });
}

#[test]
fn a_clock_that_jumps_at_any_moment_ends_no_cell_and_enters_no_figure() {
    const YEAR_S: i64 = 366 * 86_400;
    rounds(4, |seed, random| {
        let (campaign, moment, began) = (Campaign::new(), Moment::random(random), Instant::now());
        let (build, years) = (
            Build::until(&campaign, moment),
            in_turn(seed, &[-2, 2, -50, 200]),
        );
        let is_before_the_last_cell = CELLS.iter().any(|cell| campaign.conversations(cell) == 0);
        build.shift_clock(years * YEAR_S);
        build.finish().exits(0);
        assert_was_not_disturbed(&campaign);
        for row in campaign.lab.scorecard()["cells"].as_array().unwrap() {
            let is_possible =
                (0.0..began.elapsed().as_secs_f64()).contains(&row["wall_s"].as_f64().unwrap());
            assert!(row["finish"] == "done" && is_possible, "{row}");
        }
        let ledger = campaign.lab.read("benchmarks/demo/ledger.jsonl");
        let last_time = &ledger.rsplit_once("\"at\":\"").unwrap().1[..4];
        let today = humantime::format_rfc3339(std::time::SystemTime::now()).to_string();
        assert!(
            !is_before_the_last_cell || !today.starts_with(last_time),
            "the clock did not jump"
        );

        // It jumps back, and what the cache says of files' times must hide no edit.
        assert_eq!(
            campaign
                .mmbt(&["build", "--json"])
                .exits(0)
                .with_status("built"),
            NONE
        );
        campaign.lab.write(&format!("{COPY}/key/colour"), "grey");
        campaign.mmbt(&["build", "--no-measure"]).exits(0);
        assert_eq!(campaign.verdicts()[2], "fail fail");
    });
}
