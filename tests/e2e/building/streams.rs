//! The many ways in which servers spell a sound reply.

use super::kit::*;
use crate::support::Lab;
use crate::support::server::{Piece, Response, chunk};
use serde_json::{Value as Json, json};
use std::time::Duration;

const ARGUMENTS: &str = r#"{"path": "answer.txt", "content": "blue"}"#;

fn calls(parts: Json) -> Json {
    chunk(json!({"tool_calls": parts}), None)
}

fn whole_call() -> Json {
    calls(
        json!([{"index": 0, "id": "a", "function": {"name": "write_file", "arguments": ARGUMENTS}}]),
    )
}

fn finish() -> Json {
    chunk(json!({}), Some("tool_calls"))
}

fn events(text: impl Into<Vec<u8>>) -> Response {
    Response::bytes(200, "text/event-stream", text)
}

/// Builds one task for each reply, which is that task's first.
fn build_with_first_replies(checks: &str, replies: &[(&'static str, Response)]) -> Lab {
    let lab = lab_with(
        &replies
            .iter()
            .map(|(name, _)| (*name, *name, checks))
            .collect::<Vec<_>>(),
    );
    let replies = replies.to_vec();
    lab.server.intercept(move |request| {
        let (_, first) = replies.iter().find(|(name, _)| request.prompt() == *name)?;
        // Without usage, since the stand-in's count would not follow on from a recorded one.
        let done = calls(
            json!([{"index": 0, "id": "z", "function": {"name": "done", "arguments": "{}"}}]),
        );
        Some(if request.turn() == 0 {
            first.clone()
        } else {
            Response::stream(&[done, finish()])
        })
    });
    lab.build();
    assert_eq!(
        lab.cohort()["excluded_attempts"],
        0,
        "{}",
        lab.scorecard()["excluded"]
    );
    lab
}

#[track_caller]
fn assert_all_pass(checks: &str, replies: &[(&'static str, Response)]) -> Lab {
    let lab = build_with_first_replies(checks, replies);
    for (name, _) in replies {
        assert_eq!(
            ending(&lab, name),
            "pass done",
            "{name}: {:?}",
            answers(&lab, name)
        );
    }
    lab
}

#[test]
fn a_tool_call_is_put_together_however_its_deltas_are_spelt() {
    let (start, end) = ARGUMENTS.split_at(12);
    let in_two = |first: Json, second: Json| {
        Response::stream(&[calls(json!([first])), calls(json!([second])), finish()])
    };
    let (opening, closing) = (
        json!({"name": "write_file", "arguments": start}),
        json!({"arguments": end}),
    );
    let object =
        json!({"name": "write_file", "arguments": {"path": "answer.txt", "content": "blue"}});
    let replies = [
        (
            "no-index",
            in_two(
                json!({"id": "a", "function": opening}),
                json!({"function": closing}),
            ),
        ),
        (
            "no-id",
            in_two(
                json!({"index": 0, "function": opening}),
                json!({"index": 0, "function": closing}),
            ),
        ),
        (
            "neither",
            in_two(json!({"function": opening}), json!({"function": closing})),
        ),
        (
            "from-one",
            in_two(
                json!({"index": 1, "function": opening}),
                json!({"index": 1, "function": closing}),
            ),
        ),
        (
            "late-id",
            in_two(
                json!({"function": opening}),
                json!({"id": "a", "function": closing}),
            ),
        ),
        (
            "nulls",
            in_two(
                json!({"index": 0, "id": "a", "function": opening}),
                json!({"index": null, "id": null, "type": null, "function": {"name": null, "arguments": end}}),
            ),
        ),
        (
            "name-repeated",
            in_two(
                json!({"index": 0, "id": "a", "function": opening}),
                json!({"index": 0, "id": "a", "function": {"name": "write_file", "arguments": end}}),
            ),
        ),
        (
            "name-in-pieces",
            in_two(
                json!({"index": 0, "id": "a", "function": {"name": "write_"}}),
                json!({"index": 0, "function": {"name": "file", "arguments": ARGUMENTS}}),
            ),
        ),
        (
            "object",
            Response::stream(&[calls(json!([{"function": object}])), finish()]),
        ),
        (
            "finish-is-stop",
            Response::stream(&[whole_call(), chunk(json!({}), Some("stop"))]),
        ),
    ];
    let lab = assert_all_pass(BLUE, &replies);
    for request in lab
        .server
        .task_requests()
        .iter()
        .filter(|request| request.turn() == 1)
    {
        let [_, assistant, tool] = request.messages() else {
            panic!("{}", request.body)
        };
        let call = &assistant["tool_calls"][0];
        assert_ne!(call["id"].as_str().unwrap(), "");
        assert_eq!(call["id"], tool["tool_call_id"]);
        assert!(call["function"]["arguments"].is_string(), "{call}");
    }
}

#[test]
fn several_calls_in_one_reply_all_run_in_order_under_ids_of_their_own() {
    let bash = |command: &str| json!({"name": "bash", "arguments": json!({"command": command}).to_string()});
    let (first, second) = (
        bash("printf bl >answer.txt"),
        bash("printf ue >>answer.txt"),
    );
    let one_by_one =
        |a: Json, b: Json| Response::stream(&[calls(json!([a])), calls(json!([b])), finish()]);
    let open = |index: u32| json!({"index": index, "function": {"name": "bash", "arguments": "{\"command\": "}});
    let close = |index: u32, text: &str| json!({"index": index, "function": {"arguments": format!("\"{text}\"}}")}});
    let interleaved = [
        open(0),
        open(1),
        close(1, "printf ue >>answer.txt"),
        close(0, "printf bl >answer.txt"),
    ]
    .map(|it| json!([it]));
    let replies = [
        (
            "no-marks",
            one_by_one(json!({"function": first}), json!({"function": second})),
        ),
        (
            "one-index",
            one_by_one(
                json!({"index": 0, "function": first}),
                json!({"index": 0, "function": second}),
            ),
        ),
        (
            "one-id",
            one_by_one(
                json!({"index": 0, "id": "a", "function": first}),
                json!({"index": 1, "id": "a", "function": second}),
            ),
        ),
        (
            "one-chunk",
            Response::stream(&[
                calls(json!([{"function": first}, {"function": second}])),
                finish(),
            ]),
        ),
        (
            "interleaved",
            Response::stream(&[&interleaved.map(calls)[..], &[finish()]].concat()),
        ),
    ];
    let lab = assert_all_pass(BLUE, &replies);
    for request in lab
        .server
        .task_requests()
        .iter()
        .filter(|request| request.turn() == 1)
    {
        let [_, _, one, other] = request.messages() else {
            panic!("{}", request.body)
        };
        assert_ne!(one["tool_call_id"], other["tool_call_id"]);
    }
}

#[test]
fn every_framing_that_event_streams_allow_is_read() {
    let (call, finish) = (whole_call(), finish());
    let plain = format!("data: {call}\n\ndata: {finish}\n\ndata: [DONE]\n\n");
    let several_lines = serde_json::to_string_pretty(&call)
        .unwrap()
        .replace('\n', "\ndata: ");
    let message = json!({"role": "assistant", "content": null, "tool_calls": call["choices"][0]["delta"]["tool_calls"]});
    let no_choices = json!({"choices": []});
    assert_all_pass(
        BLUE,
        &[
            ("crlf", events(plain.replace('\n', "\r\n"))),
            ("cr", events(plain.replace('\n', "\r"))),
            ("bom", events(format!("\u{feff}{plain}"))),
            ("no-space", events(plain.replace("data: ", "data:"))),
            (
                "comments",
                events(plain.replace(
                    "data: ",
                    ": ping\n\nid: 7\nretry: 10\nevent: message\ndata: ",
                )),
            ),
            (
                "several-lines",
                events(format!(
                    "data: {several_lines}\n\ndata: {finish}\n\ndata: [DONE]\n\n"
                )),
            ),
            ("empty-event", events(format!("data:\n\n{plain}"))),
            (
                "no-done",
                events(format!("data: {call}\n\ndata: {finish}\n\n")),
            ),
            ("no-last-blank-line", events(plain.trim_end())),
            (
                "no-finish-reason",
                Response::stream(std::slice::from_ref(&call)),
            ),
            (
                "no-choices",
                Response::stream(&[no_choices.clone(), call.clone(), finish.clone(), no_choices]),
            ),
            (
                "not-streamed",
                Response::json(
                    200,
                    json!({"choices": [{"message": message, "finish_reason": "stop"}]}),
                ),
            ),
        ],
    );
}

#[test]
fn a_character_split_over_two_reads_arrives_whole() {
    let arguments = json!({"path": "answer.txt", "content": "bl\u{e9}\u{1f600}"}).to_string();
    let call = calls(json!([{"function": {"name": "write_file", "arguments": arguments}}]));
    let bytes = format!("data: {call}\n\ndata: {}\n\ndata: [DONE]\n\n", finish()).into_bytes();
    let pieces = bytes.split_inclusive(|byte| !byte.is_ascii());
    let pieces = pieces.flat_map(|piece| {
        [
            Piece::Bytes(piece.to_vec()),
            Piece::Pause(Duration::from_millis(30)),
        ]
    });
    let reply = Response {
        pieces: pieces.collect(),
        ..events("")
    };
    assert_all_pass(
        "{file: answer.txt, contains: bl\u{e9}\u{1f600}}",
        &[("split", reply)],
    );
}

#[test]
fn reasoning_under_either_name_is_kept_whole_and_apart_from_the_answer() {
    let long = "thought ".repeat(40_000);
    let thinking = |field: &str| {
        let [start, end] = [long.as_str(), "the end"].map(|text| chunk(json!({field: text}), None));
        Response::stream(&[
            start,
            end,
            chunk(json!({"content": "so"}), None),
            whole_call(),
            finish(),
        ])
    };
    let replies = ["reasoning", "reasoning_content"].map(|field| (field, thinking(field)));
    let lab = assert_all_pass(BLUE, &replies);
    for (name, _) in replies {
        let reply = &entries(&lab, name, "assistant")[0];
        assert!(reply["reasoning"] == format!("{long}the end"), "{name}");
        assert_eq!(reply["content"], "so");
    }
}

#[test]
fn a_recorded_llama_server_stream_gives_its_call_its_counts_and_its_timings() {
    let reply = events(include_str!("wire/stream-tool-call.sse"));
    let lab = assert_all_pass("{file: out.txt, contains: banana}", &[("recorded", reply)]);
    let reply = &entries(&lab, "recorded", "assistant")[0];
    assert_eq!(
        reply["tool_calls"][0]["arguments"],
        r#"{"path": "out.txt", "content": "banana"}"#
    );
    assert!(
        reply["timings"]["predicted_ms"].is_number() && reply["first_token_s"].is_number(),
        "{reply}"
    );
    assert_eq!(reply["completion_tokens"], reply["timings"]["predicted_n"]);
}

#[test]
fn a_bad_call_gets_a_tool_error_and_does_not_poison_the_next_request() {
    let bad = [
        ("unclosed", "bash", r#"{"command": "ls"#),
        ("list", "bash", "[1]"),
        ("empty", "bash", ""),
        ("wrong-type", "bash", r#"{"command": 7}"#),
        ("unknown-tool", "python", r#"{"code": "1"}"#),
        ("nameless", "", r#"{"command": "ls"}"#),
    ];
    let prompts = bad.map(|(task, ..)| format!("say {task}\n{WRITE_BLUE}"));
    let lab = lab_with(
        &bad.iter()
            .zip(&prompts)
            .map(|(it, prompt)| (it.0, &**prompt, BLUE))
            .collect::<Vec<_>>(),
    );
    lab.server.intercept(move |request| {
        // llama-server parses the arguments of every call in the history.
        let history = request
            .messages()
            .iter()
            .filter_map(|message| message["tool_calls"].as_array())
            .flatten();
        let mut arguments = history.map(|call| call["function"]["arguments"].as_str().unwrap());
        if arguments
            .any(|text| !serde_json::from_str::<Json>(text).is_ok_and(|parsed| parsed.is_object()))
        {
            let refusal = include_str!("wire/error-bad-arguments-in-history.json");
            return Some(Response::bytes(500, "application/json", refusal));
        }
        let (_, name, arguments) = bad
            .iter()
            .find(|it| request.prompt().starts_with(&format!("say {}\n", it.0)))?;
        let call = calls(
            json!([{"index": 0, "id": "a", "function": {"name": name, "arguments": arguments}}]),
        );
        (request.turn() == 0).then(|| Response::stream(&[call, finish()]))
    });
    lab.build();
    for (task, ..) in bad {
        assert_eq!(ending(&lab, task), "pass done", "{task}");
        assert!(answers(&lab, task)[0].starts_with("error"), "{task}");
    }
    assert_eq!(
        entries(&lab, "unclosed", "assistant")[0]["tool_calls"][0]["arguments"],
        bad[0].2
    );
}

#[test]
fn a_call_cut_by_the_token_limit_is_never_run() {
    let replies = [
        (
            "recorded",
            events(include_str!("wire/stream-tool-call-length.sse")),
        ),
        (
            "looks-whole",
            Response::stream(&[whole_call(), chunk(json!({}), Some("length"))]),
        ),
    ];
    let lab = build_with_first_replies(BLUE, &replies);
    for (name, _) in replies {
        assert_eq!(ending(&lab, name), "fail token_limit", "{name}");
        assert_eq!(answers(&lab, name), NONE);
    }
}

#[test]
fn a_reply_may_last_longer_than_the_silence_that_is_allowed() {
    let lab = lab_with(&[("slow", "slow", BLUE)]);
    serve_with(&lab, "silence_s: 2");
    lab.server.intercept(|request| {
        let word = Piece::Bytes(
            format!("data: {}\n\n", chunk(json!({"reasoning": "hm "}), None)).into_bytes(),
        );
        let mut reply = Response::stream(&[whole_call(), finish()]);
        reply.pieces.splice(
            ..0,
            (0..30).flat_map(|_| [word.clone(), Piece::Pause(Duration::from_millis(100))]),
        );
        (request.is_task() && request.turn() == 0).then_some(reply)
    });
    lab.build();
    assert_eq!(ending(&lab, "slow"), "pass done");
    assert_eq!(lab.cohort()["excluded_attempts"], 0);
}

#[test]
fn requests_carry_the_four_tools_the_sampling_and_a_seed_for_each_replicate() {
    let lab = Lab::new();
    append(
        &lab,
        PIPELINE,
        "sampling: {temperature: 0.5, top_p: 0.9, seed: 42}",
    );
    lab.build();
    let bodies: Vec<_> = lab
        .server
        .task_requests()
        .into_iter()
        .map(|request| request.body)
        .collect();
    assert_eq!(
        bodies.iter().map(|body| &body["seed"]).collect::<Vec<_>>(),
        [43, 43, 44, 44]
    );
    let tools = bodies[0]["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| &tool["function"]["name"]);
    assert_eq!(
        tools.collect::<Vec<_>>(),
        ["bash", "write_file", "read_file", "done"]
    );
    let fields = ["model", "stream", "temperature", "top_p"].map(|field| bodies[0][field].clone());
    assert_eq!(json!(fields), json!(["stand-in", true, 0.5, 0.9]));
}
