//! Limits end a cell as a result, and a model feels one only by hitting it.

use super::kit::*;
use crate::support::Lab;
use crate::support::server::{Piece, Response, chunk};
use serde_json::json;
use std::time::Duration;

/// `short` takes two turns of ten tokens, and `long` takes five.
fn short_and_long(limits: &str) -> Lab {
    let long = format!("write a 1\nwrite b 2\nwrite c 3\n{WRITE_BLUE}");
    let lab = lab_with(&[("short", WRITE_BLUE, BLUE), ("long", &long, BLUE)]);
    append(&lab, PIPELINE, &format!("limits: {{{limits}}}"));
    lab
}

#[test]
fn raising_the_turn_limit_reruns_only_the_cells_that_hit_it() {
    let lab = short_and_long("turns: 2");
    lab.build();
    assert_eq!(
        [ending(&lab, "short"), ending(&lab, "long")],
        ["pass done", "fail turn_limit"]
    );
    lab.edit(PIPELINE, "turns: 2", "turns: 9");
    assert_has(
        &reason(&lab.mmbt(&["plan", "--json"]), "demo:run/own/long/1"),
        "limits.turns",
    );
    assert_eq!(measured(&lab), ["long/1"]);
    assert_eq!(ending(&lab, "long"), "pass done");
    assert_has(&lab.read("benchmarks/demo/scorecard.md"), "other limits");
}

#[test]
fn lowering_a_limit_reruns_only_the_cells_that_would_hit_it() {
    let lab = short_and_long("turns: 9");
    lab.build();
    lab.edit(PIPELINE, "turns: 9", "turns: 5");
    assert_eq!(measured(&lab), NONE);
    lab.edit(PIPELINE, "turns: 5", "turns: 4");
    assert_eq!(measured(&lab), ["long/1"]);
    assert_eq!(ending(&lab, "long"), "pass turn_limit");
}

#[test]
fn the_token_limit_counts_over_the_cell_and_caps_each_request() {
    let lab = short_and_long("tokens: 30");
    lab.build();
    assert_eq!(
        [ending(&lab, "short"), ending(&lab, "long")],
        ["pass done", "fail token_limit"]
    );
    let requests = lab.server.task_requests();
    let long = requests
        .iter()
        .filter(|request| request.prompt() != WRITE_BLUE);
    assert_eq!(
        long.map(|request| &request.body["max_tokens"])
            .collect::<Vec<_>>(),
        [30, 20, 10]
    );
    lab.edit(PIPELINE, "tokens: 30", "tokens: 300");
    assert_eq!(measured(&lab), ["long/1"]);
}

#[test]
fn a_limit_in_a_task_overrides_the_pipeline() {
    let lab = short_and_long("turns: 1");
    lab.write("rules/suites/own/long/task.yaml", "limits: {turns: 9}");
    lab.build();
    assert_eq!(
        [ending(&lab, "short"), ending(&lab, "long")],
        ["pass turn_limit", "pass done"]
    );
    lab.edit(PIPELINE, "turns: 1", "turns: 3");
    assert_eq!(measured(&lab), ["short/1"]);
}

#[test]
fn the_wall_time_ends_a_command_or_an_endless_reply_and_the_work_is_graded() {
    let job = unique_sleep();
    let (command, reply) = (
        format!("{WRITE_BLUE}\nbash {job}"),
        format!("{WRITE_BLUE}\nsay on and on"),
    );
    let lab = lab_with(&[("command", &command, BLUE), ("reply", &reply, BLUE)]);
    append(&lab, PIPELINE, "limits: {wall_s: 3}");
    serve_with(&lab, "slots: 2");
    lab.server.intercept(move |request| {
        let word = Piece::Bytes(
            format!("data: {}\n\n", chunk(json!({"content": "on "}), None)).into_bytes(),
        );
        let pieces = (0..1000)
            .flat_map(|_| [word.clone(), Piece::Pause(Duration::from_millis(50))])
            .collect();
        (request.prompt() == reply && request.turn() == 1).then(|| Response {
            pieces,
            ..Response::stream(&[])
        })
    });
    lab.build();
    assert_eq!(
        [ending(&lab, "command"), ending(&lab, "reply")],
        ["pass time_limit"; 2]
    );
    assert_eq!(lab.cohort()["excluded_attempts"], 0);
    assert!(!is_running(&job));
}

#[test]
fn a_loop_and_a_plain_answer_are_results_but_repeated_progress_is_no_loop() {
    let (stuck, busy) = (
        "read absent\n".repeat(8),
        "bash echo blue >>answer.txt\n".repeat(8),
    );
    let lab = lab_with(&[
        ("stuck", &stuck, BLUE),
        ("busy", &busy, BLUE),
        ("talks", "say It is blue.", BLUE),
    ]);
    append(&lab, PIPELINE, "limits: {repeats: 4}");
    lab.build();
    assert_eq!(
        ["stuck", "busy", "talks"].map(|task| ending(&lab, task)),
        ["fail loop", "pass done", "fail stopped"]
    );
    assert_eq!(lab.cohort()["completed"], 1);
}
