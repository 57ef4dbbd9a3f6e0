//! A model that can pass every probe, and whose server counts one token for each word.

use crate::support::Lab;
use crate::support::server::{Piece, Request, Response, chunk};
use serde_json::{Value as Json, json};
use std::time::Duration;

const TEMPLATE_TOKENS: usize = 7;

pub fn is_bench(request: &Request) -> bool {
    request.body["ignore_eos"] == true
}

pub fn is_recall(request: &Request) -> bool {
    request.prompt().starts_with("The first code is")
}

pub fn is_echo(request: &Request) -> bool {
    request.prompt().starts_with("Repeat this number")
}

pub fn is_cell(request: &Request) -> bool {
    request.is_task() && request.body["tools"].is_array()
}

pub fn tokens_in(request: &Request) -> usize {
    TEMPLATE_TOKENS + request.prompt().split_whitespace().count()
}

pub fn numbers_in(request: &Request) -> Vec<&str> {
    request
        .prompt()
        .split(|c: char| !c.is_ascii_digit())
        .filter(|digits| digits.len() == 6)
        .collect()
}

fn ending(prompt_tokens: usize, completion_tokens: u64) -> [Json; 2] {
    let usage = json!({"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens});
    let timings = json!({"prompt_per_second": 900.0, "predicted_per_second": 45.0});
    [
        chunk(json!({}), Some("stop")),
        json!({"choices": [], "usage": usage, "timings": timings}),
    ]
}

pub fn saying(text: &str, prompt_tokens: usize) -> Response {
    Response::stream(
        &[
            &[chunk(json!({"content": text}), None)][..],
            &ending(prompt_tokens, 5),
        ]
        .concat(),
    )
}

/// Three chunks with pauses between them, whatever number of tokens the usage gives.
pub fn paced(request: &Request, completion_tokens: u64) -> Response {
    let mut response = Response::stream(&ending(tokens_in(request), completion_tokens));
    let word = Piece::Bytes(
        format!("data: {}\n\n", chunk(json!({"content": "once "}), None)).into_bytes(),
    );
    response.pieces.splice(
        ..0,
        (0..3).flat_map(|_| [Piece::Pause(Duration::from_millis(40)), word.clone()]),
    );
    response
}

pub fn capable(request: &Request) -> Option<Response> {
    if is_bench(request) {
        return Some(paced(request, request.body["max_tokens"].as_u64().unwrap()));
    }
    (request.is_task() && !is_cell(request))
        .then(|| saying(&numbers_in(request).join(" "), tokens_in(request)))
}

/// Tells which start of the relay a request came through.
pub fn start_finder(lab: &Lab) -> impl Fn(&Request) -> Json + use<> {
    let record = lab.outer.path().join("starts");
    move |request| {
        let port = json!(request.headers["host"].rsplit(':').next().unwrap());
        let mut found = None;
        crate::support::wait_until("the start is on record", || {
            let text = std::fs::read_to_string(&record).unwrap_or_default();
            let mut starts = text
                .lines()
                .rev()
                .filter_map(|line| serde_json::from_str::<Json>(line).ok());
            found = starts.find(|start| start["arguments"].as_array().unwrap().contains(&port));
            found.is_some()
        });
        found.unwrap()
    }
}

/// Lets nobody pass until `parties` have come.
pub fn meeting(parties: usize) -> impl Fn() {
    let come = std::sync::atomic::AtomicUsize::new(0);
    move || {
        let group = come.fetch_add(1, std::sync::atomic::Ordering::SeqCst) / parties + 1;
        crate::support::wait_until("all have come", || {
            come.load(std::sync::atomic::Ordering::SeqCst) >= group * parties
        });
    }
}
