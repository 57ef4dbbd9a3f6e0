//! Who caused an ending: the model, the infrastructure or the set-up.

mod busy;
mod contexts;
mod refusals;
mod replies;

use crate::building::kit::*;
use crate::support::Lab;
use crate::support::server::{Piece, Request, Response, chunk};
use serde_json::{Value as Json, json};
use std::sync::atomic::{AtomicUsize, Ordering};

fn error(status: u16, message: &str) -> Response {
    Response::json(status, json!({"error": {"message": message}}))
}

/// An error inside a 200, after the model has begun its reply.
fn error_after_output(message: &str) -> Response {
    Response::stream(&[
        chunk(json!({"content": "I will"}), None),
        json!({"error": {"message": message}}),
    ])
}

fn call(id: &str, index: u32, name: &str, arguments: Json) -> Json {
    let function = json!({"name": name, "arguments": arguments.to_string()});
    chunk(
        json!({"tool_calls": [{"index": index, "id": id, "function": function}]}),
        None,
    )
}

fn finish(reason: &str) -> Json {
    chunk(json!({}), Some(reason))
}

/// The usual reply, with other counts.
fn with_usage(request: &Request, usage: Json) -> Response {
    let mut response = Response::usual(request);
    let Piece::Bytes(bytes) = &mut response.pieces[0] else {
        unreachable!()
    };
    let last = json!({"choices": [], "usage": usage});
    *bytes = String::from_utf8_lossy(bytes)
        .replace("[DONE]", &format!("{last}\n\ndata: [DONE]"))
        .into_bytes();
    response
}

/// The stand-in's tokeniser: one token for each word or line of a request's messages.
fn tokens_in(request: &Request) -> usize {
    let texts = request
        .messages()
        .iter()
        .filter_map(|message| message["content"].as_str());
    texts.map(|text| 5 + text.split_whitespace().count()).sum()
}

fn excluded(lab: &Lab) -> Json {
    lab.cohort()["excluded_attempts"].clone()
}

/// Counts the times that it is asked, from 0.
#[derive(Default)]
struct Counter(AtomicUsize);

impl Counter {
    fn next(&self) -> usize {
        self.0.fetch_add(1, Ordering::SeqCst)
    }
}

/// A task for each reply, which it gets at its second turn, after doing its work or not.
fn lab_with_second_replies(first_step: &str, replies: &[(&'static str, Response)]) -> Lab {
    let lab = Lab::empty();
    for (name, _) in replies {
        lab.task(
            &format!("own/{name}"),
            &format!("{name}\n{first_step}"),
            BLUE,
        );
    }
    lab.pipeline("suites: {own: {n: 1}}");
    serve_with(&lab, "slots: 8");
    let replies = replies.to_vec();
    lab.server.intercept(move |request| {
        let (_, reply) = replies
            .iter()
            .find(|(name, _)| request.prompt().lines().next() == Some(name))?;
        (request.turn() == 1).then(|| reply.clone())
    });
    lab
}
