//! What the server did is excluded and tried again. What the model did is a result.

use super::kit::*;
use crate::support::Lab;
use crate::support::server::{Piece, Response, chunk};
use parking_lot::Mutex;
use serde_json::json;
use std::collections::HashSet;
use std::time::Duration;

fn events(text: String) -> Response {
    Response::bytes(200, "text/event-stream", text)
}

/// One task for each fault, which meets it once, after doing its work.
fn lab_with_faults(faults: &[(&'static str, Response)]) -> Lab {
    let lab = Lab::empty();
    for (name, _) in faults {
        lab.task(
            &format!("own/{name}"),
            &format!("{name}\n{WRITE_BLUE}"),
            BLUE,
        );
    }
    lab.pipeline("suites: {own: {n: 1}}");
    serve_with(&lab, "slots: 16, silence_s: 3");
    let (faults, met) = (faults.to_vec(), Mutex::new(HashSet::new()));
    lab.server.intercept(move |request| {
        let (name, fault) = faults
            .iter()
            .find(|(name, _)| request.prompt().lines().next() == Some(name))?;
        (request.turn() == 1 && met.lock().insert(*name)).then(|| fault.clone())
    });
    lab
}

#[test]
fn a_reply_that_the_server_cuts_is_excluded_counted_and_tried_again_in_the_same_build() {
    let half = format!("data: {}\n\n", chunk(json!({"content": "I will"}), None));
    let error = json!({"error": {"message": "out of memory", "code": 500}});
    let stalled = Response {
        pieces: vec![
            Piece::Bytes(half.clone().into_bytes()),
            Piece::Pause(Duration::from_secs(60)),
        ],
        ..events(String::new())
    };
    let faults = [
        (
            "error-in-stream",
            events(format!("{half}data: {error}\n\ndata: [DONE]\n\n")),
        ),
        (
            "error-event",
            events(format!("{half}event: error\ndata: out of memory\n\n")),
        ),
        (
            "error-field",
            events(format!(
                "{half}error: {}\n\ndata: [DONE]\n\n",
                error["error"]
            )),
        ),
        ("just-ends", events(half.clone())),
        ("ends-in-an-event", events(format!("{half}data: {{\"choi"))),
        (
            "aborted",
            Response::stream(&[chunk(json!({"content": "I"}), Some("abort"))]),
        ),
        ("silent", stalled),
    ];
    let lab = lab_with_faults(&faults);
    lab.build().complains("out of memory").complains("silent");
    for (name, _) in &faults {
        assert_eq!(ending(&lab, name), "pass done", "{name}");
        lab.mmbt(&["show", &format!("own/{name}/1"), "--attempt", "1"])
            .exits(0)
            .says("excluded");
    }
    assert_eq!(lab.cohort()["excluded_attempts"], faults.len());
    assert_eq!(
        lab.cohort()["exclusion_bounds"],
        json!({"cells": 7, "raw": [0, 7], "corrected": [0, 7]})
    );
    assert_has(&lab.read("benchmarks/demo/scorecard.md"), "raw 0 to 7 of 7");
}

#[test]
fn a_full_context_or_an_unparsable_call_is_a_result_that_is_graded_and_not_retried() {
    let overflow = include_str!("wire/error-context-overflow.json");
    let vllm = "This model's maximum context length is 2048 tokens. However, your request has 3010 input tokens.";
    let unparsed =
        json!({"error": {"code": 500, "message": "Failed to parse input at pos 12: <tool_call>{"}});
    let lab = lab_with_faults(&[
        ("llama", Response::bytes(400, "application/json", overflow)),
        ("in-stream", events(format!("data: {overflow}\n\n"))),
        (
            "vllm",
            Response::json(400, json!({"object": "error", "message": vllm})),
        ),
        ("unparsed", Response::json(500, unparsed)),
    ]);
    lab.build();
    for task in ["llama", "in-stream", "vllm"] {
        assert_eq!(ending(&lab, task), "pass context_full", "{task}");
    }
    assert_eq!(ending(&lab, "unparsed"), "pass malformed_call");
    assert_eq!(
        [
            &lab.cohort()["excluded_attempts"],
            &lab.cohort()["completed"]
        ],
        [0, 0]
    );
    assert_eq!(lab.server.task_requests().len(), 8);
}

#[test]
fn a_reply_that_runs_into_the_end_of_the_context_is_context_full() {
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 2000, "completion_tokens": 48}});
    let lab = lab_with_faults(&[(
        "long",
        Response::stream(&[chunk(json!({"content": "so"}), Some("length")), usage]),
    )]);
    serve_with(&lab, "context: 2048");
    lab.build();
    assert_eq!(ending(&lab, "long"), "pass context_full");
}

#[test]
fn a_server_that_silently_drops_old_messages_is_detected_and_reported() {
    let steps = "\nbash seq 900\nbash seq 901\nbash seq 902\nbash seq 903";
    let (shrinks, capped) = (format!("shrinks{steps}"), format!("capped{steps}"));
    let lab = lab_with(&[
        ("shrinks", &shrinks, BLUE),
        ("capped", &capped, BLUE),
        ("honest", steps, BLUE),
    ]);
    lab.server.intercept(|request| {
        let counts = match request.prompt().lines().next()? {
            "shrinks" => [300, 1900, 1400, 1400, 1400],
            "capped" => [300, 2048, 2048, 2048, 2048],
            _ => return None,
        };
        let usage = json!({"choices": [], "usage": {"prompt_tokens": counts[request.turn()], "completion_tokens": 9}});
        let mut reply = Response::usual(request);
        let Piece::Bytes(bytes) = &mut reply.pieces[0] else { return None };
        *bytes = String::from_utf8_lossy(bytes).replace("[DONE]", &format!("{usage}\n\ndata: [DONE]")).into_bytes();
        Some(reply)
    });
    lab.mmbt(&["build"])
        .exits(0)
        .complains("dropped")
        .says("dropped");
    assert_eq!(ending(&lab, "shrinks"), "fail context_full");
    assert_eq!(ending(&lab, "capped"), "fail context_full");
    assert_eq!(ending(&lab, "honest"), "fail done");
}

#[test]
fn a_cell_that_always_fails_gives_up_stops_only_its_dependents_and_is_tried_by_the_next_build() {
    let lab = lab_with(&[
        ("doomed", &format!("doomed\n{WRITE_BLUE}"), BLUE),
        ("sound", WRITE_BLUE, BLUE),
    ]);
    lab.server.intercept(|request| {
        request
            .prompt()
            .starts_with("doomed")
            .then(|| Response::json(500, json!({"error": "CUDA error"})))
    });
    let first = lab
        .mmbt(&["build", "--json"])
        .exits(1)
        .complains("CUDA error");
    assert_eq!(first.with_status("failed"), ["demo:run/own/doomed/1"]);
    assert_eq!(cells_with(&first, "grade", "skipped"), ["doomed/1"]);
    assert_eq!(cells_with(&first, "grade", "built"), ["sound/1"]);
    assert_eq!(first.stderr.matches("of 4 is excluded").count(), 4);

    lab.server.intercept(|_| None);
    assert_eq!(measured(&lab), ["doomed/1"]);
    assert_eq!(
        [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
        [2, 4]
    );
}

#[test]
fn an_allowance_that_would_not_fit_is_no_full_context() {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
    append(&lab, PIPELINE, "limits: {tokens: 5000}");
    let said =
        "This model's maximum context length is 2048 tokens. However, you requested 5300 tokens.";
    lab.server.intercept(move |request| {
        let is_too_much = request.is_task() && request.body["max_tokens"].as_u64() > Some(2048);
        is_too_much.then(|| Response::json(400, json!({"object": "error", "message": said})))
    });
    lab.build();
    assert_eq!(ending(&lab, "hello"), "pass done");
}
