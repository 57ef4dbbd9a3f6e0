//! `report.html`, its bundles and the index, as outputs of the graph. `tests/browser/` reads them.

use super::fixtures::*;
use super::forger::{drop_lines, forge_with_report, set_report_version};
use crate::support::Lab;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

const PAGE: &str = "benchmarks/demo/report.html";
const RUNS: &str = "benchmarks/demo/report/runs/own/hello/1.js";
const GRADES: &str = "benchmarks/demo/report/grades/own/hello/1.js";
const SUMMARY: &str = "benchmarks/demo/report/summary.json";
const INDEX: &str = "benchmarks/index.html";

fn pages(lab: &Lab) -> BTreeMap<String, String> {
    let paths = files_in(&lab.path("benchmarks")).into_iter();
    let paths = paths.filter(|path| path.ends_with(".html") || path.starts_with("demo/report/"));
    paths
        .map(|path| (path.clone(), lab.read(&format!("benchmarks/{path}"))))
        .collect()
}

#[test]
fn a_report_is_made_again_byte_for_byte_and_names_its_inputs() {
    let lab = rich();
    let before = pages(&lab);
    assert_eq!(before.len(), 5, "{:?}", before.keys());
    for path in [PAGE, "benchmarks/demo/report", INDEX, "cache"] {
        remove(&lab, path);
    }
    let built = lab.build();
    assert_eq!(
        (
            built.ids("report", "built").len(),
            built.ids("bundle", "built").len()
        ),
        (1, 2)
    );
    assert!(pages(&lab) == before);
    assert_has(
        &lab.read(PAGE),
        &format!(
            r#""scorecard.json":"{}""#,
            digest_of(&lab, "benchmarks/demo/scorecard.json")
        ),
    );
    let receipt = format!("{}/receipt.json", result_of(&lab, 1));
    assert_has(
        lab.read(RUNS).lines().nth(1).unwrap(),
        &digest_of(&lab, &receipt),
    );
    for text in before.values() {
        assert_lacks(text, lab.json(&receipt)["began"].as_str().unwrap());
        assert_lacks(text, lab.outer.path().to_str().unwrap());
    }
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn an_edit_remakes_only_the_bundles_that_it_touches() {
    let lab = Lab::new();
    lab.task("own/other", "say no", "{file: answer.txt}");
    lab.pipeline("sandbox: none\nsuites: {own: {n: 26}}");
    assert_eq!(lab.build().ids("bundle", "built").len(), 8);

    lab.write(GRADER, "checks: [{file: answer.txt, contains: red}]\n");
    let built = lab.build();
    let mut bundles = built.ids("bundle", "built");
    bundles.sort();
    assert_eq!(
        bundles,
        [
            "demo:bundle/grades/own/hello/1",
            "demo:bundle/grades/own/hello/26"
        ]
    );
    assert_eq!(built.ids("report", "built"), ["demo:report"]);

    lab.edit(PIPELINE, "n: 26", "n: 27");
    let bundles = lab.build().ids("bundle", "built");
    assert!(
        bundles.len() == 4 && bundles.iter().all(|id| id.ends_with("/26")),
        "{bundles:?}"
    );

    lab.edit(PIPELINE, "n: 27", "n: 25");
    assert!(lab.build().ids("bundle", "built").is_empty());
    assert!(
        !lab.path("benchmarks/demo/report/runs/own/hello/26.js")
            .exists()
    );
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn a_stale_report_says_why() {
    let lab = built();
    lab.edit(PAGE, "1/2", "2/2");
    lab.mmbt(&["plan"]).exits(0).says("report.html was edited");
    add(&lab, "title: Another");
    lab.mmbt(&["build", "demo:scorecard"]).exits(0);
    lab.mmbt(&["why", PAGE])
        .exits(0)
        .says("scorecard.json changed");
}

#[test]
fn pending_cells_leave_a_report_that_verifies() {
    let lab = mixed();
    lab.edit(PIPELINE, "n: 2", "n: 30, cohorts: [2, 30]");
    lab.mmbt(&["build", "--cohort", "2"]).exits(0);
    assert_has(
        &lab.read(PAGE),
        "own, n=30 is pending: 2 of 30 cells are measured.",
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn a_forged_page_bundle_or_summary_is_caught_though_every_digest_fits() {
    for (path, old, new) in [
        (PAGE, ">1/2<", ">2/2<"),
        (RUNS, "navy", "blue"),
        (GRADES, "fail", "pass"),
        (SUMMARY, "raw 1/2", "raw 2/2"),
    ] {
        let lab = built();
        forge_with_report(&lab, || lab.edit(path, old, new));
        lab.mmbt(&["verify"])
            .exits(1)
            .complains(&format!("{path} is not what its inputs give"));
    }
}

#[test]
fn a_forged_page_of_a_comparison_is_caught() {
    let lab = mixed();
    let arm = lab.read(PIPELINE);
    for name in ["one", "two"].iter() {
        lab.write(&format!("pipelines/{name}.yaml"), &arm);
    }
    lab.write(PIPELINE, "compare: {arms: [one, two]}\n");
    assert!(
        lab.build()
            .ids("report", "built")
            .contains(&"demo:report".to_owned())
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);
    forge_with_report(&lab, || lab.edit(PAGE, "cannot tell", "can tell"));
    lab.mmbt(&["verify"])
        .exits(1)
        .complains("demo/report.html is not what its inputs give");
}

#[test]
fn a_sealed_folder_without_its_report_fails_until_a_build_makes_one() {
    let lab = built();
    forge_with_report(&lab, || {
        drop_lines(&lab, "benchmarks/demo/outputs.jsonl", "\"report/");
        remove(&lab, PAGE);
        remove(&lab, "benchmarks/demo/report");
    });
    lab.mmbt(&["verify"])
        .exits(1)
        .complains("demo/report.html is not among the sealed outputs");
    assert_eq!(lab.build().ids("report", "built"), ["demo:report"]);
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn an_older_page_is_only_held_against_the_seal_and_a_newer_one_is_refused() {
    let author = built();
    let of_version = |version: u32| {
        let lab = reader_of(&author);
        forge_with_report(&lab, || set_report_version(&lab, version));
        lab.mmbt(&["verify"])
    };
    of_version(0)
        .exits(1)
        .complains("report.html has stage version 0");
    of_version(1)
        .exits(0)
        .says("an older mmbt rendered report.html, report/: sealed, but not made again");
    of_version(1000)
        .exits(1)
        .complains("report.html was made by a newer mmbt");
}

#[test]
fn what_is_copied_of_one_cell_is_bounded() {
    let lab = Lab::new();
    let fill = "bash for i in $(seq 1000); do seq 20000 > f$i.txt; done; git init -q";
    lab.task(
        "own/hello",
        &format!("{fill}\nsay {}", "word ".repeat(200_000)),
        "{grader: sh $MMBT_KEY/grade.sh}",
    );
    let reasons = serde_json::json!({"verdict": "fail", "reasons": vec!["x".repeat(5000); 200]});
    lab.write(
        "rules/suites/own/hello/key/grade.sh",
        format!("cat <<EOF\n{reasons}\nEOF\n"),
    );
    lab.pipeline("suites: {own: {n: 1}}");
    lab.build();
    let (runs, grades) = (lab.read(RUNS), lab.read(GRADES));
    assert!(
        runs.len() < 400 << 10 && grades.len() < 30 << 10,
        "{} {}",
        runs.len(),
        grades.len()
    );
    assert_has(&runs, r#"],"is_cut":true}"#);
    assert_has(&grades, r#""is_cut":true"#);
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn the_index_is_written_only_when_it_changes_and_verify_says_when_it_is_behind() {
    let lab = built();
    let inode = || lab.path(INDEX).metadata().unwrap().ino();
    let first = inode();
    lab.build();
    assert_eq!(inode(), first);
    assert_has(&lab.read(INDEX), "raw 1/2, corrected 1/2");

    lab.write("pipelines/next.yaml", lab.read(PIPELINE));
    lab.mmbt(&["freeze", "next"]).exits(0);
    assert_has(&lab.read(INDEX), "This folder has no report yet.");
    lab.mmbt(&["verify", "--strict"]).exits(0);

    lab.edit(INDEX, "raw 1/2", "raw 2/2");
    lab.mmbt(&["verify"])
        .exits(0)
        .complains("benchmarks/index.html is out of date");
    lab.mmbt(&["verify", "--strict"]).exits(1);
    lab.mmbt(&["verify", "--strict", "demo"]).exits(0);
    lab.mmbt(&["build", "demo"]).exits(0);
    lab.mmbt(&["verify", "--strict"]).exits(0);
}
