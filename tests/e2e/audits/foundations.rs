//! `builds_on`: a cell whose input is the final workspace of another.

use super::kit::*;
use crate::support::Lab;
use serde_json::json;

const DECK: &str = "rules/suites/own/deck/task.yaml";
const MEMO_PROMPT: &str = "write memo.txt usual";
const DECK_PROMPT: &str = "bash cp /input/memo/memo.txt deck.txt; echo spoiled >> /input/memo/memo.txt || echo yes > refused";

/// The deck sorts before the memo that it builds on.
fn memo_and_deck(suite: &str, memos: &'static [&'static str]) -> Lab {
    let lab = Lab::empty();
    lab.task("own/memo", MEMO_PROMPT, "{file: memo.txt}");
    let checks =
        "{file: refused}, {run: cmp deck.txt /input/memo/memo.txt && ! touch /input/memo/new}";
    lab.task("own/deck", DECK_PROMPT, checks);
    lab.write(
        DECK,
        "builds_on: {task: memo, at: /input/memo, needs: [memo.txt]}",
    );
    lab.pipeline(&format!(
        "sampling: {{seed: 100}}\nsuites: {{own: {suite}}}"
    ));
    first_commands(&lab, MEMO_PROMPT, memos);
    lab
}

fn of_decks(lab: &Lab, field: &str) -> serde_json::Value {
    let card = lab.scorecard();
    let decks = card["cells"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|cell| cell["task"] == "deck");
    decks.map(|cell| cell[field].clone()).collect()
}

fn deck_runs(lab: &Lab) -> usize {
    lab.server
        .task_requests()
        .iter()
        .filter(|request| request.prompt() == DECK_PROMPT && request.turn() == 0)
        .count()
}

#[test]
fn model_and_grader_read_the_same_replicates_workspace_and_cannot_write_it() {
    let lab = memo_and_deck(
        "{n: 2}",
        &["echo first > memo.txt", "echo second > memo.txt"],
    );
    lab.build();
    assert_eq!(of_decks(&lab, "raw"), json!(["pass", "pass"]));
    lab.write(
        "rules/suites/own/deck/grade.yaml",
        "checks: [{run: grep second deck.txt}]",
    );
    lab.build();
    assert_eq!(of_decks(&lab, "raw"), json!(["fail", "pass"]));
    assert_eq!(deck_runs(&lab), 2);
}

#[test]
fn with_nothing_to_build_on_the_model_is_not_asked_and_the_cell_counts() {
    let lab = memo_and_deck("{n: 3}", &["touch other.txt", "touch memo.txt"]);
    lab.build();
    assert_eq!(
        of_decks(&lab, "finish"),
        json!(["dependency_failure", "dependency_failure", "done"])
    );
    assert_eq!(of_decks(&lab, "raw"), json!(["fail", "fail", "pass"]));
    assert_eq!(deck_runs(&lab), 1);
    // The one deck that was asked for took two replies of ten tokens.
    assert_eq!(lab.cohort()["tasks"]["deck"]["median_tokens"], 20.0);
    lab.mmbt(&["show", "own/deck/1"])
        .exits(0)
        .says("memo left no memo.txt");
    lab.mmbt(&["reproduce", "demo"])
        .exits(0)
        .says("6 of 6 grades agree");
}

#[test]
fn without_needs_only_an_empty_workspace_is_nothing_to_build_on() {
    let lab = memo_and_deck("{n: 2}", &["true", "touch other.txt"]);
    lab.edit(DECK, ", needs: [memo.txt]", "");
    lab.build();
    assert_eq!(
        of_decks(&lab, "finish"),
        json!(["dependency_failure", "done"])
    );
}

#[test]
fn a_rerun_of_the_first_cell_reruns_the_second_only_if_its_workspace_differs() {
    // The second cell can see times, so they are part of a workspace.
    let lab = memo_and_deck(
        "{n: 2}",
        &["echo usual >memo.txt; touch -d @1000 memo.txt ."],
    );
    lab.build();
    let attempts = of_decks(&lab, "attempt");
    invalidate(&lab, "own/memo/1");
    lab.build();
    assert_eq!(
        (of_decks(&lab, "attempt"), deck_runs(&lab)),
        (attempts.clone(), 2)
    );
    lab.mmbt(&["reproduce", "demo"])
        .exits(0)
        .says("4 of 4 grades agree");

    first_commands(&lab, MEMO_PROMPT, &["echo other > memo.txt"]);
    invalidate(&lab, "own/memo/1");
    lab.build();
    let now = of_decks(&lab, "attempt");
    assert_eq!(
        (
            now[0] == attempts[0],
            now[1] == attempts[1],
            deck_runs(&lab)
        ),
        (false, true, 3)
    );
    assert_eq!(of_decks(&lab, "raw"), json!(["pass", "pass"]));
    lab.mmbt(&["reproduce", "demo"])
        .exits(0)
        .says("4 of 4 grades agree");
}

#[test]
fn a_smaller_cohort_measures_both_cells_of_its_replicates() {
    let lab = memo_and_deck("{cohorts: [1, 2]}", &[]);
    lab.mmbt(&["build", "--cohort", "1"])
        .exits(0)
        .says("pending");
    assert_eq!(
        (of_decks(&lab, "raw"), deck_runs(&lab)),
        (json!(["pass"]), 1)
    );
    lab.mmbt(&["verify"]).exits(0);
    lab.build();
    assert_eq!(
        (of_decks(&lab, "raw"), deck_runs(&lab)),
        (json!(["pass", "pass"]), 2)
    );
}

#[test]
fn a_stranger_can_verify_regrade_and_rerun() {
    let author = memo_and_deck("{n: 1}", &[]);
    author.build();
    let reader = reader_of(&author);
    reader.mmbt(&["verify"]).exits(0);
    reader
        .mmbt(&["reproduce", "demo"])
        .exits(0)
        .says("2 of 2 grades agree");
    let rerun = reader
        .mmbt(&[
            "reproduce",
            "demo",
            "--rerun",
            "--endpoint",
            &reader.server.url(),
            "--json",
        ])
        .exits(0);
    assert_eq!(
        each(&rerun.json()["compared"], "reproduced"),
        json!(["pass", "pass"])
    );
}

#[test]
fn grade_and_examples_take_the_workspace_to_build_on() {
    let lab = memo_and_deck("{n: 1}", &[]);
    let [memo, deck] = ["memo", "deck"].map(|task| format!("rules/suites/own/{task}"));
    lab.write(&format!("{memo}/examples/pass/full/memo.txt"), "text");
    lab.write("work/deck.txt", "text");
    lab.write("work/refused", "yes");
    lab.mmbt(&[
        "grade",
        &deck,
        "work",
        "--builds-on",
        &format!("{memo}/examples/pass/full"),
    ])
    .exits(0);
    lab.mmbt(&["grade", &deck, "work"]).exits(1);
    lab.mmbt(&["grade", &memo, "work", "--builds-on", "work"])
        .exits(2)
        .complains("builds on no other");

    let recipe = format!("{deck}/examples/pass/copied/_example.yaml");
    lab.write(
        &recipe,
        "builds_on: pass/full\nrun: cp /input/memo/memo.txt deck.txt; echo yes > refused\n",
    );
    lab.mmbt(&["check"]).exits(0);
    lab.write(&recipe, lab.read(&recipe) + "class: terminal_failure");
    let ran = lab.mmbt(&["check"]).exits(1);
    assert!(
        (ran.stdout + &ran.stderr)
            .contains("it should be a terminal failure, and is a substantive pass")
    );
}

#[test]
fn an_edge_that_cannot_be_followed_is_refused() {
    let lab = memo_and_deck("{n: 1}", &[]);
    lab.write(
        "rules/suites/own/memo/task.yaml",
        "builds_on: {task: deck, at: /input/deck}",
    );
    lab.mmbt(&["plan"])
        .exits(2)
        .complains("deck builds on `memo`");
    lab.write("rules/suites/own/memo/task.yaml", "{}");
    lab.write("rules/suites/own/deck/mounts/data/table.txt", "1");
    for (task, complaint) in [
        (
            "builds_on: {task: absent, at: /input/memo}",
            "deck builds on `absent`",
        ),
        (
            "builds_on: {task: deck, at: /input/memo}",
            "deck builds on `deck`",
        ),
        (
            "builds_on: {task: memo, at: /workspace/memo}",
            "plain absolute path",
        ),
        ("builds_on: {task: memo}", "`at`"),
        (
            "builds_on: {task: memo, at: /input/memo, needs: [../a]}",
            "`needs`",
        ),
        (
            "builds_on: {task: memo, at: /input/memo}\nmounts: {/input: mounts/data}",
            "overlaps the mount /input",
        ),
    ] {
        lab.write(DECK, task);
        lab.mmbt(&["plan"]).exits(2).complains(complaint);
    }
}
