//! The comparisons in `pipelines/` give the figures that their authors published.

use super::kit::*;
use crate::support::Lab;
use serde_json::json;

const ARMS: &str = "pipelines/imported/arms.csv";
const FAMILIES: &str = "pipelines/imported/arms-by-family.csv";

fn lab() -> Lab {
    let lab = Lab::empty();
    copy(
        &std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("pipelines"),
        &lab.path("pipelines"),
    );
    lab
}

#[test]
fn gemma_against_the_smaller_qwens() {
    let lab = lab();
    let built = lab.mmbt(&["build", "gemma-vs-qwen3.6"]).exits(0);
    for figure in [
        "29/36",
        "20/36",
        "70.3",
        "72.1",
        "290.3",
        "1336.5",
        "operational only",
        "cannot tell gemma4-31b-q4-n3 and qwen3.6-27b-awq apart",
    ] {
        assert_has(&built.stdout, figure);
    }
    let found = comparison(&lab, "gemma-vs-qwen3.6");
    assert_eq!(
        (tallies(&found, "passes"), ranks(&found)),
        (json!([29, 20, 20, null]), json!([null, null, null, null]))
    );
    let pairs = &found["suites"][0]["pairs"];
    assert_eq!(
        each(pairs, "label"),
        json!([
            "operational",
            "operational",
            "not_comparable",
            "operational",
            "not_comparable",
            "not_comparable"
        ])
    );
    assert_eq!(
        fields(
            &pairs[0]["paired"],
            &["difference", "ahead", "behind", "fisher_p"]
        ),
        json!([0.25, 4, 2, 0.04198])
    );
    assert_eq!(
        each(&found["speed"][1]["figures"], "concurrency"),
        json!([8, 32])
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn gemma_against_the_larger_models() {
    let lab = lab();
    lab.mmbt(&["build", "gemma-vs-qwen3.5-397b", "gemma-vs-deepseek"])
        .exits(0);
    let qwen = comparison(&lab, "gemma-vs-qwen3.5-397b");
    assert_eq!(
        (tallies(&qwen, "raw"), tallies(&qwen, "passes")),
        (json!([89, 82, 72]), json!([99, 92, 81]))
    );
    assert_eq!(
        tallies(&comparison(&lab, "gemma-vs-deepseek"), "passes"),
        json!([32, 35])
    );
}

#[test]
fn an_arm_without_a_corrected_score_or_with_another_n_is_not_compared() {
    let lab = lab();
    lab.edit(
        "pipelines/gemma-vs-qwen3.6.yaml",
        "score: raw",
        "score: corrected",
    );
    lab.edit(
        "pipelines/gemma-vs-deepseek.yaml",
        "gemma4-31b-q4-n3",
        "gemma4-31b-q4-n10",
    );
    lab.mmbt(&["build", "gemma-vs-qwen3.6", "gemma-vs-deepseek"])
        .exits(0)
        .says("raw is never set against corrected");
    assert_eq!(
        pair(&comparison(&lab, "gemma-vs-deepseek"))["obstacle"],
        "no_shared_cohort"
    );
    lab.edit("pipelines/gemma-vs-qwen3.6.yaml", "score: corrected", "");
    lab.mmbt(&["build", "gemma-vs-qwen3.6"])
        .exits(0)
        .says("raw scores");
}

#[test]
fn a_table_that_does_not_add_up_is_refused_at_its_line() {
    for (file, old, new, complaint) in [
        (
            FAMILIES,
            "qwen3.6-27b-awq,p2_ci,3,3,\n",
            "",
            "arms.csv:5: cells is 36",
        ),
        (
            FAMILIES,
            "qwen3.6-27b-awq,p2_ci,3,3",
            "qwen3.6-27b-awq,p2_ci,3,2",
            "arms.csv:5: raw_passes is 20",
        ),
        (
            FAMILIES,
            "n3,p1_bugfix,3,2,2",
            "n3,p1_bugfix,3,4,2",
            "arms-by-family.csv:2: raw_passes is `4`",
        ),
        (
            FAMILIES,
            "n3,p1_refactor",
            "n3,p1_bugfix",
            "arms-by-family.csv:4: the arm has the family p1_bugfix twice",
        ),
        (
            FAMILIES,
            "n3,p1_bugfix",
            "n4,p1_bugfix",
            "arms-by-family.csv:2: arm is",
        ),
        (
            ARMS,
            ",72.1,",
            ",fast,",
            "arms.csv:5: single_stream_tps is `fast`",
        ),
    ] {
        let lab = lab();
        lab.edit(file, old, new);
        lab.mmbt(&["build", "gemma-vs-qwen3.6"])
            .exits(2)
            .complains(complaint);
    }
}

fn two_arms(more_arms: &str, more_families: &str) -> Lab {
    let lab = Lab::empty();
    lab.write(
        "arms.csv",
        format!("arm;model;single_stream_tps\na;A;1.234\nb;B;708,7\n{more_arms}"),
    );
    let families =
        "arm;family;n;raw_passes\na;x;10;3\na;y;10;4\na;sum;10;9\nb;x;10;1\nb;y;10;1\nb;sum;10;2\n";
    lab.write("families.csv", format!("{families}{more_families}"));
    lab.write(
        "pipelines/both.yaml",
        "compare: {import: {arms: arms.csv, families: families.csv}}\n",
    );
    lab
}

#[test]
fn rows_of_totals_are_no_arms_or_families() {
    for (arms, families) in [
        ("Total;;1.942,7", ""),
        (
            "Average;both models;971,35\nGrand total;2;",
            "a;Total;30;16\nb;Total;30;4",
        ),
        (
            "TOTAL;;",
            "Total;x;20;4\nTotal;;60;20\na Total;;30;16\na;Mean;10;5,33\nb;Total;10;4\na;Total;10;16",
        ),
    ] {
        let lab = two_arms(arms, families);
        lab.mmbt(&["build"]).exits(0);
        let found = comparison(&lab, "both");
        assert_eq!(each(&found["arms"], "name"), json!(["a", "b"]));
        assert_eq!(tallies(&found, "passes"), json!([16, 4]));
        assert_eq!(
            each(&found["speed"][0]["figures"], "tokens_per_s"),
            json!([1234.0, 708.7])
        );
        lab.mmbt(&["verify", "--strict"]).exits(0);
    }
}

#[test]
fn a_family_that_could_be_the_total_of_the_others_is_named() {
    let lab = two_arms("", "");
    lab.edit("families.csv", "a;sum;10;9", "a;sum;10;7");
    lab.mmbt(&["build"])
        .exits(2)
        .complains("families.csv:4: `sum` could be a family");
}
