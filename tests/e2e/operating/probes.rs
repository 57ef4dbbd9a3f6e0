//! The probes `recall`, `concurrency` and `restart`.

use super::kit::*;
use super::model::{capable, is_cell, is_echo, is_recall, numbers_in, saying, tokens_in};
use super::*;
use crate::support::is_alive;
use crate::support::server::{Request, Response};
use serde_json::json;

fn lab_probing(
    probes: &str,
    model: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static,
) -> Lab {
    let lab = Lab::new();
    lab.managed_pipeline(
        ", context: 4000, slots: 3",
        &format!("warmup: [{probes}]\nsuites: {{own: {{n: 1}}}}"),
    );
    lab.server
        .intercept(move |request| model(request).or_else(|| capable(request)));
    lab
}

fn exchanges(lab: &Lab) -> Vec<Json> {
    list(&lab.json(&evidence(&receipts(lab, "warmup")[0], "probes.json"))["exchanges"])
}

#[track_caller]
fn assert_stops_the_campaign(lab: &Lab, complaint: &str) {
    assert_has(
        &reason(&lab.mmbt(&["build", "--json"]).exits(1), "demo:warmup"),
        complaint,
    );
    assert!(!lab.server.requests().iter().any(is_cell));
    assert!(!server_pids(lab).into_iter().any(is_alive));
}

#[test]
fn recall_spreads_three_markers_over_a_nearly_full_context_and_keeps_the_reply() {
    let lab = lab_probing("recall", |_| None);
    lab.build();
    let request = lab.server.requests().into_iter().find(is_recall).unwrap();
    let (tokens, markers) = (tokens_in(&request) as u64, numbers_in(&request));
    assert!(
        tokens > 3400 && tokens + request.body["max_tokens"].as_u64().unwrap() <= 4000,
        "{tokens}"
    );
    let tenth = |marker| {
        (request.prompt().find(marker).unwrap() as f64 * 10.0 / request.prompt().len() as f64)
            .round()
    };
    assert_eq!(
        markers.iter().copied().map(tenth).collect::<Vec<_>>(),
        [0.0, 5.0, 10.0]
    );
    assert_eq!(
        each(&exchanges(&lab), "/reply/content"),
        json!([markers.join(" ")])
    );
    verify(&lab);
}

#[test]
fn recall_fails_on_a_lost_marker_and_on_a_prompt_that_the_server_cut() {
    let forgetful = |it: &Request| {
        is_recall(it).then(|| {
            saying(
                &[0, 2].map(|at| numbers_in(it)[at]).join(" "),
                tokens_in(it),
            )
        })
    };
    let lab = lab_probing("recall", forgetful);
    assert_stops_the_campaign(&lab, "lost the marker at the middle");
    assert_eq!(exchanges(&lab).len(), 3);
    let cutting = |it: &Request| is_recall(it).then(|| saying(&numbers_in(it).join(" "), 2048));
    assert_stops_the_campaign(&lab_probing("recall", cutting), "only 2048 tokens");
}

#[test]
fn concurrency_asks_every_slot_at_once() {
    let meet = model::meeting(3);
    let lab = lab_probing("concurrency", move |request| {
        is_echo(request).then(&meet).and(None)
    });
    lab.build();
    assert_eq!(
        each(&exchanges(&lab), "/probe"),
        json!(vec!["concurrency"; 3])
    );
    verify(&lab);
}

#[test]
fn concurrency_fails_if_slots_see_each_other_s_prompts() {
    let (meet, seen) = (model::meeting(3), parking_lot::Mutex::new(String::new()));
    let lab = lab_probing("concurrency", move |request| {
        is_echo(request).then(|| {
            seen.lock().push_str(request.prompt());
            meet();
            saying(&seen.lock(), 9)
        })
    });
    assert_stops_the_campaign(&lab, "the `concurrency` probe failed");
}

#[test]
fn restart_probes_a_second_cold_server_and_the_cells_run_on_that_one() {
    let lab = lab_probing("chat, restart", |_| None);
    lab.build();
    assert_eq!(
        each(&exchanges(&lab), "/probe"),
        json!(["chat", "restart", "chat"])
    );
    let cell = lab.server.requests().into_iter().find(is_cell).unwrap();
    assert_eq!(lab.starts()[1..], [model::start_finder(&lab)(&cell)]);
    assert_eq!(
        each(&receipts(&lab, "deploy"), "/facts/restarts"),
        json!([0])
    );
    assert!(!server_pids(&lab).into_iter().any(is_alive));
    verify(&lab);
}

#[test]
fn restart_fails_with_the_log_if_the_server_starts_only_once() {
    let lab = lab_probing("restart", |_| None);
    lab.edit(PIPELINE, "python3 -S", "mkdir stale-lock && python3 -S");
    assert_stops_the_campaign(&lab, "the `restart` probe failed");
    lab.pipeline("warmup: [restart]\nsuites: {own: {n: 1}}");
    lab.mmbt(&["plan"])
        .exits(2)
        .complains("cannot restart an endpoint");
}
