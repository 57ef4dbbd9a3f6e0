//! The statistics of scorecards and comparisons, against values that were computed elsewhere.

use super::kit::*;
use crate::publishing::fixtures::{answer, mixed};
use crate::support::Lab;
use serde_json::json;

fn fixture() -> Lab {
    let lab = Lab::empty();
    imported(&lab, "a", &[3, 3, 3, 3, 3, 3, 3, 3, 2, 2, 1, 0]);
    imported(&lab, "b", &[3, 3, 3, 3, 2, 2, 1, 1, 0, 1, 0, 1]);
    lab.build();
    lab
}

#[test]
fn a_scorecard_has_the_check_values() {
    let lab = fixture();
    let cohort = &lab.json("benchmarks/a/scorecard.json")["suites"]["own"]["cohorts"][0];
    assert_eq!(
        fields(cohort, &["raw_ci95", "raw_clustered_se"]),
        json!([[0.6497, 0.9025], 0.0959])
    );
    assert_eq!(
        cohort["corrected_tries"][2],
        json!({"k": 3, "pass_at_k": 0.9167, "pass_all_k": 0.6667})
    );
    assert_eq!(
        cohort["tasks"]["t8"]["raw_tries"][1],
        json!({"k": 2, "pass_at_k": 1.0, "pass_all_k": 0.3333})
    );
    assert_eq!(cohort["tasks"]["t8"]["raw_clustered_se"], json!(null));
    lab.mmbt(&["build", "a"])
        .exits(0)
        .says("clustered by family: raw 9.6 points (59% to 100%)")
        .says("pass^3");
}

#[test]
fn a_comparison_has_the_check_values_and_takes_tasks_to_be_the_same_only_on_the_authors_word() {
    let lab = fixture();
    let by_name = compare(&lab, &["a", "b"]);
    assert_eq!(
        fields(pair(&by_name), &["label", "obstacle", "better"]),
        json!(["not_comparable", "tasks_unknown", null])
    );
    lab.mmbt(&["compare", "a", "b"])
        .exits(0)
        .says("Paired by name only");

    let vouched = compare(&lab, &["a", "b", "--same-tasks", "One harness ran both."]);
    assert_eq!(
        fields(pair(&vouched), &["label", "better"]),
        json!(["operational", "a"])
    );
    assert_eq!(
        fields(
            &pair(&vouched)["paired"],
            &["difference", "se", "t", "ci95", "p", "fisher_p"]
        ),
        json!([0.25, 0.0929, 2.691, [0.0456, 0.4544], 0.04688, 0.04198])
    );
    assert_eq!(ranks(&vouched), json!([null, null]));
}

#[test]
fn a_difference_that_stands_alone_can_fall_among_several_tests() {
    let lab = fixture();
    imported(&lab, "c", &[3, 3, 3, 3, 2, 2, 1, 1, 0, 1, 1, 0]);
    lab.build();
    let three = compare(
        &lab,
        &["a", "b", "c", "--same-tasks", "One harness ran all."],
    );
    assert_eq!(
        fields(pair(&three), &["adjusted_p", "better"]),
        json!([0.09376, null])
    );
}

#[test]
fn replicates_with_the_same_replies_are_counted_and_warned_of() {
    let lab = mixed();
    lab.mmbt(&["build"]).exits(0);
    assert_eq!(lab.cohort()["identical"], 0);
    assert_lacks(&lab.read("benchmarks/demo/scorecard.md"), "not independent");

    answer(&lab, ["navy", "blue"]);
    lab.pipeline("sampling: {seed: 100, temperature: 0}\nsuites: {own: {n: 4}}");
    lab.mmbt(&["build"])
        .exits(0)
        .says("2 cells identical to an earlier replicate");
    assert_eq!(
        each(&lab.scorecard()["cells"], "same_as"),
        json!([null, null, 2, 2])
    );
    lab.mmbt(&["verify"]).exits(0);
}
