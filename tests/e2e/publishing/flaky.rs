//! A grader that gives two answers to one question.

use super::fixtures::*;
use crate::support::Lab;
use serde_json::json;

/// Built while its grader passed everything. By now that grader fails everything.
fn turned() -> Lab {
    let lab = mixed();
    let mood = lab.outer.path().join("mood");
    lab.write(
        GRADER,
        format!("checks: [{{run: test ! -e {}}}]", mood.display()),
    );
    add(&lab, "sandbox: none");
    lab.build();
    std::fs::write(mood, "").unwrap();
    lab
}

#[test]
fn a_regrade_that_disagrees_with_the_sealed_grade_replaces_nothing() {
    let lab = turned();
    let (file, ledger) = ("benchmarks/demo/grades/own/hello/1.json", lab.read(LEDGER));
    let sealed = lab.read(file);
    remove(&lab, file);
    remove(&lab, "cache");
    // The second build must not take the first one's regrade from the cache.
    for _ in 0..2 {
        lab.mmbt(&["build"])
            .exits(1)
            .complains("flaky")
            .complains(file);
    }
    assert_eq!(
        (lab.cohort()["raw"].clone(), lab.read(LEDGER)),
        (json!(2), ledger)
    );
    lab.write(file, sealed);
    lab.build();
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn deleting_the_index_too_does_not_buy_a_second_verdict() {
    let lab = turned();
    for path in [
        "cache",
        "benchmarks/demo/grades",
        "benchmarks/demo/outputs.jsonl",
    ] {
        remove(&lab, path);
    }
    lab.mmbt(&["build"]).exits(1);
    assert_eq!(lab.cohort()["raw"], 2);
}

#[test]
fn reproduce_names_each_grade_and_figure_that_differs() {
    let lab = turned();
    let before = sums(&lab.path("benchmarks"), &[]);
    lab.mmbt(&["reproduce", "demo", "--trust"])
        .exits(1)
        .says("grade/own/hello/2: published pass, now fail")
        .says("raw: 2 -> 0")
        .says("0 of 2 grades agree");
    assert_eq!(sums(&lab.path("benchmarks"), &[]), before);
}

#[test]
fn a_grader_that_only_prints_something_else_each_time_is_not_flaky() {
    let lab = mixed();
    lab.write(GRADER, "checks: [{run: date +%N; grep blue answer.txt}]");
    lab.build();
    let card = lab.read("benchmarks/demo/scorecard.json");
    remove(&lab, "benchmarks/demo/grades");
    remove(&lab, "cache");
    lab.build();
    assert_eq!(lab.read("benchmarks/demo/scorecard.json"), card);
    lab.mmbt(&["reproduce", "demo"]).exits(0);
}
