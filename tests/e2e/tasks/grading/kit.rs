//! A task to grade the folder `work` with.

use crate::support::{Lab, Ran};
use serde_json::json;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

pub const TASK: &str = "rules/suites/own/hello";
pub const GRADER: &str = "rules/suites/own/hello/grade.yaml";

/// The model has answered `red`.
pub fn lab_with_work() -> Lab {
    let lab = Lab::new();
    lab.write("work/answer.txt", "red\n");
    lab
}

pub fn executable(lab: &Lab, path: &str, text: &str) {
    lab.write(path, text);
    std::fs::set_permissions(lab.path(path), std::fs::Permissions::from_mode(0o755)).unwrap();
}

pub fn key(lab: &Lab, name: &str, text: &str) {
    executable(lab, &format!("{TASK}/key/{name}"), text);
}

pub fn grade_file(lab: &Lab, text: &str) -> Ran {
    lab.write(GRADER, text);
    lab.mmbt(&["grade", TASK, "work"])
}

/// `kind` is `run` or `grader`.
pub fn grade(lab: &Lab, kind: &str, command: &str) -> Ran {
    grade_file(lab, &json!({"checks": [{kind: command}]}).to_string())
}

/// Says so if the test must be skipped.
pub fn has_program(name: &str) -> bool {
    let is_there = std::path::Path::new("/usr/bin").join(name).exists();
    if !is_there {
        let _ = writeln!(std::io::stderr(), "skipped: /usr/bin has no {name}");
    }
    is_there
}

#[track_caller]
pub fn assert_verdict(ran: &Ran, verdict: &str, about: &str) {
    let status = ["pass", "fail", "unscored"]
        .iter()
        .position(|it| *it == verdict)
        .unwrap();
    let is_right = ran.status == Some(status as i32) && ran.stdout.contains(verdict);
    assert!(
        is_right,
        "not `{verdict}`: {about}\n{}\n{}",
        ran.stdout, ran.stderr
    );
}

#[track_caller]
pub fn assert_runs(lab: &Lab, verdict: &str, commands: &[&str]) {
    for command in commands {
        assert_verdict(&grade(lab, "run", command), verdict, command);
    }
}
