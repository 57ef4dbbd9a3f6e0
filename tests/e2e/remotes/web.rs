//! Pulling from a plain web server, which may know no ranges, and may lie.

use super::kit::*;
use crate::support::server::{Piece, Response};

/// A clone whose own stand-in serves the author's remote, after `spoil` has had its way with each answer.
fn served(author: &Lab, spoil: impl Fn(Response) -> Response + Send + Sync + 'static) -> Lab {
    author.mmbt(&["push"]).exits(0);
    let (reader, store) = (clone_of(author), store(author));
    reader.write(
        SETTINGS,
        format!(
            "public_url: http://127.0.0.1:{}/files\n",
            reader.server.port
        ),
    );
    reader.server.intercept(move |request| {
        let bytes = std::fs::read(store.join(request.path.strip_prefix("/files/")?)).ok()?;
        let headers = vec![("Content-Length".to_owned(), bytes.len().to_string())];
        Some(spoil(Response {
            status: 200,
            headers,
            pieces: vec![Piece::Bytes(bytes)],
        }))
    });
    reader
}

#[test]
fn a_server_without_ranges_sends_a_cut_file_again_whole() {
    let author = author();
    let reader = served(&author, |answer| answer);
    let hex = sha256(std::fs::read(author.path(&workspace(&author, 1))).unwrap());
    reader.write(&format!("cache/transfers/{hex}.part"), "the start");
    reader.mmbt(&["pull"]).exits(0).says("pulled 2 objects");
    assert_same_folders(&author, &reader);
    assert!(
        reader
            .server
            .requests()
            .iter()
            .any(|request| request.headers.contains_key("range"))
    );
}

#[test]
fn an_object_of_another_size_is_refused_before_it_fills_the_disk() {
    let author = author();
    let reader = served(&author, |_| Response {
        status: 200,
        headers: vec![("Content-Length".to_owned(), (1u64 << 50).to_string())],
        pieces: vec![Piece::ForEver(vec![0; 4096])],
    });
    reader
        .mmbt(&["pull"])
        .exits(1)
        .says("2 failed")
        .complains("wrong object");
    assert_eq!(
        files_in(&reader.path("cache/transfers")),
        [".gitignore", "seen"]
    );
}

#[test]
fn a_server_that_always_breaks_off_ends_the_pull() {
    let author = author();
    let reader = served(&author, |answer| Response {
        pieces: vec![Piece::Bytes(vec![1; 1000])],
        ..answer
    });
    reader
        .mmbt(&["pull"])
        .exits(1)
        .complains("run the same command again");
    assert!(!reader.path(&workspace(&reader, 1)).exists());
}

#[test]
fn an_error_page_without_end_is_cut_short() {
    let author = author();
    let endless = Response {
        status: 403,
        headers: Vec::new(),
        pieces: vec![Piece::ForEver(vec![b'x'; 4096])],
    };
    let refused = served(&author, move |_| endless.clone())
        .mmbt(&["pull"])
        .exits(1)
        .complains("403");
    assert!(refused.stderr.len() < 1000);
}
