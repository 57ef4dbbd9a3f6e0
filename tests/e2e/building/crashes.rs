//! Signals and `kill -9`: finished work is kept, and nothing outlives mmbt.

use super::kit::*;
use crate::support::{Lab, is_alive, wait_until};
use nix::sys::signal::Signal;

fn managed_lab() -> Lab {
    let lab = Lab::new();
    lab.managed_pipeline("", "suites: {own: {n: 3}}\nsampling: {seed: 0}");
    lab
}

fn server_lives(lab: &Lab) -> bool {
    lab.starts()
        .iter()
        .any(|start| is_alive(start["pid"].as_u64().unwrap()))
}

#[track_caller]
fn assert_resumes_at_the_second_cell(lab: &Lab) {
    assert_eq!(
        cells_with(&lab.mmbt(&["plan", "--json"]).exits(0), "run", "stale"),
        ["hello/2", "hello/3"]
    );
    assert_eq!(measured(lab), ["hello/2", "hello/3"]);
    assert_eq!(
        [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
        [3, 1]
    );
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn after_kill_9_finished_cells_are_kept_the_cut_attempt_is_excluded_and_the_server_dies() {
    let lab = managed_lab();
    let (gate, build) = (Gate::before_replicate(&lab, 2), Background::build(&lab));
    gate.wait();
    assert!(server_lives(&lab));
    build.signal(Signal::SIGKILL);
    wait_until("the server is gone", || !server_lives(&lab));
    gate.open();
    assert_resumes_at_the_second_cell(&lab);
}

#[test]
fn a_signal_stops_the_server_first_and_exits_130_with_a_json_document() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let lab = managed_lab();
        let (gate, build) = (Gate::before_replicate(&lab, 2), Background::build(&lab));
        gate.wait();
        let cut = build.signal(signal).exits(130);
        assert!(!server_lives(&lab), "{signal}");
        assert_eq!(cells_with(&cut, "run", "built"), ["hello/1"]);
        gate.open();
        assert_resumes_at_the_second_cell(&lab);
    }
}

#[test]
fn the_commands_of_the_model_die_with_a_killed_mmbt_and_their_files_are_cleared_away() {
    for sandbox in ["bubblewrap", "none"] {
        let (job, waited) = (unique_sleep(), unique_sleep());
        let lab = lab_with(&[(
            "hello",
            &format!("bash touch left; (setsid {job} &); {waited}"),
            BLUE,
        )]);
        append(&lab, PIPELINE, &format!("sandbox: {sandbox}"));
        let build = Background::build(&lab);
        wait_until("the commands run", || {
            is_running(&job) && is_running(&waited)
        });
        build.signal(Signal::SIGKILL);
        wait_until("the commands are gone", || {
            !is_running(&job) && !is_running(&waited)
        });
        lab.mmbt(&["gc"]).exits(0);
        assert!(
            !files_under(&lab.path("cache"))
                .keys()
                .any(|path| path.ends_with("left"))
        );
    }
}

#[test]
fn a_server_that_is_still_loading_dies_with_its_children_however_mmbt_ends() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let (lab, worker, loader) = (managed_lab(), unique_sleep(), unique_sleep());
        lab.edit(
            PIPELINE,
            "command: \"",
            &format!("command: \"(setsid {worker} &); {loader}; "),
        );
        let build = Background::build(&lab);
        wait_until("the server loads", || {
            is_running(&worker) && is_running(&loader)
        });
        assert_eq!(
            build.signal(signal).status,
            (signal == Signal::SIGINT).then_some(130)
        );
        wait_until("the server is gone", || {
            !is_running(&worker) && !is_running(&loader)
        });
    }
}

#[test]
fn kills_at_many_moments_never_lose_or_repeat_a_finished_cell() {
    let lab = Lab::new();
    lab.pipeline("suites: {own: {n: 30}}");
    serve_with(&lab, "slots: 3");
    for requests in [1, 2, 3, 4, 5, 7, 9] {
        let (before, build) = (lab.server.task_requests().len(), Background::build(&lab));
        wait_until("more requests", || {
            lab.server.task_requests().len() >= before + requests || build.has_ended()
        });
        build.signal(Signal::SIGKILL);
    }
    lab.build();
    assert_eq!(lab.cohort()["raw"], 30);
    assert_eq!(lab.scorecard()["superseded"].as_array().unwrap().len(), 0);
    let attempts =
        (1..=30).map(|n| lab.path(&format!("benchmarks/demo/evidence/run/own/hello/{n}")));
    let attempts: usize = attempts
        .map(|folder| std::fs::read_dir(folder).unwrap().count())
        .sum();
    assert!(attempts as u64 <= 30 + lab.cohort()["excluded_attempts"].as_u64().unwrap());
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn a_torn_last_line_of_the_ledger_is_mended_and_any_other_break_is_an_error() {
    const LEDGER: &str = "benchmarks/demo/ledger.jsonl";
    let lab = Lab::new();
    lab.build();
    lab.write(LEDGER, lab.read(LEDGER) + "{\"prev\": \"sha2");
    assert_eq!(measured(&lab), NONE);
    lab.mmbt(&["verify"]).exits(0);

    let ledger = lab.read(LEDGER);
    lab.edit(LEDGER, ledger.split_inclusive('\n').nth(2).unwrap(), "");
    lab.mmbt(&["build"]).exits(1).complains("ledger.jsonl");
}
