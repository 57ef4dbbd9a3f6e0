//! `verify --partial`: it lists what it could not check, and checks all the rest.

use super::kit::*;
use crate::publishing::forger;

#[test]
fn it_passes_only_by_listing_each_absent_file_and_each_check_that_it_left_out() {
    let lab = Lab::new();
    lab.pipeline("bench: {prompt_tokens: [100], output_tokens: 21}\nsuites: {own: {n: 2}}");
    lab.server.intercept(crate::operating::model::capable);
    lab.write(SETTINGS, "max_in_git: 0\n");
    lab.build();
    assert_eq!(lab.cohort()["identical"], 1);
    let whole = lab
        .mmbt(&["verify", "--partial"])
        .exits(0)
        .says("ok    demo");
    assert_lacks(&whole.stdout, "not checked");

    let clone = clone_of(&lab);
    clone
        .mmbt(&["verify"])
        .exits(1)
        .complains("mmbt pull demo")
        .complains("--partial");
    let text = clone
        .mmbt(&["verify", "--partial", "--strict"])
        .exits(0)
        .says("part  demo")
        .stdout;
    let report = clone
        .mmbt(&["verify", "--partial", "--json"])
        .exits(0)
        .json()["campaigns"][0]
        .clone();
    let mut absent = files_in(&lab.path("benchmarks/demo"));
    absent.retain(|file| !clone.path("benchmarks/demo").join(file).exists());
    assert_eq!(report["absent"], json!(absent));
    for file in absent.iter() {
        assert_has(&text, &format!("absent: {file}\n"));
    }
    for gap in [
        "transcript of own/hello/2",
        "replicates of own/hello repeat",
        "bench/prompt/100",
        "report/runs/own",
    ] {
        assert_has(&report["unchecked"].to_string(), gap);
        assert_has(&text, gap);
    }
}

#[test]
fn it_forgives_nothing_but_absent_evidence() {
    let clone = clone_of(&author());
    let result = result_of(&clone, 1);
    let fails = |complaint: &str| {
        clone
            .mmbt(&["verify", "--partial"])
            .exits(1)
            .complains(complaint);
        git(&clone, &["checkout", "."]).exits(0);
    };
    clone.write(&format!("{result}/transcript.jsonl"), "{}");
    fails("transcript.jsonl differs");
    for file in [
        &format!("{result}/receipt.json"),
        "benchmarks/demo/grades/own/hello/1.json",
    ] {
        remove(&clone, file);
        fails(&format!("{file} is missing"));
    }
    clone.write(&workspace(&clone, 1), "another");
    fails("workspace.tar.gz differs");
}

#[test]
fn a_forged_figure_is_found_without_the_evidence() {
    let lab = author();
    forger::forge(&lab, || {
        forger::set(
            &lab,
            "benchmarks/demo/scorecard.json",
            "/suites/own/cohorts/0/raw",
            json!(1),
        )
    });
    clone_of(&lab)
        .mmbt(&["verify", "--partial"])
        .exits(1)
        .complains("the evidence gives 2");
}
