//! `each`, and checks that are badly written.

use super::kit::*;
use crate::support::Lab;

fn two_reviews() -> Lab {
    let lab = Lab::new();
    for file in [
        "1/review.md",
        "1/tests/run.txt",
        "2/review.md",
        "2/tests/run.txt",
        "index.md",
    ] {
        lab.write(&format!("work/prs/pr-{file}"), "text");
    }
    lab
}

#[test]
fn each_counts_folders_however_the_pattern_is_spelled() {
    let patterns = ["prs/pr-*", "./prs/*/", "/workspace/prs/*", "**/pr-?"];
    let checks = patterns
        .map(|pattern| format!("{{each: '{pattern}', count: 2, has: [review.md, tests/run.txt]}}"));
    assert_eq!(reasons(&two_reviews(), &checks.join(", ")), [""; 0]);
}

#[test]
fn too_few_or_too_many_folders_fail() {
    let expected = [
        "prs/*: 2 folders match, and exactly 3 are needed",
        "prs/*: 2 folders match, and exactly 1 is needed",
        "other/*: 0 folders match, and at least 1 is needed",
        "prs/*1: 1 folder matches, and exactly 2 are needed",
    ];
    let checks = "{each: prs/*, count: 3}, {each: prs/*, count: 1}, {each: other/*}, {each: prs/*1, count: 2}";
    assert_eq!(reasons(&two_reviews(), checks), expected);
}

#[test]
fn every_missing_or_empty_file_is_named() {
    let lab = two_reviews();
    lab.write("work/prs/pr-1/review.md", "");
    lab.write("work/prs/pr-1/verdict.md", "merge");
    let expected = [
        "prs/pr-1/review.md: it is empty",
        "prs/pr-2/verdict.md: it is missing",
    ];
    assert_eq!(
        reasons(&lab, "{each: prs/*, has: [review.md, verdict.md]}"),
        expected
    );
}

#[test]
fn a_link_to_another_item_is_no_item() {
    let lab = two_reviews();
    std::os::unix::fs::symlink("pr-1", lab.path("work/prs/pr-3")).unwrap();
    assert_eq!(
        reasons(&lab, "{each: prs/*, count: 3}"),
        ["prs/*: 2 folders match, and exactly 3 are needed"]
    );
}

#[test]
fn a_badly_written_check_is_refused_with_its_place() {
    let lab = Lab::new();
    for (check, complaint) in [
        ("{workbook: a, deck: b}", "exactly one of"),
        ("{min_pages: 2}", "exactly one of"),
        ("{pdf: a, min_slides: 2}", "`min_slides` goes with `deck`"),
        ("{file: a, count: 2}", "`count` goes with `each`"),
        ("{deck: a, slides: 2}", "slides"),
        (
            "{deck: a, min_slides: 3, max_slides: 2}",
            "could never hold",
        ),
        ("{pdf: a, max_pages: 0}", "could never hold"),
        ("{workbook: a, min_formulas: -1}", "-1"),
        ("{workbook: ../a}", "inside the workspace"),
        ("{completion_tag: /tmp}", "inside the workspace"),
        ("{completion_tag: ''}", "names nothing"),
        ("{each: a, has: [../b]}", "inside the workspace"),
        (
            "{each: a, has: [/workspace/b]}",
            "`has` names files from each folder",
        ),
        ("{each: a, has: ['']}", "`has` names files from each folder"),
        ("{each: 'a['}", "glob"),
    ] {
        grade(&lab, check)
            .exits(2)
            .complains("grade.yaml")
            .complains(complaint);
    }
}
