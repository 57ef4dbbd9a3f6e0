//! A pipeline's `steps`: its own sandboxed stages.

use super::kit::*;
use crate::support::Lab;
use serde_json::json;

const PIPELINE: &str = "pipelines/demo.yaml";
const CHAIN: &str = "
  tally:
    inputs: [grades, tools/tally.sh, labels]
    command: tools/tally.sh > out/tally.txt
    outputs: [out/tally.txt]
  shout:
    inputs: [steps/tally]
    command: tr a-z A-Z < steps/tally/out/tally.txt > loud.txt
    outputs: [loud.txt]";

fn with_steps(steps: &str) -> Lab {
    let lab = Lab::new();
    set_steps(&lab, steps);
    lab
}

fn set_steps(lab: &Lab, steps: &str) {
    lab.pipeline(&format!("suites: {{own: {{n: 2}}}}\nsteps: {steps}"));
}

fn chain() -> Lab {
    let lab = with_steps(&CHAIN.replace("command: tools/", "command: mkdir out; tools/"));
    lab.write(
        "tools/tally.sh",
        "#!/bin/sh\necho $(cat labels/unit) $(find grades -name '*.json' | wc -l)\n",
    );
    lab.write("labels/unit", "grades");
    lab
}

fn output(lab: &Lab, path: &str) -> String {
    lab.read(&format!("benchmarks/demo/steps/{path}"))
}

fn made(lab: &Lab) -> Vec<String> {
    lab.build().ids("step", "built")
}

#[test]
fn steps_read_the_campaign_the_project_and_each_other_and_a_stranger_can_repeat_them() {
    let lab = chain();
    lab.build();
    assert_eq!(output(&lab, "shout/loud.txt"), "GRADES 2\n");
    let reader = reader_of(&lab);
    reader.mmbt(&["verify"]).exits(0);
    let report = reader
        .mmbt(&["reproduce", "demo", "--json"])
        .exits(0)
        .json();
    let compared = [
        "grade/own/hello/1",
        "grade/own/hello/2",
        "steps/shout/loud.txt",
        "steps/tally/out/tally.txt",
    ];
    assert_eq!(each(&report["compared"], "id"), json!(compared));
    reader
        .mmbt(&[
            "reproduce",
            "demo",
            "--rerun",
            "--endpoint",
            &reader.server.url(),
        ])
        .exits(0);
}

#[test]
fn a_step_is_made_again_only_when_an_input_changes() {
    let (lab, both) = (chain(), ["demo:step/tally", "demo:step/shout"]);
    assert_eq!(made(&lab), both);
    lab.write("tools/unrelated.sh", "true");
    assert_eq!(stale(&lab, "step"), [""; 0]);
    assert_eq!(made(&lab), [""; 0]);
    lab.write("labels/unit", "cells");
    assert_eq!(made(&lab), both);
    lab.edit("tools/tally.sh", "\necho", "\n# The same output.\necho");
    assert_eq!(made(&lab), ["demo:step/tally"]);
    lab.edit(PIPELINE, "n: 2", "n: 3");
    assert_eq!(made(&lab), both);
    assert_eq!(output(&lab, "shout/loud.txt"), "CELLS 3\n");
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn a_step_sees_only_its_inputs_and_writes_only_its_outputs() {
    let lab = Lab::new();
    let [private, trace] = [lab.path("private.txt"), lab.outer.path().join("trace")];
    lab.write("private.txt", "mine");
    let command = format!(
        "touch '{}' stray; ls > seen.log; test ! -e '{}'",
        trace.display(),
        private.display()
    );
    let look = json!({"inputs": ["scorecard.json"], "command": command, "outputs": ["seen.log"]});
    let copy = json!({"inputs": ["steps/look/seen.log"], "command": "cp steps/look/seen.log a", "outputs": ["a"]});
    set_steps(&lab, &json!({"look": look, "copy": copy}).to_string());
    lab.build();
    assert_eq!(output(&lab, "copy/a"), "scorecard.json\nseen.log\nstray\n");
    assert!(!trace.exists() && !lab.path("benchmarks/demo/steps/look/stray").exists());
    lab.mmbt(&["reproduce", "demo"]).exits(0);
}

#[test]
fn a_failing_command_or_a_missing_output_fails_the_build_and_keeps_the_cells() {
    let lab = Lab::new();
    for (step, complaints) in [
        (
            "command: 'touch a; echo no data >&2; exit 3'",
            ["exited with status 3", "no data"],
        ),
        ("command: touch b", ["step/table", "its output a"]),
        (
            "command: ln -s /etc/passwd a",
            ["step/table", "its output a"],
        ),
        (
            "command: sleep 600, timeout_s: 1",
            ["step/table", "did not end within 1 s"],
        ),
    ] {
        set_steps(&lab, &format!("{{table: {{{step}, outputs: [a]}}}}"));
        lab.mmbt(&["build"])
            .exits(1)
            .complains(complaints[0])
            .complains(complaints[1]);
        assert!(!lab.path("benchmarks/demo/steps/table/a").exists());
    }
    set_steps(&lab, "{table: {command: touch a, outputs: [a]}}");
    lab.mmbt(&["build", "--no-measure"]).exits(0);
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn outputs_that_no_step_names_any_more_are_removed() {
    let lab = with_steps(
        "{one: {command: touch a b, outputs: [a, b]}, two: {command: touch c, outputs: [c]}}",
    );
    lab.build();
    set_steps(&lab, "{one: {command: touch a b, outputs: [a]}}");
    lab.build();
    let exists = |path| lab.path(&format!("benchmarks/demo/steps/{path}")).exists();
    assert_eq!(["one/a", "one/b", "two"].map(exists), [true, false, false]);
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn verify_catches_an_edited_or_deleted_output_and_a_build_restores_it() {
    let (lab, file) = (chain(), "benchmarks/demo/steps/shout/loud.txt");
    lab.build();
    lab.write(file, "GRADES 9\n");
    lab.mmbt(&["verify"])
        .exits(1)
        .complains("steps/shout/loud.txt");
    std::fs::remove_file(lab.path(file)).unwrap();
    lab.mmbt(&["verify"])
        .exits(1)
        .complains("steps/shout/loud.txt");
    lab.build();
    assert_eq!(lab.read(file), "GRADES 2\n");
}

const DICE: &str = "{dice: {command: 'cat /proc/sys/kernel/random/uuid > roll; touch same', outputs: [roll, same]}}";

#[test]
fn reproduce_catches_an_output_that_differs() {
    let lab = with_steps(DICE);
    lab.build();
    lab.mmbt(&["verify"]).exits(0);
    let report = lab.mmbt(&["reproduce", "demo", "--json"]).exits(1).json();
    assert_eq!(
        each(&report["compared"], "agrees"),
        json!([true, true, false, true])
    );
}

#[test]
fn an_imported_campaigns_steps_are_built_verified_and_reproduced() {
    let lab = Lab::empty();
    let imported = "model: {name: elsewhere}\nimport: {suite: own, cells: cells.csv}\nsteps:";
    lab.write(
        "cells.csv",
        "family,replicate,raw_verdict,corrected_verdict\nalpha,1,PASS,PASS\n",
    );
    let copy =
        "{copy: {inputs: [scorecard.json], command: cp scorecard.json card, outputs: [card]}}";
    lab.write(PIPELINE, format!("{imported} {copy}"));
    lab.build();
    assert_eq!(
        output(&lab, "copy/card"),
        lab.read("benchmarks/demo/scorecard.json")
    );
    reader_of(&lab).mmbt(&["reproduce", "demo"]).exits(0);
    lab.write(PIPELINE, format!("{imported} {DICE}"));
    lab.build();
    lab.mmbt(&["reproduce", "demo"])
        .exits(1)
        .says("steps/dice/roll");
}

#[test]
fn an_unconfined_step_is_shown_and_needs_trust() {
    let lab = with_steps("{table: {command: touch a, outputs: [a]}}\nsandbox: none");
    lab.build();
    let reader = reader_of(&lab);
    reader
        .mmbt(&["reproduce", "demo"])
        .exits(2)
        .complains("the step table runs on this machine: touch a");
}

#[test]
fn a_badly_written_step_is_refused_with_its_place() {
    let lab = chain();
    lab.write("benchmarks/notes.txt", "");
    for (step, complaint) in [
        ("outputs: [a]", "command"),
        ("command: ' ', outputs: [a]", "needs a command"),
        ("command: c, outputs: []", "needs outputs"),
        ("command: c, outputs: [../a]", "needs outputs"),
        ("command: c, outputs: [step.json]", "needs outputs"),
        ("command: c, outputs: [a, a]", "the output a is named twice"),
        (
            "command: c, outputs: [a, a/b]",
            "the output a/b is named twice, or lies within another",
        ),
        ("command: c, outputs: [a], timeout_s: 0", "at least 1"),
        ("command: c, outputs: [a], input: [labels]", "input"),
        (
            "command: c, outputs: [a], inputs: [absent.py]",
            "absent.py does not exist",
        ),
        (
            "command: c, outputs: [a], inputs: [../outside]",
            "not a plain path",
        ),
        (
            "command: c, outputs: [a], inputs: [labels, labels/unit]",
            "within another",
        ),
        (
            "command: c, outputs: [a], inputs: [benchmarks]",
            "its own outputs",
        ),
        (
            "command: c, outputs: [a], inputs: [benchmarks/demo/grades]",
            "its own outputs",
        ),
        (
            "command: c, outputs: [a], inputs: [steps/absent]",
            "there is no step `absent`",
        ),
        (
            "command: c, outputs: [a], inputs: [steps/good/absent]",
            "the step `good` has no output absent",
        ),
        (
            "command: c, outputs: [a], inputs: [steps/bad]",
            "in a circle",
        ),
    ] {
        set_steps(
            &lab,
            &format!("\n  good: {{command: c, outputs: [a]}}\n  bad: {{{step}}}"),
        );
        lab.mmbt(&["plan"])
            .exits(2)
            .complains("demo.yaml")
            .complains(complaint);
    }
    set_steps(&lab, "{'a/b': {command: c, outputs: [a]}}");
    lab.mmbt(&["plan"]).exits(2).complains("demo.yaml");
}
