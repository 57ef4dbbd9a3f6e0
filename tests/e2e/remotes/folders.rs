//! `push` and `pull` with a folder as the remote: what moves, what is refused, and where nothing is written.

use super::kit::*;
use crate::comparing::kit::cold_and_hot;
use std::os::unix::fs::symlink;

#[test]
fn all_evidence_is_pushed_once_and_only_what_is_missing_is_pulled() {
    let (lab, remote) = (built(), ["--remote", "../the store"]);
    let run = |verb: &str| {
        lab.mmbt(&[verb, remote[0], remote[1], "--json"])
            .exits(0)
            .json()
    };
    let before = sums(&lab.path("benchmarks"), &[]);
    let objects = run("push")["copied"].as_u64().unwrap();
    assert_eq!(files_in(&store(&lab)).len() as u64, objects);
    assert_eq!(
        fields(&run("push"), &["copied", "already_there"]),
        json!([0, objects])
    );
    remove(&lab, &workspace(&lab, 1));
    assert_eq!(
        fields(&run("pull"), &["copied", "already_there"]),
        json!([1, objects - 1])
    );
    remove(&lab, "benchmarks/demo/evidence");
    assert_eq!(run("pull")["copied"], objects);
    assert_eq!(sums(&lab.path("benchmarks"), &[]), before);
    lab.mmbt(&["pull"]).exits(0).says("nothing is missing");
}

#[test]
fn files_with_the_same_bytes_are_one_object_and_each_comes_back() {
    let lab = built();
    copy(&lab.path("benchmarks/demo"), &lab.path("benchmarks/twin"));
    let before = sums(&lab.path("benchmarks"), &[]);
    lab.mmbt(&["push", "demo", "--remote", "../the store"])
        .exits(0);
    lab.mmbt(&["push", "twin", "--remote", "../the store"])
        .exits(0)
        .says("pushed 0 objects");
    for name in ["demo", "twin"].iter() {
        remove(&lab, &format!("benchmarks/{name}/evidence"));
    }
    lab.mmbt(&["pull", "--remote", "../the store"]).exits(0);
    assert_eq!(sums(&lab.path("benchmarks"), &[]), before);
}

#[test]
fn a_wrong_or_absent_object_is_refused_and_the_others_arrive() {
    let author = author();
    author.mmbt(&["push"]).exits(0);
    let (reader, file) = (clone_of(&author), workspace(&author, 1));
    let (object, right) = (
        store(&author).join(key_of(&author, &file)),
        std::fs::read(author.path(&file)).unwrap(),
    );
    let flipped = [&right[..100], &[!right[100]], &right[101..]].concat();
    for wrong in [&right[..1000], &[&right[..], b"more"].concat(), &flipped] {
        std::fs::write(&object, wrong).unwrap();
        reader
            .mmbt(&["pull"])
            .exits(1)
            .complains(&format!("wrong object for {file}"))
            .complains("push --check");
        assert!(!reader.path(&file).exists() && reader.path(&workspace(&author, 2)).exists());
    }
    reader
        .mmbt(&["push", "--check"])
        .exits(1)
        .complains("holds a wrong object for it");
    author
        .mmbt(&["push", "--check"])
        .exits(0)
        .says("pushed 1 object")
        .complains("it is replaced");
    assert_eq!(std::fs::read(&object).unwrap(), right);

    std::fs::remove_file(&object).unwrap();
    reader
        .mmbt(&["pull"])
        .exits(1)
        .complains(&format!("{file} is not on"));
    reader.mmbt(&["push"]).exits(1).complains("lacks it too");
}

#[test]
fn damaged_evidence_is_not_pushed() {
    let author = author();
    let file = workspace(&author, 1);
    let object = store(&author).join(key_of(&author, &file));
    author.write(&file, "damage");
    author
        .mmbt(&["push"])
        .exits(1)
        .complains(&format!("{file} differs from what was recorded"));
    assert!(!object.exists());
    assert_eq!(files_in(&store(&author).join("v1/partial")), [""; 0]);
}

#[test]
fn what_a_cut_left_is_used_if_it_is_right_and_dropped_if_not() {
    let author = author();
    let (reader, file) = (clone_of(&author), workspace(&author, 1));
    let (object, right) = (
        store(&author).join(key_of(&author, &file)),
        std::fs::read(author.path(&file)).unwrap(),
    );
    let hex = sha256(&right);
    let spoilt_start = [&[0; 1000], &right[1000..]].concat();
    // In the last round the source's start is spoilt, so only a transfer that goes on from the cut can succeed.
    let rounds = [
        (&b"junk"[..], &right),
        (&[7; 300_000], &right),
        (&right, &right),
        (&right[..1000], &spoilt_start),
    ];
    for (left, source) in rounds {
        let _ = (
            std::fs::remove_file(&object),
            std::fs::remove_file(reader.path(&file)),
        );
        author.write(&format!("../the store/v1/partial/{hex}"), left);
        author.write(&file, source);
        author.mmbt(&["push"]).exits(0);
        assert!(std::fs::read(&object).unwrap() == right);

        std::fs::write(&object, source).unwrap();
        reader.write(&format!("cache/transfers/{hex}.part"), left);
        reader.mmbt(&["pull"]).exits(0);
        assert!(std::fs::read(reader.path(&file)).unwrap() == right);
    }
}

#[test]
fn a_comparison_stands_for_its_arms() {
    let author = cold_and_hot(1);
    author.write(
        SETTINGS,
        format!("url: {}\nmax_in_git: 0\n", json!(store(&author))),
    );
    author.build();
    author.mmbt(&["push", "both"]).exits(0);
    let reader = clone_of(&author);
    reader.mmbt(&["verify", "both"]).exits(0);
    reader
        .mmbt(&["compare", "cold", "hot"])
        .exits(1)
        .complains("mmbt pull cold");
    reader
        .mmbt(&["build", "both"])
        .exits(1)
        .complains("mmbt pull hot");
    remove(&reader, "pipelines/cold.yaml");
    remove(&reader, "pipelines/hot.yaml");
    remove(&reader, "benchmarks/both");
    reader
        .mmbt(&["build", "both"])
        .exits(1)
        .complains("mmbt pull");
    remove(&reader, "benchmarks/both");
    git(&reader, &["checkout", "."]).exits(0);
    reader.mmbt(&["pull", "both"]).exits(0);
    assert_same_folders(&author, &reader);
}

#[test]
fn a_folder_without_a_project_is_filled_and_gets_nothing_else() {
    let author = author();
    author.mmbt(&["push"]).exits(0);
    let reader = Lab::empty();
    copy(&clone_of(&author).path("benchmarks/demo"), &reader.root);
    reader
        .mmbt(&["pull"])
        .exits(2)
        .complains("no remote is named");
    reader
        .mmbt(&["pull", "--remote", store(&author).to_str().unwrap()])
        .exits(0);
    reader.mmbt(&["verify"]).exits(0);
}

#[test]
fn a_strangers_ledger_or_link_cannot_lead_a_pull_out_of_the_evidence() {
    let lab = Lab::empty();
    let (hex, key) = (sha256("payload"), format!("blake3:{}", "0".repeat(64)));
    lab.write(
        &format!("../the store/v1/sha256/{}/{hex}", &hex[..2]),
        "payload",
    );
    std::fs::create_dir_all(lab.path("benchmarks/demo/evidence")).unwrap();
    std::fs::create_dir(lab.path("outside")).unwrap();
    symlink(
        lab.path("outside"),
        lab.path("benchmarks/demo/evidence/link"),
    )
    .unwrap();
    let pull_to = |attempt: &str, name: &str| {
        let line = |prev: Option<String>, event| {
            format!("{}\n", json!({"format": 1, "prev": prev, "event": event}))
        };
        let begin = line(
            None,
            json!({"begin": {"attempt": attempt, "node": "n", "key": key}}),
        );
        let end = json!({"end": {"attempt": attempt, "outcome": {"files": {name: format!("sha256:{hex}")}}}});
        lab.write(
            LEDGER,
            format!(
                "{begin}{}",
                line(Some(format!("sha256:{}", sha256(&begin))), end)
            ),
        );
        lab.mmbt(&["pull", "--remote", "../the store"])
    };
    pull_to("evidence/../../../outside", "file")
        .exits(1)
        .complains("leads out of");
    pull_to("evidence/a", "../../../../outside/file")
        .exits(1)
        .complains("leads out of");
    pull_to(lab.path("outside").to_str().unwrap(), "file")
        .exits(1)
        .complains("leads out of");
    pull_to("evidence/link", "file")
        .exits(1)
        .complains("is a link");
    pull_to("evidence/a/.git", "config")
        .exits(1)
        .complains("cannot be");
    pull_to("rules", "file").exits(1).complains("cannot be");
    std::fs::create_dir_all(lab.path("cache/transfers")).unwrap();
    symlink(
        lab.path("outside/file"),
        lab.path(&format!("cache/transfers/{hex}.part")),
    )
    .unwrap();
    pull_to("evidence/a", "file")
        .exits(1)
        .complains("cannot open");
    assert_eq!(files_in(&lab.path("outside")), [""; 0]);
    remove(&lab, "cache");
    pull_to("evidence/a", "file").exits(0);
    assert_eq!(lab.read("benchmarks/demo/evidence/a/file"), "payload");
}

#[test]
fn a_remote_that_cannot_be_meant_is_refused_and_nothing_is_made() {
    let lab = built();
    lab.mmbt(&["push"])
        .exits(2)
        .complains("no remote is named")
        .complains("remote.yaml");
    let before = files_in(lab.outer.path());
    let wrong = [
        ("s3:/bucket", "a remote is a folder"),
        ("gs://bucket", "a remote is a folder"),
        ("host:folder", "a remote is a folder"),
        ("", "a remote is a folder"),
        ("s3://", "s3://BUCKET/PREFIX"),
        ("s3://bucket/a/../b", "its prefix"),
        ("s3://someone:hunter22@bucket", "not in the URL"),
        (
            "http://someone:hunter22@127.0.0.1:9/",
            "no user, password or query",
        ),
        ("http://127.0.0.1:9/", "nothing can be pushed over HTTP"),
        ("../unmounted/disk", "is mounted"),
        ("benchmarks/demo/store", "inside benchmarks/"),
        ("cache/store", "inside cache/"),
    ];
    for (remote, complaint) in wrong {
        let refused = Ran::of(&mut without_keys(
            &lab,
            lab.server.port,
            &["push", "--remote", remote],
        ));
        assert_lacks(&refused.exits(2).complains(complaint).stderr, "hunter22");
    }
    assert_eq!(files_in(lab.outer.path()), before);
}
