//! A data set on the terminal, in `scorecard.md`, and in the files of the report.

use super::kit::{self, DEFINITION, ROWS, SUMS, TABLE};
use crate::support::Lab;
use serde_json::{Value as Json, json};

fn first_line(lab: &Lab) -> String {
    let stdout = lab.mmbt(&["build"]).exits(0).stdout;
    stdout.lines().next().unwrap().to_owned()
}

/// The entries of one of the report's scripts.
fn script(lab: &Lab, name: &str) -> Vec<Json> {
    let text = lab.read(&format!("benchmarks/demo/report/items/own/{name}.js"));
    let entries = text.lines().filter_map(|line| line.strip_suffix(','));
    entries.map(|entry| entry.parse().unwrap()).collect()
}

#[test]
fn the_first_sentence_gives_the_score_and_what_to_change() {
    let lab = kit::lab_of(&format!("{SUMS}title: Sums\nlicence: CC0\n"), ROWS);
    lab.write("rules/suites/clean/dataset.yaml", SUMS);
    lab.write("rules/suites/clean/table.csv", kit::passing_rows(4));
    lab.pipeline("suites: {clean: {}, own: {}}\nsandbox: none");
    let stdout = lab.mmbt(&["build"]).exits(0).stdout;

    let lines: Vec<_> = stdout.lines().collect();
    assert_eq!(
        lines[..2],
        [
            "own: 3 of 6 right, 50.0% (95%: 19 to 81%), but it counts 1 reply (16.7%) cut short: \
             raise the server's own limit on a reply's tokens (then set `limits.reply_tokens`, so \
             that they are asked again); and 1 reply (16.7%) with no answer found: look with \
             `mmbt show own/e/1`, and change `prompt` or `score` (a new `score` needs no model).",
            "clean: 4 of 4 right, 100.0% (95%: 51 to 100%).",
        ]
    );
    let markdown = lab.read("benchmarks/demo/scorecard.md");
    for text in [&stdout, &markdown] {
        assert!(text.contains("own/d/1 (wrong), own/e/1 (no answer), own/f/1 (cut)"));
        for needless in ["sandbox", "corrected", "mean", "pass@"] {
            assert!(!text.contains(needless), "{needless} is in {text}");
        }
    }
    assert!(markdown.contains("| hard | 1/4 | 25.0% | 5 to 70% | 1 | 1 |"));
    assert!(markdown.contains("- Data set: Sums\n- Licence: CC0\n"));

    lab.pipeline("suites: {own: {}}\nlimits: {reply_tokens: 10}");
    lab.write(TABLE, "id,question,expected,topic\na,cut So,1,t\n");
    assert!(first_line(&lab).contains("raise `limits.reply_tokens` (now 10)"));

    lab.pipeline("suites: {own: {}}");
    lab.edit(DEFINITION, "score: number", "score: exact");
    let row = "a b,say People like Paris a lot in spring,Paris,t";
    lab.write(TABLE, format!("id,question,expected,topic\n{row}\n"));
    let line = first_line(&lab);
    assert!(line.contains("`mmbt show 'own/a b/1'`") && line.contains("`score: contains`"));
}

#[test]
fn items_that_share_a_reply_are_named() {
    let rows = "id,question,expected,topic\na,say 1,1,t\nb,say 1,1,t\nc,say 1,2,t\nd,say 2,2,t\n";
    let lab = kit::lab_of(SUMS, rows);
    let built = lab.mmbt(&["build"]).exits(0);
    built.says("2 items with the same question as another item");
    assert_eq!(kit::asked(&lab), ["say 1", "say 2"]);
}

#[test]
fn nothing_that_is_printed_grows_with_the_items() {
    let mut rows = "id,question,expected,topic\n".to_owned();
    for number in 1..=250 {
        rows += &format!("i{number},say {},0,t{number}\n", number % 2 + 1);
    }
    let lab = kit::lab_of(SUMS, &rows);
    let correction = "task: own\nreason: All are 1.\nanswer: '1'\n";
    lab.write("rules/corrections/ones/correction.yaml", correction);
    lab.pipeline("suites: {own: {n: 2, cohorts: [1, 2]}}\ncorrections: [ones]");
    let built = lab
        .mmbt(&["build"])
        .exits(0)
        .says("own, n=2: 250 of 500 right, 50.0% (95%, clustered by item: 44 to 56%) as corrected")
        .says("the worst 12 of 250 groups")
        .says("n=1: 125/250 (raw 0)")
        .says("pass@2");
    assert!(built.stdout.lines().count() < 30, "{}", built.stdout);

    let markdown = lab.read("benchmarks/demo/scorecard.md");
    assert!(markdown.contains("the worst 200 of 250 groups"));
    assert!(markdown.contains("and 230 more, in scorecard.json"));
    assert!(markdown.lines().count() < 500);
}

#[test]
fn the_report_has_every_item_beside_its_page_and_verify_makes_that_again() {
    let long = format!("g,say {} 7,7,hard\n", "é".repeat(10_000));
    let lab = kit::lab_of(SUMS, &format!("{ROWS}{long}"));
    let correction = "task: own\nreason: It is 5.\nanswers: {d: '5'}\n";
    lab.write("rules/corrections/five/correction.yaml", correction);
    lab.pipeline("suites: {own: {}}\ncorrections: [five]");
    lab.build();

    let index = script(&lab, "1/index");
    let position = |id: &str| index.iter().position(|line| line[0] == id).unwrap();
    for line in [
        json!(["a", "easy", "pass", "pass", "1", "1"]),
        json!(["d", "hard", "fail", "pass", "5", "5"]),
        json!(["e", "hard", "fail", "no answer", "", "5"]),
        json!(["f", "hard", "fail", "cut", "", "6"]),
    ] {
        assert!(index.contains(&line), "{line} is not in {index:?}");
    }
    let items = script(&lab, "1/1");
    let grades = &items[position("d")]["grades"];
    assert_eq!([&grades[0]["answer"], &grades[1]["answer"]], ["4", "5"]);
    assert_eq!(items[position("g")]["reply"]["text"][1], 7001);
    assert!(!lab.read("benchmarks/demo/report.html").contains("I do not"));
    lab.mmbt(&["verify"]).exits(0);

    lab.edit("rules/corrections/five/correction.yaml", "It is", "Truly");
    lab.mmbt(&["build", "--no-measure"]).exits(0);
    let grades = &script(&lab, "1/1")[position("d")]["grades"];
    assert_eq!(grades[1]["correction"], "Truly 5.");

    let replies = items[0]["evidence"][0].as_str().unwrap();
    std::fs::remove_file(lab.path(&format!("benchmarks/demo/{replies}"))).unwrap();
    lab.mmbt(&["verify", "--partial"])
        .exits(0)
        .says("that report/items/own/1/ shows what the evidence holds");
}
