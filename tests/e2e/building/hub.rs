//! A stand-in hub that is gated, busy, or unwilling to send a file whole.

use super::downloads::{
    COMMIT, assert_serves_the_weights, body, honest, lab_with_hub, sha256, weights,
};
use crate::support::server::{Request, Response};
use crate::support::{Lab, Ran};
use serde_json::json;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// What the hub's API says of a repository whose one file has this digest and size.
fn api(request: &Request, digest: &str, size: u64) -> Option<Response> {
    let rest = request.path.strip_prefix("/api/models/org/repo")?;
    if rest.is_empty() {
        return Some(Response::json(200, json!({"sha": COMMIT})));
    }
    let file = json!({"type": "file", "path": "model.gguf", "lfs": {"oid": digest, "size": size}});
    Some(Response::json(200, json!([file])))
}

fn open_hub(request: &Request) -> Option<Response> {
    let bytes = weights("model.gguf");
    if request.path.contains("/resolve/") {
        return Some(honest(request, &bytes));
    }
    api(request, &sha256(&bytes), bytes.len() as u64)
}

fn with_header(mut response: Response, name: &str, value: &str) -> Response {
    response.headers.push((name.to_owned(), value.to_owned()));
    response
}

fn ranges(lab: &Lab) -> Vec<String> {
    let requests = lab.server.requests().into_iter();
    requests
        .filter_map(|request| request.headers.get("range").cloned())
        .collect()
}

#[test]
fn a_gated_repository_asks_for_a_token_which_may_be_in_a_file() {
    let lab = lab_with_hub(honest);
    lab.server.intercept(|request| {
        match request.headers.get("authorization").map(String::as_str) {
            Some("Bearer hf_with_access") => open_hub(request),
            _ => api(request, &"*".repeat(64), 10),
        }
    });
    lab.mmbt(&["pin"])
        .exits(1)
        .complains("org/repo is gated")
        .complains("set HF_TOKEN");
    Ran::of(lab.command(&["pin"]).env("HF_TOKEN", "hf_without_access"))
        .exits(1)
        .complains("is valid and may read it");

    lab.write("../home/login", "hf_with_access\n");
    Ran::of(lab.command(&["pin"]).env("HF_TOKEN_PATH", "~/login")).exits(0);
}

#[test]
fn a_busy_hub_is_waited_for_as_long_as_it_asks_but_not_for_hours() {
    let lab = lab_with_hub(honest);
    let limited = |quota: &str| with_header(body(429, b""), "RateLimit", quota);
    lab.server
        .intercept(move |_| Some(limited(r#""api";r=0;t=86400"#)));
    lab.mmbt(&["pin"])
        .exits(1)
        .complains("a wait of 86401 s")
        .complains("HF_TOKEN");
    assert_eq!(lab.server.requests().len(), 1);

    // The commit, the listing and the file each fail once.
    let requests = AtomicUsize::new(0);
    lab.server.intercept(
        move |request| match requests.fetch_add(1, Ordering::SeqCst) {
            0 => Some(body(502, b"")),
            2 => Some(limited(r#""api";r=0;t=1"#)),
            4 => Some(body(503, b"")),
            _ => open_hub(request),
        },
    );
    let began = Instant::now();
    lab.mmbt(&["pin"]).exits(0).complains("a wait of 2 s");
    assert!(began.elapsed() > Duration::from_secs(2));
}

#[test]
fn a_file_that_the_hub_will_not_send_whole_is_asked_for_in_ranges() {
    let lab = lab_with_hub(honest);
    let size = 465_000_000_000;
    lab.server.intercept(move |request| {
        let answer = match request.headers.get("range") {
            None => return api(request, &"a".repeat(64), size).or(Some(body(400, b""))),
            Some(range) if range.starts_with("bytes=0-") => body(206, &[7; 100]),
            Some(_) => with_header(body(403, b""), "X-Error-Message", "Over the quota"),
        };
        Some(with_header(
            answer,
            "content-range",
            &format!("bytes 0-99/{size}"),
        ))
    });
    lab.mmbt(&["pin"]).exits(1).complains("Over the quota");
    assert_eq!(ranges(&lab), ["bytes=0-1073741823", "bytes=100-1073741923"]);

    let lab = lab_with_hub(|request, bytes| match request.headers.get("range") {
        Some(_) => honest(request, bytes),
        None => body(400, b""),
    });
    lab.build();
    assert_serves_the_weights(&lab);
}
