//! `new task`, and the suite that is shipped.

use super::kit::*;
use crate::support::Lab;
use crate::support::server::Response;
use serde_json::json;
use std::path::Path;

pub const FAMILIES: [&str; 12] = [
    "p1_bugfix",
    "p1_refactor",
    "p1_testwrite",
    "p2_ci",
    "p2_extract",
    "p2_hallucination",
    "p2_triage",
    "p3_business",
    "p3_doc",
    "p3_market",
    "p3_pm",
    "p3_writing",
];

/// Sorted, and without those that start with `_`.
pub fn folders_in(folder: &Path) -> Vec<String> {
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir());
    let names = paths.map(|path| path.file_name().unwrap().to_str().unwrap().to_owned());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('_')).collect();
    names.sort();
    names
}

#[test]
fn a_new_task_passes_check_and_tells_right_from_wrong_in_a_campaign() {
    let lab = Lab::empty();
    lab.pipeline("suites: {own: {n: 2}}");
    lab.mmbt(&["new", "task", "own/my sum"])
        .exits(0)
        .says("mmbt check 'own/my sum'");
    lab.mmbt(&["check", "own/my sum"])
        .exits(0)
        .says("1 pass and 1 fail as they should");
    lab.mmbt(&["check"])
        .exits(0)
        .says("1 pipeline valid; 3 examples tested, 0 wrong");
    lab.server.intercept(|request| {
        let sign = if request.body["seed"].as_u64()? % 2 == 0 {
            '+'
        } else {
            '-'
        };
        let command = format!("echo $(($(paste -sd{sign} numbers.txt))) >answer.txt");
        (request.is_task() && request.turn() == 0)
            .then(|| Response::call(request, "bash", json!({"command": command})))
    });
    lab.build();
    assert_eq!(lab.cohort()["raw"], 1);
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn every_setting_that_the_scaffold_suggests_is_valid() {
    let lab = Lab::new();
    lab.mmbt(&["new", "task", "own/sum"]).exits(0);
    lab.edit(
        "rules/suites/own/sum/task.yaml",
        "# Everything here is optional.\n",
        "",
    );
    lab.edit("rules/suites/own/sum/task.yaml", "\n# ", "\n");
    lab.write("rules/suites/own/sum/mounts/data/file", "data");
    lab.mmbt(&["check", "own/sum"]).exits(0);
}

#[test]
fn a_bad_name_is_refused_and_nothing_is_written() {
    let lab = Lab::new();
    let (before, long) = (
        files_under(lab.outer.path()),
        format!("own/{}", "x".repeat(201)),
    );
    for id in [
        "", "own", "own/", "/sum", "a/b/c", "../sum", "own/..", "own/.a", "own/_lib", "own/a:b",
        "own/a\nb", &long,
    ] {
        lab.mmbt(&["new", "task", id])
            .exits(2)
            .complains("SUITE/TASK");
    }
    assert_eq!(files_under(lab.outer.path()), before);
}

#[test]
fn a_name_that_is_taken_is_refused_and_nothing_is_written() {
    let lab = Lab::new();
    lab.write("rules/suites/own/file", "mine");
    std::os::unix::fs::symlink("nowhere", lab.path("rules/suites/own/link")).unwrap();
    let before = files_under(&lab.root);
    for id in [
        "own/hello",
        "own/hello/",
        "own/file",
        "own/link",
        "canonical/p2_ci",
    ] {
        lab.mmbt(&["new", "task", id]).exits(2).complains("exists");
        assert!(files_under(&lab.root) == before, "{id}");
    }
}

#[test]
fn a_task_added_to_a_shipped_suite_joins_its_twelve() {
    let lab = Lab::new();
    lab.mmbt(&["new", "task", "canonical/sum"])
        .exits(0)
        .says("copied the shipped suite");
    assert_eq!(
        folders_in(&lab.path("rules/suites/canonical")),
        [&FAMILIES[..], &["sum"]].concat()
    );
}

#[test]
fn each_shipped_family_has_two_passing_and_three_failing_examples() {
    let lab = Lab::new();
    lab.mmbt(&["new", "task", "canonical/sum"]).exits(0);
    for family in FAMILIES {
        let count = |kind| {
            folders_in(&lab.path(&format!("rules/suites/canonical/{family}/examples/{kind}"))).len()
        };
        assert!(
            count("pass") >= 2 && count("fail") >= 3,
            "{family}: {} and {}",
            count("pass"),
            count("fail")
        );
    }
    assert!(lab.path("rules/suites/canonical/Dockerfile").is_file());
}
