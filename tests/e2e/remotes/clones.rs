//! A clone that lacks large evidence runs no model, drops nothing from the seal, and says how to pull.

use super::kit::*;

const PULL: &str = "mmbt pull demo";

#[test]
fn every_verb_that_needs_the_evidence_says_how_to_pull_and_changes_nothing() {
    let author = bulky(200_000, 2);
    author.write(
        SETTINGS,
        format!("url: {}\nmax_in_git: 0\n", json!(store(&author))),
    );
    author.mmbt(&["freeze", "demo"]).exits(0);
    author.build();
    author.mmbt(&["push"]).exits(0);
    let (clone, requests) = (clone_of(&author), author.server.requests_for_work().len());
    let before = sums(&clone.path("benchmarks"), &[]);
    let refuses = |arguments: &[&str]| {
        clone.mmbt(arguments).exits(1).complains(PULL);
        assert_eq!(
            sums(&clone.path("benchmarks"), &[]),
            before,
            "{arguments:?}"
        );
    };
    for line in [
        "verify",
        "build",
        "plan",
        "reproduce demo --trust",
        "export demo --format csv",
        "show own/hello/1",
    ] {
        refuses(&line.split(' ').collect::<Vec<_>>());
    }
    refuses(&[
        "invalidate",
        "demo",
        "own/hello/1",
        "--reason",
        "the fan failed",
    ]);
    clone.edit(PIPELINE, "n: 2", "n: 3");
    refuses(&["amend", "demo", "--reason", "more cells"]);
    remove(&clone, SETTINGS);
    refuses(&["build", "demo:run"]);

    git(&clone, &["checkout", "."]).exits(0);
    clone.mmbt(&["pull"]).exits(0);
    let build = clone.build();
    assert!(build.with_status("built").is_empty());
    assert_lacks(&build.stderr, "warning");
    assert_same_folders(&author, &clone);
    assert_eq!(author.server.requests_for_work().len(), requests);
}

#[test]
fn evidence_that_is_gone_for_good_can_be_given_up_on_the_record() {
    let lab = author();
    remove(&lab, &workspace(&lab, 2));
    lab.mmbt(&["build"]).exits(1).complains("invalidate --lost");
    lab.mmbt(&[
        "invalidate",
        "demo",
        "own/hello/2",
        "--reason",
        "git clean took it",
        "--lost",
    ])
    .exits(0);
    assert_eq!(lab.build().ids("run", "built"), ["demo:run/own/hello/2"]);
    lab.mmbt(&["verify"]).exits(0);

    let (excluded, give_up) = (
        workspace(&lab, 1),
        [
            "invalidate",
            "demo",
            "own/hello/1",
            "--reason",
            "gone",
            "--lost",
        ],
    );
    lab.mmbt(&give_up).exits(2).complains("lacks no evidence");
    lab.mmbt(&[
        "invalidate",
        "demo",
        "own/hello/1",
        "--reason",
        "the fan failed",
    ])
    .exits(0);
    lab.build();
    remove(&lab, &excluded);
    lab.mmbt(&give_up).exits(0);
    assert!(lab.build().ids("run", "built").is_empty());
    assert_has(
        &lab.scorecard()["excluded"].to_string(),
        "the fan failed; later: gone",
    );
    lab.mmbt(&["verify"]).exits(0);
}

/// A frozen plan on `main`, and its results on the branch `measured`, which is left again.
fn measured_on_a_branch() -> Lab {
    let lab = bulky(200_000, 2);
    lab.write(
        SETTINGS,
        format!("url: {}\nmax_in_git: 100 kB\n", json!(store(&lab))),
    );
    lab.mmbt(&["freeze", "demo"]).exits(0);
    git(&lab, &["init", "--initial-branch", "main"]).exits(0);
    commit(&lab);
    git(&lab, &["switch", "--create", "measured"]).exits(0);
    lab.build();
    lab.mmbt(&["push"]).exits(0);
    commit(&lab);
    git(&lab, &["switch", "main"]).exits(0);
    lab
}

#[test]
fn attempts_that_a_merge_brought_without_their_large_files_are_adopted_and_not_measured_again() {
    let (author, clone) = (measured_on_a_branch(), Lab::empty());
    let requests = author.server.requests_for_work().len();
    git(&clone, &["clone", author.root.to_str().unwrap(), "."]).exits(0);
    git(
        &clone,
        &[
            "checkout",
            "origin/measured",
            "--",
            "benchmarks/demo/evidence",
        ],
    )
    .exits(0);
    clone
        .mmbt(&["build"])
        .exits(1)
        .complains("adopted")
        .complains(PULL);
    clone.mmbt(&["pull"]).exits(0).says("pulled 2 objects");
    clone.build();
    assert_eq!(
        each(&clone.scorecard()["cells"], "adopted"),
        json!([true, true])
    );
    assert_has(
        &clone.read("benchmarks/demo/.gitignore"),
        "workspace.tar.gz",
    );
    clone.mmbt(&["verify"]).exits(0);
    assert_eq!(author.server.requests_for_work().len(), requests);
}

#[test]
fn what_another_branch_left_behind_is_not_entered_as_a_cut_attempt() {
    let lab = measured_on_a_branch();
    let ledger = lab.read(LEDGER);
    lab.mmbt(&["build"])
        .exits(1)
        .complains("another branch keeps out of git");
    assert_eq!(lab.read(LEDGER), ledger);
    git(&lab, &["merge", "measured"]).exits(0);
    assert!(lab.build().with_status("built").is_empty());
}
