//! A comparison as a node: planned, frozen, rebuilt and verified like the rest.

use super::kit::*;
use crate::publishing::forger::{forge, set};
use crate::support::Lab;
use serde_json::json;

#[test]
fn plan_and_freeze_give_the_label_before_any_task_runs() {
    let lab = cold_and_hot(1);
    lab.mmbt(&["plan"])
        .exits(0)
        .says("both, on own, will be controlled: they differ only in sampling");
    assert!(lab.server.requests().is_empty());
    arm(&lab, "hot", ", slots: 2", "sampling: {temperature: 1}");
    let planned = lab.mmbt(&["plan", "hot", "--json"]).exits(0).json();
    assert_eq!(
        fields(&planned["comparisons"][0], &["comparison", "label"]),
        json!(["both", "operational"])
    );
    lab.mmbt(&["freeze", "cold"])
        .exits(0)
        .says("will be operational: they differ in sampling and concurrency");
    assert!(lab.server.task_requests().is_empty());
    lab.build();
    assert_eq!(comparison(&lab, "both")["label"], "operational");
}

#[test]
fn freezing_a_comparison_fixes_its_terms_and_its_arms() {
    let lab = cold_and_hot(2);
    let frozen = lab.mmbt(&["freeze", "both", "--json"]).exits(0).json();
    assert_eq!(each(&frozen["arms"], "campaign"), json!(["cold", "hot"]));
    lab.mmbt(&["freeze", "both"])
        .exits(2)
        .complains("frozen already");
    lab.mmbt(&["verify"]).exits(0);
    lab.build();
    assert_eq!(
        comparison(&lab, "both")["preregistration"]["before_first_attempt"],
        true
    );

    lab.write(
        "pipelines/both.yaml",
        "compare: {arms: [cold, hot], tasks: [t0]}\n",
    );
    lab.mmbt(&["build"]).exits(1).complains("drifted");
    assert_eq!(
        lab.mmbt(&["amend", "both", "--reason", "t1 is unfair", "--json"])
            .exits(0)
            .json()["arms"],
        json!([])
    );
    lab.mmbt(&["build"])
        .exits(0)
        .says("1 amendment, 1 made after results existed");
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn a_freeze_after_the_arms_ran_says_so() {
    let lab = cold_and_hot(1);
    lab.mmbt(&["build", "cold"]).exits(0);
    lab.mmbt(&["freeze", "both"]).exits(0);
    lab.build();
    assert_eq!(
        comparison(&lab, "both")["preregistration"]["before_first_attempt"],
        false
    );
}

#[test]
fn it_is_remade_when_an_arm_changes_and_only_then() {
    let lab = cold_and_hot(2);
    lab.mmbt(&["build", "both"]).exits(0);
    let before = lab.read("benchmarks/both/SHA256SUMS");
    remove(&lab, "cache");
    assert!(lab.build().with_status("built").is_empty());
    remove(&lab, "benchmarks/both/comparison.json");
    lab.build();
    assert_eq!(lab.read("benchmarks/both/SHA256SUMS"), before);

    arm(&lab, "hot", "", "sampling: {temperature: 0.5}");
    lab.mmbt(&["build", "hot"]).exits(0);
    lab.mmbt(&["verify", "--strict"])
        .exits(1)
        .complains("compares an earlier seal of hot");
    assert_eq!(lab.build().ids("arm", "built"), ["both:arm/hot"]);
    assert_eq!(tallies(&comparison(&lab, "both"), "passes"), json!([2, 2]));
    lab.mmbt(&["verify", "--strict"]).exits(0);
    lab.mmbt(&["why", "benchmarks/both/comparison.json"])
        .exits(0)
        .says("arms/hot/arm.json");
}

#[test]
fn it_verifies_alone_and_can_take_an_arm_that_has_no_pipeline() {
    let lab = cold_and_hot(1);
    lab.build();
    let reader = reader_of(&lab);
    reader.write("pipelines/mine.yaml", "compare: {arms: [hot, cold]}\n");
    reader.mmbt(&["plan"]).exits(0).says("will be controlled");
    reader.build();
    assert_eq!(
        tallies(&comparison(&reader, "mine"), "passes"),
        json!([0, 1])
    );
    remove(&reader, "benchmarks/hot");
    reader
        .mmbt(&["verify", "mine", "--strict"])
        .exits(0)
        .says("hot is not beside it");

    let careless = reader_of(&lab);
    careless.write("pipelines/mine.yaml", "compare: {arms: [hot, cold]}\n");
    careless.write("benchmarks/hot/extra.txt", "");
    careless
        .mmbt(&["build"])
        .exits(1)
        .complains("hot does not verify");
}

/// The forger works on `demo`.
fn forgeable() -> Lab {
    let lab = cold_and_hot(2);
    std::fs::rename(
        lab.path("pipelines/both.yaml"),
        lab.path("pipelines/demo.yaml"),
    )
    .unwrap();
    lab.build();
    lab
}

#[test]
fn a_forged_figure_or_label_is_caught_though_every_digest_fits() {
    for (pointer, value) in [
        ("/suites/0/standings/1/tally/passes", json!(2)),
        ("/suites/0/pairs/0/better", json!("hot")),
        ("/label", json!("operational")),
    ] {
        let lab = forgeable();
        forge(&lab, || {
            set(&lab, "benchmarks/demo/comparison.json", pointer, value)
        });
        lab.mmbt(&["verify", "demo"])
            .exits(1)
            .complains(&format!("{} is", &pointer[1..]));
    }
}

#[test]
fn a_forged_copy_of_a_scorecard_is_caught() {
    let lab = forgeable();
    forge(&lab, || {
        set(
            &lab,
            "benchmarks/demo/arms/hot/scorecard.json",
            "/title",
            json!("Another model"),
        )
    });
    lab.mmbt(&["verify", "demo", "--strict"])
        .exits(1)
        .complains("which is no seal of the hot beside it");
}

#[test]
fn a_bad_declaration_is_refused_before_anything_runs() {
    let lab = cold_and_hot(1);
    lab.write("pipelines/other.yaml", "compare: {arms: [cold, hot]}\n");
    for (text, complaint) in [
        (
            "compare:\n  arms: [cold, hott]",
            "both.yaml:2: compare.arms: there is no campaign `hott`",
        ),
        ("compare: {arms: [cold]}", "from 2 to 64 arms"),
        ("compare: {arms: [cold, other]}", "other is no campaign"),
        ("compare: {arms: [cold, both]}", "both is no campaign"),
        ("compare: {arms: [cold, ../hot]}", "is no name"),
        (
            "compare: {arms: [cold, hot], tasks: [t7]}",
            "no arm has the task `t7`",
        ),
        (
            "compare: {arms: [cold, hot], score: best}",
            "unknown name `best`",
        ),
        (
            "compare: {arms: [cold, hot]}\nsampling: {seed: 1}",
            "both.yaml:2: sampling: a comparison has no `sampling`",
        ),
    ] {
        lab.write("pipelines/both.yaml", text);
        lab.mmbt(&["build"]).exits(2).complains(complaint);
    }
    assert!(lab.server.requests().is_empty());
}
