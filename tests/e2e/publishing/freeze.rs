//! Preregistration: `freeze`, drift, `amend`, and building a frozen plan in parts.

use super::fixtures::*;
use crate::support::Lab;
use serde_json::json;

fn freeze(lab: &Lab) -> String {
    lab.mmbt(&["freeze", "demo", "--json"]).exits(0).json()["digest"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn amend(lab: &Lab, reason: &str) {
    lab.mmbt(&["amend", "demo", "--reason", reason]).exits(0);
}

#[test]
fn a_freeze_runs_no_model_and_its_digest_reaches_the_scorecard() {
    let lab = mixed();
    let digest = freeze(&lab);
    assert!(
        lab.server
            .requests()
            .iter()
            .all(|request| !request.path.ends_with("/completions"))
    );
    assert!(
        lab.read(LEDGER)
            .split_inclusive('\n')
            .any(|line| format!("sha256:{}", sha256(line)) == digest)
    );

    lab.mmbt(&["build"])
        .exits(0)
        .says("frozen before the first attempt");
    let expected =
        json!({"frozen": true, "before_first_attempt": true, "digest": digest, "amendments": []});
    assert_eq!(lab.scorecard()["preregistration"], expected);
    assert_has(&lab.read("benchmarks/demo/scorecard.md"), &digest);
}

#[test]
fn a_frozen_plan_verifies_before_it_has_results() {
    let lab = mixed();
    let digest = freeze(&lab);
    reader_of(&lab)
        .mmbt(&["verify", "--expect", &digest])
        .exits(0)
        .says("no results yet");
}

#[test]
fn the_scorecard_tells_no_freeze_from_a_late_one() {
    let lab = built();
    assert_eq!(lab.scorecard()["preregistration"]["frozen"], false);
    assert_has(&lab.read("benchmarks/demo/scorecard.md"), "not frozen");

    lab.mmbt(&["freeze", "demo"])
        .exits(0)
        .says("2 results existed");
    lab.mmbt(&["build"])
        .exits(0)
        .says("frozen only after attempts had begun");
    assert_eq!(
        fields(
            &lab.scorecard()["preregistration"],
            &["frozen", "before_first_attempt"]
        ),
        json!([true, false])
    );
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn every_kind_of_drift_is_refused_with_a_diff_before_a_model_runs() {
    let lab = mixed();
    lab.task("own/other", "say nothing", "{file: other.txt}");
    lab.write("rules/suites/own/hello/key/answer", "blue");
    lab.write("rules/suites/own/hello/input/hint", "sky");
    add(
        &lab,
        "question: Is it blue?\nexclusion_policy: Power cuts only.\nlimits: {turns: 9}",
    );
    freeze(&lab);
    let ledger = lab.read(LEDGER);
    for (file, old, new, shown) in [
        (GRADER, "blue", "navy", "\"blue\" -> \"navy\""),
        (
            "rules/suites/own/hello/key/answer",
            "blue",
            "navy",
            "hello.grader.key",
        ),
        (
            "rules/suites/own/hello/prompt.md",
            "blue",
            "navy",
            "hello.prompt",
        ),
        (
            "rules/suites/own/hello/input/hint",
            "sky",
            "sea",
            "hello.input",
        ),
        (PIPELINE, "n: 2", "n: 3", "[2] -> [3]"),
        (PIPELINE, "n: 2", "n: 2, cohorts: [1, 2]", "[2] -> [1,2]"),
        (PIPELINE, "n: 2", "n: 2, tasks: [hello]", "other: removed"),
        (PIPELINE, "seed: 100", "seed: 7", "100 -> 7"),
        (PIPELINE, "turns: 9", "turns: 99", "9 -> 99"),
        (PIPELINE, "Is it blue?", "Is it dark?", "Is it dark?"),
        (
            PIPELINE,
            "Power cuts only.",
            "Any failure.",
            "exclusion_policy",
        ),
    ] {
        let before = lab.read(file);
        lab.edit(file, old, new);
        lab.mmbt(&["build"])
            .exits(1)
            .complains("drifted")
            .complains(shown)
            .complains("mmbt amend demo");
        lab.write(file, before);
    }
    assert!(
        lab.server
            .requests()
            .iter()
            .all(|request| !request.path.ends_with("/completions"))
    );
    assert_eq!(lab.read(LEDGER), ledger);
}

#[test]
fn moving_a_pin_after_the_freeze_is_drift_too() {
    let lab = Lab::new();
    lab.managed_pipeline("", "suites: {own: {n: 1}}");
    lab.edit(PIPELINE, "{name: stand-in}", "{path: weights.bin}");
    lab.write("weights.bin", "first");
    freeze(&lab);
    lab.write("weights.bin", "second");
    lab.mmbt(&["pin", "demo"]).exits(0);
    lab.mmbt(&["build"])
        .exits(1)
        .complains("drifted")
        .complains("pins.model");
    remove(&lab, "pipelines/demo.lock");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("drifted")
        .complains("pins.model");
    assert!(lab.starts().is_empty());
}

#[test]
fn a_narrow_target_does_not_get_round_the_freeze() {
    let lab = mixed();
    freeze(&lab);
    lab.edit(GRADER, "blue", "navy");
    for target in [
        "demo:run",
        "demo:run/own/hello/1",
        "demo:grade",
        "demo:warmup",
        PIPELINE,
    ] {
        lab.mmbt(&["build", target]).exits(1).complains("drifted");
    }
    lab.mmbt(&["plan"]).exits(1).complains("drifted");
    assert!(lab.server.task_requests().is_empty());
}

#[test]
fn a_refused_build_leaves_the_published_campaign_sound() {
    let lab = mixed();
    freeze(&lab);
    lab.build();
    let before = sums(&lab.path("benchmarks"), &[]);
    lab.edit(GRADER, "blue", "navy");
    remove(&lab, "cache");
    lab.mmbt(&["build"]).exits(1).complains("drifted");
    assert_eq!(sums(&lab.path("benchmarks"), &[]), before);
}

#[test]
fn titles_notes_claims_corrections_and_layout_need_no_amendment() {
    let lab = mixed();
    freeze(&lab);
    lab.build();
    lab.write(
        GRADER,
        "# the same checks\nchecks:\n  - contains: 'blue'\n    file: answer.txt\n",
    );
    correction(&lab, "shades", "{file: answer.txt}");
    lab.write(
        "claims.yaml",
        claim("1 cell passes.", "suites/own/cohorts/n=2/raw: 1"),
    );
    add(
        &lab,
        "title: Colours\nnotes: A small study.\ncorrections: [shades]",
    );
    assert!(lab.build().ids("run", "built").is_empty());
    assert_eq!(lab.scorecard()["preregistration"]["amendments"], json!([]));
    assert_eq!(fields(&lab.cohort(), &["raw", "corrected"]), json!([1, 2]));
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn amendments_are_listed_with_whether_results_existed() {
    let lab = mixed();
    freeze(&lab);
    lab.edit(PIPELINE, "n: 2", "n: 1");
    amend(&lab, "time is short");
    lab.build();
    let ledger = lab.read(LEDGER);
    lab.edit(PIPELINE, "n: 1", "n: 2");
    amend(&lab, "time was found");
    assert_eq!(lab.build().ids("run", "built"), ["demo:run/own/hello/2"]);

    assert!(lab.read(LEDGER).starts_with(&ledger));
    let amendments = &lab.scorecard()["preregistration"]["amendments"];
    assert_eq!(
        each(amendments, "reason"),
        json!(["time is short", "time was found"])
    );
    assert_eq!(each(amendments, "results_existed"), json!([false, true]));
    assert_eq!(
        amendments[1]["changes"],
        json!(["suites.own.cohorts: [1] -> [2]"])
    );
    assert_has(
        &lab.read("benchmarks/demo/scorecard.md"),
        "2 amendments, 1 made after results existed",
    );
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn a_grader_amended_after_results_leaves_the_frozen_score_visible() {
    let lab = mixed();
    freeze(&lab);
    lab.build();
    // A second amendment must not make the first one's score pass for the frozen one.
    for (checks, raw) in [
        ("{file: answer.txt}", 2),
        ("{file: answer.txt, contains: red}", 0),
    ] {
        lab.write(GRADER, format!("checks: [{checks}]"));
        amend(&lab, "another grader");
        lab.mmbt(&["build", "--no-measure"])
            .exits(0)
            .says("frozen")
            .says("1/2");
        assert_eq!(fields(&lab.cohort(), &["raw", "frozen"]), json!([raw, 1]));
        assert_eq!(
            each(&lab.scorecard()["cells"], "frozen"),
            json!(["pass", "fail"])
        );
        assert_has(&lab.read("benchmarks/demo/scorecard.md"), "1/2");
        lab.mmbt(&["verify"]).exits(0);
    }
}

#[test]
fn a_grader_amended_before_results_has_no_frozen_score() {
    let lab = mixed();
    freeze(&lab);
    lab.write(GRADER, "checks: [{file: answer.txt}]");
    amend(&lab, "any colour will do");
    lab.build();
    assert_eq!(fields(&lab.cohort(), &["raw", "frozen"]), json!([2, null]));
}

#[test]
fn cells_that_an_amendment_drops_stay_on_the_scorecard() {
    let lab = mixed();
    freeze(&lab);
    lab.build();
    let failed = lab.scorecard()["cells"][1]["attempt"].clone();
    lab.edit(PIPELINE, "n: 2", "n: 1");
    amend(&lab, "one is enough");
    lab.mmbt(&["build"])
        .exits(0)
        .says("1 earlier attempt superseded");
    assert_eq!(
        each(&lab.scorecard()["superseded"], "attempt"),
        json!([failed])
    );
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn a_frozen_plan_is_built_in_parts_without_an_amendment() {
    let lab = mixed();
    lab.task("more/hello", "write answer.txt blue", "{file: answer.txt}");
    lab.edit(
        PIPELINE,
        "{own: {n: 2}}",
        "{own: {n: 2, cohorts: [1, 2]}, more: {n: 1}}",
    );
    freeze(&lab);

    lab.mmbt(&["build", "--suite", "own", "--cohort", "1"])
        .exits(0)
        .says("pending");
    let suites = &lab.scorecard()["suites"];
    assert_eq!(each(&suites["own"]["cohorts"], "n"), json!([1]));
    assert_eq!(
        suites["own"]["pending"],
        json!([{"n": 2, "cells": 2, "measured": 1}])
    );
    assert_eq!(
        suites["more"],
        json!({"cohorts": [], "pending": [{"n": 1, "cells": 1, "measured": 0}]})
    );
    lab.mmbt(&["verify"]).exits(0).says("1 measured cell");

    assert_eq!(
        lab.build().ids("run", "built"),
        ["demo:run/more/hello/1", "demo:run/own/hello/2"]
    );
    assert_eq!(
        each(&lab.scorecard()["suites"]["own"]["cohorts"], "cells"),
        json!([1, 2])
    );
    let record = fields(
        &lab.scorecard()["preregistration"],
        &["before_first_attempt", "amendments"],
    );
    assert_eq!(record, json!([true, []]));
    lab.mmbt(&["verify"]).exits(0).says("3 measured cells");
}

#[test]
fn building_a_smaller_cohort_does_not_hide_results_that_exist() {
    let lab = mixed();
    lab.edit(PIPELINE, "n: 2", "n: 2, cohorts: [1, 2]");
    freeze(&lab);
    lab.build();
    lab.mmbt(&["build", "--cohort", "1"]).exits(0);
    assert_eq!(fields(&lab.cohort(), &["n", "raw"]), json!([2, 1]));
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn a_second_freeze_and_an_amendment_without_freeze_or_reason_are_refused() {
    let lab = mixed();
    lab.mmbt(&["amend", "demo", "--reason", "why not"])
        .exits(2)
        .complains("not frozen");
    let digest = freeze(&lab);
    let ledger = lab.read(LEDGER);
    lab.edit(GRADER, "blue", "navy");
    lab.mmbt(&["freeze", "demo"]).exits(2).complains(&digest);
    lab.mmbt(&["amend", "demo"]).exits(2).complains("--reason");
    lab.mmbt(&["amend", "demo", "--reason", " "])
        .exits(2)
        .complains("cannot be empty");
    assert_eq!(lab.read(LEDGER), ledger);
}
