//! `verify` as a reader runs it: from the folder alone, against an announced digest, after a clone.

use super::fixtures::*;
use crate::support::{Lab, Ran};
use serde_json::json;
use std::process::Command;

fn seal_of(lab: &Lab) -> String {
    lab.build().json()["seals"]["demo"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn the_folder_alone_verifies_offline_and_nothing_is_written() {
    let author = rich();
    let (reader, requests) = (reader_of(&author), author.server.requests().len());
    let before = sums(reader.outer.path(), &[]);
    // Without a PATH no program could be found, the sandbox included.
    let report = Ran::of(reader.command(&["verify", "--json"]).env("PATH", ""))
        .exits(0)
        .json();
    let found = fields(
        &report["campaigns"][0],
        &["campaign", "ok", "evidence", "cells", "claims", "warnings"],
    );
    assert_eq!(
        found,
        json!(["demo", true, "measured", 2, ["demo.score"], []])
    );
    assert_eq!(sums(reader.outer.path(), &[]), before);
    assert_eq!(
        (
            author.server.requests().len(),
            reader.server.requests().len()
        ),
        (requests, 0)
    );
}

#[test]
fn a_folder_verifies_by_its_path_or_from_inside_under_any_name() {
    let (author, reader) = (built(), Lab::empty());
    copy(
        &author.path("benchmarks/demo"),
        &reader.path("download (1)"),
    );
    reader
        .mmbt(&["verify", "download (1)"])
        .exits(0)
        .says("2 measured cells");
    reader
        .mmbt(&["-C", "download (1)", "verify"])
        .exits(0)
        .says("2 measured cells");
    reader
        .mmbt(&["-C", "download (1)", "verify", "."])
        .exits(0)
        .says("2 measured cells");
}

#[test]
fn a_campaign_put_under_another_ones_name_is_pointed_out() {
    let lab = built();
    std::fs::rename(
        lab.path("benchmarks/demo"),
        lab.path("benchmarks/larger-model"),
    )
    .unwrap();
    let verify = lab.mmbt(&["verify", "larger-model"]);
    assert_has(&(verify.stdout + &verify.stderr), "demo");
}

#[test]
fn no_grader_is_executed_even_if_it_had_no_sandbox() {
    let lab = mixed();
    let trace = lab.outer.path().join("ran");
    lab.write(
        GRADER,
        format!("checks: [{{run: touch {}}}]", trace.display()),
    );
    add(&lab, "sandbox: none");
    lab.build();
    std::fs::remove_file(&trace).unwrap();
    lab.mmbt(&["verify"]).exits(0);
    assert!(!trace.exists());
}

#[test]
fn expect_accepts_the_last_seal_and_no_other() {
    let lab = mixed();
    let first = seal_of(&lab);
    assert_eq!(
        first,
        format!(
            "sha256:{}",
            sha256(lab.read(LEDGER).split_inclusive('\n').next_back().unwrap())
        )
    );
    lab.mmbt(&["verify", "--expect", &first])
        .exits(0)
        .says(&first);
    lab.mmbt(&[
        "verify",
        "--expect",
        &first["sha256:".len()..].to_uppercase(),
    ])
    .exits(0);
    lab.mmbt(&["verify", "--expect", &sha256("other")])
        .exits(1)
        .complains(&first);
    lab.mmbt(&["verify", "--expect", &first[..20]])
        .exits(2)
        .complains("64 hex digits");

    assert_eq!(seal_of(&lab), first);
    add(&lab, "title: Another title");
    let second = seal_of(&lab);
    lab.mmbt(&["verify", "--expect", &first])
        .exits(1)
        .complains("earlier seal")
        .complains(&second);
}

#[test]
fn a_freezes_digest_binds_only_the_plan_and_verify_says_so() {
    let lab = rich();
    let freeze = lab.scorecard()["preregistration"]["digest"].take();
    lab.mmbt(&["verify", "--expect", freeze.as_str().unwrap()])
        .exits(0)
        .says("binds only the plan")
        .says("1 amendment since");
}

#[test]
fn plain_sha256sum_passes_and_covers_every_other_file() {
    let lab = rich();
    let folder = lab.path("benchmarks/demo");
    let check = Command::new("sha256sum")
        .args(["--strict", "-c", "SHA256SUMS"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(check.status.success(), "{check:?}");
    assert_eq!(
        lab.read("benchmarks/demo/SHA256SUMS"),
        sums(&folder, &["SHA256SUMS"])
    );
}

#[test]
fn a_campaign_survives_a_clone_that_rewrites_line_ends() {
    let lab = mixed();
    // Git would drop or rewrite each of these if the workspace were published as a plain folder.
    let work =
        "bash git init -q .; mkdir empty; printf 'a\\r\\nb\\n' > ends.txt; echo '*' > .gitignore";
    lab.write(
        "rules/suites/own/hello/prompt.md",
        format!("write answer.txt blue\n{work}\n"),
    );
    lab.write(
        GRADER,
        "checks: [{run: test -d empty -a -d .git -a $(wc -c < ends.txt) = 5}]\n",
    );
    lab.write(".gitignore", "*.log\n*.gz\n*.jsonl\nevidence/\n");
    lab.write(".gitattributes", "* text=auto\n");
    let seal = seal_of(&lab);
    assert_eq!(lab.cohort()["raw"], 2);
    git(&lab, &["init"]).exits(0);
    commit(&lab);

    let reader = Lab::empty();
    git(
        &reader,
        &[
            "clone",
            "--config",
            "core.autocrlf=true",
            lab.root.to_str().unwrap(),
            ".",
        ],
    )
    .exits(0);
    assert_has(&reader.read(PIPELINE), "\r\n");
    reader.mmbt(&["verify", "--expect", &seal]).exits(0);
    reader.mmbt(&["reproduce", "demo"]).exits(0);
    assert_eq!(
        reader
            .mmbt(&["build", "--no-measure", "--json"])
            .exits(0)
            .json()["seals"]["demo"],
        seal
    );
}

#[test]
fn a_link_or_a_pipe_in_place_of_a_file_is_named() {
    let author = built();
    for file in ["ledger.jsonl", "outputs.jsonl", "scorecard.md", "grades"]
        .map(|it| format!("benchmarks/demo/{it}"))
    {
        let lab = reader_of(&author);
        remove(&lab, &file);
        std::os::unix::fs::symlink(author.path(&file), lab.path(&file)).unwrap();
        lab.mmbt(&["verify"]).exits(1).complains(&file);
        std::fs::remove_file(lab.path(&file)).unwrap();
        nix::unistd::mkfifo(&lab.path(&file), nix::sys::stat::Mode::S_IRWXU).unwrap();
        lab.mmbt(&["verify"]).exits(1).complains(&file);
    }
}

#[test]
fn one_bad_campaign_fails_the_run_and_the_others_are_still_reported() {
    let lab = mixed();
    lab.write("pipelines/second.yaml", lab.read(PIPELINE));
    lab.build();
    remove(&lab, "benchmarks/demo/scorecard.md");
    let report = lab.mmbt(&["verify", "--json"]).exits(1).json();
    assert_eq!(
        (&report["ok"], each(&report["campaigns"], "ok")),
        (&json!(false), json!([false, true]))
    );
    assert_eq!(
        report["campaigns"][0]["problems"],
        json!(["benchmarks/demo/scorecard.md is missing"])
    );
    lab.mmbt(&["verify", "second"]).exits(0);
    lab.mmbt(&["verify", "secnod"])
        .exits(2)
        .complains("`second`");
    lab.mmbt(&["verify", "--expect", &sha256("")])
        .exits(2)
        .complains("name the campaign");
}

#[test]
fn nothing_to_verify_is_a_failure() {
    Lab::new()
        .mmbt(&["verify"])
        .exits(1)
        .complains("nothing to verify");
}
