//! Grades that an earlier version of their stage made.

use super::kit::GRADER;
use crate::publishing::fixtures::{add, answer, copy, correction, mixed, remove};
use crate::publishing::forger::{forge, set};
use crate::support::Lab;
use serde_json::json;

const INDEX: &str = "benchmarks/demo/outputs.jsonl";
const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/tasks/grading/piped");

/// Makes the built campaign one that version 1 of `grade` sealed, with `verdict` for the second cell.
fn age(lab: &Lab, verdict: &str) {
    forge(lab, || {
        for replicate in [1, 2] {
            set(
                lab,
                &format!("benchmarks/demo/grades/own/hello/{replicate}.json"),
                "/stage_version",
                json!(1),
            );
        }
        let grade = "benchmarks/demo/grades/own/hello/2.json";
        let now = lab.json(grade)["verdict"].as_str().unwrap().to_owned();
        set(lab, grade, "/verdict", json!(verdict));
        set(lab, grade, "/checks/0/verdict", json!(verdict));

        let mut index = String::new();
        for line in lab.read(INDEX).split_inclusive('\n') {
            let mut line = line.to_owned();
            if line.contains("\"grade/own/hello/2\"") {
                line = line.replace(
                    &format!("\"tag\":\"{now}\""),
                    &format!("\"tag\":\"{verdict}\""),
                );
                if let Some((settled, _)) = line.split_once(",\"problem\":") {
                    line = format!("{settled}}}\n");
                }
            }
            index += &line;
        }
        lab.write(INDEX, index);
    });
    remove(lab, "cache");
}

#[test]
fn a_build_names_each_verdict_that_the_mending_changes_and_succeeds() {
    let lab = mixed();
    lab.write(GRADER, "checks: [{run: grep blue answer.txt | tee log}]");
    lab.build();
    age(&lab, "pass");

    let requests = lab.server.requests_for_work().len();
    let built = lab.mmbt(&["build", "--no-measure"]).exits(0);
    let built = built.complains(
        "demo:grade/own/hello/2 was `pass` and is `fail`, because mmbt's grading was mended",
    );
    assert!(
        !built.stderr.contains("flaky") && !built.stderr.contains("hello/1 was"),
        "{}",
        built.stderr
    );
    assert_eq!(
        (
            lab.cohort()["raw"].clone(),
            lab.server.requests_for_work().len()
        ),
        (json!(1), requests)
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);
    assert!(!lab.build().stderr.contains("mended"));
}

#[test]
fn a_failure_that_was_the_graders_becomes_unscored_and_fails_the_build_after() {
    let lab = mixed();
    lab.write(
        GRADER,
        "checks: [{run: grep blue answer.txt || no-such-test-runner}]",
    );
    lab.mmbt(&["build"]).exits(1);
    age(&lab, "fail");
    lab.mmbt(&["build"])
        .exits(0)
        .complains("was `fail` and is `unscored`")
        .complains("no-such-test-runner");
    assert_eq!(lab.cohort()["unscored"], 1);
    lab.mmbt(&["verify", "--strict"]).exits(0);
    lab.mmbt(&["build"]).exits(1);
}

#[test]
fn a_sealed_pass_stands_where_it_cannot_be_graded_again() {
    let lab = mixed();
    lab.write(
        GRADER,
        "checks: [{run: grep blue answer.txt || no-such-test-runner}]",
    );
    lab.mmbt(&["build"]).exits(1);
    age(&lab, "pass");
    for _ in 0..2 {
        lab.mmbt(&["build"])
            .exits(0)
            .complains("hello/2.json stands as an earlier mmbt sealed it");
        assert_eq!(lab.cohort()["raw"], 2);
        lab.mmbt(&["verify", "--strict"]).exits(0);
    }
}

#[test]
fn a_sealed_correction_stands_beside_a_new_raw_grade_where_its_mount_is_gone() {
    let lab = mixed();
    answer(&lab, ["blue", "blue"]);
    lab.write("data/colour", "blue");
    lab.write(
        "rules/suites/own/hello/task.yaml",
        "mounts: {/data: ../../../../data}",
    );
    correction(&lab, "exact", "{run: cmp answer.txt /data/colour}");
    add(&lab, "corrections: [exact]");
    lab.build();
    forge(&lab, || {
        for file in ["grades/own/hello/1", "corrections/exact/own/hello/1"] {
            set(
                &lab,
                &format!("benchmarks/demo/{file}.json"),
                "/stage_version",
                json!(1),
            );
        }
    });
    remove(&lab, "cache");
    remove(&lab, "data");

    lab.mmbt(&["build", "--no-measure"])
        .exits(0)
        .complains("exact/own/hello/1.json stands");
    assert_eq!(lab.cohort()["corrected"], 2);
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

/// Version 0.1.0 wrote it: a correction whose `run` passed `navy` for `blue`, and a comparison that regrades with it.
fn stored_with_a_wrong_verdict() -> Lab {
    let lab = Lab::empty();
    copy(STORED.as_ref(), &lab.root);
    lab
}

#[test]
#[ignore = "it is no check: it writes the fixture with the mmbt that MMBT_0_1_0 names; run it on a host named `example`"]
fn make_the_fixture() {
    let lab = Lab::empty();
    lab.task("own/hello", "write answer.txt navy", "{file: answer.txt}");
    lab.write(
        "rules/corrections/piped/correction.yaml",
        "task: own/hello\nreason: It must be blue.\n",
    );
    lab.write(
        "rules/corrections/piped/grade.yaml",
        "checks: [{run: grep blue answer.txt | tee log}]\n",
    );
    lab.pipeline("suites: {own: {n: 1}}");
    lab.write("pipelines/plain.yaml", lab.read("pipelines/demo.yaml"));
    lab.write(
        "pipelines/piped.yaml",
        lab.read("pipelines/demo.yaml") + "corrections: [piped]\n",
    );
    lab.write(
        "pipelines/both.yaml",
        "compare: {arms: [plain, piped], grader: piped}\n",
    );
    remove(&lab, "pipelines/demo.yaml");

    let mut released = std::process::Command::new(std::env::var("MMBT_0_1_0").unwrap());
    assert!(
        released
            .arg("build")
            .current_dir(&lab.root)
            .status()
            .unwrap()
            .success()
    );
    remove(&lab, "cache");
    copy(&lab.root, STORED.as_ref());
}

#[test]
fn reproduce_and_a_comparisons_regrade_say_that_grading_was_mended() {
    let lab = stored_with_a_wrong_verdict();
    lab.mmbt(&["verify", "--strict"]).exits(0);
    lab.mmbt(&["reproduce", "piped"])
        .exits(1)
        .says("published pass, now fail; mmbt's grading was mended");
    assert_eq!(
        lab.mmbt(&["reproduce", "piped", "--json"]).json()["compared"][1]["mended"],
        true
    );

    let built = lab
        .mmbt(&["build", "--no-measure"])
        .exits(0)
        .complains("piped:correct/piped/own/hello/1 was `pass`");
    let built = built.complains("both:regrade/plain/own/hello of evidence/run/own/hello/1/");
    assert!(!built.stderr.contains("flaky"), "{}", built.stderr);
    lab.mmbt(&["verify", "--strict"]).exits(0);
    lab.mmbt(&["reproduce", "piped"]).exits(0);
}
