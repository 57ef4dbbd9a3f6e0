//! `review`: a person's verdict, bound to what they saw and kept apart from the figures.

use super::kit::*;
use crate::support::{Lab, Ran};
use serde_json::json;
use sha2::Digest;

const RUBRIC: &str = "rules/suites/own/hello/rubric.md";

fn review(lab: &Lab, cell: &str, verdict: &str) -> Ran {
    lab.mmbt(&[
        "review",
        cell,
        "--verdict",
        verdict,
        "--reason",
        "too terse",
        "--by",
        "Ada",
    ])
}

fn reviewed() -> Lab {
    let lab = Lab::new();
    lab.pipeline("sampling: {seed: 100}\nsuites: {own: {n: 1}}");
    lab.write(RUBRIC, "Is it clear?\n");
    lab.build();
    assert_eq!(lab.scorecard()["reviews"], json!([]));
    review(&lab, "own/hello/1", "fail").exits(0);
    lab
}

fn digest_of(lab: &Lab, path: &str) -> String {
    format!(
        "sha256:{}",
        hex::encode(sha2::Sha256::digest(std::fs::read(lab.path(path)).unwrap()))
    )
}

#[test]
fn a_review_is_bound_to_workspace_and_rubric_and_changes_no_figure() {
    let lab = reviewed();
    let before = lab.scorecard();
    let terminal = lab.mmbt(&["build", "--no-measure"]).exits(0).stdout;
    let after = lab.scorecard();
    assert_eq!(
        (&after["suites"], &after["cells"]),
        (&before["suites"], &before["cells"])
    );
    let workspace = format!(
        "benchmarks/demo/{}/workspace.tar.gz",
        after["cells"][0]["attempt"].as_str().unwrap()
    );
    let expected = json!([{
        "cell": "own/hello/1", "verdict": "fail", "reason": "too terse", "by": "Ada", "current": true,
        "workspace": digest_of(&lab, &workspace), "rubric": digest_of(&lab, RUBRIC),
    }]);
    assert_eq!(after["reviews"], expected);
    for text in [terminal, lab.read("benchmarks/demo/scorecard.md")] {
        assert!(
            text.contains("Reviews by people, which change no figure"),
            "{text}"
        );
        assert_row(&text, "own/hello/1 fail Ada too terse");
    }
    reader_of(&lab).mmbt(&["reproduce", "demo"]).exits(0);
}

#[test]
fn a_rerun_that_leaves_another_workspace_outdates_a_review() {
    let lab = reviewed();
    invalidate(&lab, "own/hello/1");
    first_commands(&lab, "write answer.txt", &["echo light blue > answer.txt"]);
    let terminal = lab.mmbt(&["build"]).exits(0).stdout;
    assert_row(
        &terminal,
        "own/hello/1 fail Ada too terse of an earlier workspace or rubric",
    );
    review(&lab, "own/hello/1", "pass").exits(0);
    lab.build();
    assert_eq!(
        each(&lab.scorecard()["reviews"], "current"),
        json!([false, true])
    );
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn another_rubric_outdates_a_review_and_reruns_nothing() {
    let lab = reviewed();
    lab.build();
    lab.write(RUBRIC, "Is it kind?\n");
    lab.mmbt(&["build", "--no-measure"]).exits(0);
    assert_eq!(each(&lab.scorecard()["reviews"], "current"), json!([false]));
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn a_review_needs_a_result_a_verdict_and_a_reason() {
    let lab = reviewed();
    invalidate(&lab, "own/hello/1");
    let ledger = lab.read("benchmarks/demo/ledger.jsonl");
    review(&lab, "own/hello/1", "pass")
        .exits(2)
        .complains("no result to review");
    review(&lab, "own/hello/9", "pass")
        .exits(2)
        .complains("own/hello/9");
    review(&lab, "own/hello/1", "fine")
        .exits(2)
        .complains("--verdict");
    lab.mmbt(&[
        "review",
        "own/hello/1",
        "--verdict",
        "pass",
        "--reason",
        " ",
    ])
    .exits(2)
    .complains("cannot be empty");
    assert_eq!(lab.read("benchmarks/demo/ledger.jsonl"), ledger);
}
