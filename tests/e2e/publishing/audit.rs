//! The audit fails closed: without it there is no scorecard, and each failure names the cell and the fix.

use super::fixtures::*;
use super::forger::forge;
use serde_json::json;

#[test]
fn the_scorecard_is_made_from_the_audit() {
    let lab = built();
    assert_eq!(
        lab.scorecard()["inputs"]["audit.json"],
        digest_of(&lab, "benchmarks/demo/audit.json")
    );
    let audit = lab.json("benchmarks/demo/audit.json");
    assert_eq!(
        fields(
            &audit,
            &["cells", "pending_cells", "attempts", "excluded_attempts"]
        ),
        json!([2, 0, 2, 0])
    );
}

#[test]
fn damaged_evidence_makes_no_scorecard_and_the_fix_that_is_named_works() {
    for file in ["transcript.jsonl", "receipt.json", "workspace.tar.gz"] {
        let lab = mixed();
        lab.mmbt(&["build", "demo:run"]).exits(0);
        let cell = "benchmarks/demo/evidence/run/own/hello/2";
        let path = files_in(&lab.path(cell))
            .into_iter()
            .find(|path| path.ends_with(file))
            .unwrap();
        lab.write(&format!("{cell}/{path}"), "{}");

        lab.mmbt(&["build"])
            .exits(1)
            .complains(&path)
            .complains("mmbt invalidate demo own/hello/2");
        assert!(!lab.path("benchmarks/demo/scorecard.json").exists());
        lab.mmbt(&[
            "invalidate",
            "demo",
            "own/hello/2",
            "--reason",
            "a bad disk",
        ])
        .exits(0);
        assert_eq!(lab.build().ids("run", "built"), ["demo:run/own/hello/2"]);
        lab.mmbt(&["verify"]).exits(0);
    }
}

#[test]
fn a_deleted_attempt_is_not_silently_measured_again() {
    let lab = built();
    let requests = lab.server.task_requests().len();
    remove(&lab, &result_of(&lab, 2));
    lab.mmbt(&["build"])
        .exits(1)
        .complains("is missing")
        .complains("mmbt invalidate demo own/hello/2");
    assert_eq!(lab.server.task_requests().len(), requests);
}

#[test]
fn a_file_that_nothing_made_is_named_and_kept() {
    let lab = built();
    for stray in [
        format!("{}/extra.txt", result_of(&lab, 1)),
        "benchmarks/demo/README.md".to_owned(),
    ] {
        lab.write(&stray, "mine");
        lab.mmbt(&["build"])
            .exits(1)
            .complains(&stray)
            .complains("move it out");
        remove(&lab, &stray);
    }
    lab.build();
}

#[test]
fn a_passing_attempt_copied_over_to_another_cell_is_no_result() {
    let lab = built();
    let copied = "benchmarks/demo/evidence/run/own/hello/2/2-0badc0de";
    copy(&lab.path(&result_of(&lab, 1)), &lab.path(copied));
    lab.mmbt(&["invalidate", "demo", "own/hello/2", "--reason", "unwanted"])
        .exits(0);
    assert_eq!(lab.build().ids("run", "built"), ["demo:run/own/hello/2"]);
    assert_eq!(lab.cohort()["raw"], 1);
}

#[test]
fn a_transcript_that_does_not_bear_out_its_receipt_fails_though_its_digests_fit() {
    let author = built();
    let file = format!("{}/transcript.jsonl", result_of(&author, 2));
    for (old, new, fault) in [
        ("\"seed\":102", "\"seed\":101", "sampling"),
        ("write answer.txt blue", "the answer is blue", "prompt"),
        (
            "\"completion_tokens\":10",
            "\"completion_tokens\":11",
            "tokens",
        ),
        ("\"finish\":\"done\"", "\"finish\":\"stopped\"", "finish"),
        ("\"type\":\"user\"", "\"type\":user", "transcript.jsonl"),
    ] {
        let lab = reader_of(&author);
        forge(&lab, || lab.edit(&file, old, new));
        lab.mmbt(&["verify"])
            .exits(1)
            .complains(fault)
            .complains("mmbt invalidate demo own/hello/2");
    }
}

#[test]
fn a_receipt_that_states_other_sampling_than_the_plan_fails() {
    let lab = built();
    let receipt = format!("{}/receipt.json", result_of(&lab, 2));
    forge(&lab, || {
        lab.edit(&receipt, "\"seed\": 102", "\"seed\": 101")
    });
    lab.mmbt(&["verify"])
        .exits(1)
        .complains("own/hello/2")
        .complains("sampling");
}

#[test]
fn an_exclusion_without_a_reason_fails() {
    let lab = built();
    let attempt = lab.scorecard()["cells"][1]["attempt"]
        .as_str()
        .unwrap()
        .to_owned();
    lab.mmbt(&[
        "invalidate",
        "demo",
        "own/hello/2",
        "--reason",
        "it failed the task",
    ])
    .exits(0);
    lab.build();
    forge(&lab, || lab.edit(LEDGER, "it failed the task", ""));
    lab.mmbt(&["verify"])
        .exits(1)
        .complains(&format!("{attempt} is excluded without a reason"));
}
