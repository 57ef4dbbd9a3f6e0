//! Shipped, evidence intact and strict pass, which a scorecard keeps apart; the classes; and the defects.

use super::kit::*;
use crate::support::Lab;
use serde_json::json;

const AUDIT: &str = r#"case $(cat memo.txt) in
  right) echo '{"verdict": "pass"}' ;;
  TODO) echo '{"verdict": "fail", "scaffold": true, "reasons": ["only headings"]}' ;;
  *) echo '{"verdict": "fail", "defects": [{"place": "Sheet B2", "what": "typed in"}, {"place": "page 3", "what": "misquoted"}]}' ;;
esac"#;

fn audited(commands: &'static [&'static str]) -> Lab {
    let lab = Lab::new();
    lab.write(
        GRADER,
        "shipped: [{file: memo.txt}]\nchecks: [{grader: sh $MMBT_KEY/audit.sh}]",
    );
    lab.write("rules/suites/own/hello/key/audit.sh", AUDIT);
    lab.pipeline(&format!(
        "sampling: {{seed: 100}}\nsuites: {{own: {{n: {}}}}}",
        commands.len()
    ));
    first_commands(&lab, "write answer.txt", commands);
    lab
}

#[test]
fn the_three_results_the_classes_and_the_defects_are_on_every_form_of_the_scorecard() {
    // No archive can hold a socket, so the last cell's evidence is not whole.
    let lab = audited(&[
        "true",
        "echo TODO > memo.txt",
        "echo wrong > memo.txt",
        "echo right > memo.txt",
        "echo right > memo.txt; python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind(\"s\")'",
    ]);
    let terminal = lab.mmbt(&["build"]).exits(0).stdout;
    let cells = &lab.scorecard()["cells"];
    assert_eq!(
        each(cells, "shipped"),
        json!([false, true, true, true, true])
    );
    assert_eq!(
        each(cells, "evidence_intact"),
        json!([true, true, true, true, false])
    );
    assert_eq!(
        each(cells, "corrected"),
        json!(["fail", "fail", "fail", "pass", "pass"])
    );
    let classes = [
        "terminal_failure",
        "scaffold_and_stop",
        "shipped_with_defects",
        "substantive_pass",
        "substantive_pass",
    ];
    assert_eq!(each(cells, "class"), json!(classes));
    assert_eq!(
        cells[0]["defects"][0],
        json!({"place": "memo.txt", "what": "memo.txt is missing"})
    );
    assert_eq!(
        cells[1]["defects"],
        json!([{"place": ".", "what": "only headings"}])
    );
    assert_eq!(
        each(&cells[2]["defects"], "place"),
        json!(["Sheet B2", "page 3"])
    );
    assert_eq!(cells[3]["defects"], json!(null));
    assert_eq!(lab.cohort()["shipped"], json!({"yes": 4, "of": 5}));
    assert_eq!(lab.cohort()["classes"]["substantive_pass"], 2);
    for text in [terminal, lab.read("benchmarks/demo/scorecard.md")] {
        let classes =
            "1 terminal failure, 1 scaffold and stop, 1 shipped with defects, 2 substantive pass";
        assert_row(&text, &format!("hello 4/5 4/5 2/5 {classes}"));
        assert_row(&text, "own/hello/3 Sheet B2 typed in");
        assert_row(&text, "own/hello/3 page 3 misquoted");
    }
    lab.mmbt(&["reproduce", "demo"])
        .exits(0)
        .says("5 of 5 grades agree");
}

#[test]
fn an_unreadable_artifact_has_not_shipped() {
    let lab = audited(&["echo text > memo.pdf"]);
    lab.write(
        GRADER,
        "shipped: [{pdf: memo.pdf}]\nchecks: [{run: 'true'}]",
    );
    lab.build();
    let cell = &lab.scorecard()["cells"][0];
    assert_eq!(
        json!([cell["shipped"], cell["raw"], cell["class"]]),
        json!([false, "fail", "terminal_failure"])
    );
    assert_eq!(each(&cell["defects"], "place"), json!(["memo.pdf"]));
}

#[test]
fn without_shipped_checks_the_named_files_decide_and_with_none_it_is_unknown() {
    let lab = audited(&["true", "touch memo.txt", "echo wrong > memo.txt"]);
    lab.write(GRADER, "checks: [{file: memo.txt, contains: right}]");
    lab.build();
    assert_eq!(
        each(&lab.scorecard()["cells"], "shipped"),
        json!([false, false, true])
    );
    lab.write(GRADER, "checks: [{run: grep right memo.txt}]");
    lab.build();
    assert_eq!(lab.cohort()["shipped"], json!({"yes": 0, "of": 0}));
    assert_eq!(
        each(&lab.scorecard()["cells"], "class"),
        json!([null, null, null])
    );
}

#[test]
fn a_grader_cannot_pass_work_in_which_it_found_defects() {
    let lab = Lab::new();
    let said = json!({"verdict": "pass", "defects": [{"place": "page 3", "what": "misquoted"}]});
    lab.write("rules/suites/own/hello/key/said.json", said.to_string());
    assert_eq!(
        reasons(&lab, "{grader: cat $MMBT_KEY/said.json}"),
        ["page 3: misquoted"]
    );
}

#[test]
fn the_terminal_cuts_a_long_list_of_defects_and_the_page_does_not() {
    let lab = audited(&["mkdir pr{10..49}; echo right > memo.txt"]);
    lab.write(
        GRADER,
        "shipped: [{file: memo.txt}]\nchecks: [{each: 'pr*', has: [review.md]}]",
    );
    let terminal = lab
        .mmbt(&["build"])
        .exits(0)
        .says("and 37 more defects")
        .stdout;
    assert_row(&terminal, "own/hello/1 pr12/review.md it is missing");
    assert_row(
        &lab.read("benchmarks/demo/scorecard.md"),
        "own/hello/1 pr49/review.md it is missing",
    );
}
