//! What is sent to each kind of server, and how its replies are read.

mod hosted;
mod ollama;
mod recorded;

use crate::building::kit::*;
use crate::datasets::kit::{SUMS, lab_of, passing_rows};
use crate::support::Lab;
use crate::support::server::{Request, Response, chunk};
use serde_json::{Value as Json, json};

fn error(status: u16, message: &str) -> Response {
    Response::json(status, json!({"error": {"message": message}}))
}

fn hello() -> Lab {
    lab_with(&[("hello", WRITE_BLUE, BLUE)])
}

fn chats(lab: &Lab) -> Vec<Request> {
    let mut requests = lab.server.requests();
    requests.retain(|request| request.path.contains("/chat"));
    requests
}

fn markdown(lab: &Lab) -> String {
    lab.read("benchmarks/demo/scorecard.md")
}

/// What a server that calls itself `owner` tells, where `facts` is the answer at `path`.
fn told_by(request: &Request, owner: &str, path: &str, facts: &Json) -> Option<Response> {
    let model = json!({"id": "stand-in", "owned_by": owner, "max_model_len": 1024});
    match request.path.as_str() {
        "/v1/models" => Some(Response::json(200, json!({"data": [model]}))),
        asked if asked == path => Some(Response::json(200, facts.clone())),
        _ => None,
    }
}

#[test]
fn a_setting_that_an_engine_would_ignore_is_refused_by_name_before_any_cell() {
    let fields = json!({"properties": {"repetition_penalty": {}}});
    let schema = json!({"components": {"schemas": {"ChatCompletionRequest": fields}}});
    let template = json!({"chat_template": "{{ messages }}"});
    let random = json!({"enable_deterministic_inference": false});
    let cases = [
        (
            "vllm",
            "",
            Json::Null,
            "extra: {repeat_penalty: 1.1}",
            "`repetition_penalty`",
        ),
        (
            "vllm",
            "/openapi.json",
            schema,
            "extra: {min_token: 5}",
            "sampling.extra.min_token",
        ),
        (
            "llamacpp",
            "/props",
            template.clone(),
            "reasoning_effort: low",
            "sampling.reasoning_effort",
        ),
        (
            "llamacpp",
            "/props",
            template,
            "chat_template_kwargs: {enable_thinking: true}",
            "sampling.chat_template_kwargs.enable_thinking",
        ),
        (
            "organization_owner",
            "",
            Json::Null,
            "min_p: 0.1",
            "sampling.min_p",
        ),
        (
            "sglang",
            "/server_info",
            random,
            "seed: 7",
            "--enable-deterministic-inference",
        ),
    ];
    for (owner, path, facts, sampling, named) in cases {
        let lab = hello();
        append(&lab, PIPELINE, &format!("sampling: {{{sampling}}}"));
        lab.server
            .intercept(move |request| told_by(request, owner, path, &facts));
        lab.mmbt(&["build"]).exits(1).complains(named);
        assert!(lab.server.task_requests().is_empty(), "{sampling}");
    }
}

#[test]
fn an_engine_that_mmbt_starts_is_not_started_for_a_setting_that_it_would_ignore() {
    let lab = hello();
    lab.write("m.gguf", "weights");
    llama_pipeline(&lab, "{path: m.gguf, name: stand-in}", "");
    append(
        &lab,
        PIPELINE,
        "sampling: {extra: {repetition_penalty: 1.1}}",
    );
    lab.mmbt(&["build"]).exits(1).complains("`repeat_penalty`");
    assert!(lab.starts().is_empty());
}

#[test]
fn llama_cpp_gets_the_effort_as_a_variable_of_its_template() {
    let lab = hello();
    append(&lab, PIPELINE, "sampling: {reasoning_effort: high}");
    let props = json!({"chat_template": "Reasoning: {{ reasoning_effort }}"});
    lab.server
        .intercept(move |request| told_by(request, "llamacpp", "/props", &props));
    lab.build();
    let sent = &lab.server.task_requests()[0].body;
    assert_eq!(
        sent["chat_template_kwargs"],
        json!({"reasoning_effort": "high"})
    );
}

#[test]
fn an_unknown_server_gets_a_caveat_unless_its_replies_show_an_ollama() {
    let lab = lab_of(SUMS, &passing_rows(1));
    lab.pipeline("suites: {own: {}}\nsampling: {top_k: 3}");
    lab.build();
    assert!(markdown(&lab).contains("and may have ignored that"));

    lab.server.intercept(|request| {
        let mut last = chunk(json!({"content": "1"}), Some("stop"));
        last["system_fingerprint"] = "fp_ollama".into();
        let is_chat = request.path.contains("/chat");
        is_chat.then(|| Response::stream(&[last]))
    });
    lab.pipeline("suites: {own: {}}\nsampling: {top_k: 1}");
    let built = lab.mmbt(&["build"]).exits(1);
    built.complains("would ignore `sampling.top_k`");
}
