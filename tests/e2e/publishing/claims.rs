//! Claims that are bound to the scorecard, and an author's own notes.

use super::fixtures::*;
use serde_json::json;

const RAW: &str = "suites/own/cohorts/n=2/raw";
const RETRACTION: &str = "retracted:\n  - {id: demo.score, formerly_claimed: 1 cell passes., retracted_in: v2, reason: A grader bug.}\n";

#[test]
fn a_registry_with_every_field_is_published_and_sealed() {
    let lab = mixed();
    let registry = format!(
        "schema_version: 1\nlast_updated: 2026-05-01\nclaims:\n  - id: demo.score\n    text: 1 cell passes.\n    \
         status: held\n    scope: One task.\n    evidence: [benchmarks/demo/scorecard.md, grades/]\n    \
         figures: {{{RAW}: 1}}\n    caveats: [Few cells.]\n    promote_to_strong_when: [It is repeated.]\nretracted: []\n"
    );
    lab.write("claims.yaml", registry);
    lab.build();
    let page = lab.read("benchmarks/demo/claims.md");
    for part in [
        "demo.score",
        "1 cell passes.",
        "held",
        "One task.",
        "Few cells.",
        "It is repeated.",
        RAW,
    ] {
        assert_has(&page, part);
    }
    assert_has(&lab.read("benchmarks/demo/scorecard.md"), "(claims.md)");
    reader_of(&lab)
        .mmbt(&["verify", "--strict"])
        .exits(0)
        .says("1 claim");
}

#[test]
fn a_figure_that_no_longer_holds_fails_build_and_verify() {
    let lab = mixed();
    lab.write("claims.yaml", claim("1 cell passes.", &format!("{RAW}: 1")));
    lab.build();
    lab.write(GRADER, "checks: [{file: answer.txt}]");
    lab.mmbt(&["build"])
        .exits(1)
        .complains(&format!("the claim demo.score says 1, and {RAW} is 2"));
    lab.mmbt(&["verify"]).exits(1);

    lab.write("claims.yaml", claim("2 cells pass.", &format!("{RAW}: 2")));
    lab.build();
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn a_figure_holds_to_the_digits_that_it_is_given_with() {
    let lab = built();
    // The Wilson interval of 1 in 2 ends at 0.9055.
    for (typed, status) in [
        ("0.9", 0),
        ("0.91", 0),
        ("91%", 0),
        ("0.90", 1),
        ("90%", 1),
        ("0.9060", 1),
    ] {
        lab.write(
            "claims.yaml",
            claim(
                &format!("At most {typed} pass."),
                &format!("{RAW}_ci95/1: {typed}"),
            ),
        );
        lab.mmbt(&["build"]).exits(status);
    }
}

#[test]
fn a_figure_must_be_in_the_text_and_in_the_scorecard() {
    let lab = built();
    lab.write("claims.yaml", claim("12 cells pass.", &format!("{RAW}: 1")));
    lab.mmbt(&["build"])
        .exits(2)
        .complains("claims.yaml:2")
        .complains("does not say 1");
    for place in [
        "suites/own/cohorts/n=3/raw",
        "suites/own/cohorts/n=2/rw",
        "cells/task=hello/replicate",
    ] {
        lab.write(
            "claims.yaml",
            claim("1 cell passes.", &format!("{place}: 1")),
        );
        lab.mmbt(&["build"]).exits(1).complains(place);
    }
}

#[test]
fn evidence_must_be_published_with_the_campaign() {
    let lab = built();
    for path in ["plot.png", "grade", "../../pipelines/demo.yaml"] {
        lab.write(
            "claims.yaml",
            format!("claims: [{{id: demo.score, text: It works., evidence: [{path}]}}]"),
        );
        lab.mmbt(&["build"])
            .exits(1)
            .complains(&format!("cites {path}"));
    }
    lab.write("claims.yaml", "claims: [{id: demo.score, text: It works.}]");
    lab.mmbt(&["build"]).exits(2).complains("`evidence`");
}

#[test]
fn evidence_that_goes_missing_later_fails_the_build() {
    let lab = mixed();
    correction(&lab, "shades", "{file: answer.txt}");
    add(&lab, "corrections: [shades]");
    lab.write(
        "claims.yaml",
        "claims: [{id: demo.score, text: It was corrected., evidence: [corrections/shades]}]",
    );
    lab.build();
    lab.edit(PIPELINE, "[shades]", "[]");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("cites corrections/shades");
}

#[test]
fn an_id_used_twice_in_the_project_fails_build_and_verify() {
    let [lab, other] = [mixed(), mixed()];
    for lab in [&lab, &other] {
        lab.write("first.yaml", claim("1 cell passes.", &format!("{RAW}: 1")));
        add(lab, "claims: first.yaml");
    }
    std::fs::rename(other.path(PIPELINE), other.path("pipelines/second.yaml")).unwrap();
    lab.build();
    other.build();
    copy(&other.path("benchmarks"), &lab.path("benchmarks"));
    lab.mmbt(&["verify"])
        .exits(1)
        .complains("demo.score is used twice");

    lab.write("second.yaml", lab.read("first.yaml"));
    lab.write(
        "pipelines/second.yaml",
        lab.read(PIPELINE).replace("first.yaml", "second.yaml"),
    );
    lab.mmbt(&["build", "demo"])
        .exits(1)
        .complains("demo.score is used twice: in first.yaml and in second.yaml");
}

#[test]
fn a_published_claim_can_be_retracted_and_never_deleted() {
    let lab = mixed();
    lab.write("claims.yaml", claim("1 cell passes.", &format!("{RAW}: 1")));
    lab.build();
    remove(&lab, "claims.yaml");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("demo.score was published and is gone");
    lab.write(
        "claims.yaml",
        RETRACTION.replace(", reason: A grader bug.", ""),
    );
    lab.mmbt(&["build"]).exits(2).complains("`reason`");

    lab.write("claims.yaml", RETRACTION);
    lab.build();
    assert_eq!(
        each(&lab.json("benchmarks/demo/claims.json")["claims"], "status"),
        json!(["retracted"])
    );
    assert_has(
        &lab.read("benchmarks/demo/claims.md"),
        "Formerly claimed: 1 cell passes.",
    );
    lab.mmbt(&["verify"]).exits(0);

    lab.write("claims.yaml", "claims: []");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("demo.score was published and is gone");
}

#[test]
fn a_claim_that_never_stood_can_be_dropped() {
    let lab = built();
    lab.write("claims.yaml", claim("2 cells pass.", &format!("{RAW}: 2")));
    lab.mmbt(&["build"]).exits(1);
    remove(&lab, "claims.yaml");
    lab.build();
    lab.mmbt(&["verify"]).exits(0).says("0 claims");
}

#[test]
fn notes_are_published_as_written_and_sealed() {
    let lab = mixed();
    let notes = "# Limits\n\nOnly *two* cells, from one caf\u{e9}.\n";
    lab.write("write-up.md", notes);
    add(&lab, "notes: write-up.md");
    let first = lab.build().json()["seals"].take();
    assert_eq!(lab.read("benchmarks/demo/notes.md"), notes);
    assert_has(&lab.read("benchmarks/demo/scorecard.md"), "(notes.md)");

    lab.write("write-up.md", "Two cells.\n");
    let build = lab.build();
    assert!(build.json()["seals"] != first && build.ids("grade", "built").is_empty());
    assert_eq!(lab.read("benchmarks/demo/notes.md"), "Two cells.\n");
    remove(&lab, "write-up.md");
    lab.mmbt(&["build"]).exits(2).complains("write-up.md");
}
