//! A ledger that a crash tore, or that a git merge left without some attempts.

use super::fixtures::*;
use crate::support::Lab;
use serde_json::json;

/// Builds on two branches from one frozen plan, and merges them with our side of every conflict.
fn merged(lab: &Lab, theirs: impl Fn(), ours: impl Fn()) {
    lab.mmbt(&["freeze", "demo"]).exits(0);
    git(lab, &["init", "--initial-branch", "ours"]).exits(0);
    commit(lab);
    git(lab, &["switch", "--create", "theirs"]).exits(0);
    theirs();
    commit(lab);
    git(lab, &["switch", "ours"]).exits(0);
    ours();
    commit(lab);
    git(lab, &["merge", "theirs"]).exits(1).says("ledger.jsonl");
}

fn keep_our_side(lab: &Lab) {
    git(lab, &["checkout", "ours", "--", "benchmarks"]).exits(0);
}

#[test]
fn the_other_branchs_cells_are_adopted_without_running_the_model() {
    let lab = mixed();
    lab.task("more/hello", "write answer.txt blue", "{file: answer.txt}");
    lab.edit(PIPELINE, "{own: {n: 2}}", "{own: {n: 2}, more: {n: 1}}");
    let build = |suite| drop(lab.mmbt(&["build", "--suite", suite]).exits(0));
    merged(&lab, || build("more"), || build("own"));
    lab.mmbt(&["build"])
        .exits(1)
        .complains("ledger.jsonl")
        .complains("keep one side");

    keep_our_side(&lab);
    lab.mmbt(&["build", "--no-measure"])
        .exits(0)
        .complains("adopted")
        .says("1 attempt adopted");
    let card = lab.scorecard();
    assert_eq!(each(&card["cells"], "raw"), json!(["pass", "pass", "fail"]));
    assert_eq!(each(&card["cells"], "adopted"), json!([true, null, null]));
    lab.mmbt(&["verify"]).exits(0).says("3 measured cells");
}

#[test]
fn an_adopted_attempt_never_replaces_a_result() {
    let lab = mixed();
    let build = |answers| {
        answer(&lab, answers);
        lab.build();
    };
    merged(&lab, || build(["blue", "blue"]), || build(["navy", "navy"]));
    keep_our_side(&lab);
    let results = each(&lab.scorecard()["cells"], "attempt");
    lab.mmbt(&["build", "--no-measure"]).exits(0);
    assert_eq!(each(&lab.scorecard()["cells"], "attempt"), results);
    assert_eq!(lab.cohort()["raw"], 0);
    assert_eq!(
        each(&lab.scorecard()["superseded"], "node"),
        json!(["run/own/hello/1", "run/own/hello/2"])
    );
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn attempts_carried_into_a_new_freeze_do_not_count_as_preregistered() {
    let lab = built();
    let kept = lab.outer.path().join("kept");
    std::fs::rename(lab.path("benchmarks/demo"), &kept).unwrap();
    lab.mmbt(&["freeze", "demo"]).exits(0);
    copy(
        &kept.join("evidence"),
        &lab.path("benchmarks/demo/evidence"),
    );
    lab.mmbt(&["build", "--no-measure"]).exits(0);
    assert_eq!(
        lab.scorecard()["preregistration"]["before_first_attempt"],
        false
    );
}

#[test]
fn a_torn_last_line_fails_verify_and_is_mended_by_a_build() {
    let lab = built();
    let ledger = lab.read(LEDGER);
    lab.write(LEDGER, format!("{ledger}{{\"format\":1,\"prev\":\"sha2"));
    lab.mmbt(&["verify"]).exits(1).complains("ledger.jsonl");
    lab.mmbt(&["build", "--no-measure"]).exits(0);
    assert_eq!(lab.read(LEDGER), ledger);
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn an_attempt_whose_last_line_was_torn_is_adopted() {
    let lab = built();
    let results = each(&lab.scorecard()["cells"], "attempt");
    let ledger = lab.read(LEDGER);
    lab.write(
        LEDGER,
        &ledger[..ledger.rfind(r#""end":{"attempt":"evidence/run/"#).unwrap()],
    );
    lab.mmbt(&["build", "--no-measure"])
        .exits(0)
        .says("1 attempt adopted");
    assert_eq!(each(&lab.scorecard()["cells"], "attempt"), results);
    assert_eq!(
        fields(&lab.cohort(), &["raw", "excluded_attempts"]),
        json!([1, 0])
    );
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn any_other_break_in_the_ledger_is_an_error_and_is_left_as_it_is() {
    let lab = built();
    let ledger = lab.read(LEDGER);
    let lines: Vec<_> = ledger.split_inclusive('\n').collect();
    for middle in [
        vec![],
        vec![lines[2], lines[2]],
        vec![&lines[2][..40], "\n"],
    ] {
        let broken = [&lines[..2], &middle, &lines[3..]].concat().concat();
        lab.write(LEDGER, &broken);
        lab.mmbt(&["build"]).exits(1).complains("ledger.jsonl:");
        assert_eq!(lab.read(LEDGER), broken);
    }
}
