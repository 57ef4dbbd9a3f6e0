//! An author who rebuilds the chain and the seal by hand is still caught wherever the figures do not follow.

use super::fixtures::*;
use super::forger::{drop_lines, forge, set};
use crate::support::Lab;
use serde_json::json;

const CARD: &str = "benchmarks/demo/scorecard.json";
const PAGE: &str = "benchmarks/demo/scorecard.md";
const GRADE: &str = "benchmarks/demo/grades/own/hello/2.json";
const INDEX: &str = "benchmarks/demo/outputs.jsonl";

fn plan_file(lab: &Lab) -> String {
    let inputs = lab.scorecard()["inputs"].take();
    format!(
        "benchmarks/demo/{}",
        inputs
            .as_object()
            .unwrap()
            .keys()
            .find(|name| name.ends_with("plan.json"))
            .unwrap()
    )
}

/// Also shows that the other forgeries fail for what they say, and not for being clumsy.
#[test]
fn a_forgery_that_touches_no_figure_is_caught_only_by_the_announced_seal() {
    let lab = rich();
    let seal = lab.build().json()["seals"]["demo"]
        .as_str()
        .unwrap()
        .to_owned();
    let receipt = format!("{}/receipt.json", result_of(&lab, 2));
    forge(&lab, || set(&lab, &receipt, "/mmbt", json!("0.0.1")));
    lab.mmbt(&["verify"]).exits(0);
    lab.mmbt(&["verify", "--expect", &seal])
        .exits(1)
        .complains("not the expected");
}

#[test]
fn a_forged_value_in_the_scorecard_is_named() {
    let author = rich();
    for (place, value) in [
        ("/suites/own/cohorts/0/raw", json!(2)),
        ("/suites/own/cohorts/0/raw_ci95", json!([0.9, 1.0])),
        ("/suites/own/cohorts/0/median_wall_s", json!(0.00001)),
        ("/suites/own/cohorts/0/excluded_attempts", json!(0)),
        ("/cells/1/raw", json!("pass")),
        ("/excluded", json!([])),
        (
            "/preregistration/amendments/0/results_existed",
            json!(false),
        ),
    ] {
        let lab = reader_of(&author);
        forge(&lab, || set(&lab, CARD, place, value));
        lab.mmbt(&["verify"])
            .exits(1)
            .complains("scorecard.json")
            .complains(&place[1..]);
    }
}

#[test]
fn a_forged_page_is_named() {
    let author = rich();
    for (file, old, new) in [
        (PAGE, "1/2", "2/2"),
        ("benchmarks/demo/claims.md", "provisional", "strong"),
        ("benchmarks/demo/notes.md", "few", "plenty"),
        (
            "benchmarks/demo/audit.json",
            "\"excluded_attempts\": 1",
            "\"excluded_attempts\": 0",
        ),
    ] {
        let lab = reader_of(&author);
        forge(&lab, || lab.edit(file, old, new));
        lab.mmbt(&["verify"]).exits(1).complains(file);
    }
}

#[test]
fn a_verdict_that_its_checks_do_not_give_is_named() {
    let lab = built();
    forge(&lab, || {
        set(&lab, GRADE, "/verdict", json!("pass"));
        lab.edit(INDEX, "\"tag\":\"fail\"", "\"tag\":\"pass\"");
    });
    lab.mmbt(&["verify"])
        .exits(1)
        .complains(GRADE)
        .complains("does not follow");
}

#[test]
fn a_grade_forged_throughout_is_caught_by_reproduce() {
    let lab = mixed();
    lab.write(GRADER, "checks: [{run: grep blue answer.txt}]");
    lab.build();
    forge(&lab, || {
        lab.edit(GRADE, "\"fail\"", "\"pass\"");
        lab.edit(INDEX, "\"tag\":\"fail\"", "\"tag\":\"pass\"");
    });
    lab.mmbt(&["verify"]).exits(1).complains("scorecard.json");
    remove(&lab, CARD);
    remove(&lab, "cache");
    lab.build();
    assert_eq!(lab.cohort()["raw"], 2);
    reader_of(&lab)
        .mmbt(&["reproduce", "demo"])
        .exits(1)
        .says("grade/own/hello/2: published pass, now fail");
}

#[test]
fn a_failed_cell_that_was_cut_out_of_the_record_is_missed() {
    let lab = built();
    let attempt = result_of(&lab, 2);
    forge(&lab, || {
        remove(&lab, &attempt);
        remove(&lab, GRADE);
        drop_lines(&lab, LEDGER, "evidence/run/own/hello/2");
        drop_lines(&lab, INDEX, "grade/own/hello/2");
        set(&lab, CARD, "/suites/own/cohorts/0/cells", json!(1));
    });
    lab.mmbt(&["verify"]).exits(1).complains("own/hello/2");
}

#[test]
fn an_exclusion_that_was_cut_out_of_the_ledger_leaves_the_first_attempt_as_the_result() {
    let lab = built();
    lab.mmbt(&[
        "invalidate",
        "demo",
        "own/hello/2",
        "--reason",
        "it failed the task",
    ])
    .exits(0);
    answer(&lab, ["blue", "blue"]);
    lab.build();
    forge(&lab, || drop_lines(&lab, LEDGER, "it failed the task"));
    lab.mmbt(&["verify"])
        .exits(1)
        .complains("not made from the published inputs: evidence/run/own/hello/2/1-");
}

#[test]
fn an_exclusion_after_a_seal_cannot_pass_for_a_blind_one() {
    let lab = built();
    lab.mmbt(&[
        "invalidate",
        "demo",
        "own/hello/2",
        "--reason",
        "it failed the task",
    ])
    .exits(0);
    lab.build();
    forge(&lab, || {
        lab.edit(
            LEDGER,
            "\"known_verdict\":\"fail\"",
            "\"known_verdict\":null",
        );
        lab.edit(
            CARD,
            "\"known_verdict\": \"fail\"",
            "\"known_verdict\": null",
        );
        lab.edit(CARD, "\"grade_known\": true", "\"grade_known\": false");
        lab.edit(PAGE, "1 with the grade known", "0 with the grade known");
        lab.edit(
            PAGE,
            "it failed the task | fail |",
            "it failed the task | no |",
        );
    });
    lab.mmbt(&["verify"]).exits(1).complains("known");
}

#[test]
fn an_amendment_cannot_be_cut_out_or_misstated() {
    let author = rich();
    let lab = reader_of(&author);
    forge(&lab, || drop_lines(&lab, LEDGER, "allow a line end"));
    lab.mmbt(&["verify"])
        .exits(1)
        .complains("not the frozen one");

    let lab = reader_of(&author);
    forge(&lab, || lab.edit(LEDGER, "grader.checks", "title"));
    lab.mmbt(&["verify"]).exits(1).complains("misstates");
}

#[test]
fn a_claim_whose_figure_was_forged_in_every_file_is_named() {
    let lab = mixed();
    lab.write(
        "claims.yaml",
        claim(
            "The model wrote 40 tokens.",
            "suites/own/cohorts/n=2/total_tokens: 40",
        ),
    );
    lab.build();
    let plan = plan_file(&lab);
    forge(&lab, || {
        for file in [&plan, "benchmarks/demo/claims.json"] {
            lab.edit(file, "\"40\"", "\"90\"");
            lab.edit(file, "wrote 40", "wrote 90");
        }
    });
    lab.mmbt(&["verify"])
        .exits(1)
        .complains("the claim demo.score says 90");
}

#[test]
fn a_claim_whose_text_was_parted_from_its_figure_is_named() {
    let lab = mixed();
    lab.write(
        "claims.yaml",
        claim(
            "The model wrote 40 tokens.",
            "suites/own/cohorts/n=2/total_tokens: 40",
        ),
    );
    lab.build();
    let plan = plan_file(&lab);
    forge(&lab, || {
        for file in [
            &plan,
            "benchmarks/demo/claims.json",
            "benchmarks/demo/claims.md",
        ] {
            lab.edit(file, "wrote 40", "wrote 90");
        }
    });
    lab.mmbt(&["verify"]).exits(1).complains("demo.score");
}

/// As an earlier mmbt would have left it: another template, and a field that it did not know.
fn age(lab: &Lab) {
    let mut card = lab.scorecard();
    card["stage_version"] = json!(card["stage_version"].as_u64().unwrap() - 1);
    card["suites"]["own"]["cohorts"][0]
        .as_object_mut()
        .unwrap()
        .remove("total_tokens")
        .unwrap();
    lab.write(CARD, card.to_string());
    lab.write(PAGE, "Passed: 1 of 2\n");
}

#[test]
fn an_older_scorecard_is_checked_by_value() {
    let lab = built();
    forge(&lab, || age(&lab));
    lab.mmbt(&["verify"]).exits(0);
    forge(&lab, || {
        set(&lab, CARD, "/suites/own/cohorts/0/raw", json!(2))
    });
    lab.mmbt(&["verify"]).exits(1).complains("raw is 2");
}

#[test]
fn verify_says_which_pages_it_could_not_make_again() {
    // Otherwise lowering the stage's version would let an author write any page unnoticed.
    let lab = built();
    forge(&lab, || age(&lab));
    let verify = lab.mmbt(&["verify"]).exits(0);
    assert_has(&(verify.stdout + &verify.stderr), "scorecard.md");
}

#[test]
fn an_older_scorecard_cannot_leave_out_what_every_scorecard_has() {
    let lab = built();
    forge(&lab, || {
        age(&lab);
        set(&lab, CARD, "/suites", json!({}));
    });
    lab.mmbt(&["verify"]).exits(1).complains("scorecard.json");
}

#[test]
fn a_newer_scorecard_asks_for_a_newer_mmbt() {
    let lab = built();
    forge(&lab, || set(&lab, CARD, "/stage_version", json!(1000)));
    lab.mmbt(&["verify"]).exits(1).complains("newer mmbt");
}

#[test]
fn no_output_can_pass_for_one_from_before_the_first_version() {
    let author = built();
    for file in [CARD, GRADE, "benchmarks/demo/audit.json"] {
        let lab = reader_of(&author);
        forge(&lab, || set(&lab, file, "/stage_version", json!(0)));
        lab.mmbt(&["verify"])
            .exits(1)
            .complains(&format!("{file} has stage version 0"));
    }
}
