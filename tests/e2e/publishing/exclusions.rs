//! `invalidate`: an attempt is kept and shown, and its cell is measured again.

use super::fixtures::*;
use crate::support::{Lab, Ran};
use serde_json::json;

fn invalidate(lab: &Lab, subject: &str) -> Ran {
    lab.mmbt(&["invalidate", "demo", subject, "--reason", "the fan failed"])
}

#[test]
fn an_excluded_attempt_is_kept_and_shown_beside_its_replacement() {
    let lab = built();
    let old = result_of(&lab, 2);
    let evidence = sums(&lab.path(&old), &[]);
    invalidate(&lab, "own/hello/2").exits(0).says(&old);
    answer(&lab, ["blue", "blue"]);
    assert_eq!(lab.build().ids("run", "built"), ["demo:run/own/hello/2"]);

    assert_eq!(sums(&lab.path(&old), &[]), evidence);
    assert_eq!(
        fields(&lab.cohort(), &["cells", "raw", "excluded_attempts"]),
        json!([2, 2, 1])
    );
    let [old, new] = [old, result_of(&lab, 2)].map(|path| path.replace("benchmarks/demo/", ""));
    let expected = json!([{
        "node": "run/own/hello/2", "attempt": old, "by": "author", "reason": "the fan failed",
        "grade_known": true, "known_verdict": "fail", "replacement": new,
    }]);
    assert_eq!(lab.scorecard()["excluded"], expected);
    let page = lab.read("benchmarks/demo/scorecard.md");
    assert_has(
        &page,
        &format!("| {old} | author | the fan failed | fail | {new} |"),
    );
    assert_has(
        &page,
        "1 attempt excluded by the author, 1 with the grade known",
    );
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn an_exclusion_before_grading_is_recorded_as_blind() {
    let lab = mixed();
    lab.mmbt(&["build", "demo:run"]).exits(0);
    invalidate(&lab, "own/hello/2").exits(0);
    lab.build();
    assert_eq!(
        fields(
            &lab.scorecard()["excluded"][0],
            &["grade_known", "known_verdict"]
        ),
        json!([false, null])
    );
}

#[test]
fn a_grade_that_no_seal_covers_yet_is_known_too() {
    let lab = mixed();
    lab.mmbt(&["build", "demo:grade"]).exits(0);
    invalidate(&lab, "own/hello/2").exits(0).says("known: fail");
}

#[test]
fn deleting_a_grade_does_not_make_it_unknown() {
    let lab = built();
    for path in [
        "cache",
        "benchmarks/demo/grades",
        "benchmarks/demo/outputs.jsonl",
        "benchmarks/demo/scorecard.json",
    ] {
        remove(&lab, path);
    }
    invalidate(&lab, "own/hello/2").exits(0);
    lab.build();
    assert_eq!(lab.scorecard()["excluded"][0]["grade_known"], true);
}

#[test]
fn every_roll_of_a_cell_is_counted() {
    let lab = built();
    for _ in 0..2 {
        invalidate(&lab, "own/hello/2").exits(0);
        lab.build();
    }
    assert_eq!(
        fields(&lab.cohort(), &["cells", "raw", "excluded_attempts"]),
        json!([2, 1, 2])
    );
    assert_eq!(
        each(&lab.scorecard()["excluded"], "known_verdict"),
        json!(["fail", "fail"])
    );
}

#[test]
fn a_cohort_is_not_reported_while_an_excluded_attempt_has_no_replacement() {
    let lab = mixed();
    lab.edit(PIPELINE, "n: 2", "n: 2, cohorts: [1, 2]");
    lab.build();
    invalidate(&lab, "own/hello/2").exits(0);
    lab.mmbt(&["verify"])
        .exits(1)
        .complains("does not end with a seal");
    lab.mmbt(&["build", "--no-measure"]).exits(1);
    lab.mmbt(&["verify"]).exits(1);

    lab.mmbt(&["build", "--cohort", "1"])
        .exits(0)
        .says("1 attempt excluded by the author");
    let card = lab.scorecard();
    assert_eq!(each(&card["suites"]["own"]["cohorts"], "n"), json!([1]));
    assert_eq!(each(&card["excluded"], "replacement"), json!([null]));
}

#[test]
fn another_observation_can_be_excluded_and_is_made_again() {
    let lab = built();
    invalidate(&lab, "warmup").exits(0);
    let build = lab.build();
    assert_eq!(build.ids("warmup", "built").len(), 1);
    assert!(build.ids("run", "built").is_empty());
    let excluded = &lab.scorecard()["excluded"][0];
    assert_eq!(
        fields(excluded, &["node", "reason"]),
        json!(["warmup", "the fan failed"])
    );
    assert!(
        excluded["replacement"]
            .as_str()
            .unwrap()
            .starts_with("evidence/warmup/2-")
    );
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn an_exclusion_needs_a_reason_and_a_result() {
    let lab = built();
    let ledger = lab.read(LEDGER);
    lab.mmbt(&["invalidate", "demo", "own/hello/1"])
        .exits(2)
        .complains("--reason");
    lab.mmbt(&["invalidate", "demo", "own/hello/1", "--reason", ""])
        .exits(2)
        .complains("cannot be empty");
    invalidate(&lab, "own/helo/1")
        .exits(2)
        .complains("`own/hello/1`");
    invalidate(&lab, "own/hello/3")
        .exits(2)
        .complains("no result");
    assert_eq!(lab.read(LEDGER), ledger);
    invalidate(&lab, "own/hello/1").exits(0);
    invalidate(&lab, "own/hello/1")
        .exits(2)
        .complains("build to measure it");
}
