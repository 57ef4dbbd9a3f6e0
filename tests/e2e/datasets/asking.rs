//! Which items are asked, and what becomes of a reply that is cut.

use super::kit::*;
use crate::building::kit::{Background, files_under, reason};
use crate::support::server::{Piece, Response, chunk};
use crate::support::{Lab, wait_until};
use nix::sys::signal::Signal;
use serde_json::json;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// How many questions a build sends.
#[track_caller]
fn newly_asked(lab: &Lab) -> usize {
    let before = asked(lab).len();
    lab.build();
    asked(lab).len() - before
}

fn with_slots(lab: &Lab, slots: usize) {
    let serve = format!("engine: endpoint, slots: {slots}");
    lab.edit("pipelines/demo.yaml", "engine: endpoint", &serve);
}

#[test]
fn only_new_questions_are_asked() {
    let lab = lab_of(SUMS, &passing_rows(5));
    assert_eq!(newly_asked(&lab), 5);
    assert_eq!(lab.build().with_status("built"), [""; 0]);

    lab.write(TABLE, passing_rows(7));
    let plan = lab.mmbt(&["plan", "--json"]).exits(0);
    assert_eq!(
        reason(&plan, "demo:ask/own/1"),
        "no reply yet to 2 of 7 items"
    );
    assert_eq!(newly_asked(&lab), 2);

    let table = passing_rows(7);
    let mut rows: Vec<_> = table.lines().collect();
    rows[1..].reverse();
    lab.write(TABLE, rows.join("\n"));
    let reordered = lab.build();
    assert_eq!(reordered.ids("score", "built"), [""; 0]);
    assert_eq!(reordered.ids("deploy", "built"), [""; 0]);

    lab.edit(TABLE, "i3,say 3,3,t0", "renamed,say 3,30,other");
    lab.edit(DEFINITION, "score: number", "score: exact");
    lab.edit("pipelines/demo.yaml", "suites:", "sandbox: none\nsuites:");
    lab.mmbt(&["build", "--no-measure"]).exits(0);
    assert_eq!(cell(&lab, "renamed")["raw"], "fail");
    assert_eq!(lab.cohort()["raw"], 6);

    lab.edit(TABLE, "say 4,", "say four,");
    assert_eq!(newly_asked(&lab), 1);
    let superseded = &lab.scorecard()["superseded"][0]["cause"];
    assert!(superseded.as_str().unwrap().contains("1 question"));
    lab.edit(TABLE, "say four,", "say 4,");
    assert_eq!(newly_asked(&lab), 0);

    lab.pipeline("sampling: {temperature: 0.5}\nsuites: {own: {n: 2}}");
    assert_eq!(newly_asked(&lab), 14);
    assert_eq!(lab.cohort()["cells"], 14);
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn a_larger_limit_keeps_the_items_of_a_smaller_one() {
    let lab = lab_of(SUMS, &passing_rows(40));
    lab.pipeline("suites: {own: {limit: 4}}");
    lab.build();
    // A change here would have every user's model answer other items.
    assert_eq!(asked(&lab), ["say 14", "say 2", "say 28", "say 6"]);

    lab.pipeline("suites: {own: {limit: 10}}");
    assert_eq!(newly_asked(&lab), 6);
    lab.pipeline("suites: {own: {limit: 1000, groups: [t1]}}");
    lab.build();
    assert_eq!(lab.cohort()["cells"], 14);
    lab.pipeline("suites: {own: {tasks: [i1, i4]}}");
    assert_eq!(newly_asked(&lab), 0);
    assert_eq!(lab.cohort()["cells"], 2);
}

#[test]
fn a_changed_limit_asks_only_the_items_that_it_would_end_otherwise() {
    let lab = sums();
    lab.pipeline("limits: {reply_tokens: 50}\nsuites: {own: {}}");
    lab.build();
    assert_eq!(lab.server.task_requests()[0].body["max_tokens"], 50);

    lab.pipeline("limits: {tokens: 80}\nsuites: {own: {}}");
    assert_eq!(newly_asked(&lab), 1);
    lab.pipeline("limits: {reply_tokens: 5}\nsuites: {own: {}}");
    assert_eq!(newly_asked(&lab), 6);
}

#[test]
fn a_whole_reply_that_comes_too_late_is_cut() {
    let lab = lab_of(SUMS, &passing_rows(1));
    lab.pipeline("suites: {own: {}}\nlimits: {wall_s: 1}");
    lab.server.intercept(|request| {
        let reply = Response::stream(&[chunk(json!({"content": "1"}), Some("stop"))]);
        request
            .is_task()
            .then(|| reply.after(Duration::from_millis(1200)))
    });
    lab.mmbt(&["build"]).exits(0);
    let cell = cell(&lab, "i1");
    assert_eq!([&cell["finish"], &cell["raw"]], ["time_limit", "fail"]);
}

#[test]
fn items_need_no_sandbox_and_no_probe_of_tools() {
    let lab = sums();
    let ran = lab.command(&["build"]).env("PATH", "/nowhere").output();
    assert!(ran.unwrap().status.success());
    let requests = lab.server.requests();
    assert!(
        requests
            .iter()
            .all(|request| request.body["tools"].is_null())
    );
}

#[test]
fn a_kill_loses_only_the_replies_in_flight() {
    let lab = lab_of(SUMS, &passing_rows(12));
    with_slots(&lab, 2);
    let served = AtomicUsize::new(0);
    lab.server.intercept(move |request| {
        let reply = as_told(request)?;
        if served.fetch_add(1, Ordering::SeqCst) < 7 {
            return Some(reply);
        }
        Some(reply.after(Duration::from_secs(600)))
    });
    let build = Background::build(&lab);
    wait_until("both slots hang", || asked(&lab).len() == 9);
    build.signal(Signal::SIGKILL);

    // As if the kill had come in the middle of a line.
    let evidence = lab.path("benchmarks/demo/evidence/ask");
    let mut files = files_under(&evidence).into_iter();
    let (path, mut replies) = files
        .find(|(path, _)| path.ends_with("replies.jsonl"))
        .unwrap();
    replies.extend(b"{\"item\":\"i");
    std::fs::write(evidence.join(path), replies).unwrap();

    lab.server.intercept(as_told);
    assert_eq!(newly_asked(&lab), 5);
    assert_eq!(lab.cohort()["raw"], 12);
    assert_eq!(lab.cohort()["excluded_attempts"], 1);
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn ctrl_c_keeps_the_replies_so_far() {
    let lab = lab_of(SUMS, &passing_rows(6));
    let served = AtomicUsize::new(0);
    lab.server.intercept(move |request| {
        let pause =
            600 * u64::from(request.is_task() && served.fetch_add(1, Ordering::SeqCst) == 4);
        Some(as_told(request)?.after(Duration::from_secs(pause)))
    });
    let build = Background::build(&lab);
    wait_until("the fifth item hangs", || asked(&lab).len() == 5);
    build.signal(Signal::SIGINT).exits(130);

    assert_eq!(newly_asked(&lab), 2);
    assert_eq!(lab.cohort()["raw"], 6);
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn a_reply_that_the_server_broke_off_is_excluded_and_a_busy_server_is_waited_for() {
    let lab = lab_of(SUMS, &passing_rows(4));
    let tries = [AtomicUsize::new(0), AtomicUsize::new(0)];
    lab.server.intercept(move |request| {
        let is_first = |index: usize| tries[index].fetch_add(1, Ordering::SeqCst) == 0;
        match question(request) {
            "say 1" if is_first(0) => Some(Response::json(503, json!({"error": "busy"}))),
            "say 2" if is_first(1) => {
                let begun = format!("data: {}\n\n", chunk(json!({"content": "9"}), None));
                let pieces = vec![Piece::Bytes(begun.into())];
                Some(Response {
                    pieces,
                    ..Response::stream(&[])
                })
            }
            _ => as_told(request),
        }
    });
    lab.build().complains("demo:own/i2/1: a reply is excluded");

    let cohort = lab.cohort();
    assert_eq!(
        (&cohort["raw"], &cohort["excluded_attempts"]),
        (&json!(4), &json!(1))
    );
    assert_eq!(cohort["exclusion_bounds"]["raw"], json!([3, 4]));
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

fn refuse(lab: &Lab, is_refused: fn(&str) -> bool) {
    lab.server.intercept(move |request| {
        if request.is_task() && is_refused(question(request)) {
            return Some(Response::json(400, json!({"error": "the template raised"})));
        }
        as_told(request)
    });
}

#[test]
fn a_server_that_refuses_many_items_stops_the_build_and_they_are_asked_once_it_is_mended() {
    let lab = lab_of(SUMS, &passing_rows(20));
    refuse(&lab, |question| question.starts_with("say 1"));
    lab.mmbt(&["build"])
        .exits(1)
        .complains("the template raised");
    assert!(!lab.path("benchmarks/demo/scorecard.json").exists());

    lab.server.intercept(as_told);
    lab.build();
    assert_eq!(lab.cohort()["raw"], 20);
}

#[test]
fn one_refused_item_is_unscored_and_the_others_count() {
    let lab = lab_of(SUMS, &passing_rows(20));
    refuse(&lab, |question| question == "say 7");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("1 item unscored, such as own/i7/1");
    let cohort = lab.cohort();
    assert_eq!(
        (&cohort["raw"], &cohort["unscored"]),
        (&json!(19), &json!(1))
    );
}

#[test]
fn a_later_cohort_is_pending_and_tasks_run_beside_items() {
    let lab = sums();
    lab.task("work/hello", "write answer.txt blue", "{file: answer.txt}");
    lab.pipeline("suites: {own: {cohorts: [1, 2]}, work: {}}");
    with_slots(&lab, 3);
    lab.mmbt(&["build", "--cohort", "1"]).exits(0);

    let suites = &lab.scorecard()["suites"];
    assert_eq!(
        suites["own"]["pending"],
        json!([{"n": 2, "cells": 12, "measured": 6}])
    );
    assert_eq!(suites["work"]["cohorts"][0]["raw"], 1);
    lab.mmbt(&["verify", "--strict"]).exits(0);
    assert_eq!(newly_asked(&lab), 6);
}
