//! Whatever a user or a model wrote stays text, in Markdown and on the terminal.

use super::fixtures::*;
use crate::support::{Lab, Ran};
use serde_json::json;

const MARKUP: &str =
    "<img src=x> ![i](y) | *b* `c`\n# Heading\n\u{1b}[2J\u{9b}31m\u{202e} caf\u{e9}";
const ESCAPED: &str = r"&lt;img src=x&gt; !\[i\](y) \| \*b\* \`c\` \# Heading";

fn assert_no_controls(text: &str) {
    for control in ["\u{1b}", "\u{9b}", "\u{202e}"].iter() {
        assert_lacks(text, control);
    }
}

fn assert_safe_on_a_terminal(ran: Ran) {
    let printed = ran.stdout + &ran.stderr;
    assert_has(&printed, "caf\u{e9}");
    assert_no_controls(&printed);
}

/// `times` is how often the markup must be there as text.
fn assert_safe_page(lab: &Lab, name: &str, times: usize) {
    let page = lab.read(&format!("benchmarks/demo/{name}"));
    assert_eq!(page.matches(ESCAPED).count(), times, "{page}");
    for markup in ["<img", "![i]", "\n# Heading"].iter() {
        assert_lacks(&page, markup);
    }
    assert_no_controls(&page);
}

/// As YAML, which allows no raw control characters.
fn quoted() -> String {
    json!(MARKUP).to_string().replace('\u{9b}', "\\u009b")
}

#[test]
fn an_authors_titles_reasons_and_claims_stay_text() {
    let (lab, markup) = (mixed(), quoted());
    correction(&lab, "shades", "{file: answer.txt}");
    lab.edit(
        "rules/corrections/shades/correction.yaml",
        "why shades",
        &markup,
    );
    let fields = format!("id: {markup}, text: {markup}, scope: {markup}, caveats: [{markup}]");
    lab.write(
        "claims.yaml",
        format!("claims: [{{{fields}, evidence: [scorecard.json]}}]"),
    );
    add(
        &lab,
        &format!("title: {markup}\nquestion: {markup}\ncorrections: [shades]"),
    );
    lab.mmbt(&["freeze", "demo"]).exits(0);
    lab.build();
    lab.mmbt(&["invalidate", "demo", "own/hello/1", "--reason", MARKUP])
        .exits(0);
    assert_safe_on_a_terminal(lab.mmbt(&["plan"]).exits(0));
    lab.edit(PIPELINE, "n: 2", "n: 1");
    lab.mmbt(&["amend", "demo", "--reason", MARKUP]).exits(0);

    assert_safe_on_a_terminal(lab.mmbt(&["build"]).exits(0));
    assert_safe_page(&lab, "scorecard.md", 5);
    assert_safe_page(&lab, "claims.md", 5);
    assert_eq!(lab.scorecard()["excluded"][0]["reason"], MARKUP);
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn a_models_answer_that_a_grader_quotes_stays_text() {
    let lab = mixed();
    answer(&lab, ["blue", MARKUP]);
    let grader = "import json\nsaid = open('answer.txt', encoding='utf-8').read()\n\
                  print(json.dumps({'verdict': 'pass' if said == 'blue' else 'fail', 'reason': said}))\n";
    lab.write("rules/suites/own/hello/key/grade.py", grader);
    lab.write(GRADER, "checks: [{grader: python3 $MMBT_KEY/grade.py}]");
    assert_safe_on_a_terminal(lab.mmbt(&["build"]).exits(0));
    assert_safe_on_a_terminal(lab.mmbt(&["show", "own/hello/2"]).exits(0));
    assert_safe_page(&lab, "scorecard.md", 1);
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn an_imported_tables_fields_stay_text() {
    let lab = Lab::empty();
    let markup = format!("\"{MARKUP}\"");
    let table = format!(
        "family,replicate,raw_verdict,corrected_verdict,reason\nalpha,1,FAIL,PASS,{markup}\n"
    );
    lab.write("cells.csv", table);
    lab.write(
        "extended.csv",
        format!("suite,replicate,status,strict_pass,defects\n{markup},1,valid,false,{markup}\n"),
    );
    let tables = "cells: cells.csv, corrections: cells.csv, extended: extended.csv";
    lab.write(
        PIPELINE,
        format!(
            "model: {{name: x}}\nimport: {{suite: own, {tables}, credit: {}}}",
            quoted()
        ),
    );
    assert_safe_on_a_terminal(lab.mmbt(&["build"]).exits(0));
    assert_safe_page(&lab, "scorecard.md", 3);
}

#[test]
fn a_strangers_file_names_stay_text_and_cannot_pass_for_a_verdict() {
    let lab = built();
    lab.write("benchmarks/demo/caf\u{e9}\u{1b}[2J", "");
    lab.write(
        "benchmarks/x\nok    demo: 2 measured cells/ledger.jsonl",
        "",
    );
    let verify = lab.mmbt(&["verify"]).exits(1);
    assert_lacks(&verify.stdout, "\nok ");
    assert_safe_on_a_terminal(verify);
}

#[test]
fn a_command_that_asks_for_trust_cannot_hide_itself() {
    let lab = mixed();
    lab.write(
        GRADER,
        "checks: [{run: \"echo hidden # \\r\\e[2K caf\u{e9}\"}]",
    );
    add(&lab, "sandbox: none");
    lab.build();
    let refusal = lab
        .mmbt(&["reproduce", "demo"])
        .exits(2)
        .complains("echo hidden");
    assert_lacks(&refusal.stderr, "\r");
    assert_safe_on_a_terminal(refusal);
}
