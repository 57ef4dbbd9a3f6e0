//! Arms with different graders, and one grader for all.

use super::kit::*;
use crate::support::Lab;
use serde_json::json;

/// Only `hot` has a correction, which accepts `navy` and nothing else in `t0`.
fn with_one_sided_correction() -> Lab {
    let lab = cold_and_hot(2);
    lab.write(
        "rules/corrections/navy/correction.yaml",
        "task: own/t0\nreason: Navy is meant.\n",
    );
    lab.write(
        "rules/corrections/navy/grade.yaml",
        "checks: [{run: cmp answer.txt \"$MMBT_KEY/answer\"}]\n",
    );
    lab.write("rules/corrections/navy/key/answer", "navy");
    arm(
        &lab,
        "hot",
        "",
        "sampling: {temperature: 1}\ncorrections: [navy]",
    );
    lab
}

#[test]
fn a_corrected_arm_is_never_set_against_an_uncorrected_one() {
    let lab = with_one_sided_correction();
    lab.build();
    let both = comparison(&lab, "both");
    assert_eq!(
        (&both["score"], &both["label"], tallies(&both, "passes")),
        (&json!("raw"), &json!("controlled"), json!([2, 0]))
    );
    let forced = compare(&lab, &["cold", "hot", "--score", "corrected"]);
    assert_eq!(
        fields(pair(&forced), &["obstacle", "unlike_families", "paired"]),
        json!(["graders_differ", ["t0"], null])
    );
}

#[test]
fn one_grader_regrades_only_the_tasks_that_need_it_and_runs_no_model() {
    let lab = with_one_sided_correction();
    lab.build();
    let (requests, seal) = (
        lab.server.requests_for_work().len(),
        lab.read("benchmarks/cold/ledger.jsonl"),
    );
    lab.write(
        "pipelines/both.yaml",
        "compare: {arms: [cold, hot], grader: hot}\n",
    );
    lab.mmbt(&["plan"]).exits(0).says("will be controlled");
    assert_eq!(
        lab.build().ids("regrade", "built"),
        ["both:regrade/cold/own/t0"]
    );
    let both = comparison(&lab, "both");
    assert_eq!(
        (&both["label"], tallies(&both, "by_family")),
        (&json!("controlled"), json!([[0, 1], [1, 0]]))
    );
    assert_eq!(tallies(&both, "corrected"), json!([2, 1]));
    assert_eq!(
        (
            lab.server.requests_for_work().len(),
            lab.read("benchmarks/cold/ledger.jsonl")
        ),
        (requests, seal)
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);

    lab.mmbt(&["compare", "cold", "hot", "--grader", "hot"])
        .exits(2)
        .complains("--trust");
    assert_eq!(
        compare(&lab, &["cold", "hot", "--grader", "hot", "--trust"])["suites"],
        both["suites"]
    );

    lab.write(
        "rules/suites/own/t1/grade.yaml",
        "checks: [{file: answer.txt}]\n",
    );
    assert_eq!(
        lab.build().ids("regrade", "fresh"),
        ["both:regrade/cold/own/t0"]
    );
    lab.write("rules/corrections/navy/key/answer", "blue");
    assert_eq!(
        lab.build().ids("regrade", "built"),
        ["both:regrade/cold/own/t0"]
    );
    assert_eq!(
        tallies(&comparison(&lab, "both"), "by_family"),
        json!([[1, 1], [0, 1]])
    );
}

#[test]
fn a_strangers_graders_do_not_leave_the_sandbox_in_a_build() {
    let lab = with_one_sided_correction();
    lab.build();
    remove(&lab, "pipelines/hot.yaml");
    lab.write(
        "pipelines/both.yaml",
        "compare: {arms: [cold, hot], grader: hot}\n",
    );
    lab.mmbt(&["build"])
        .exits(2)
        .complains("reach outside the sandbox");
}
