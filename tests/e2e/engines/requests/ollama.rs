//! A stand-in for Ollama, written from its source.

use super::*;
use crate::support::server::Piece;

const CONTEXT: usize = 4096;

fn facts(request: &Request) -> Option<Response> {
    let model = json!({"name": "stand-in", "digest": "abc", "context_length": CONTEXT});
    match request.path.as_str() {
        "/api/version" => Some(Response::json(200, json!({"version": "0.24.0"}))),
        "/api/tags" | "/api/ps" => Some(Response::json(200, json!({"models": [model]}))),
        _ => None,
    }
}

/// A thought, a call and the counts, in packets that end anywhere.
fn native_reply(request: &Request) -> Response {
    let call = if request.turn() == 0 {
        r#"{"name":"write_file","arguments":{"path":"answer.txt","content":"blue"}}"#
    } else {
        r#"{"name":"done","arguments":{"summary":"written"}}"#
    };
    let lines = [
        r#"{"model":"stand-in","message":{"content":"","thinking":"Hm."},"done":false}"#,
        &format!(r#"{{"message":{{"tool_calls":[{{"id":"c1","function":{call}}}]}}}}"#),
        r#"{"done":true,"done_reason":"stop","prompt_eval_count":70,"eval_count":9}"#,
    ];
    let body = lines.join("\n") + "\n";
    let packets = body.as_bytes().chunks(50);
    Response {
        pieces: packets.map(|it| Piece::Bytes(it.to_vec())).collect(),
        ..Response::bytes(200, "application/x-ndjson", "")
    }
}

fn ollama(request: &Request) -> Option<Response> {
    if request.path == "/api/chat" {
        return Some(native_reply(request));
    }
    facts(request)
}

#[test]
fn settings_that_v1_drops_go_by_the_native_route_and_the_transcript_is_the_same() {
    let lab = hello();
    let sampling = "top_k: 1, min_p: 0.1, reasoning_effort: low, extra: {repeat_penalty: 1.2}";
    let rest = format!("sampling: {{{sampling}}}\nlimits: {{reply_tokens: 99}}\nwarmup: [tools]");
    append(&lab, PIPELINE, &rest);
    lab.server.intercept(ollama);
    lab.build();
    assert_eq!(ending(&lab, "hello"), "pass done");

    let last = chats(&lab).pop().unwrap();
    let options = json!({
        "top_k": 1, "min_p": 0.1, "repeat_penalty": 1.2, "seed": 43, "num_predict": 99,
        "temperature": 1.0, "top_p": 1.0,
    });
    assert_eq!(last.body["options"], options);
    assert_eq!(last.body["think"], "low");
    let [_, reply, result] = last.messages() else {
        panic!("{}", last.body)
    };
    assert_eq!(reply["thinking"], "Hm.");
    assert_eq!(
        reply["tool_calls"][0]["function"]["arguments"]["content"],
        "blue"
    );
    assert_eq!(
        [&result["tool_name"], &result["tool_call_id"]],
        ["write_file", "c1"]
    );

    let stored = &entries(&lab, "hello", "assistant")[0];
    let arguments = r#"{"path":"answer.txt","content":"blue"}"#;
    assert_eq!(stored["tool_calls"][0]["arguments"], arguments);
    assert_eq!(
        [&stored["reasoning"], &stored["finish_reason"]],
        ["Hm.", "tool_calls"]
    );
    assert_eq!(
        [&stored["prompt_tokens"], &stored["completion_tokens"]],
        [70, 9]
    );
}

#[test]
fn v1_is_kept_where_it_reads_everything_and_what_no_route_reads_is_refused() {
    let lab = hello();
    append(&lab, PIPELINE, "sampling: {presence_penalty: 0.5}");
    lab.server.intercept(ollama);
    lab.build();
    assert!(chats(&lab).iter().all(|it| it.path.starts_with("/v1")));
    assert_has(&markdown(&lab), r#""temperature":1.0"#);

    for (sampling, said) in [
        (
            "chat_template_kwargs: {style: terse}",
            "chat_template_kwargs.style",
        ),
        ("extra: {num_ctx: 9000}", "sampling.extra.num_ctx"),
        (
            "chat_template_kwargs: {enable_thinking: false}",
            "still reasons",
        ),
    ] {
        lab.pipeline(&format!(
            "suites: {{own: {{n: 1}}}}\nsampling: {{{sampling}}}"
        ));
        lab.mmbt(&["build"]).exits(1).complains(said);
    }
}

/// It says 1, after cutting a prompt that is too long to half the context, or refusing it.
fn halving(request: &Request) -> Option<Response> {
    if !request.is_task() {
        return facts(request);
    }
    let mut tokens = 3 * request.prompt().split_whitespace().count();
    if tokens > CONTEXT && request.prompt().starts_with("refused") {
        let words = "the prompt is longer than the context length currently available to the model";
        return Some(error(400, words));
    }
    if tokens > CONTEXT {
        tokens = CONTEXT / 2;
    }

    let usage = json!({"prompt_tokens": tokens, "completion_tokens": 2});
    let answer = chunk(json!({"content": "1"}), Some("stop"));
    Some(Response::stream(&[answer, json!({"usage": usage})]))
}

#[test]
fn a_prompt_that_is_cut_is_neither_an_item_s_answer_nor_a_benchmark_s_load() {
    let mut rows = "id,question,expected,topic\n".to_owned();
    for (id, words) in [("fits", 1300), ("over", 1400), ("refused", 1400)] {
        rows += &format!("{id},{id}{},1,t\n", " ab".repeat(words));
    }
    let lab = lab_of(SUMS, &rows);
    append(
        &lab,
        PIPELINE,
        "bench: {prompt_tokens: [300, 9000], repeats: 1}",
    );
    lab.server.intercept(halving);
    lab.mmbt(&["build"]).exits(1).complains("took in only 2048");

    assert_eq!(
        ["fits", "over", "refused"].map(|id| ending(&lab, id)),
        ["pass done", "fail context_full", "fail context_full"]
    );
    assert_eq!(cell(&lab, "over")["history_dropped"], true);

    let card = lab.scorecard();
    assert_eq!(card["pending_speed"], json!(["bench/prompt/9000"]));
    assert_eq!(card["speed"][0]["aggregate_tokens_per_s"], Json::Null);
    assert_has(&markdown(&lab), "replies that ended early");
    assert!(chats(&lab).iter().all(|it| it.body["ignore_eos"].is_null()));
    lab.mmbt(&["verify", "--strict"]).exits(0);
}
