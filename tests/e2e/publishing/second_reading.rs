//! What a reader or an author meets the second time round.

use crate::support::Lab;

#[test]
fn a_finished_rerun_is_not_passed_off_as_a_new_one() {
    let lab = Lab::new();
    lab.build();
    let rerun = [
        "reproduce",
        "demo",
        "--rerun",
        "--endpoint",
        &lab.server.url(),
    ];
    assert!(
        !lab.mmbt(&rerun)
            .exits(0)
            .says("2 of 2 cells agree")
            .stdout
            .contains("earlier")
    );
    lab.mmbt(&rerun)
        .exits(0)
        .says("2 cells from an earlier rerun, and not measured now")
        .complains("--out");
}

#[test]
fn a_correction_that_names_no_file_keeps_what_shipped() {
    let lab = Lab::new();
    lab.write(
        "rules/corrections/strict/correction.yaml",
        "task: own/hello\nreason: It must be red.",
    );
    lab.write(
        "rules/corrections/strict/grade.yaml",
        "checks: [{run: grep -q red answer.txt}]",
    );
    lab.pipeline("suites: {own: {n: 2}}\ncorrections: [strict]");
    lab.mmbt(&["check", "strict"])
        .exits(0)
        .says("rules/corrections/strict");
    lab.build();
    assert_eq!(
        lab.cohort()["shipped"],
        serde_json::json!({"yes": 2, "of": 2})
    );
    assert_eq!(
        lab.cohort()["classes"],
        serde_json::json!({"shipped_with_defects": 2})
    );
}

#[test]
fn a_no_break_space_after_a_key_is_named_on_its_own_line() {
    let lab = Lab::new();
    lab.write(
        "pipelines/demo.yaml",
        format!("title:\u{a0}Mine\n{}", lab.read("pipelines/demo.yaml")),
    );
    lab.mmbt(&["plan"])
        .exits(2)
        .complains("demo.yaml:1: a no-break space");
}
