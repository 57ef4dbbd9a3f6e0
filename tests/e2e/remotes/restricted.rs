//! A stand-in bucket that cannot be listed, and so answers 403 for what it lacks.

use super::kit::*;
use crate::support::server::{Request, Response};
use parking_lot::Mutex;
use std::collections::HashMap;

fn refusal(status: u16, code: &str) -> Response {
    let body = format!("<Error><Code>{code}</Code><Message>No</Message></Error>");
    Response::bytes(status, "application/xml", body)
}

fn object(bytes: Vec<u8>) -> Response {
    let length = bytes.len().to_string();
    let mut response = Response::bytes(200, "application/octet-stream", bytes);
    for (name, value) in [
        ("Content-Length", length.as_str()),
        ("ETag", "\"1\""),
        ("Last-Modified", "Wed, 01 Jan 2020 00:00:00 GMT"),
    ] {
        response.headers.push((name.to_owned(), value.to_owned()));
    }
    response
}

#[test]
fn a_pull_goes_on_past_an_absent_object_and_stops_at_wrong_keys() {
    let author = author();
    author.mmbt(&["push"]).exits(0);
    let store = store(&author);
    let absent = workspace(&author, 1);
    std::fs::remove_file(store.join(key_of(&author, &absent))).unwrap();

    let reader = clone_of(&author);
    reader.server.intercept(move |request| {
        let signature = request.headers.get("authorization");
        if signature.is_some_and(|signature| !signature.contains(KEY_ID)) {
            return Some(refusal(403, "InvalidAccessKeyId"));
        }
        let bytes = std::fs::read(store.join(request.path.strip_prefix("/bucket/")?));
        Some(bytes.map_or(refusal(403, "AccessDenied"), object))
    });

    let port = reader.server.port;
    let pull = |remote: &str| with_keys(&reader, port, &["pull", "--remote", remote]);
    let refused = Ran::of(pull("s3://bucket").env("AWS_ACCESS_KEY_ID", "another"))
        .exits(1)
        .complains("InvalidAccessKeyId")
        .complains("check the credentials");
    assert_lacks(&refused.stderr, "is not on");

    for remote in ["s3://bucket", &format!("http://127.0.0.1:{port}/bucket")] {
        Ran::of(&mut pull(remote))
            .exits(1)
            .says("pulled 1 object")
            .complains(&format!("{absent} is not on"));
        remove(&reader, &workspace(&author, 2));
    }
}

#[test]
fn a_push_needs_no_listing_and_signs_the_checksum_that_object_lock_wants() {
    let lab = built();
    let sizes = Mutex::new(HashMap::new());
    lab.server.intercept(move |request: &Request| {
        // Only an upload says what it holds.
        let Some(length) = request.headers.get("content-length") else {
            let size = sizes.lock().get(&request.path).copied();
            return Some(size.map_or(refusal(403, "AccessDenied"), |size| object(vec![0; size])));
        };
        if !request.headers["authorization"].contains("content-md5;") {
            return Some(refusal(400, "InvalidRequest"));
        }
        let size: usize = length.parse().unwrap();
        sizes.lock().insert(request.path.clone(), size);
        Some(object(Vec::new()))
    });

    let arguments = ["push", "--json", "--remote", "s3://bucket"];
    let push = || Ran::of(&mut with_keys(&lab, lab.server.port, &arguments));
    let first = push().exits(0).json();
    assert_eq!(first["already_there"], 0);
    assert_eq!(push().exits(0).json()["already_there"], first["copied"]);
}
