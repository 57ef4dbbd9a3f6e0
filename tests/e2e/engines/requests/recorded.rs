//! Replies that vLLM 0.32, `transformers serve` 5.19 and llama-cpp-python 0.3.16 really gave.

use super::*;
use crate::faults::stored::CHECKOUT;
use crate::operating::model::{capable, paced};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// A file holds the status and the type of content on its first line, and then the body.
fn recorded(name: &str) -> Response {
    let path = format!("{CHECKOUT}/tests/e2e/engines/wire/{name}.txt");
    let text = std::fs::read_to_string(path).unwrap();
    let (head, body) = text.split_once('\n').unwrap();
    let (status, content_type) = head.split_once(' ').unwrap();
    Response::bytes(status.parse().unwrap(), content_type, body)
}

#[test]
fn an_allowance_above_vllm_s_context_costs_nothing_and_the_context_ends_the_reply() {
    let lab = lab_with(&[("fills", "fills", BLUE), ("over", "over", BLUE)]);
    append(&lab, PIPELINE, "limits: {tokens: 50000}\nwarmup: [chat]");
    lab.server.intercept(|request| {
        let name = match request.prompt() {
            "" => return told_by(request, "vllm", "", &Json::Null),
            _ if request.body["max_tokens"].as_u64() > Some(1024) => "vllm/overflow-allowance",
            "fills" => "vllm/overflow-reply",
            "over" => "vllm/overflow-prompt",
            _ => "vllm/chat",
        };
        Some(recorded(name))
    });
    lab.build();

    for task in ["fills", "over"] {
        assert_eq!(ending(&lab, task), "fail context_full");
    }
    assert_eq!(lab.server.task_requests().len(), 2);
}

#[test]
fn a_benchmark_leaves_out_the_fields_that_transformers_refuses() {
    let lab = hello();
    append(
        &lab,
        PIPELINE,
        "bench: {prompt_tokens: [50], output_tokens: 20}\nwarmup: [chat]",
    );
    lab.server.intercept(|request| {
        if request.body.get("ignore_eos").is_some() || request.body.get("cache_prompt").is_some() {
            return Some(recorded("transformers/unknown-fields"));
        }
        if request.is_probe() {
            return Some(recorded("transformers/chat"));
        }
        if request.body["max_tokens"] == 20 {
            return Some(paced(request, 20));
        }
        capable(request)
    });
    lab.build();
    assert!(lab.scorecard()["speed"][0]["decode_tokens_per_s"].is_object());
}

#[test]
fn llama_cpp_python_s_interruptions_are_no_answers_and_cost_no_attempt() {
    let lab = lab_of(SUMS, &passing_rows(6));
    serve_with(&lab, "slots: 2");
    append(&lab, PIPELINE, "warmup: []");
    let arrivals = AtomicUsize::new(0);
    lab.server.intercept(move |request| {
        request.body.as_object()?;
        let number = arrivals.fetch_add(1, Ordering::SeqCst) + 1;
        if number == 1 {
            crate::support::wait_until("another comes", || arrivals.load(Ordering::SeqCst) > 1);
        }
        std::thread::sleep(Duration::from_millis(30));
        if arrivals.load(Ordering::SeqCst) > number {
            return Some(recorded("llama-cpp-python/interrupted"));
        }
        request
            .is_probe()
            .then(|| recorded("llama-cpp-python/chat"))
    });
    lab.build().complains("serve.slots: 1");
    let cohort = lab.cohort();
    assert_eq!([&cohort["raw"], &cohort["excluded_attempts"]], [6, 0]);
}

#[test]
fn llama_cpp_python_s_empty_stream_for_a_long_prompt_is_a_full_context() {
    let rows = format!(
        "id,question,expected,topic\nlong,{},1,t\n",
        "river ".repeat(2000)
    );
    let lab = lab_of(SUMS, &rows);
    lab.server.intercept(|request| {
        (request.prompt().len() > 5000).then(|| recorded("llama-cpp-python/overflow-prompt"))
    });
    lab.build();
    assert_eq!(ending(&lab, "long"), "fail context_full");
}
