//! A build that runs for days: `build --detach`, `status`, `stop` and `doctor`.

use super::kit::*;
use super::service::Service;
use super::*;
use crate::support::{is_alive, wait_until};
use serde_json::json;

fn status(lab: &Lab) -> Json {
    lab.mmbt(&["status", "--json"]).exits(0).json()
}

/// Three cells in the background, with the second held at the gate.
fn detached() -> (Lab, Service, Gate, u64) {
    let (lab, service) = Service::with_lab("");
    lab.edit(PIPELINE, "n: 1", "n: 3");
    append(&lab, PIPELINE, "sampling: {seed: 0}");
    let gate = Gate::before_replicate(&lab, 2);
    let pid = lab.mmbt(&["build", "--detach", "--json"]).exits(0).json()["pid"]
        .as_u64()
        .unwrap();
    gate.wait();
    (lab, service, gate, pid)
}

#[test]
fn a_detached_build_has_a_session_of_its_own_and_status_follows_it_to_its_end() {
    let (lab, service, gate, pid) = detached();
    let process = nix::unistd::Pid::from_raw(pid as i32);
    assert_eq!(nix::unistd::getsid(Some(process)), Ok(process));
    wait_until("status shows the second cell", || {
        status(&lab)["build"]["working_on"] == json!(["demo:run/own/hello/2"])
    });
    let shown = lab
        .mmbt(&["status"])
        .exits(0)
        .says("a build is running")
        .says("1/3 cells, 1 passed");
    shown.says("production is stopped");
    lab.mmbt(&["build", "--detach"])
        .exits(1)
        .complains("running already");
    lab.mmbt(&["doctor"]).exits(0).says("production is stopped");
    gate.open();
    wait_until("the build has ended", || !is_alive(pid));
    lab.mmbt(&["status"])
        .exits(0)
        .says("ended with status 0, at 3/3 cells");
    assert_has(&lab.read("cache/build.log"), "is sealed as");
    service.assert_came_back_once();
    verify(&lab);
}

#[test]
fn stop_lets_the_cell_in_flight_finish_restores_and_leaves_the_rest_pending() {
    let (lab, service, gate, pid) = detached();
    lab.mmbt(&["stop"])
        .exits(0)
        .says("after the cells in flight");
    wait_until("the build is stopping", || {
        status(&lab)["build"]["stopping"] == true
    });
    gate.open();
    lab.mmbt(&["stop", "--wait"]).exits(0);
    wait_until("the build has ended", || !is_alive(pid));
    service.assert_came_back_once();
    assert_eq!(status(&lab)["build"]["exit_status"], 0);
    verify(&lab);
    assert_eq!(measured(&lab), ["hello/3"]);
    assert_eq!(lab.cohort()["excluded_attempts"], 0);
}

#[test]
fn stop_now_cuts_the_cell_in_flight_and_restores() {
    let (lab, service, gate, pid) = detached();
    lab.mmbt(&["stop", "--now", "--wait"])
        .exits(0)
        .says("has ended");
    assert!(!is_alive(pid));
    service.assert_came_back_once();
    assert_eq!(status(&lab)["build"]["exit_status"], 130);
    gate.open();
    assert_eq!(measured(&lab), ["hello/2", "hello/3"]);
    assert_eq!(lab.cohort()["excluded_attempts"], 1);
    verify(&lab);
}

#[test]
fn stop_does_not_wait_for_a_server_that_is_still_loading() {
    let (lab, service) = Service::with_lab("");
    let sleep = unique_sleep();
    lab.edit(PIPELINE, "python3 -S", &format!("{sleep}; python3 -S"));
    let build = Background::build(&lab);
    wait_until("the server loads", || is_running(&sleep));
    lab.mmbt(&["stop"]).exits(0);
    wait_until("the build has ended", || build.has_ended());
    assert_eq!(build.finish().exits(0).with_status("failed"), NONE);
    service.assert_came_back_once();
    assert_eq!(lab.starts().len(), 0);
    verify(&lab);
}

#[test]
fn a_bad_pipeline_is_reported_and_not_detached() {
    let lab = Lab::new();
    append(&lab, PIPELINE, "sampeling: {}");
    lab.mmbt(&["build", "--detach"])
        .exits(2)
        .complains("sampeling");
    assert_eq!(
        status(&lab),
        json!({"running": false, "build": null, "lease": null})
    );
    lab.mmbt(&["stop"]).exits(0).says("no build is running");
}

#[test]
fn doctor_reports_what_is_there_and_what_is_not_without_a_project() {
    let lab = Lab::empty();
    script(&lab, "bin/vllm", "");
    let report = crate::support::Ran::of(
        lab.command(&["doctor", "--json"])
            .env("PATH", lab.path("bin")),
    )
    .exits(0)
    .json();
    let findings = list(&report["findings"]);
    let names = ["vllm", "llama-server", "docker", "project", "machine"];
    let found = names
        .map(|name| findings.iter().find(|it| it["name"] == name).unwrap()["available"].clone());
    assert_eq!(found, [true, false, false, true, true]);
    lab.mmbt(&["doctor"])
        .exits(0)
        .says("ok  sandbox    bubblewrap");
}
