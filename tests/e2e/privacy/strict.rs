//! `verify --strict` finds what is private, and passes what was sealed before mmbt masked it.

use super::*;
use crate::publishing::fixtures::reader_of;
use crate::publishing::forger::forge;

#[test]
fn the_authors_own_words_are_found_on_a_strangers_machine() {
    let cases = [
        ("notes: See /home/carol/runs.", "a home path"),
        ("title: On 192.168.1.20", "a private address"),
        ("question: Is http://gpu-box:8000 faster?", "a host's name"),
    ];
    for (line, kind) in cases {
        let lab = Lab::new();
        append(&lab, PIPELINE, line);
        lab.build();

        let reader = reader_of(&lab);
        reader.mmbt(&["verify"]).exits(0);
        reader
            .mmbt(&["verify", "--strict"])
            .exits(1)
            .complains(&format!("plan.json holds what looks like {kind}"));
    }
}

#[test]
fn the_ledger_and_a_servers_log_are_searched() {
    let lab = Lab::new();
    lab.managed_pipeline("", "suites: {own: {n: 1}}");
    lab.build();
    lab.mmbt(&[
        "invalidate",
        "demo",
        "own/hello/1",
        "--reason",
        "10.0.0.7 was down.",
    ])
    .exits(0);
    lab.build();
    forge(&lab, || {
        for log in files_holding(&lab.path("benchmarks"), "relay is listening") {
            std::fs::write(log, "loading /home/carol/model.gguf\n").unwrap();
        }
    });

    let verify = reader_of(&lab).mmbt(&["verify", "--strict"]).exits(1);

    verify
        .complains("ledger.jsonl holds what looks like a private address")
        .complains(".log holds what looks like a home");
}

#[test]
fn the_authors_home_is_found_in_a_workspace() {
    let lab = Lab::new();
    let home = lab.outer.path().join("home").display().to_string();
    // In two pieces, so that it is in the workspace alone.
    lab.task(
        "own/hello",
        &format!("bash printf %s {} {} > a", &home[..5], &home[5..]),
        "{file: a}",
    );
    lab.build();
    lab.mmbt(&["verify", "--strict"])
        .exits(1)
        .complains("workspace.tar.gz holds what looks like a home path");
}

#[test]
fn a_task_about_addresses_and_home_folders_is_neither_masked_nor_reported() {
    let text = "192.168.1.1 /home/carol/x http://db:5432";
    let checks = format!("{{file: a, contains: '{text}'}}, {{run: cat a}}");
    let lab = lab_with(&[("hello", &format!("bash echo {text} | tee a"), &checks)]);

    lab.build();

    assert_eq!(ending(&lab, "hello"), "pass done");
    assert_has(&answers(&lab, "hello")[0], text);
    verify_strictly(&lab);
}

#[test]
fn a_frozen_campaign_from_before_masking_is_rebuilt_extended_and_amended() {
    let lab = released("private");
    verify_strictly(&lab);

    let build = lab.build();

    assert_eq!(build.ids("run", "built"), ["demo:run/own/hello/2"]);
    assert_eq!(
        lab.scorecard()["pins"]["runtime"]["command"],
        "./serve --cache ~/cache --port {port}"
    );
    assert_eq!(lab.scorecard()["preregistration"]["amendments"], json!([]));
    verify_strictly(&lab);

    lab.edit(PIPELINE, "/home/alice/cache", "/home/alice/other");
    lab.mmbt(&["build"]).exits(1).complains("drifted");
    lab.mmbt(&["amend", "demo", "--reason", "Another cache."])
        .exits(0);
    assert_eq!(measured(&lab), ["hello/1", "hello/2"]);
    verify_strictly(&lab);

    lab.edit(PIPELINE, "Measured in", "Sent to 10.0.0.99 from");
    lab.build();
    lab.mmbt(&["verify", "--strict"])
        .exits(1)
        .complains("a private address");
}
