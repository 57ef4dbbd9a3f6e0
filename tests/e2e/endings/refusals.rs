//! Errors that the model caused are results at the first attempt. Those that nobody can explain are not rolled again.

use super::*;
use parking_lot::Mutex;

/// A cell whose second request is over 500 tokens, on a server that refuses all such requests so.
fn build_with_overflow(refusal: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Lab {
    let lab = lab_with(&[("long", "bash seq 900", BLUE), ("short", WRITE_BLUE, BLUE)]);
    lab.server
        .intercept(move |request| (tokens_in(request) > 500).then(|| refusal(request)));
    let build = lab.mmbt(&["build"]);
    build.exits((lab.cohort()["unscored"] != 0).into());
    assert_eq!(
        (ending(&lab, "short").as_str(), excluded(&lab)),
        ("pass done", json!(0))
    );
    lab
}

#[test]
fn a_prompt_that_has_outgrown_the_context_is_context_full_in_any_words() {
    for (status, words) in [
        (
            400,
            "Input length (N tokens) exceeds the maximum allowed length (500 tokens)",
        ),
        (400, "max_tokens must be at least 1, got -N"),
        (
            400,
            "the prompt is longer than the context length currently available to the model",
        ),
        (500, "Context size has been exceeded."),
        (500, "Internal Server Error"),
        (422, "Eingabe zu lang: N"),
        (500, "index N is out of bounds for the table of positions"),
    ] {
        let lab = build_with_overflow(move |request| {
            error(status, &words.replace('N', &tokens_in(request).to_string()))
        });
        assert_eq!(ending(&lab, "long"), "fail context_full", "{words}");
    }
}

#[test]
fn an_overflow_that_is_only_told_without_a_stream_is_context_full() {
    let lab = build_with_overflow(|request| match request.body["stream"].as_bool() {
        Some(true) => Response::bytes(200, "text/event-stream", ""),
        _ => error(
            400,
            "This model's maximum context length is 500 tokens. However, you requested 910 tokens.",
        ),
    });
    assert_eq!(ending(&lab, "long"), "fail context_full");
}

#[test]
fn a_proxy_s_limit_on_bytes_is_no_full_context() {
    let lab = build_with_overflow(|_| {
        Response::bytes(413, "text/html", "<h1>Request Entity Too Large</h1>")
    });
    assert_eq!(ending(&lab, "long"), "unscored server_error");
}

#[test]
fn an_allowance_that_the_server_refuses_is_left_out_and_still_binds() {
    for words in [
        "max_tokens=5000 cannot be greater than max_model_len=1024.",
        "Unsupported parameter",
    ] {
        let lab = lab_with(&[
            ("hello", WRITE_BLUE, BLUE),
            ("wordy", "wordy\nwrite answer.txt blue", BLUE),
        ]);
        append(&lab, PIPELINE, "limits: {reply_tokens: 5000}");
        lab.server.intercept(move |request| {
            if request.body["max_tokens"] == 5000 {
                return Some(error(400, words));
            }
            request
                .prompt()
                .starts_with("wordy")
                .then(|| with_usage(request, json!({"completion_tokens": 6000})))
        });
        lab.build();
        assert_eq!(
            [ending(&lab, "hello"), ending(&lab, "wordy")],
            ["pass done", "fail token_limit"]
        );
    }
}

#[test]
fn what_the_server_could_not_parse_is_malformed_once_and_a_crash_is_tried_again() {
    let faults = [
        (
            "header",
            error_after_output(
                "unexpected tokens remaining in message header: [\"to=functions.bash\"]",
            ),
        ),
        (
            "arguments",
            error_after_output("could not decode the arguments of the function call"),
        ),
        (
            "crash",
            error_after_output(
                "EngineCore encountered an issue. See stack trace (above) for the root cause.",
            ),
        ),
        ("odd", error_after_output("Schritt 7 ist fehlgeschlagen")),
    ];
    let lab = lab_with_second_replies("read nothing\nwrite answer.txt blue", &faults);
    let met = Mutex::new(std::collections::HashSet::new());
    lab.server.intercept(move |request| {
        let (name, fault) = faults
            .iter()
            .find(|(name, _)| request.prompt().lines().next() == Some(name))?;
        (request.turn() == 1 && met.lock().insert(*name)).then(|| fault.clone())
    });
    lab.mmbt(&["build"]).exits(1).complains("could not find");
    assert_eq!(
        ["header", "arguments", "crash", "odd"].map(|task| ending(&lab, task)),
        [
            "fail malformed_call",
            "fail malformed_call",
            "pass done",
            "unscored server_error"
        ]
    );
    assert_eq!(excluded(&lab), 1);
    assert_eq!(
        lab.mmbt(&["build", "--json"]).exits(1).ids("run", "built"),
        NONE
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);
    lab.mmbt(&["reproduce", "demo"]).exits(0);
}

#[test]
fn a_template_that_takes_one_call_to_a_turn_gets_the_same_calls_one_to_a_turn() {
    for status in [400, 500] {
        let lab = lab_with(&[("two", "two", BLUE)]);
        lab.server.intercept(move |request| {
            let has_several = |message: &Json| {
                message["tool_calls"]
                    .as_array()
                    .is_some_and(|calls| calls.len() > 1)
            };
            if request.messages().iter().any(has_several) {
                return Some(error(
                    status,
                    "This model only supports single tool-calls at once!",
                ));
            }
            let append = |id: &str, index, text: &str| {
                call(
                    id,
                    index,
                    "bash",
                    json!({"command": format!("printf {text} >>answer.txt")}),
                )
            };
            let calls = match request.turn() {
                _ if request.prompt() != "two" => return None,
                0 => [append("a", 0, "b"), append("b", 1, "l")],
                2 => [append("c", 0, "u"), append("d", 1, "e")],
                _ => return None,
            };
            Some(Response::stream(
                &[&calls[..], &[finish("tool_calls")]].concat(),
            ))
        });
        lab.build();
        assert_eq!(
            (ending(&lab, "two").as_str(), excluded(&lab)),
            ("pass done", json!(0))
        );
        let last = lab.server.task_requests().pop().unwrap();
        let ids = last.messages()[1..].iter().map(|it| {
            it["tool_call_id"]
                .as_str()
                .or(it["tool_calls"][0]["id"].as_str())
        });
        assert_eq!(ids.flatten().collect::<String>(), "aabbccdd");
    }
}

#[test]
fn a_refusal_that_nothing_explains_is_unscored_and_never_rolled_again() {
    let lab = lab_with_second_replies(
        "write answer.txt red",
        &[("odd", error(400, "roles must alternate"))],
    );
    lab.mmbt(&["build"]).exits(1).says("server_error");
    assert_eq!(
        (ending(&lab, "odd").as_str(), excluded(&lab)),
        ("unscored server_error", json!(0))
    );
    assert_has(
        entries(&lab, "odd", "end")[0]["detail"].as_str().unwrap(),
        "roles must alternate",
    );
    assert_eq!(
        lab.mmbt(&["build", "--json"]).exits(1).ids("run", "built"),
        NONE
    );
}

#[test]
fn a_refused_first_request_is_the_set_up_s_doing_and_leaves_no_result() {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
    lab.server.intercept(|request| {
        (request.prompt() == WRITE_BLUE).then(|| error(400, "System role not supported"))
    });
    lab.mmbt(&["build"])
        .exits(1)
        .complains("System role not supported")
        .complains("chat template");
    lab.server.intercept(|_| None);
    assert_eq!(measured(&lab), ["hello/1"]);
    assert_eq!(excluded(&lab), 1);
}

#[test]
fn a_server_that_starts_to_refuse_every_request_stops_the_campaign() {
    let lab = Lab::new();
    lab.pipeline("suites: {own: {n: 20}}");
    let is_revoked = std::sync::atomic::AtomicBool::new(false);
    lab.server.intercept(move |request| {
        is_revoked.fetch_or(request.is_task() && request.turn() == 1, Ordering::SeqCst);
        (is_revoked.load(Ordering::SeqCst) && request.body.is_object())
            .then(|| error(401, "the key is revoked"))
    });
    let build = lab
        .mmbt(&["build", "--json"])
        .exits(1)
        .complains("refuses every request");
    assert_eq!(build.ids("run", "built"), NONE);
    assert_eq!(
        lab.server
            .task_requests()
            .iter()
            .filter(|request| request.turn() == 0)
            .count(),
        1
    );
}

#[test]
fn an_overflow_that_is_only_ever_an_empty_answer_is_context_full() {
    let lab = build_with_overflow(|_| Response::bytes(200, "text/event-stream", ""));
    assert_eq!(ending(&lab, "long"), "fail context_full");
}
