//! What makes a comparison controlled, operational or not comparable.

use super::kit::*;
use serde_json::json;

#[test]
fn one_differing_factor_is_controlled_and_ranked() {
    let lab = cold_and_hot(6);
    lab.mmbt(&["build"])
        .exits(0)
        .says("cold passes the most.")
        .says("controlled: they differ only in sampling");
    let both = comparison(&lab, "both");
    assert_eq!(
        fields(pair(&both), &["label", "differing", "unknown", "better"]),
        json!(["controlled", ["sampling"], [], "cold"])
    );
    assert_eq!(
        (ranks(&both), tallies(&both, "passes")),
        (json!([1, 2]), json!([6, 0]))
    );
    assert_eq!(compare(&lab, &["cold", "hot"])["suites"], both["suites"]);
    assert_eq!(compare(&lab, &["both"]), both);
}

#[test]
fn too_few_families_cannot_tell_even_a_clean_sweep_from_chance() {
    let lab = cold_and_hot(5);
    lab.mmbt(&["build"])
        .exits(0)
        .says("cannot tell cold and hot apart: that takes at least 6 tasks");
    assert_eq!(ranks(&comparison(&lab, "both")), json!([1, 1]));
}

#[test]
fn each_factor_is_listed_and_two_make_it_operational_and_unranked() {
    let lab = cold_and_hot(1);
    let others = [
        ("context", ", context: 90000", ""),
        ("concurrency", ", slots: 2", ""),
        ("limits", "", "limits: {turns: 9}"),
    ];
    for (factor, serve, rest) in others {
        arm(
            &lab,
            factor,
            serve,
            &format!("sampling: {{temperature: 1}}\n{rest}"),
        );
    }
    lab.build();
    for (factor, ..) in others {
        assert_eq!(
            fields(
                pair(&compare(&lab, &["hot", factor])),
                &["label", "differing"]
            ),
            json!(["controlled", [factor]])
        );
        let two = compare(&lab, &["cold", factor]);
        assert_eq!(
            (&two["label"], ranks(&two)),
            (&json!("operational"), json!([null, null]))
        );
    }
    lab.mmbt(&["compare", "cold", "concurrency"])
        .exits(0)
        .says("1 replica of 2 slots")
        .says("temperature 1.0");
}

#[test]
fn slots_are_those_that_served_the_cells_and_not_those_of_todays_pipeline() {
    let lab = cold_and_hot(1);
    lab.build();
    arm(&lab, "hot", ", slots: 2", "sampling: {temperature: 1}");
    lab.build();
    assert_eq!(
        pair(&comparison(&lab, "both"))["differing"],
        json!(["sampling"])
    );
    lab.mmbt(&["plan"]).exits(0).says("will be controlled");
}

#[test]
fn tasks_of_one_name_with_other_prompts_are_not_compared_whatever_the_author_says() {
    let lab = cold_and_hot(2);
    lab.mmbt(&["build", "cold"]).exits(0);
    lab.write(
        "rules/suites/own/t1/prompt.md",
        "Hurry.\nwrite answer.txt blue",
    );
    lab.mmbt(&["build", "hot"]).exits(0);
    let unlike = compare(&lab, &["cold", "hot", "--same-tasks", "They are."]);
    assert_eq!(
        fields(
            pair(&unlike),
            &["label", "obstacle", "unlike_families", "paired"]
        ),
        json!(["not_comparable", "tasks_differ", ["t1"], null])
    );
    assert_eq!(
        compare(&lab, &["cold", "hot", "--task", "t0"])["label"],
        "controlled"
    );
}

#[test]
fn a_measured_and_an_imported_arm_share_only_names() {
    let lab = cold_and_hot(2);
    imported(&lab, "theirs", &[3, 1]);
    lab.build();
    let mixed = compare(&lab, &["cold", "theirs"]);
    assert_eq!(
        fields(pair(&mixed), &["obstacle", "paired"]),
        json!(["tasks_unknown", null])
    );
    lab.mmbt(&["compare", "cold", "theirs", "--grader", "cold"])
        .exits(2)
        .complains("theirs is imported");
}

#[test]
fn only_the_cells_that_every_arm_has_count() {
    let lab = lab_with(3);
    arm(&lab, "wide", "", "suites: {own: {n: 1}}");
    arm(&lab, "deep", "", "suites: {own: {n: 3, tasks: [t0, t1]}}");
    lab.build();
    let shared = compare(&lab, &["wide", "deep"]);
    assert_eq!(
        fields(&shared["suites"][0], &["n", "families", "left_out"]),
        json!([1, ["t0", "t1"], ["t2"]])
    );
    assert_eq!(tallies(&shared, "cells"), json!([2, 2]));
    let short = compare(&lab, &["wide", "deep", "--cohort", "3"]);
    assert_eq!(
        (&pair(&short)["obstacle"], ranks(&short)),
        (&json!("no_shared_cohort"), json!([null, null]))
    );
}

#[test]
fn bad_usage_names_the_way_out() {
    let lab = cold_and_hot(1);
    lab.build();
    for (arguments, complaint) in [
        (&["cold"][..], "name two campaigns or more"),
        (&["cold", "cold"], "listed twice"),
        (&["cold", "hott"], "did you mean `hot`?"),
        (&["cold", "both"], "is a comparison"),
        (&["cold", "hot", "--task", "t9"], "no arm has the task `t9`"),
        (&["cold", "hot", "--suite", "owm"], "did you mean `own`?"),
        (&["cold", "hot", "--grader", "warm"], "not one of the arms"),
    ] {
        lab.mmbt(&[&["compare"], arguments].concat())
            .exits(2)
            .complains(complaint);
    }
    lab.edit("benchmarks/hot/scorecard.json", "\"raw\": 0", "\"raw\": 1");
    lab.mmbt(&["compare", "cold", "hot"])
        .exits(1)
        .complains("hot does not verify");
}
