//! Each kind of check of production, before it stops and after it is back.

use super::kit::*;
use super::service::Service;
use super::*;
use crate::support::Ran;
use crate::support::server::{Request, Response, Server, chunk};
use serde_json::json;

fn healthy(request: &Request) -> Option<Response> {
    answer_as("stand-in", request)
}

fn answer_as(name: &str, request: &Request) -> Option<Response> {
    let content = format!("banana {}", model::numbers_in(request).concat());
    let function = json!({"name": "write_file", "arguments": json!({"path": "out.txt", "content": content}).to_string()});
    let mut reply = match (request.path.as_str(), request.turn()) {
        ("/health", _) => return Some(Response::json(200, json!({}))),
        ("/v1/models", _) => return Some(listing("stand-in", 8192)),
        ("/v1/chat/completions", 0) => chunk(
            json!({"tool_calls": [{"index": 0, "id": "a", "function": function}]}),
            Some("tool_calls"),
        ),
        ("/v1/chat/completions", _) => chunk(json!({"content": "Written."}), Some("stop")),
        _ => return None,
    };
    reply["model"] = name.into();
    Some(Response::stream(&[
        reply,
        json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 9}}),
    ]))
}

fn listing(name: &str, context: u64) -> Response {
    Response::json(
        200,
        json!({"data": [{"id": name, "max_model_len": context}]}),
    )
}

fn lab_with_every_check() -> (Lab, Service, Server) {
    let ((lab, service), api) = (Service::with_lab(""), Server::start());
    let (url, port) = (api.url(), api.port);
    let checks = format!(
        " checks: [{{http: 'http://127.0.0.1:{port}/health'}}, {{serves: {url}, model: stand-in, context: 8192}}, \
         {{tool_call: {url}, model: stand-in}}, "
    );
    lab.edit(PIPELINE, " checks: [", &checks);
    api.intercept(healthy);
    (lab, service, api)
}

#[test]
fn every_kind_of_check_runs_before_and_after_with_a_fresh_marker() {
    let (lab, service, api) = lab_with_every_check();
    lab.edit(
        PIPELINE,
        "{tool_call:",
        "{api_key_env: LIVE_KEY, tool_call:",
    );
    Ran::of(lab.command(&["build"]).env("LIVE_KEY", "made-up-key")).exits(0);
    service.assert_came_back_once();
    let steps = list(&lab.scorecard()["restores"][0]["steps"]);
    let checks = json!([
        "check 1 (http)",
        "check 2 (serves)",
        "check 3 (tool_call)",
        "check 4 (run)"
    ]);
    assert_eq!(
        [each(&steps[2..], "/step"), each(&steps[2..], "/ok")],
        [checks, json!(vec![true; 4])]
    );
    let chats = api.task_requests();
    assert_eq!(
        chats.iter().map(Request::turn).collect::<Vec<_>>(),
        [0, 1, 0, 1]
    );
    assert_ne!(chats[0].prompt(), chats[2].prompt());
    assert_eq!(chats[3].headers["authorization"], "Bearer made-up-key");
    verify(&lab);
}

#[test]
fn production_that_fails_a_check_as_it_is_is_not_stopped() {
    type Flaw = fn(&Request) -> Option<Response>;
    let flaws: [(&str, Flaw); 5] = [
        ("answered 503", |request| {
            (request.path == "/health").then(|| Response::json(503, json!({})))
        }),
        ("does not list", |request| {
            (request.path == "/v1/models").then(|| listing("other", 8192))
        }),
        ("4096, not 8192", |request| {
            (request.path == "/v1/models").then(|| listing("stand-in", 4096))
        }),
        ("answered by `spare`", |request| answer_as("spare", request)),
        ("did not complete a tool call", |request| {
            request.is_task().then(|| Response::text(request, "No."))
        }),
    ];
    let (lab, service, api) = lab_with_every_check();
    for (complaint, flaw) in flaws {
        api.intercept(move |request| flaw(request).or_else(|| healthy(request)));
        let build = lab
            .mmbt(&["build", "--json"])
            .exits(1)
            .complains("nothing was stopped");
        assert_has(&reason(&build, "demo:lease"), complaint);
    }
    api.intercept(healthy);
    service.set("fail-check");
    lab.mmbt(&["build"]).exits(1).complains("check went wrong");
    service.assert_untouched();
}

#[test]
fn a_fallback_model_that_answers_after_the_restore_fails_it() {
    let (lab, service, api) = lab_with_every_check();
    let events = service.path("events");
    api.intercept(move |request| {
        answer_as(if events.exists() { "spare" } else { "stand-in" }, request)
    });
    lab.mmbt(&["build"])
        .exits(1)
        .complains("THE MACHINE IS NOT BACK")
        .complains("`spare`");
    let steps = list(&lab.scorecard()["restores"][0]["steps"]);
    assert_eq!(each(&steps[2..], "/ok"), json!([true, true, false, true]));
    verify(&lab);
    api.intercept(healthy);
    lab.mmbt(&["restore"]).exits(0);
    service.assert_came_back_once();
}

#[test]
fn a_check_is_tried_again_while_production_is_loading() {
    let (lab, service, api) = lab_with_every_check();
    lab.edit(PIPELINE, ", ready_s: 1", "");
    let asked = std::sync::atomic::AtomicUsize::new(0);
    api.intercept(move |request| {
        let is_loading = request.path == "/health"
            && (1..4).contains(&asked.fetch_add(1, std::sync::atomic::Ordering::SeqCst));
        if is_loading {
            Some(Response::json(503, json!({})))
        } else {
            healthy(request)
        }
    });
    lab.build();
    service.assert_came_back_once();
    assert_eq!(
        api.requests()
            .iter()
            .filter(|request| request.path == "/health")
            .count(),
        5
    );
}

#[test]
fn a_check_that_cannot_mean_anything_is_refused() {
    for (check, complaint) in [
        ("{}", "exactly one of"),
        (
            "{run: 'true', http: 'http://127.0.0.1:1'}",
            "exactly one of",
        ),
        ("{tool_call: 'http://127.0.0.1:1/v1'}", "needs `model`"),
        ("{run: 'true', context: 5}", "`context` goes with"),
    ] {
        let (lab, _service) = Service::with_lab("");
        lab.edit(PIPELINE, " checks: [", &format!(" checks: [{check}, "));
        lab.mmbt(&["plan"]).exits(2).complains(complaint);
    }
}
