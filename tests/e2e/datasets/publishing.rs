//! Corrections, freezes and `verify`, on items.

use super::kit::*;
use crate::building::kit::files_holding;
use crate::publishing::forger::{forge, forge_with_report};
use crate::support::Lab;
use serde_json::json;

const SCORES: &str = "benchmarks/demo/grades/own/1.jsonl";

fn correction(lab: &Lab, name: &str, keys: &str) {
    let file = format!("rules/corrections/{name}/correction.yaml");
    lab.write(&file, format!("reason: the key was wrong\n{keys}\n"));
}

#[test]
fn a_correction_stands_beside_the_raw_score_and_asks_no_model() {
    let lab = sums();
    lab.build();
    correction(&lab, "one", "task: own/d\nanswer: 5");
    correction(&lab, "some", "task: own\nanswers: {a: 9, b: 2}");
    lab.pipeline("suites: {own: {}}\ncorrections: [one, some]");
    lab.mmbt(&["build", "--no-measure"]).exits(0);

    let card = lab.scorecard();
    let changes = card["corrected_cells"].as_array().unwrap().iter();
    let changes: Vec<_> = changes
        .map(|change| json!([change["cell"], change["to"]]))
        .collect();
    assert_eq!(
        json!(changes),
        json!([["own/d/1", "pass"], ["own/a/1", "fail"]])
    );
    assert_eq!(
        (
            &card["corrections"][1]["cells"],
            &card["corrections"][1]["changed"]
        ),
        (&json!(2), &json!(1))
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);

    correction(&lab, "all", "task: own\nscore: {regex: '^(\\d)$'}");
    lab.pipeline("suites: {own: {}}\ncorrections: [all]");
    lab.mmbt(&["build", "--no-measure"]).exits(0);
    assert_eq!(
        (&lab.cohort()["raw"], &lab.cohort()["corrected"]),
        (&json!(3), &json!(1))
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);

    correction(&lab, "all", "task: own/dd\nanswer: 5");
    lab.mmbt(&["build"]).exits(2).complains("has no item `dd`");
}

#[test]
fn a_freeze_fixes_the_items_and_their_answers_and_not_the_table_s_bytes() {
    let lab = sums();
    lab.mmbt(&["freeze", "demo"]).exits(0);
    lab.build();
    assert_eq!(
        lab.scorecard()["preregistration"]["before_first_attempt"],
        true
    );

    lab.write(TABLE, ROWS.replace(',', ";"));
    lab.build();
    for (old, new, place) in [
        ("d,say The answer is 5.,4,hard\n", "", "datasets.own.items"),
        ("is 5.,4", "is 5.,5", "datasets.own.grader.answers"),
    ] {
        lab.write(TABLE, ROWS.replace(old, new));
        lab.mmbt(&["build"]).exits(1).complains(place);
    }

    lab.mmbt(&["amend", "demo", "--reason", "a wrong key"])
        .exits(0);
    lab.mmbt(&["build", "--no-measure"]).exits(0);
    assert_eq!(
        (&lab.cohort()["frozen"], &lab.cohort()["raw"]),
        (&json!(3), &json!(4))
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn a_freeze_after_the_first_reply_is_shown_as_late() {
    let lab = sums();
    lab.build();
    lab.mmbt(&["freeze", "demo"]).exits(0);
    lab.build();
    assert_eq!(
        lab.scorecard()["preregistration"]["before_first_attempt"],
        false
    );
}

#[test]
fn verify_scores_the_replies_again() {
    let lab = sums();
    lab.build();
    forge_with_report(&lab, || {});
    lab.mmbt(&["verify"]).exits(0);

    let wrong = r#""verdict":"fail","score":0.0,"extracted":"5""#;
    let right = r#""verdict":"pass","score":1.0,"extracted":"4""#;
    forge(&lab, || lab.edit(SCORES, wrong, right));
    lab.mmbt(&["verify"]).exits(1).complains("the row of d");
}

#[test]
fn a_key_in_a_reply_is_not_published_and_an_address_is_scored_as_it_was_said() {
    const KEY: &str = "sk-3f9a1c77d20b4e58";
    let table = "id,question,expected,topic\na,say 192.168.7.1,192.168.7.1,\nb,leak,no,\n";
    let lab = lab_of(&SUMS.replace("number", "exact"), table);
    lab.edit("pipelines/demo.yaml", "urls", "api_key_env: KEY, urls");
    lab.server.intercept(|request| match question(request) {
        "leak" => Some(crate::support::server::Response::text(request, KEY)),
        _ => as_told(request),
    });
    let built = lab.command(&["build"]).env("KEY", KEY).output().unwrap();
    assert!(built.status.success());

    assert_eq!(cell(&lab, "a")["raw"], "pass");
    let leaks = files_holding(&lab.root, KEY);
    assert!(leaks.is_empty(), "{leaks:?}");
    lab.mmbt(&["verify", "--strict"]).exits(0);
}
