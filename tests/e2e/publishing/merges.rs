//! What two clones decided, after git has merged them and one side's ledger was kept.

use super::fixtures::*;
use super::forger::{drop_lines, forge};
use crate::support::Lab;
use serde_json::json;

const SIDES: [&str; 2] = ["--ours", "--theirs"];

fn start_repository(lab: &Lab) {
    lab.write(".gitignore", "cache/\n");
    git(lab, &["init", "--initial-branch", "ours"]).exits(0);
    commit(lab);
}

/// Works on two branches, merges them, and takes one side of each file that conflicts.
fn merge(lab: &Lab, side: &str, theirs: impl FnOnce(), ours: impl FnOnce()) {
    git(lab, &["switch", "--create", "theirs"]).exits(0);
    theirs();
    commit(lab);
    git(lab, &["switch", "ours"]).exits(0);
    ours();
    commit(lab);

    git(lab, &["merge", "theirs"]).exits(1).says("ledger.jsonl");
    let conflicts = git(lab, &["diff", "--name-only", "--diff-filter=U"])
        .exits(0)
        .stdout;
    for path in conflicts.lines() {
        assert_lacks(path, "decisions/");
        git(lab, &["checkout", side, "--", path]);
    }
}

fn invalidate(lab: &Lab, cell: &str, reason: &str) {
    lab.mmbt(&["invalidate", "demo", cell, "--reason", reason])
        .exits(0);
}

fn review(lab: &Lab, cell: &str, reason: &str) {
    lab.mmbt(&["review", cell, "--verdict", "pass", "--reason", reason])
        .exits(0);
}

fn sorted_reasons(list: &serde_json::Value) -> Vec<String> {
    let mut reasons: Vec<String> = serde_json::from_value(each(list, "reason")).unwrap();
    reasons.sort();
    reasons
}

fn freeze(lab: &Lab) -> String {
    lab.mmbt(&["freeze", "demo", "--json"]).exits(0).json()["digest"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn both_sides_exclusions_and_reviews_are_kept_whichever_ledger_is() {
    for side in SIDES {
        let lab = built();
        start_repository(&lab);
        let theirs = || {
            invalidate(&lab, "own/hello/1", "the fan failed");
            answer(&lab, ["navy", "navy"]);
            lab.build();
            review(&lab, "own/hello/1", "their review");
            lab.build();
        };
        let ours = || {
            review(&lab, "own/hello/2", "our review");
            invalidate(&lab, "own/hello/2", "a backup ran");
            lab.build();
        };
        merge(&lab, side, theirs, ours);
        lab.mmbt(&["verify"])
            .exits(1)
            .complains("enters its decisions");

        lab.mmbt(&["build", "--no-measure"])
            .exits(0)
            .complains("adopted the exclusion");
        let card = lab.scorecard();
        assert_eq!(lab.cohort()["raw"], 0, "{side}");
        assert_eq!(
            sorted_reasons(&card["excluded"]),
            ["a backup ran", "the fan failed"]
        );
        assert_eq!(
            each(&card["excluded"], "known_verdict"),
            json!(["pass", "fail"])
        );
        assert_eq!(
            sorted_reasons(&card["reviews"]),
            ["our review", "their review"]
        );
        lab.mmbt(&["verify", "--strict"]).exits(0);

        // The other clone takes the merge back, and nothing is entered twice.
        commit(&lab);
        git(&lab, &["switch", "theirs"]).exits(0);
        review(&lab, "own/hello/2", "a later review");
        commit(&lab);
        git(&lab, &["merge", "-X", "ours", "--no-edit", "ours"]).exits(0);
        git(&lab, &["checkout", "HEAD^", "--", LEDGER]).exits(0);
        lab.mmbt(&["build", "--no-measure"]).exits(0);
        let card = lab.scorecard();
        assert_eq!(
            sorted_reasons(&card["reviews"]),
            ["a later review", "our review", "their review"]
        );
        assert_eq!(
            sorted_reasons(&card["excluded"]),
            ["a backup ran", "the fan failed"]
        );
        lab.mmbt(&["verify", "--strict"]).exits(0);
    }
}

#[test]
fn an_attempt_that_both_excluded_keeps_both_reasons_and_one_that_only_they_had_stays_excluded() {
    let lab = built();
    start_repository(&lab);
    let theirs = || {
        invalidate(&lab, "own/hello/1", "the fan failed");
        lab.build();
        invalidate(&lab, "own/hello/1", "it failed again");
    };
    merge(&lab, "--ours", theirs, || {
        invalidate(&lab, "own/hello/1", "a backup ran")
    });

    assert_eq!(lab.build().ids("run", "built"), ["demo:run/own/hello/1"]);
    let reasons = sorted_reasons(&lab.scorecard()["excluded"]);
    assert_eq!(
        reasons,
        [
            "a backup ran; in another clone: the fan failed",
            "it failed again"
        ]
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn the_other_sides_freeze_binds_and_its_digest_still_verifies() {
    let lab = mixed();
    start_repository(&lab);
    let mut digest = String::new();
    merge(
        &lab,
        "--ours",
        || digest = freeze(&lab),
        || drop(lab.build()),
    );

    lab.mmbt(&["build", "--no-measure"]).exits(0);
    let frozen = fields(
        &lab.scorecard()["preregistration"],
        &["frozen", "before_first_attempt", "digest"],
    );
    assert_eq!(frozen, json!([true, false, digest]));
    lab.mmbt(&["verify", "--strict", "--expect", &digest])
        .exits(0);
    lab.edit(GRADER, "blue", "navy");
    lab.mmbt(&["build"]).exits(1).complains("drifted");
}

#[test]
fn two_freezes_of_one_plan_are_no_amendment() {
    let lab = built();
    start_repository(&lab);
    let mut digests = [String::new(), String::new()];
    let [theirs, ours] = &mut digests;
    merge(
        &lab,
        "--ours",
        || *theirs = freeze(&lab),
        || *ours = freeze(&lab),
    );

    lab.mmbt(&["build", "--no-measure"]).exits(0);
    assert_eq!(lab.scorecard()["preregistration"]["amendments"], json!([]));
    for digest in digests {
        lab.mmbt(&["verify", "--strict", "--expect", &digest])
            .exits(0);
    }
}

#[test]
fn both_sides_amendments_are_kept_and_a_plan_that_neither_fixed_needs_its_own() {
    for side in SIDES {
        let lab = mixed();
        freeze(&lab);
        lab.build();
        start_repository(&lab);
        let amend = |reason| {
            lab.mmbt(&["amend", "demo", "--reason", reason]).exits(0);
            lab.build();
        };
        let theirs = || {
            lab.edit(GRADER, "blue", "navy");
            amend("navy is right");
        };
        let ours = || {
            add(&lab, "question: Is it blue?");
            amend("a question");
        };
        merge(&lab, side, theirs, ours);

        lab.mmbt(&["build", "--no-measure"])
            .exits(1)
            .complains("mmbt amend");
        amend("both together");
        let amendments = &lab.scorecard()["preregistration"]["amendments"];
        assert_eq!(
            sorted_reasons(amendments),
            ["a question", "both together", "navy is right"]
        );
        assert_eq!(
            each(&lab.scorecard()["cells"], "frozen"),
            json!(["pass", "fail"])
        );
        lab.mmbt(&["verify", "--strict"]).exits(0);
    }
}

#[test]
fn decisions_without_a_copy_are_found_in_the_merges_history() {
    for is_committed in [false, true] {
        let lab = built();
        let drop_copies = || {
            forge(&lab, || {
                drop_lines(&lab, LEDGER, "decisions_copied");
                remove(&lab, "benchmarks/demo/decisions");
            });
        };
        drop_copies();
        start_repository(&lab);
        let theirs = || {
            review(&lab, "own/hello/2", "their review");
            invalidate(&lab, "own/hello/1", "the fan failed");
            freeze(&lab);
            answer(&lab, ["navy", "navy"]);
            lab.build();
            drop_copies();
        };
        let ours = || {
            review(&lab, "own/hello/2", "our review");
            lab.build();
            drop_copies();
        };
        merge(&lab, "--ours", theirs, ours);
        if is_committed {
            commit(&lab);
        }

        lab.mmbt(&["build", "--no-measure"]).exits(0);
        let card = lab.scorecard();
        assert_eq!(lab.cohort()["raw"], 0);
        assert_eq!(sorted_reasons(&card["excluded"]), ["the fan failed"]);
        assert_eq!(
            sorted_reasons(&card["reviews"]),
            ["our review", "their review"]
        );
        assert_eq!(card["preregistration"]["frozen"], true);
        lab.mmbt(&["verify", "--strict"]).exits(0);
    }
}
