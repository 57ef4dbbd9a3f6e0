//! `doctor URL`, on recorded servers whose chats are played by a stand-in.

use super::pins::stand_ins::StandIn;
use crate::building::kit::assert_has;
use crate::support::server::{Request, Response, chunk};
use crate::support::{Lab, Ran};
use serde_json::json;

fn is_long(request: &Request) -> bool {
    request.prompt().len() > 2000
}

fn reply(text: &str, prompt_tokens: u64) -> Response {
    let usage = json!({"prompt_tokens": prompt_tokens, "completion_tokens": 5});
    let mut first = chunk(json!({"content": text}), Some("stop"));
    first["model"].take();
    Response::stream(&[first, json!({"choices": [], "usage": usage})])
}

/// `chat` answers the chats that it has an answer for.
fn lab_with(stand_in: StandIn, chat: fn(&Request) -> Option<Response>) -> Lab {
    let lab = Lab::empty();
    lab.server.intercept(move |request| {
        let special = request.is_task().then(|| chat(request)).flatten();
        special.or_else(|| stand_in.respond(request, true))
    });
    lab
}

fn doctor(lab: &Lab, flags: &[&str]) -> Ran {
    lab.mmbt(&[&["doctor", &lab.server.url()], flags].concat())
}

#[test]
fn a_sound_server_is_described_in_a_screenful() {
    let lab = lab_with(StandIn::llama_cpp(), |request| {
        if is_long(request) {
            let error = json!({"message": "the request exceeds the available context size"});
            return Some(Response::json(400, json!({"error": error})));
        }
        Some(reply(&format!("word {}", request.body["seed"]), 20))
    });
    let text = doctor(&lab, &[]).exits(0).stdout;
    assert!(text.starts_with("smol on llama.cpp is ready"), "{text}");
    assert!(text.lines().count() <= 24, "{text}");
    for part in [
        "model.gguf",
        "1024 tokens",
        "temperature 0.8",
        "heeded: ",
        "refused",
    ] {
        assert_has(&text, part);
    }

    let report = doctor(&lab, &["--json"]).exits(0).json();
    assert_eq!(
        (&report["slots"], &report["facts"]["tool_calls"]),
        (&json!(1), &json!("work"))
    );
    doctor(&lab, &["--model", "smoll"]).exits(1).says("`smol`");
}

#[test]
fn a_cut_prompt_and_dropped_tools_are_problems_and_a_server_s_text_is_only_text() {
    let stand_in = StandIn::ollama().with("0.24.0", "0.24\\u001b[2J\\nfake");
    let lab = Lab::empty();
    lab.server.intercept(move |request| {
        if !request.path.ends_with("/chat/completions") {
            return stand_in.respond(request, true);
        }
        Some(reply("Blue.", if is_long(request) { 1024 } else { 20 }))
    });
    let text = doctor(&lab, &["--model", "smol1k"]).exits(1).stdout;
    assert!(text.starts_with("Mend 2 problems"), "{text}");
    for part in [
        "Q8_0",
        "drops the tools",
        "to 1024 tokens",
        "OLLAMA_CONTEXT_LENGTH",
    ] {
        assert_has(&text, part);
    }
    assert!(
        !text.contains('\u{1b}') && !text.contains("\nfake"),
        "{text}"
    );
}

#[test]
fn a_huge_context_or_a_paid_api_gets_only_short_requests() {
    let huge = lab_with(StandIn::vllm().with("1024", "1048576"), |_| None);
    doctor(&huge, &[]).exits(0).says("--long-prompt");

    let paid = Lab::empty();
    let arguments = ["doctor", &paid.server.url(), "--api-key-env", "KEY"];
    paid.mmbt(&arguments).exits(2);
    Ran::of(paid.command(&arguments).env("KEY", "sk-0123456789")).exits(0);

    for request in [huge, paid]
        .iter()
        .flat_map(|lab| lab.server.task_requests())
    {
        assert!(!is_long(&request) && request.body["max_tokens"].as_u64() <= Some(512));
    }
}

#[test]
fn a_server_that_wants_a_key_or_is_not_there_is_a_problem() {
    let lab = Lab::empty();
    lab.server
        .intercept(|_| Some(Response::json(401, json!({"error": "no key"}))));
    doctor(&lab, &[]).exits(1).says("--api-key-env");

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    drop(listener);
    let report = lab.mmbt(&["doctor", &address, "--json"]).exits(1).json();
    assert_has(report["summary"].as_str().unwrap(), "start the server");
}
