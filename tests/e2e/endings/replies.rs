//! Replies that come without an error, and are not what they seem.

use super::*;

fn text(content: &str, reason: &str) -> Response {
    Response::stream(&[chunk(json!({"content": content}), None), finish(reason)])
}

#[test]
fn a_parser_or_a_filter_at_work_has_a_finish_of_its_own_and_is_no_failure_of_the_model_s() {
    let tagged = r#"<tool_call>{"name": "bash", "arguments": {"command": "ls"}}</tool_call>"#;
    let lab = lab_with_second_replies(
        "write answer.txt red",
        &[
            ("tag", text(tagged, "stop")),
            (
                "in-reasoning",
                Response::stream(&[
                    chunk(json!({"reasoning": format!("Hm.\n{tagged}")}), None),
                    finish("stop"),
                ]),
            ),
            ("no-call", Response::stream(&[finish("tool_calls")])),
            (
                "swallowed",
                Response::stream(&[finish("stop"), json!({"usage": {"completion_tokens": 80}})]),
            ),
            ("filter", text("I", "content_filter")),
            (
                "prose",
                text("I would need a <tool_call> for that.", "stop"),
            ),
        ],
    );
    lab.mmbt(&["build"])
        .exits(1)
        .complains("tool parser")
        .says("unparsed_call")
        .says("filtered");
    assert_eq!(
        ["tag", "in-reasoning", "no-call", "filter", "prose"].map(|task| ending(&lab, task)),
        [
            "unscored unparsed_call",
            "unscored unparsed_call",
            "unscored unparsed_call",
            "unscored filtered",
            "fail stopped"
        ]
    );
    assert_eq!(ending(&lab, "swallowed"), "unscored unparsed_call");
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn text_that_another_request_interrupted_is_not_the_model_s_last_word() {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
    let asked = Counter::default();
    lab.server.intercept(move |request| {
        (request.is_task() && asked.next() == 0)
            .then(|| Response::stream(&[chunk(json!({"content": "I will"}), None)]))
    });
    lab.build();
    assert_eq!(
        (ending(&lab, "hello").as_str(), excluded(&lab)),
        ("pass done", json!(1))
    );
}

/// A server that lists `models`, and whose replies to tasks, or to everything, name `author`.
fn lab_answered_by(author: &'static str, models: Json, probes_too: bool) -> Lab {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
    lab.server.intercept(move |request| {
        if request.path == "/v1/models" {
            return Some(Response::json(200, json!({"data": models})));
        }
        let mut response = Response::usual(request);
        let Piece::Bytes(bytes) = &mut response.pieces[0] else {
            return None;
        };
        *bytes = String::from_utf8_lossy(bytes)
            .replace("stand-in", author)
            .into_bytes();
        (probes_too || request.is_task()).then_some(response)
    });
    lab
}

#[test]
fn replies_of_another_model_do_not_count() {
    for (author, probes_too) in [
        ("other-70b", true),
        ("other-70b", false),
        ("other-70b:latest", false),
        ("/models/other-70b", false),
    ] {
        let lab = lab_answered_by(
            author,
            json!([{"id": "stand-in"}, {"id": "other-70b"}]),
            probes_too,
        );
        let build = lab
            .mmbt(&["build", "--json"])
            .exits(1)
            .complains("` answered");
        assert_eq!(build.ids("run", "built"), NONE);
    }
}

#[test]
fn other_names_for_the_same_model_count() {
    let both = |author: &str| json!([{"id": "stand-in"}, {"id": author}]);
    for (author, models) in [
        ("stand-in:latest", both("stand-in:latest")),
        ("stand-in-2026-08-06", both("stand-in-2026-08-06")),
        (
            "first",
            json!([{"id": "first", "root": "org/m"}, {"id": "stand-in", "root": "org/m"}]),
        ),
        ("unlisted-name", json!([{"id": "stand-in"}])),
    ] {
        let lab = lab_answered_by(author, models, true);
        lab.build();
        assert_eq!(ending(&lab, "hello"), "pass done", "{author}");
    }
}

#[test]
fn a_call_that_the_parser_closed_at_the_limit_is_not_run() {
    let half = call(
        "a",
        0,
        "write_file",
        json!({"path": "answer.txt", "content": "blue"}),
    );
    let ended = |usage: Json| {
        Response::stream(&[
            half.clone(),
            finish("tool_calls"),
            json!({"choices": [], "usage": usage}),
        ])
    };
    let lab = lab_with_second_replies(
        "read nothing",
        &[
            (
                "allowance",
                ended(json!({"prompt_tokens": 200, "completion_tokens": 500})),
            ),
            (
                "context",
                ended(json!({"prompt_tokens": 1948, "completion_tokens": 100})),
            ),
            (
                "whole",
                ended(json!({"prompt_tokens": 200, "completion_tokens": 499})),
            ),
        ],
    );
    serve_with(&lab, "context: 2048");
    append(&lab, PIPELINE, "limits: {reply_tokens: 500}");
    lab.build();
    assert_eq!(
        ["allowance", "context", "whole"].map(|task| ending(&lab, task)),
        ["fail token_limit", "fail context_full", "pass done"]
    );
}

#[test]
fn a_call_that_is_sent_twice_runs_once_and_two_like_calls_both_run() {
    let arguments = json!({"command": "echo x >>log"});
    let whole = |id: &str, index| call(id, index, "bash", arguments.clone());
    let text = arguments.to_string();
    let part = |part: Json| chunk(json!({"tool_calls": [part]}), None);
    let start =
        part(json!({"index": 0, "id": "a", "function": {"name": "bash", "arguments": &text[..9]}}));
    let rest = part(json!({"index": 0, "function": {"arguments": &text[9..]}}));
    let nameless = part(json!({"index": 0, "id": "a", "function": {"arguments": text}}));
    let message = json!({"choices": [{"message": whole("a", 0)["choices"][0]["delta"]}]});
    let cases = [
        (
            "again-whole",
            vec![start.clone(), rest.clone(), whole("a", 0)],
            1,
        ),
        (
            "again-in-parts",
            vec![start.clone(), rest.clone(), start.clone(), rest.clone()],
            1,
        ),
        (
            "again-nameless",
            vec![start.clone(), rest.clone(), nameless],
            1,
        ),
        (
            "again-without-id",
            vec![start.clone(), rest.clone(), whole("", 0)],
            1,
        ),
        ("again-as-message", vec![start.clone(), rest, message], 1),
        ("whole-after-half", vec![start, whole("a", 0)], 1),
        ("own-ids", vec![whole("a", 0), whole("b", 0)], 2),
        ("own-indexes", vec![whole("a", 0), whole("a", 1)], 2),
    ];
    let replies = cases.clone().map(|(name, chunks, _)| {
        (
            name,
            Response::stream(&[chunks, vec![finish("tool_calls")]].concat()),
        )
    });
    let lab = lab_with_second_replies("read nothing", &replies);
    for (name, _, times) in &cases {
        lab.write(
            &format!("rules/suites/own/{name}/grade.yaml"),
            format!("checks: [{{run: 'test $(wc -l <log) = {times}'}}]"),
        );
    }
    lab.build();
    for (name, ..) in cases {
        assert_eq!(ending(&lab, name), "pass done", "{name}");
    }
}

#[test]
fn thinking_in_any_form_is_reasoning_and_a_sign_of_life() {
    let deltas = [
        (
            "parts",
            json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]}),
        ),
        (
            "part-text",
            json!({"content": [{"type": "thinking", "thinking": "hm"}]}),
        ),
        (
            "reasoning-part",
            json!({"content": [{"type": "reasoning", "text": "hm"}]}),
        ),
        ("field", json!({"thinking": "hm"})),
        (
            "details",
            json!({"reasoning_details": [{"type": "reasoning.text", "text": "hm"}]}),
        ),
    ];
    let replies = deltas.clone().map(|(name, delta)| {
        let thought = Piece::Bytes(format!("data: {}\n\n", chunk(delta, None)).into_bytes());
        let mut reply = Response::stream(&[call("a", 0, "done", json!({})), finish("tool_calls")]);
        reply.pieces.splice(
            ..0,
            (0..30).flat_map(|_| {
                [
                    thought.clone(),
                    Piece::Pause(std::time::Duration::from_millis(100)),
                ]
            }),
        );
        (name, reply)
    });
    let lab = lab_with_second_replies(WRITE_BLUE, &replies);
    serve_with(&lab, "silence_s: 2");
    lab.build();
    for (name, _) in deltas {
        let reply = &entries(&lab, name, "assistant")[1];
        assert_eq!(
            [&reply["reasoning"], &reply["content"]],
            [&json!("hm".repeat(30)), &json!("")],
            "{name}"
        );
        assert_eq!(reply["sent_again"], Json::Null, "{name}");
    }
    assert_eq!(excluded(&lab), 0);
}
