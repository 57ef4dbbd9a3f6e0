//! What is done outside a slot's time: storing a cell's evidence, and starting its sandbox.

use super::kit::*;
use crate::support::{Lab, is_alive, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const LEDGER: &str = "benchmarks/demo/ledger.jsonl";

/// The first process of each sandbox of this lab that has started.
fn sandboxes(lab: &Lab) -> Vec<u64> {
    let project = lab
        .path("")
        .parent()
        .unwrap()
        .file_name()
        .unwrap()
        .to_string_lossy()
        .into_owned();
    let is_own = |pid: &u64| {
        let read =
            |file: &str| std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
        read("cmdline").starts_with("/bin/sh") && read("mountinfo").contains(&project)
    };
    let pids = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(is_own).collect()
}

fn runs_that(lab: &Lab, event: &str) -> usize {
    lab.read(LEDGER)
        .matches(&format!(r#""{event}":{{"attempt":"evidence/run/"#))
        .count()
}

#[test]
fn the_next_cell_starts_while_a_large_workspace_is_archived_and_later_ones_are_not_begun() {
    let lab = lab_with(&[("hello", "bash fallocate -l 2G large", BLUE)]);
    lab.pipeline("suites: {own: {n: 5}}");
    let build = Background::build(&lab);
    wait_until("the second cell is told it is done", || {
        lab.server.task_requests().len() >= 4
    });
    build.signal(Signal::SIGKILL);
    assert_eq!([runs_that(&lab, "begin"), runs_that(&lab, "end")], [2, 0]);
}

#[test]
fn a_sandbox_starts_while_the_model_thinks_and_one_that_dies_unused_is_replaced() {
    let lab = lab_with(&[("hello", "bash echo blue > answer.txt", BLUE)]);
    lab.pipeline("suites: {own: {n: 2}}\nsampling: {seed: 0}");
    let (gate, build) = (Gate::before_replicate(&lab, 2), Background::build(&lab));
    gate.wait();
    wait_until("the sandbox has started", || sandboxes(&lab).len() == 1);
    let early = sandboxes(&lab)[0];
    let status = std::fs::read_to_string(format!("/proc/{early}/status")).unwrap();
    let bubblewrap = status
        .lines()
        .find_map(|line| line.strip_prefix("PPid:"))
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    kill(Pid::from_raw(early as i32), Signal::SIGKILL).unwrap();
    wait_until("the sandbox is dead", || !is_alive(bubblewrap));
    gate.open();
    build.finish().exits(0);
    assert_eq!(
        [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
        [2, 0]
    );
}

#[test]
fn a_sandbox_that_got_no_command_ends_with_its_cell() {
    let lab = lab_with(&[
        ("first", "bash echo blue > answer.txt", BLUE),
        ("second", WRITE_BLUE, BLUE),
        ("third", "say late", BLUE),
    ]);
    let (gate, build) = (
        Gate::before(&lab, |request| request.prompt().contains("late")),
        Background::build(&lab),
    );
    gate.wait();
    build.wait_for("own/first/1 pass");
    build.wait_for("own/second/1 pass");
    wait_until("only the third cell has a sandbox", || {
        sandboxes(&lab).len() == 1
    });
    gate.open();
    build.finish().exits(0);
    assert_eq!(sandboxes(&lab), [0; 0]);
}
