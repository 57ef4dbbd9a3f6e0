//! Corrections: second graders that stand beside the raw grade and never change it.

use super::fixtures::*;
use serde_json::json;

const CRASHES: &str = "checks: [{grader: exit 3}]";

#[test]
fn a_correction_runs_on_every_cell_and_flips_verdicts_either_way() {
    let lab = built();
    let raw_grades = sums(&lab.path("benchmarks/demo/grades"), &[]);
    correction(&lab, "navy", "{file: answer.txt, contains: navy}");
    add(&lab, "corrections: [navy]");
    let build = lab.build();

    assert_eq!(
        build.ids("correct", "built"),
        [
            "demo:correct/navy/own/hello/1",
            "demo:correct/navy/own/hello/2"
        ]
    );
    assert!(build.ids("run", "built").is_empty() && build.ids("grade", "built").is_empty());
    assert_eq!(sums(&lab.path("benchmarks/demo/grades"), &[]), raw_grades);
    let card = lab.scorecard();
    assert_eq!(each(&card["cells"], "raw"), json!(["pass", "fail"]));
    assert_eq!(each(&card["cells"], "corrected"), json!(["fail", "pass"]));
    assert_eq!(
        fields(&card["corrections"][0], &["reason", "cells", "changed"]),
        json!(["why navy", 2, 2])
    );
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn raw_stands_beside_corrected_everywhere() {
    let lab = mixed();
    correction(&lab, "shades", "{file: answer.txt}");
    add(&lab, "corrections: [shades]");
    let printed = lab.mmbt(&["build"]).exits(0).stdout;
    assert_has(
        &printed.split_whitespace().collect::<Vec<_>>().join(" "),
        "all 1/2 2/2",
    );
    let page = lab.read("benchmarks/demo/scorecard.md");
    assert_has(&page, "| all | 1/2 | 2/2 |");
    assert_has(&page, "| own/hello/2 | fail | pass | shades |");
    lab.mmbt(&["show", "own/hello/2"])
        .exits(0)
        .says("fail")
        .says("shades")
        .says("pass");
}

#[test]
fn the_last_correction_listed_decides() {
    let lab = mixed();
    correction(&lab, "lenient", "{file: answer.txt}");
    correction(&lab, "strict", "{file: absent.txt}");
    add(&lab, "corrections: [strict, lenient]");
    lab.build();
    assert_eq!(fields(&lab.cohort(), &["raw", "corrected"]), json!([1, 2]));
    assert_eq!(
        each(&lab.scorecard()["corrected_cells"], "correction"),
        json!(["strict", "lenient", "lenient"])
    );

    lab.edit(PIPELINE, "strict, lenient", "lenient, strict");
    lab.build();
    assert_eq!(fields(&lab.cohort(), &["raw", "corrected"]), json!([1, 0]));
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn a_correction_leaves_other_tasks_alone() {
    let lab = mixed();
    lab.task("own/other", "say nothing", "{file: absent.txt}");
    correction(&lab, "shades", "{file: answer.txt}");
    add(&lab, "corrections: [shades]");
    lab.build();
    assert_eq!(
        each(&lab.scorecard()["cells"], "corrected"),
        json!(["pass", "pass", "fail", "fail"])
    );
}

#[test]
fn a_correction_scores_cells_whose_raw_grader_crashed() {
    let lab = mixed();
    lab.write(GRADER, CRASHES);
    lab.mmbt(&["freeze", "demo"]).exits(0);
    lab.mmbt(&["build"]).exits(1).complains("unscored");
    assert_eq!(
        fields(&lab.cohort(), &["cells", "raw", "corrected", "unscored"]),
        json!([2, 0, 0, 2])
    );
    lab.mmbt(&["verify"]).exits(0);

    correction(&lab, "mended", "{file: answer.txt, contains: blue}");
    add(&lab, "corrections: [mended]");
    lab.build();
    assert_eq!(
        fields(&lab.cohort(), &["cells", "raw", "corrected", "unscored"]),
        json!([2, 0, 1, 0])
    );
    assert_eq!(
        each(&lab.scorecard()["cells"], "raw"),
        json!(["unscored", "unscored"])
    );
    assert!(lab.build().with_status("built").is_empty());
    lab.mmbt(&["verify"]).exits(0);
    lab.mmbt(&["reproduce", "demo"]).exits(0);
}

#[test]
fn a_correction_that_crashes_fails_the_build_and_passes_no_cell() {
    let lab = built();
    correction(&lab, "broken", "{grader: exit 3}");
    add(&lab, "corrections: [broken]");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("correct/broken/own/hello/1");
    assert_eq!(
        fields(&lab.cohort(), &["cells", "raw", "corrected", "unscored"]),
        json!([2, 1, 0, 2])
    );
}

#[test]
fn a_changed_cell_is_bound_to_what_was_graded_and_by_what() {
    let lab = mixed();
    correction(
        &lab,
        "shades",
        "{file: answer.txt}, {run: grep -f $MMBT_KEY/shades answer.txt}",
    );
    lab.write("rules/corrections/shades/key/shades", "blue\nnavy\n");
    add(&lab, "corrections: [shades]");
    let bindings = || {
        lab.build();
        assert_eq!(
            each(&lab.scorecard()["corrected_cells"], "cell"),
            json!(["own/hello/2"])
        );
        lab.scorecard()["corrected_cells"][0]["bound_to"].clone()
    };
    let first = bindings();
    assert_eq!(
        first["raw grade"],
        digest_of(&lab, "benchmarks/demo/grades/own/hello/2.json")
    );
    assert_eq!(
        first["workspace"],
        digest_of(&lab, &format!("{}/workspace.tar.gz", result_of(&lab, 2)))
    );
    assert_eq!(
        first["file answer.txt"],
        format!("sha256:{}", sha256("navy"))
    );

    lab.write("rules/corrections/shades/key/shades", "blue\nnavy\nazure\n");
    let second = bindings();
    assert_ne!(second["correction"], first["correction"]);
    assert_eq!(second["raw grader"], first["raw grader"]);

    lab.edit(GRADER, "blue", "blu");
    let third = bindings();
    assert_ne!(third["raw grader"], second["raw grader"]);
    assert_eq!(third["correction"], second["correction"]);
}

#[test]
fn a_withdrawn_correction_gives_the_raw_verdicts_back() {
    let lab = mixed();
    correction(&lab, "shades", "{file: answer.txt}");
    add(&lab, "corrections: [shades]");
    lab.build();
    lab.edit(PIPELINE, "[shades]", "[]");
    lab.build();
    assert_eq!(fields(&lab.cohort(), &["raw", "corrected"]), json!([1, 1]));
    assert!(!lab.path("benchmarks/demo/corrections").exists());
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn a_bad_correction_is_refused_before_a_model_runs() {
    let lab = mixed();
    correction(&lab, "shades", "{file: answer.txt}");
    add(&lab, "corrections: [shade]");
    lab.mmbt(&["build"]).exits(2).complains("`shades`");
    lab.edit(PIPELINE, "[shade]", "[shades, shades]");
    lab.mmbt(&["build"]).exits(2).complains("shades");
    lab.edit(PIPELINE, "[shades, shades]", "[shades]");
    for (text, named) in [
        ("task: own/helo\nreason: x", "own/helo"),
        ("task: own/hello", "reason"),
        ("task: own/hello\nreason: ' '", "reason"),
    ] {
        lab.write("rules/corrections/shades/correction.yaml", text);
        lab.mmbt(&["build"]).exits(2).complains(named);
    }
    assert!(lab.server.task_requests().is_empty());
}
