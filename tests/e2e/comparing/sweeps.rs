//! `matrix:`: one pipeline, a campaign for each arm, and their comparison.

use super::kit::*;
use crate::operating::service::Service;
use crate::support::Lab;
use serde_json::json;

fn arms_of(lab: &Lab) -> Vec<String> {
    let pins = lab.mmbt(&["plan", "--json"]).exits(0).ids("pin", "stale");
    pins.iter()
        .filter_map(|id| Some(id.strip_suffix(":pin/model")?.to_owned()))
        .collect()
}

#[test]
fn production_stops_once_for_the_whole_sweep() {
    let lab = lab_with(1);
    let service = Service::beside(&lab);
    lab.managed_pipeline(
        "",
        &format!(
            "suites: {{own: {{n: 1}}}}\nmatrix: {{sampling.temperature: [0, 0.5, 1]}}\n{}",
            service.yaml("")
        ),
    );
    lab.mmbt(&["plan"])
        .exits(0)
        .says("demo, on own, will be controlled: they differ only in sampling");
    lab.build();
    service.assert_came_back_once();
    assert_eq!(lab.starts().len(), 3);
    let sweep = comparison(&lab, "demo");
    assert_eq!(
        each(&sweep["arms"], "name"),
        json!([
            "demo@temperature-0",
            "demo@temperature-0.5",
            "demo@temperature-1"
        ])
    );
    assert_eq!(tallies(&sweep, "passes"), json!([1, 1, 0]));
    assert!(lab.path("pipelines/demo@temperature-0.5.lock").exists());
    lab.mmbt(&["verify", "--strict"]).exits(0);
    lab.build();
    service.assert_untouched();
}

#[test]
fn another_value_measures_only_its_own_arm_and_arms_are_ordinary_campaigns() {
    let lab = lab_with(1);
    arm(&lab, "demo", "", "matrix: {sampling.temperature: [0.5, 1]}");
    lab.mmbt(&["freeze", "demo"])
        .exits(0)
        .says("demo@temperature-1 is frozen");
    lab.build();
    arm(
        &lab,
        "demo",
        "",
        "matrix:\n  sampling:\n    temperature: [0, 0.50, 1.0]",
    );
    lab.mmbt(&["amend", "demo", "--reason", "a third arm"])
        .exits(0);
    lab.mmbt(&["freeze", "demo"])
        .exits(0)
        .says("demo@temperature-0 is frozen");
    assert_eq!(
        lab.build().ids("run", "built"),
        ["demo@temperature-0:run/own/t0/1"]
    );

    lab.mmbt(&["show", "demo@temperature-1:own/t0/1"])
        .exits(0)
        .says("navy");
    lab.mmbt(&[
        "invalidate",
        "demo@temperature-1",
        "own/t0/1",
        "--reason",
        "the fan failed",
    ])
    .exits(0);
    assert_eq!(
        lab.mmbt(&["build", "demo:run", "--json"])
            .exits(0)
            .ids("run", "built"),
        ["demo@temperature-1:run/own/t0/1"]
    );
    lab.mmbt(&["build", "demo"])
        .exits(0)
        .says("demo@temperature-1: 1 attempt excluded by the author");
    lab.mmbt(&["build", "demo@temperature-2"])
        .exits(2)
        .complains("has no arm");
    lab.mmbt(&["check"]).exits(0);
}

#[test]
fn weights_are_pinned_for_each_arm() {
    let lab = lab_with(1);
    for kind in ["Q4", "Q8"].iter() {
        lab.write(&format!("weights/m-{kind}.gguf"), kind);
    }
    lab.managed_pipeline(
        "",
        "suites: {own: {n: 1}}\nmatrix: {model.path: [weights/m-Q4.gguf, weights/m-Q8.gguf]}",
    );
    lab.build();
    let sweep = comparison(&lab, "demo");
    assert_eq!(
        each(&sweep["arms"], "name"),
        json!(["demo@m-Q4", "demo@m-Q8"])
    );
    assert_eq!(
        fields(pair(&sweep), &["label", "differing"]),
        json!(["controlled", ["weights"]])
    );
}

#[test]
fn arms_that_would_prepare_into_one_file_are_refused() {
    let lab = lab_with(1);
    lab.write("m.bin", "weights");
    let matrix =
        "matrix: {model.prepare.command: {a: 'echo a > {output}', b: 'echo b > {output}'}}";
    lab.managed_pipeline("", &format!("suites: {{own: {{n: 1}}}}\n{matrix}"));
    lab.edit(
        "pipelines/demo.yaml",
        "{name: stand-in}",
        "{path: m.bin, prepare: {output: cache/m.gguf}}",
    );
    lab.mmbt(&["build"])
        .exits(2)
        .complains("demo@a and demo@b prepare different models into cache/m.gguf");
}

#[test]
fn axes_multiply_and_named_values_merge() {
    let lab = lab_with(1);
    arm(
        &lab,
        "demo",
        "",
        "matrix:\n  serve.slots: [1, 2]\n  model: [{name: org/a}, {name: b}]",
    );
    assert_eq!(
        arms_of(&lab),
        [
            "demo@a+slots-1",
            "demo@a+slots-2",
            "demo@b+slots-1",
            "demo@b+slots-2"
        ]
    );
    lab.mmbt(&["plan"])
        .exits(0)
        .says("demo@a+slots-1 against demo@b+slots-2 will be operational");

    let arms = "arms: {plain: {}, wild: {sampling: {temperature: 1, top_k: null}}}";
    arm(
        &lab,
        "demo",
        "",
        &format!("sampling: {{top_p: 0.9, top_k: 5}}\nmatrix: {{{arms}}}"),
    );
    lab.build();
    let sampling = |arm: &str| {
        lab.json(&format!("benchmarks/demo@{arm}/scorecard.json"))["setup"]["sampling"].take()
    };
    assert_eq!(
        sampling("plain"),
        json!({"seed": 42, "top_p": 0.9, "top_k": 5})
    );
    assert_eq!(
        sampling("wild"),
        json!({"seed": 42, "top_p": 0.9, "temperature": 1.0})
    );
}

#[test]
fn a_bad_matrix_is_refused_at_its_line() {
    let lab = lab_with(1);
    let many = format!("{:?}", Vec::from_iter(1..=9));
    for (matrix, complaint) in [
        (
            "  sampling.top_p:\n    - 0.5\n    - 7",
            "demo.yaml:8: sampling.top_p: 7 is outside 0 to 1",
        ),
        (
            "  sampling.temprature: [0, 1]",
            "did you mean `temperature`?",
        ),
        (
            "  temperature: [0, 1]",
            "demo.yaml:6: temperature: unknown key",
        ),
        ("  sampling.temperature: 1", "there are no values to try"),
        (
            "  sampling.temperature: [1]",
            "from 2 to 64 arms, and this has 1",
        ),
        (
            "  sampling.temperature: [1, 1.0]",
            "gives no name of its own",
        ),
        (
            "  production.stop: [a, b]",
            "`production` is the same for every arm",
        ),
        ("  arms: {a/b: {}, c: {}}", "an arm would be called"),
        (
            &format!("  serve.slots: {many}\n  sampling.seed: {many}"),
            "this has 81",
        ),
    ] {
        arm(&lab, "demo", "", &format!("matrix:\n{matrix}"));
        lab.mmbt(&["build"]).exits(2).complains(complaint);
    }
    assert!(lab.server.requests().is_empty());
}

#[test]
fn measured_speeds_are_controlled_only_under_one_load() {
    let lab = lab_with(1);
    let bench = "bench: {concurrency: [2], batch_prompt_tokens: 64, output_tokens: 8, repeats: 1}";
    let arms = "arms: {one: {}, two: {serve: {slots: 2}}, busy: {bench: {concurrency: [3]}}}";
    arm(&lab, "demo", "", &format!("{bench}\nmatrix: {{{arms}}}"));
    lab.server.intercept(crate::operating::model::capable);
    lab.build();
    let label = |other: &str| {
        fields(
            &compare(&lab, &["demo@one", other])["speed"][0],
            &["measure", "label"],
        )
    };
    assert_eq!(label("demo@two"), json!(["aggregate", "controlled"]));
    assert_eq!(label("demo@busy"), json!(["aggregate", "operational"]));
}
