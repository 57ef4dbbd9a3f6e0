//! The two imported campaigns in `pipelines/` give the figures that their authors published.

use super::fixtures::*;
use crate::support::Lab;
use serde_json::{Value as Json, json};
use std::path::Path;

const GEMMA: &str = "gemma4-31b-q4";
const DEEPSEEK: &str = "deepseek-v4-flash-0731";

fn build(name: &str) -> (Lab, Json) {
    let lab = Lab::empty();
    copy(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("pipelines"),
        &lab.path("pipelines"),
    );
    lab.mmbt(&["build", name, "--no-measure"]).exits(0);
    let card = lab.json(&format!("benchmarks/{name}/scorecard.json"));
    (lab, card)
}

fn share(yes: u32, of: u32) -> Json {
    json!({"yes": yes, "of": of})
}

#[test]
fn gemmas_figures_follow_from_its_rows() {
    let (_, card) = build(GEMMA);
    let [three, ten] = [0, 1].map(|index| &card["suites"]["canonical"]["cohorts"][index]);
    let headline = [
        "n",
        "cells",
        "raw",
        "corrected",
        "completed",
        "median_wall_s",
        "median_tokens_per_s",
    ];
    assert_eq!(
        fields(three, &headline),
        json!([3, 36, 29, 32, 35, 122.8, 54.5])
    );
    assert_eq!(three["raw_ci95"], json!([0.6497, 0.9025]));
    assert_eq!(
        fields(ten, &headline),
        json!([10, 120, 89, 99, 116, 113.05, 55.85])
    );
    assert_eq!(
        fields(ten, &["median_tokens", "total_wall_s", "total_tokens"]),
        json!([5566.5, 22835.9, 978103])
    );

    let corrected: Vec<_> = (1..=10)
        .map(|replicate| format!("canonical/p3_pm/{replicate}"))
        .collect();
    assert_eq!(each(&card["corrected_cells"], "cell"), json!(corrected));
    assert_eq!(
        fields(&ten["tasks"]["p3_pm"], &["raw", "corrected"]),
        json!([0, 10])
    );
    let archive = "eb622a02fddb70c3aee43f652123e59640282815e55b230d70874175a61fcf08";
    assert_eq!(
        card["corrected_cells"][0]["bound_to"]["archive_sha256"],
        archive
    );
    assert_eq!(
        fields(&card["extended"], &["strict_pass", "excluded"]),
        json!([share(0, 12), 1])
    );
}

#[test]
fn deepseeks_figures_follow_from_its_rows() {
    let (_, card) = build(DEEPSEEK);
    let cohort = &card["suites"]["canonical"]["cohorts"][0];
    assert_eq!(
        fields(
            cohort,
            &["cells", "raw", "corrected", "structural", "raw_unscored"]
        ),
        json!([36, 23, 35, 3, 3])
    );
    assert_eq!(
        fields(cohort, &["completed", "median_wall_s", "total_tokens"]),
        json!([null, null, null])
    );
    assert_eq!(card["corrected_cells"].as_array().unwrap().len(), 12);
    let failures = card["cells"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|cell| cell["corrected"] != "pass");
    assert_eq!(
        failures
            .map(|cell| fields(cell, &["task", "replicate"]))
            .collect::<Json>(),
        json!([["p3_business", 2]])
    );

    let suites = &card["extended"]["suites"];
    assert_eq!(
        fields(&suites["single_pr"], &["shipped", "expected_verdict"]),
        json!([share(3, 3), share(2, 3)])
    );
    assert_eq!(suites["investment_memo"]["strict_pass"], share(0, 2));
    assert_eq!(
        fields(&suites["board_presentation"], &["valid", "shipped"]),
        json!([1, share(1, 1)])
    );
    assert_eq!(suites["frozen_75pr"]["strict_pass"], share(0, 3));
    let runs = card["extended"]["runs"].as_array().unwrap().iter();
    let runs: Json = runs
        .filter(|run| run["suite"] == "frozen_75pr")
        .cloned()
        .collect();
    assert_eq!(
        each(&runs, "status"),
        json!(["valid", "excluded", "excluded", "valid", "valid"])
    );
    assert_eq!(runs[4]["terminal_response_tokens"], 815279);
}

#[test]
fn the_page_tells_of_passes_on_form_alone() {
    let (lab, _) = build(DEEPSEEK);
    assert_has(
        &lab.read(&format!("benchmarks/{DEEPSEEK}/scorecard.md")),
        "structural",
    );
}

#[test]
fn each_family_agrees_with_the_sources_own_table_of_arms() {
    for (name, arm) in [(GEMMA, "gemma4-31b-q4-n10"), (DEEPSEEK, DEEPSEEK)] {
        let (lab, card) = build(name);
        let cohort = card["suites"]["canonical"]["cohorts"]
            .as_array()
            .unwrap()
            .last()
            .unwrap();
        let table = lab.read("pipelines/imported/arms-by-family.csv");
        for (family, score) in cohort["tasks"].as_object().unwrap() {
            assert_has(
                &table,
                &format!(
                    "{arm},{family},{},{},{}",
                    score["cells"], score["raw"], score["corrected"]
                ),
            );
        }
    }
}

#[test]
fn both_are_labelled_imported_and_carry_their_credit_and_licence() {
    for name in [GEMMA, DEEPSEEK] {
        let (lab, card) = build(name);
        assert_eq!(card["evidence"], "imported");
        lab.mmbt(&["build", name])
            .exits(0)
            .says("n=3 (imported)")
            .says("Light Heart Labs");
        reader_of(&lab)
            .mmbt(&["verify", "--strict"])
            .exits(0)
            .says("imported cells");
        let read = |file: &str| lab.read(&format!("benchmarks/{name}/{file}"));
        for heading in read("scorecard.md")
            .lines()
            .filter(|line| line.starts_with("## "))
        {
            assert_has(heading, "(imported)");
        }
        for file in ["claims.md", "claims.json", "notes.md"] {
            assert_has(&read(file), "imported");
        }
        assert_has(&read("scorecard.md"), "Light Heart Labs");
        let files = files_in(&lab.path(&format!("benchmarks/{name}")));
        let licence = files.iter().find(|file| file.ends_with("LICENSE")).unwrap();
        assert_eq!(read(licence), lab.read("pipelines/imported/LICENSE"));
    }
}

#[test]
fn a_changed_row_breaks_the_claims_that_rest_on_it() {
    let (lab, _) = build(GEMMA);
    lab.edit(
        &format!("pipelines/imported/{GEMMA}/cells.csv"),
        "p1_bugfix,3,FAIL,FAIL",
        "p1_bugfix,3,PASS,PASS",
    );
    lab.mmbt(&["build", GEMMA])
        .exits(1)
        .complains("gemma4.n3.passes says 29")
        .complains("gemma4.n10.passes says 99");
}
