//! Weights from a stand-in hub: resumed, checked, and kept once.

use super::kit::*;
use crate::support::server::{Piece, Request, Response, Server};
use crate::support::{Lab, Ran, wait_until};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::path::PathBuf;
use std::time::Duration;

pub(super) const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const MODEL: &str = "{hf: org/repo, file: model.gguf}";
const CUT: usize = 40_000;

/// No two stretches are alike, so a byte in the wrong place shows.
pub(super) fn weights(name: &str) -> Vec<u8> {
    (0..10_000)
        .flat_map(|number| format!("{name} {number}\n").into_bytes())
        .collect()
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn range_start(request: &Request) -> Option<usize> {
    request
        .headers
        .get("range")?
        .strip_prefix("bytes=")?
        .strip_suffix('-')?
        .parse()
        .ok()
}

pub(super) fn body(status: u16, bytes: &[u8]) -> Response {
    let mut response = Response::bytes(status, "application/octet-stream", bytes);
    response
        .headers
        .push(("content-length".into(), bytes.len().to_string()));
    response
}

fn part(bytes: &[u8], start: usize) -> Response {
    let mut response = body(206, &bytes[start..]);
    response.headers.push((
        "content-range".into(),
        format!("bytes {start}-{}/{}", bytes.len() - 1, bytes.len()),
    ));
    response
}

pub(super) fn honest(request: &Request, bytes: &[u8]) -> Response {
    range_start(request).map_or_else(|| body(200, bytes), |start| part(bytes, start))
}

fn cut_short(bytes: &[u8]) -> Response {
    Response {
        pieces: vec![Piece::Bytes(bytes[..CUT].to_vec())],
        ..body(200, bytes)
    }
}

/// Makes a server the hub of `org/repo`. `send` answers each request for a file's bytes.
fn host(
    server: &Server,
    names: &[&str],
    send: impl Fn(&Request, &[u8]) -> Response + Send + Sync + 'static,
) {
    let entry = |name: &&str| {
        let bytes = weights(name);
        json!({"type": "file", "path": name, "size": bytes.len(), "lfs": {"oid": sha256(&bytes), "size": bytes.len()}})
    };
    let listing: Vec<_> = names.iter().map(entry).collect();
    server.intercept(move |request| {
        match request
            .path
            .split_once(&format!("/org/repo/resolve/{COMMIT}/"))
        {
            Some((_, name)) => Some(send(request, &weights(name))),
            None if request
                .path
                .contains(&format!("/api/models/org/repo/tree/{COMMIT}")) =>
            {
                Some(Response::json(200, json!(listing)))
            }
            None => request
                .path
                .ends_with("/api/models/org/repo")
                .then(|| Response::json(200, json!({"sha": COMMIT}))),
        }
    });
}

pub(super) fn lab_with_hub(
    send: impl Fn(&Request, &[u8]) -> Response + Send + Sync + 'static,
) -> Lab {
    let lab = Lab::new();
    llama_pipeline(&lab, MODEL, "");
    host(&lab.server, &["model.gguf", "other.gguf"], send);
    lab
}

/// Where each download started.
fn downloads(lab: &Lab) -> Vec<usize> {
    let requests = lab
        .server
        .requests()
        .into_iter()
        .filter(|request| request.path.contains("/resolve/"));
    requests
        .map(|request| range_start(&request).unwrap_or(0))
        .collect()
}

fn repository(lab: &Lab) -> PathBuf {
    lab.outer
        .path()
        .join("home/.cache/huggingface/hub/models--org--repo")
}

#[track_caller]
pub(super) fn assert_serves_the_weights(lab: &Lab) {
    assert_eq!(
        sha256(&std::fs::read(flag(lab, "--model")).unwrap()),
        sha256(&weights("model.gguf"))
    );
}

#[test]
fn a_download_is_pinned_by_commit_and_digest_and_kept_only_once() {
    let lab = lab_with_hub(honest);
    lab.build().complains("downloading");
    assert_serves_the_weights(&lab);
    assert_has(&lab.read("pipelines/demo.lock"), COMMIT);
    assert_has(
        &lab.read("pipelines/demo.lock"),
        &sha256(&weights("model.gguf")),
    );
    assert_eq!(files_holding(lab.outer.path(), "model.gguf 9999").len(), 1);

    lab.write("pipelines/twin.yaml", lab.read(PIPELINE));
    std::fs::remove_dir_all(lab.path("cache")).unwrap();
    lab.build();
    assert_eq!(downloads(&lab), [0]);
}

#[test]
fn a_cut_download_resumes_and_no_answer_to_a_range_corrupts_it() {
    type Answer = fn(&[u8]) -> Response;
    let answers: [(&str, Answer); 5] = [
        ("206", |bytes| part(bytes, CUT)),
        ("200", |bytes| body(200, bytes)),
        ("416 with a body", |_| {
            body(416, b"Requested range not satisfiable")
        }),
        ("206 from too early", |bytes| part(bytes, 100)),
        ("206 from too late", |bytes| part(bytes, CUT + 100)),
    ];
    for (what, answer) in answers {
        let asked = std::sync::atomic::AtomicBool::new(false);
        let lab = lab_with_hub(move |request, bytes| match range_start(request) {
            Some(_) => answer(bytes),
            None if asked.swap(true, std::sync::atomic::Ordering::SeqCst) => body(200, bytes),
            None => cut_short(bytes),
        });
        lab.mmbt(&["pin"]).exits(0);
        assert_eq!(downloads(&lab)[..2], [0, CUT], "{what}");
        let kept =
            std::fs::read(repository(&lab).join(format!("snapshots/{COMMIT}/model.gguf"))).unwrap();
        assert!(kept == weights("model.gguf"), "{what}");
    }
}

#[test]
fn a_download_that_starts_over_may_be_cut_again() {
    let requests = std::sync::atomic::AtomicUsize::new(0);
    let lab = lab_with_hub(move |request, bytes| {
        match requests.fetch_add(1, std::sync::atomic::Ordering::SeqCst) {
            0 => cut_short(&bytes.to_ascii_uppercase()),
            2 => cut_short(bytes),
            _ => honest(request, bytes),
        }
    });
    lab.build();
    assert_eq!(downloads(&lab), [0, CUT, 0, CUT]);
    assert_serves_the_weights(&lab);
}

#[test]
fn a_killed_download_has_no_name_yet_and_the_next_build_resumes_it() {
    let lab = lab_with_hub(|request, bytes| {
        let mut stalled = cut_short(bytes);
        stalled.pieces.push(Piece::Pause(Duration::from_secs(120)));
        range_start(request).map_or(stalled, |start| part(bytes, start))
    });
    let build = Background::build(&lab);
    wait_until("the first part is on disk", || {
        files_under(&repository(&lab))
            .values()
            .any(|it| it.len() == CUT)
    });
    build.signal(nix::sys::signal::Signal::SIGKILL);
    assert!(
        !repository(&lab)
            .join(format!("snapshots/{COMMIT}/model.gguf"))
            .exists()
    );
    lab.build();
    assert_eq!(downloads(&lab), [0, CUT]);
    assert_serves_the_weights(&lab);
}

#[test]
fn bytes_with_the_wrong_digest_are_neither_kept_nor_pinned_nor_served() {
    let lab = lab_with_hub(|_, bytes| body(200, &bytes.to_ascii_uppercase()));
    lab.mmbt(&["build"])
        .exits(1)
        .complains("model.gguf")
        .complains("digest");
    assert_eq!(files_holding(lab.outer.path(), "MODEL.GGUF").len(), 0);
    assert_eq!(lab.starts().len(), 0);
    host(&lab.server, &["model.gguf"], honest);
    lab.build();
    assert_serves_the_weights(&lab);
}

#[test]
fn the_token_goes_to_the_hub_but_not_where_it_redirects_and_reaches_no_file() {
    const TOKEN: &str = "hf_made_up_for_this_test";
    let storage = Server::start();
    storage.intercept(|request| Some(honest(request, &weights("model.gguf"))));
    let location = (
        "location".to_owned(),
        format!("http://127.0.0.1:{}/blob", storage.port),
    );
    let lab = lab_with_hub(
        move |request, _| match request.headers.get("authorization") {
            Some(given) if *given == format!("Bearer {TOKEN}") => Response {
                headers: vec![location.clone()],
                ..body(302, b"")
            },
            _ => body(401, b"gated"),
        },
    );
    lab.mmbt(&["build"]).exits(1).complains("HF_TOKEN");
    Ran::of(lab.command(&["build"]).env("HF_TOKEN", TOKEN)).exits(0);
    assert_serves_the_weights(&lab);
    assert!(!storage.requests()[0].headers.contains_key("authorization"));
    assert_eq!(files_holding(lab.outer.path(), TOKEN).len(), 0);
}

#[test]
fn an_existing_hub_cache_is_used_in_place_and_mended_if_damaged() {
    let lab = lab_with_hub(honest);
    let blob = format!(
        "hf/hub/models--org--repo/blobs/{}",
        sha256(&weights("model.gguf"))
    );
    lab.write(&blob, weights("model.gguf"));
    let build = || Ran::of(lab.command(&["build"]).env("HF_HOME", lab.path("hf"))).exits(0);
    build();
    assert_eq!(downloads(&lab).len(), 0);
    assert_eq!(
        std::fs::canonicalize(flag(&lab, "--model")).unwrap(),
        lab.path(&blob).canonicalize().unwrap()
    );

    lab.write(&blob, weights("model.gguf").to_ascii_uppercase());
    lab.edit(PIPELINE, "n: 2", "n: 3");
    build();
    assert_eq!(downloads(&lab), [0]);
    assert_serves_the_weights(&lab);
}

#[test]
fn a_pinned_model_needs_no_hub_to_measure_and_no_weights_to_regrade() {
    let lab = lab_with_hub(honest);
    lab.build();
    lab.server.intercept(|request| {
        request
            .path
            .contains("org/repo")
            .then(|| body(404, b"gone"))
    });
    lab.edit(PIPELINE, "n: 2", "n: 3");
    assert_eq!(measured(&lab), ["hello/3"]);
    std::fs::remove_dir_all(repository(&lab)).unwrap();
    lab.edit(GRADER, "blue", "red");
    lab.build();
    assert_eq!(lab.cohort()["raw"], 0);
}

#[test]
fn naming_one_shard_fetches_and_pins_them_all_and_serves_the_first() {
    let shards = ["q8/m-00001-of-00002.gguf", "q8/m-00002-of-00002.gguf"];
    let lab = Lab::new();
    llama_pipeline(&lab, &format!("{{hf: org/repo, file: {}}}", shards[1]), "");
    host(&lab.server, &[shards[0], shards[1], "other.gguf"], honest);
    lab.build();
    let served = PathBuf::from(flag(&lab, "--model"));
    assert!(
        served.ends_with(shards[0]) && served.with_file_name("m-00002-of-00002.gguf").is_file()
    );
    for shard in shards.iter() {
        assert_has(&lab.read("pipelines/demo.lock"), &sha256(&weights(shard)));
    }
    assert_eq!(downloads(&lab), [0, 0]);
}

#[test]
fn a_wrong_or_ambiguous_name_downloads_nothing_and_lists_what_there_is() {
    let lab = lab_with_hub(honest);
    lab.edit(PIPELINE, "model.gguf", "modle.gguf");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("modle.gguf")
        .complains("model.gguf");
    lab.edit(PIPELINE, ", file: modle.gguf", "");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("model.file")
        .complains("other.gguf");
    assert_eq!(downloads(&lab).len(), 0);
}

#[test]
fn a_proxy_carries_the_downloads_but_not_the_requests_to_a_local_server() {
    let (lab, proxy) = (lab_with_hub(honest), Server::start());
    host(&proxy, &["model.gguf"], honest);
    // This spelling of the stand-in's address is not loopback, for which proxies are passed over.
    let hub = format!("http://0.0.0.0:{}", lab.server.port);
    let through = format!("http://127.0.0.1:{}", proxy.port);
    Ran::of(
        lab.command(&["build"])
            .env("HF_ENDPOINT", &hub)
            .env("HTTP_PROXY", through),
    )
    .exits(0);
    assert_serves_the_weights(&lab);
    assert_eq!(downloads(&lab).len(), 0);
    assert!(
        proxy
            .requests()
            .iter()
            .all(|request| request.path.starts_with(&hub))
    );
}
