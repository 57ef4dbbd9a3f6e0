//! What runs, in which order, and what may run beside it.

use super::kit::*;
use crate::support::server::Response;
use crate::support::{Lab, wait_until};
use serde_json::json;

#[test]
fn a_second_build_makes_nothing_and_asks_no_server() {
    let lab = Lab::new();
    let first = lab.build();
    assert_eq!(
        first.ids("run", "built"),
        ["demo:run/own/hello/1", "demo:run/own/hello/2"]
    );
    assert_eq!(lab.cohort()["raw"], 2);

    let requests = lab.server.requests_for_work().len();
    assert_eq!(lab.build().with_status("built"), [""; 0]);
    assert_eq!(lab.server.requests_for_work().len(), requests);
}

#[test]
fn a_second_build_waits_and_says_so_while_the_reading_verbs_work() {
    let lab = Lab::new();
    append(&lab, PIPELINE, "sampling: {seed: 0}");
    lab.write("work/answer.txt", "blue");
    let (gate, first) = (Gate::before_replicate(&lab, 2), Background::build(&lab));
    gate.wait();
    let second = Background::build(&lab);
    second.wait_for("waiting");
    let third = Background::build(&lab);
    third.wait_for("waiting");
    third.signal(nix::sys::signal::Signal::SIGINT).exits(130);

    assert_eq!(
        cells_with(&lab.mmbt(&["plan", "--json"]).exits(0), "run", "stale"),
        ["hello/2"]
    );
    lab.mmbt(&["why", "demo:run/own/hello/1"])
        .exits(0)
        .says("fresh");
    lab.mmbt(&["show", "own/hello/1"])
        .exits(0)
        .says("write_file");
    lab.mmbt(&["show", "own/hello/2"])
        .exits(0)
        .says("not ended");
    lab.mmbt(&["grade", "rules/suites/own/hello", "work"])
        .exits(0);
    lab.mmbt(&["check"]).exits(0);
    gate.open();
    first.finish().exits(0);
    assert_eq!(second.finish().exits(0).with_status("built"), NONE);
    assert_eq!(
        [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
        [2, 0]
    );
}

#[test]
fn an_edit_during_a_build_never_files_new_inputs_under_the_old_key() {
    let lab = lab_with(&[("hello", "bash cp colour answer.txt", BLUE)]);
    lab.write("rules/suites/own/hello/input/colour", "blue");
    lab.pipeline("suites: {own: {n: 2}}\nsampling: {seed: 0}");
    let (gate, build) = (Gate::before_replicate(&lab, 1), Background::build(&lab));
    gate.wait();
    lab.write("rules/suites/own/hello/input/colour", "grey");
    lab.write(PROMPT, "say nothing");
    lab.edit(GRADER, "blue", "red");
    gate.open();
    build.finish().exits(0);
    assert_eq!(lab.cohort()["raw"], 2);
    assert_eq!(measured(&lab), ["hello/1", "hello/2"]);
}

fn two_suites() -> Lab {
    let lab = lab_with(&[("a", WRITE_BLUE, BLUE), ("b", WRITE_BLUE, BLUE)]);
    lab.task("extra/c", "say c", BLUE);
    lab.pipeline("suites: {own: {n: 3, cohorts: [1, 3]}, extra: {n: 3, cohorts: [1, 3]}}\nsampling: {seed: 0}");
    lab
}

#[test]
fn earlier_cohorts_run_first_across_tasks_and_suites() {
    let lab = two_suites();
    lab.build();
    let firsts = lab
        .server
        .task_requests()
        .into_iter()
        .filter(|request| request.turn() == 0);
    assert_eq!(
        firsts.map(|it| it.body["seed"] == 1).collect::<Vec<_>>(),
        [&[true; 3][..], &[false; 6]].concat()
    );
    let card = lab.scorecard();
    let cohorts = card["suites"]["own"]["cohorts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| [&it["n"], &it["cells"]]);
    assert_eq!(cohorts.collect::<Vec<_>>(), [[1, 2], [3, 6]]);
}

#[test]
fn a_cohort_or_a_suite_can_be_built_alone_and_the_rest_is_pending() {
    let lab = two_suites();
    let part = lab
        .mmbt(&["build", "--json", "--cohort", "1", "--suite", "own"])
        .exits(0);
    assert_eq!(cells_with(&part, "run", "built"), ["a/1", "b/1"]);
    assert_eq!(lab.cohort()["n"], 1);
    assert_eq!(
        lab.scorecard()["suites"]["own"]["pending"],
        json!([{"n": 3, "cells": 6, "measured": 2}])
    );
    assert_eq!(lab.scorecard()["suites"]["extra"]["cohorts"], json!([]));
    assert_eq!(measured(&lab).len(), 7);
}

#[test]
fn a_target_builds_only_what_it_needs() {
    let lab = Lab::new();
    lab.write("pipelines/drafts/hidden.yaml", lab.read(PIPELINE));
    let one = lab
        .mmbt(&["build", "--json", "demo:grade/own/hello/2"])
        .exits(0);
    assert_eq!(one.ids("run", "built"), ["demo:run/own/hello/2"]);
    let runs = lab.mmbt(&["build", "--json", "demo:run"]).exits(0);
    assert_eq!(
        [
            runs.ids("run", "built").len(),
            runs.ids("grade", "built").len()
        ],
        [1, 0]
    );
    assert_eq!(measured(&lab), NONE);
    assert_eq!(
        lab.mmbt(&["build", "--json", "pipelines/drafts/hidden.yaml"])
            .exits(0)
            .ids("run", "built")
            .len(),
        2
    );
}

#[test]
fn a_cell_is_graded_while_the_next_runs_and_a_slow_grader_holds_up_no_cell() {
    let (lab, slow) = (Lab::new(), unique_sleep());
    append(&lab, PIPELINE, "sampling: {seed: 0}");
    let (gate, build) = (Gate::before_replicate(&lab, 2), Background::build(&lab));
    gate.wait();
    build.wait_for("own/hello/1 pass");
    gate.open();
    build.finish().exits(0);

    lab.write(GRADER, format!("checks: [{{run: {slow}}}]"));
    lab.edit(PIPELINE, "n: 2", "n: 5");
    let build = Background::build(&lab);
    wait_until("all cells have run", || {
        is_running(&slow) && lab.server.task_requests().len() == 10
    });
    build.signal(nix::sys::signal::Signal::SIGINT).exits(130);
}

#[test]
fn a_campaign_that_fails_does_not_stop_another() {
    let lab = Lab::new();
    lab.write(
        "pipelines/broken.yaml",
        lab.read(PIPELINE).replace("stand-in", "mute"),
    );
    lab.server.intercept(|request| match &*request.path {
        "/v1/models" => Some(Response::json(
            200,
            json!({"data": [{"id": "mute"}, {"id": "stand-in"}]}),
        )),
        _ => (request.body["model"] == "mute").then(|| Response::text(request, "")),
    });
    let build = lab.mmbt(&["build", "--json"]).exits(1);
    assert_eq!(build.with_status("failed"), ["broken:warmup"]);
    assert_eq!(
        build.ids("run", "skipped"),
        ["broken:run/own/hello/1", "broken:run/own/hello/2"]
    );
    assert_eq!(lab.cohort()["raw"], 2);
}
