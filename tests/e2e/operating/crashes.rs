//! Production comes back once, however and whenever a build is ended from outside.

use super::kit::*;
use super::service::{Service, build_and_guardian};
use super::*;
use crate::support::server::Request;
use crate::support::{Ran, is_alive, wait_until};
use serde_json::json;

fn send(signal: Signal, pid: u64) {
    kill(nix::unistd::Pid::from_raw(pid as i32), signal).unwrap();
}

/// Signals the build, lets its guardian go on, and waits until both have ended.
fn end(lab: &Lab, build: Background, signal: Signal, release: impl FnOnce()) -> Ran {
    let (pid, guardian) = build_and_guardian(lab);
    send(signal, pid);
    match signal {
        Signal::SIGKILL => wait_until("the build is dead", || build.has_ended()),
        _ => build.wait_for("interrupted"),
    }
    release();
    let ran = build.finish();
    assert_eq!(
        ran.status,
        (signal != Signal::SIGKILL).then_some(130),
        "{}",
        ran.stderr
    );
    assert!(signal == Signal::SIGKILL || !is_alive(guardian));
    wait_until("the guardian has ended", || !is_alive(guardian));
    assert!(!server_pids(lab).into_iter().any(is_alive));
    ran
}

fn end_while_production_is_at(verb: &str, lab: &Lab, service: &Service, signal: Signal) {
    service.set(&format!("hold-{verb}"));
    let build = Background::build(lab);
    service.wait_at(verb);
    end(lab, build, signal, || {
        service.clear(&format!("hold-{verb}"))
    });
}

fn end_at_each_stage(signal: Signal) {
    let ((lab, service), sleep) = (Service::with_lab(""), unique_sleep());
    append(&lab, PIPELINE, "bench: {prompt_tokens: [64], repeats: 1}");
    lab.write(PROMPT, format!("bash {sleep}"));
    end_while_production_is_at("check", &lab, &service, signal);
    service.assert_untouched();
    for verb in ["stop", "fallback"] {
        end_while_production_is_at(verb, &lab, &service, signal);
        service.assert_came_back_once();
    }
    for stage in [
        |request: &Request| request.path == "/v1/models",
        Request::is_probe,
        model::is_bench,
    ] {
        let (gate, build) = (Gate::before(&lab, stage), Background::build(&lab));
        gate.wait();
        end(&lab, build, signal, || ());
        service.assert_came_back_once();
    }
    let build = Background::build(&lab);
    wait_until("the cell's command runs", || is_running(&sleep));
    end(&lab, build, signal, || ());
    service.assert_came_back_once();
    assert!(!is_running(&sleep));
    for verb in ["start", "recheck"] {
        lab.write(PROMPT, format!("{WRITE_BLUE}\n{verb}"));
        end_while_production_is_at(verb, &lab, &service, signal);
        service.assert_came_back_once();
    }

    assert_eq!(measured(&lab), NONE);
    service.assert_untouched();
    let restores = list(&lab.scorecard()["restores"]);
    assert_eq!(each(&restores, "/ok"), json!(vec![true; 8]));
    assert_eq!(
        each(&restores, "/after_crash"),
        json!(vec![signal == Signal::SIGKILL; 8])
    );
    verify(&lab);
}

#[test]
fn production_comes_back_once_after_sigint_at_each_stage() {
    end_at_each_stage(Signal::SIGINT);
}

#[test]
fn production_comes_back_once_after_sigterm_at_each_stage() {
    end_at_each_stage(Signal::SIGTERM);
}

#[test]
fn production_comes_back_once_after_sighup_at_each_stage() {
    end_at_each_stage(Signal::SIGHUP);
}

#[test]
fn production_comes_back_once_after_kill_9_at_each_stage() {
    end_at_each_stage(Signal::SIGKILL);
}

fn build_held_in_a_cell(lab: &Lab) -> (Background, Gate) {
    let (gate, build) = (Gate::before(lab, model::is_cell), Background::build(lab));
    gate.wait();
    (build, gate)
}

#[test]
fn the_guardian_outlasts_the_signals_of_a_logout() {
    let (lab, service) = Service::with_lab("");
    let (build, _gate) = build_held_in_a_cell(&lab);
    let (_, guardian) = build_and_guardian(&lab);
    for signal in [Signal::SIGHUP, Signal::SIGTERM, Signal::SIGINT] {
        send(signal, guardian);
    }
    end(&lab, build, Signal::SIGKILL, || ());
    service.assert_came_back_once();
}

#[test]
fn a_server_that_ignores_sigterm_is_gone_before_production_starts() {
    let (lab, service) = Service::with_lab("");
    lab.edit(PIPELINE, "python3 -S", "trap '' TERM; python3 -S");
    let (build, _gate) = build_held_in_a_cell(&lab);
    end(&lab, build, Signal::SIGKILL, || ());
    service.assert_came_back_once();
}

#[test]
fn a_build_whose_guardian_is_killed_restores_production_itself() {
    let (lab, service) = Service::with_lab("");
    let (build, gate) = build_held_in_a_cell(&lab);
    kill_9(build_and_guardian(&lab).1);
    gate.open();
    build.finish().exits(0);
    service.assert_came_back_once();
    verify(&lab);
}

#[test]
fn a_command_that_outlives_its_guardian_ends_before_production_is_started_again() {
    for (verb, status) in [("stop", 1), ("start", 0)] {
        let (lab, service) = Service::with_lab("");
        service.set(&format!("hold-{verb}"));
        let build = Background::build(&lab);
        service.wait_at(verb);
        kill_9(build_and_guardian(&lab).1);
        build.wait_for("is still running; waiting for it");
        service.clear(&format!("hold-{verb}"));
        build.finish().exits(status);
        service.assert_came_back_once();
    }
}

#[test]
fn a_guardian_killed_while_production_loads_causes_no_second_start() {
    let (lab, service) = Service::with_lab("");
    lab.edit(PIPELINE, ", ready_s: 1", "");
    service.set("hold-recheck");
    let build = Background::build(&lab);
    service.wait_at("recheck");
    service.set("fail-check");
    kill_9(build_and_guardian(&lab).1);
    let failures = || {
        lab.read("../home/.local/state/mmbt/production.log")
            .matches("check went wrong")
            .count()
    };
    wait_until("the build has checked twice", || failures() >= 2);
    for switch in ["fail-check", "hold-recheck"] {
        service.clear(switch);
    }
    build.finish().exits(0);
    service.assert_came_back_once();
}

#[test]
fn a_daemon_that_production_leaves_running_holds_up_no_later_build() {
    let (lab, service) = Service::with_lab("");
    let daemon = format!(
        "while test -e {}; do sleep 0.1; done &",
        service.path("control").display()
    );
    lab.edit(PIPELINE, "start: ", &format!("start: {daemon} "));
    for prompt in ["say one", "say two"] {
        lab.write(PROMPT, prompt);
        lab.build();
        service.assert_came_back_once();
    }
}

#[test]
fn a_build_that_finds_the_guardian_cleaning_up_waits_for_it() {
    let (lab, service) = Service::with_lab("");
    service.set("hold-start");
    let (build, gate) = build_held_in_a_cell(&lab);
    build.signal(Signal::SIGKILL);
    gate.open();
    service.wait_at("start");
    let next = Background::build(&lab);
    next.wait_for("cleaning up; waiting for it");
    service.clear("hold-start");
    next.finish().exits(0);
    assert_eq!(service.take_events(), ["stop", "start", "stop", "start"]);
    assert_eq!(lab.cohort()["excluded_attempts"], 1);
    verify(&lab);
}

fn after_a_power_cut() -> (Lab, Service) {
    let (lab, service) = Service::with_lab("");
    let (build, _gate) = build_held_in_a_cell(&lab);
    let (_, guardian) = build_and_guardian(&lab);
    kill_9(guardian);
    wait_until("the guardian is dead", || !is_alive(guardian));
    build.signal(Signal::SIGKILL);
    assert!(!service.path("up").exists() && service.is_leased());
    (lab, service)
}

#[test]
fn after_a_power_cut_restore_finishes_the_job_and_the_next_build_records_it() {
    let (lab, service) = after_a_power_cut();
    lab.mmbt(&["status"])
        .exits(0)
        .says("was killed")
        .says("`mmbt restore` finishes the job");
    lab.mmbt(&["restore"]).exits(0).says("back as it was");
    service.assert_came_back_once();
    lab.build();
    service.assert_came_back_once();
    assert_eq!(
        each(&list(&lab.scorecard()["restores"]), "/after_crash"),
        json!([true, false])
    );
    verify(&lab);
}

#[test]
fn after_a_power_cut_the_next_build_restores_first_even_if_its_pipeline_is_broken() {
    let (lab, service) = after_a_power_cut();
    lab.write(PIPELINE, "model: [");
    lab.mmbt(&["build"]).exits(2).complains("restoring");
    service.assert_came_back_once();
}

#[test]
fn after_a_power_cut_production_comes_back_without_the_project() {
    for (verb, status) in [("restore", 0), ("build", 2)] {
        let (lab, service) = after_a_power_cut();
        std::fs::rename(&lab.root, lab.outer.path().join("gone")).unwrap();
        Ran::of(&mut lab.command_in(lab.outer.path(), &[verb])).exits(status);
        service.assert_came_back_once();
        assert!(!lab.root.exists());
    }
}
