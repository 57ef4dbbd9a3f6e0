//! A real S3 server: the way of an author and a reader, wrong objects, and either side killed in mid-transfer.

use super::kit::*;
use super::line::Line;
use super::seaweed::{BUCKET, Seaweed};
use std::process::Child;

const PART: usize = 8 << 20;
const LARGE: usize = 6 * PART + 1000;
/// Four parts travel at once, so by now the server has answered for two.
const MIDWAY: usize = 5 * PART + PART / 2;

fn author_on(server: &Seaweed, bytes: usize, replicates: u32) -> Lab {
    let lab = bulky(bytes, replicates);
    lab.write(
        SETTINGS,
        format!(
            "url: {BUCKET}\npublic_url: {}\nmax_in_git: 100 kB\n",
            server.public_url()
        ),
    );
    lab.build();
    lab
}

/// Starts a transfer, and returns when the line has stalled in its middle.
fn stalled(lab: &Lab, line: &Line, verb: &str) -> Child {
    line.stall_after(MIDWAY);
    let child = with_keys(lab, line.port, &[verb, "--remote", BUCKET])
        .spawn()
        .unwrap();
    line.wait_until_stalled();
    child
}

fn kill(mut child: Child, line: &Line) {
    child.kill().unwrap();
    child.wait().unwrap();
    line.cut();
}

#[track_caller]
fn assert_resumes(lab: &Lab, line: &Line, verb: &str) {
    line.cut();
    Ran::of(&mut with_keys(lab, line.port, &[verb, "--remote", BUCKET])).exits(0);
    assert!(
        (1000..LARGE - PART).contains(&line.carried()),
        "{} bytes of {LARGE} moved again",
        line.carried()
    );
}

#[test]
fn an_author_pushes_and_a_reader_pulls_over_https_without_credentials() {
    let Some(server) = Seaweed::start() else {
        return;
    };
    let author = author_on(&server, 200_000, 2);
    let push = |arguments: &[&str]| Ran::of(&mut with_keys(&author, server.port, arguments));
    let first = push(&["push", "--json"]).exits(0).json();
    assert_eq!(
        fields(&first, &["ok", "remote", "already_there"]),
        json!([true, BUCKET, 0])
    );
    let evidence = files_in(&author.path("benchmarks/demo/evidence"));
    assert!(evidence.iter().all(|file| server.has(&key_of(
        &author,
        &format!("benchmarks/demo/evidence/{file}")
    ))));
    assert_eq!(
        fields(
            &push(&["push", "--json"]).json(),
            &["copied", "already_there"]
        ),
        json!([0, first["copied"]])
    );

    let reader = clone_of(&author);
    let pull = || {
        Ran::of(
            without_keys(&reader, server.port, &["pull"])
                .env("SSL_CERT_FILE", server.certificate()),
        )
    };
    Ran::of(&mut without_keys(&reader, server.port, &["pull"]))
        .exits(1)
        .complains("certificate");
    let (first, size) = (
        workspace(&author, 1),
        author
            .path(&workspace(&author, 1))
            .metadata()
            .unwrap()
            .len(),
    );
    server.overwrite(&key_of(&author, &first), &vec![0; size as usize]);
    pull()
        .exits(1)
        .says("pulled 1 object")
        .complains(&format!("wrong object for {first}"));
    assert!(!reader.path(&first).exists());

    push(&["push", "--check"])
        .exits(0)
        .says("pushed 1 object")
        .complains("it is replaced");
    pull().exits(0).says("pulled 1 object");
    reader.mmbt(&["verify", "--strict"]).exits(0);
    assert_eq!(git(&reader, &["status", "--porcelain"]).stdout, "");
    for secret in [KEY_ID, SECRET_KEY].iter() {
        assert_in_no_file(author.outer.path(), secret);
    }

    let refused = Ran::of(
        with_keys(&author, server.port, &["push"]).env("AWS_SECRET_ACCESS_KEY", "another key"),
    );
    refused.exits(1).complains("check the credentials");
}

#[test]
fn a_transfer_goes_on_after_mmbt_or_the_server_is_killed() {
    let Some(mut server) = Seaweed::start() else {
        return;
    };
    let (author, line) = (author_on(&server, LARGE, 1), Line::to(server.port));
    let (file, reader) = (workspace(&author, 1), clone_of(&author));
    let key = key_of(&author, &file);

    kill(stalled(&author, &line, "push"), &line);
    server.drop_unfinished_uploads();
    // This one finds its earlier parts gone, and starts anew.

    Ran::of(&mut with_keys(&author, line.port, &["push"])).exits(0);
    server.overwrite(&key, b"gone");

    let push = stalled(&author, &line, "push");
    server.kill();
    line.cut();
    Ran::wait(push)
        .exits(1)
        .complains("run the same command again");
    server.revive();
    assert_resumes(&author, &line, "push");

    kill(stalled(&reader, &line, "pull"), &line);
    assert!(!reader.path(&file).exists());
    assert_resumes(&reader, &line, "pull");
    assert_eq!(key_of(&reader, &file), key);

    remove(&reader, &file);
    let pull = stalled(&reader, &line, "pull");
    server.kill();
    line.cut();
    Ran::wait(pull)
        .exits(1)
        .complains("run the same command again");
    assert!(!reader.path(&file).exists());
    server.revive();
    assert_resumes(&reader, &line, "pull");
    assert_eq!(key_of(&reader, &file), key);
}

#[test]
fn a_killed_push_leaves_no_object_and_a_dropped_connection_is_mended_at_once() {
    let Some(server) = Seaweed::start() else {
        return;
    };
    let (author, line) = (author_on(&server, LARGE, 1), Line::to(server.port));
    let (file, reader) = (workspace(&author, 1), clone_of(&author));
    let (key, right) = (
        key_of(&author, &file),
        std::fs::read(author.path(&file)).unwrap(),
    );

    // The parts that this push sends are of a damaged file, and must not end up in the object.
    author.write(&file, [b"damage", &right[6..]].concat());
    Ran::of(&mut with_keys(&author, line.port, &["push"]))
        .exits(1)
        .complains("differs from what was recorded");
    kill(stalled(&author, &line, "push"), &line);
    assert!(!server.has(&key));
    author.write(&file, &right);
    line.cut();
    Ran::of(&mut with_keys(&author, line.port, &["push"])).exits(0);
    assert!(line.carried() < LARGE - PART / 2);

    let pull = stalled(&reader, &line, "pull");
    line.cut();
    Ran::wait(pull).exits(0);
    assert!(line.carried() < LARGE / 2);
    assert_eq!(key_of(&reader, &file), key);
}
