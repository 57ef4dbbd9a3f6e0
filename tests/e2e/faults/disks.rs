//! A disk that fills up or turns read-only. It is a small tmpfs, in a mount namespace of the test's own.

use super::campaign::{COPY, Campaign};
use super::kit::*;
use super::namespaces::{Mount, in_namespaces};
use super::rounds::{in_turn, rounds};
use super::tripwire::{Build, Moment};
use crate::support::{Lab, Ran};
use std::io::Write;
use std::path::Path;

const DISK_BYTES: u64 = 16 << 20;

/// Under the project and the state folder.
fn small_disk(lab: &Lab) -> Mount {
    Mount::tmpfs(lab.outer.path(), DISK_BYTES)
}

fn fill(disk: &Path, bytes_left: u64) {
    let size = nix::sys::statvfs::statvfs(disk).map(|disk| disk.blocks() * disk.fragment_size());
    assert_eq!(size, Ok(DISK_BYTES), "this is not the test's own disk");
    let mut ballast = std::fs::File::create(disk.join("ballast")).unwrap();
    while ballast.write_all(&[1; 64 << 10]).is_ok() {}
    ballast
        .set_len(ballast.metadata().unwrap().len() - bytes_left)
        .unwrap();
}

fn free(disk: &Path) {
    let _ = std::fs::remove_file(disk.join("ballast"));
}

#[track_caller]
fn assert_ends_well_or_says(ran: Ran, cause: &str) {
    if ran.status != Some(0) {
        ran.exits(1).complains(cause);
    }
}

#[test]
fn a_disk_that_fills_at_any_moment_changes_no_verdict_and_production_comes_back() {
    in_namespaces(
        "a_disk_that_fills_at_any_moment_changes_no_verdict_and_production_comes_back",
        || {
            rounds(8, |seed, random| {
                let lab = Lab::empty();
                let (disk, is_brief) = (small_disk(&lab), seed % 2 == 1);
                let mut campaign = Campaign::in_lab(lab);
                if is_brief {
                    // Nothing can tell that a disk was full while a command ran, if it has room again by the end.
                    campaign
                        .lab
                        .task("own/copy", &format!("own/copy\n{WRITE_BLUE}"), BLUE);
                }
                let mut build = Build::until(&campaign, Moment::random(random));
                fill(&disk.0, random.choice([0, 0, 4096, 16_384]).unwrap());
                if is_brief {
                    build.advance(random.i64(1..60));
                    free(&disk.0);
                }
                assert_ends_well_or_says(build.finish(), "space left");
                campaign.assert_production_is_up();
                free(&disk.0);
                campaign.assert_recovers();
                campaign.assert_each_stop_had_one_start();
            });
        },
    );
}

#[test]
fn a_command_that_meets_a_full_disk_is_not_held_against_the_model() {
    in_namespaces(
        "a_command_that_meets_a_full_disk_is_not_held_against_the_model",
        || {
            let lab = Lab::empty();
            let disk = small_disk(&lab);
            let needs_room = "head -c 3000000 /dev/zero > /tmp/large || { rm /tmp/large; exit 1; }";
            lab.task(
                "own/hello",
                &format!("bash {needs_room}; echo blue > answer.txt"),
                BLUE,
            );
            lab.pipeline("suites: {own: {n: 1}}");
            let (gate, build) = (
                Gate::before(&lab, |request| request.is_task()),
                Background::build(&lab),
            );
            gate.wait();
            fill(&disk.0, 200_000);
            gate.open();
            build.finish().exits(1).complains("space left");
            free(&disk.0);
            lab.build();
            assert_eq!(ending(&lab, "hello"), "pass done");

            // This grader leaves its file, and there is room enough for it to start.
            lab.write(GRADER, "checks: [{run: head -c 3000000 /dev/zero > large}]");
            fill(&disk.0, 2_000_000);
            lab.mmbt(&["build"]).exits(1).complains("space left");
            free(&disk.0);
            assert_eq!(measured(&lab), NONE);
            assert_eq!(ending(&lab, "hello"), "pass done");
        },
    );
}

#[test]
fn a_folder_that_turns_read_only_at_any_moment_changes_no_verdict_and_production_comes_back() {
    let name =
        "a_folder_that_turns_read_only_at_any_moment_changes_no_verdict_and_production_comes_back";
    in_namespaces(name, || {
        rounds(6, |seed, random| {
            let lab = Lab::empty();
            let _disk = small_disk(&lab);
            let mut campaign = Campaign::in_lab(lab);
            let folders = [
                "cache",
                "benchmarks",
                "pipelines",
                "../home",
                ".",
                "benchmarks/demo/evidence",
            ];
            let folder = campaign.lab.path(in_turn(seed, &folders));
            std::fs::create_dir_all(&folder).unwrap();
            let build = Build::until(&campaign, Moment::random(random));
            let read_only = Mount::read_only(&folder);
            assert_ends_well_or_says(build.finish(), "ead-only");
            campaign.assert_production_is_up();
            drop(read_only);
            campaign.assert_recovers();
            // A state folder that cannot be written cannot say that production was started.
            if !folder.ends_with("home") {
                campaign.assert_each_stop_had_one_start();
            }
        });
    });
}

#[test]
fn a_workspace_that_turns_read_only_is_not_held_against_the_model() {
    in_namespaces(
        "a_workspace_that_turns_read_only_is_not_held_against_the_model",
        || {
            let lab = Lab::empty();
            let _disk = small_disk(&lab);
            lab.task("own/hello", WRITE_BLUE, BLUE);
            lab.pipeline("suites: {own: {n: 1}}");
            let (gate, build) = (
                Gate::before(&lab, |request| request.is_task()),
                Background::build(&lab),
            );
            gate.wait();
            let read_only = Mount::read_only(&lab.path("cache"));
            gate.open();
            build.finish().exits(1).complains("ead-only");
            drop(read_only);
            lab.build();
            assert_eq!(ending(&lab, "hello"), "pass done");
        },
    );
}

#[test]
fn a_read_only_project_can_be_verified_and_planned() {
    in_namespaces("a_read_only_project_can_be_verified_and_planned", || {
        let lab = Lab::empty();
        let _disk = small_disk(&lab);
        let mut campaign = Campaign::in_lab(lab);
        campaign.assert_recovers();
        campaign.lab.write(&format!("{COPY}/key/colour"), "grey");
        let _read_only = Mount::read_only(&campaign.lab.root);
        campaign
            .mmbt(&["plan"])
            .exits(0)
            .says("demo:grade/own/copy/1");
        campaign
            .mmbt(&["build"])
            .exits(1)
            .complains("ead-only")
            .complains("benchmarks/demo");
        campaign.assert_is_whole();
    });
}
