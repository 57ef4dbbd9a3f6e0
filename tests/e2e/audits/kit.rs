//! What several topics share.

use crate::support::server::Response;
use crate::support::{Lab, Ran};
use serde_json::{Value as Json, json};

pub const GRADER: &str = "rules/suites/own/hello/grade.yaml";
pub const TASK: &str = "rules/suites/own/hello/task.yaml";

/// Grades the folder `work`.
pub fn grade(lab: &Lab, checks: &str) -> Ran {
    lab.write(GRADER, format!("checks: [{checks}]"));
    std::fs::create_dir_all(lab.path("work")).unwrap();
    lab.mmbt(&["grade", "rules/suites/own/hello", "work", "--json"])
}

/// Why `work` fails these checks. It is empty for a pass.
#[track_caller]
pub fn reasons(lab: &Lab, checks: &str) -> Vec<String> {
    let ran = grade(lab, checks);
    assert!(
        matches!(ran.status, Some(0 | 1)),
        "{}{}",
        ran.stdout,
        ran.stderr
    );
    let findings = ran.json()["checks"].as_array().unwrap().clone();
    let given = findings
        .iter()
        .filter_map(|finding| finding["reasons"].as_array())
        .flatten();
    let reasons: Vec<_> = given
        .map(|reason| reason.as_str().unwrap().to_owned())
        .collect();
    ran.exits(i32::from(!reasons.is_empty()));
    reasons
}

/// One field of each item of a list.
pub fn each(list: &Json, field: &str) -> Json {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].clone())
        .collect()
}

/// Makes the model's first command differ by replicate, which it tells from `sampling: {seed: 100}`.
pub fn first_commands(lab: &Lab, prompt: &'static str, commands: &'static [&'static str]) {
    lab.server.intercept(move |request| {
        let command = commands.get(request.body["seed"].as_u64()?.checked_sub(101)? as usize)?;
        (request.prompt().starts_with(prompt) && request.turn() == 0)
            .then(|| Response::call(request, "bash", json!({"command": command})))
    });
}

/// The nodes of a stage that a build would make.
pub fn stale(lab: &Lab, stage: &str) -> Vec<String> {
    lab.mmbt(&["plan", "--json"]).exits(0).ids(stage, "stale")
}

pub fn invalidate(lab: &Lab, cell: &str) {
    lab.mmbt(&["invalidate", "demo", cell, "--reason", "the fan failed"])
        .exits(0);
}

/// A stranger who has `benchmarks/` and nothing else.
pub fn reader_of(author: &Lab) -> Lab {
    let reader = Lab::empty();
    let mut copy = std::process::Command::new("cp");
    assert!(
        copy.arg("-R")
            .arg(author.path("benchmarks"))
            .arg(&reader.root)
            .status()
            .unwrap()
            .success()
    );
    reader
}

/// A table's row is in the text, whether as Markdown or for the terminal.
#[track_caller]
pub fn assert_row(text: &str, words: &str) {
    let plain = |line: &str| {
        line.replace('|', " ")
            .replace('\\', "")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert!(
        text.lines().any(|line| plain(line) == words),
        "no row {words:?} in:\n{text}"
    );
}
