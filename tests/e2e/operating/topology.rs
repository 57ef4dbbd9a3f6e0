//! Selecting among ways of serving: trials, rejections, the fixed winner, and a freeze.

use super::kit::*;
use super::service::Service;
use super::*;
use crate::support::is_alive;
use serde_json::json;

const SLOW_AND_FAST: &str = "slow: {args: [--tokens, 2]}, fast: {slots: 2, args: [--tokens, 2000]}";

/// A candidate's rate is set by the tokens that it reports, which no delay on a busy machine can outweigh.
fn topology_lab(candidates: &str) -> Lab {
    let lab = Lab::new();
    let topology = format!(
        "topology: {{rule: {{concurrency: 2, prompt_tokens: 50, repeats: 1}}, candidates: {{{candidates}}}}}"
    );
    lab.managed_pipeline("", &format!("{topology}\nsuites: {{own: {{n: 1}}}}"));
    let start_of = model::start_finder(&lab);
    lab.server.intercept(
        move |request| match start_of(request)["arguments"][3].as_str() {
            Some("garbled") if request.is_probe() => Some(model::saying("", 9)),
            Some(tokens) if model::is_bench(request) => {
                Some(model::paced(request, tokens.parse().unwrap()))
            }
            _ => model::capable(request),
        },
    );
    lab
}

#[test]
fn each_candidate_is_tried_once_under_one_stop_and_the_suites_run_on_the_winner() {
    let lab = topology_lab(&format!(
        "{SLOW_AND_FAST}, bad: {{args: [--tokens, garbled]}}, dead: {{env: {{DIE: now}}}}"
    ));
    let service = Service::beside(&lab);
    lab.edit(PIPELINE, "python3 -S", "test $DIE || python3 -S");
    append(
        &lab,
        PIPELINE,
        &format!(
            "{}\nbench: {{prompt_tokens: [50], repeats: 1}}",
            service.yaml("")
        ),
    );
    lab.mmbt(&["plan"])
        .exits(0)
        .says("demo:trial/fast would start")
        .says("--tokens 2000");
    lab.mmbt(&["build"])
        .exits(0)
        .says("selected")
        .says("rejected");
    service.assert_came_back_once();
    let table = &lab.scorecard()["topology"];
    let rows = list(&table["candidates"]);
    assert_eq!(
        (each(&rows, "/name"), &table["winner"]),
        (json!(["bad", "dead", "fast", "slow"]), &json!("fast"))
    );
    assert_has(rows[0]["rejected"].as_str().unwrap(), "`chat` probe");
    assert_has(
        rows[1]["rejected"].as_str().unwrap(),
        "ended before it was ready",
    );
    assert_eq!(
        each(&lab.starts(), "/arguments/3"),
        json!(["garbled", "2000", "2", "2000"])
    );
    assert_eq!(
        lab.scorecard()["speed"][0]["completion_tokens"]["median"],
        2000.0
    );
    assert_eq!(
        lab.json("benchmarks/demo/topology.json")["candidates"],
        table["candidates"]
    );
    assert!(!server_pids(&lab).into_iter().any(is_alive));
    verify(&lab);

    std::fs::remove_dir_all(lab.path("cache")).unwrap();
    assert_eq!(lab.build().with_status("built"), NONE);
    service.assert_untouched();
    lab.mmbt(&["reproduce", "demo"]).exits(0);
}

#[test]
fn a_better_candidate_wins_until_the_first_task_attempt_and_not_after() {
    let lab = topology_lab("slow: {args: [--tokens, 2]}");
    lab.mmbt(&["build", "demo:select"]).exits(0);
    lab.edit(PIPELINE, "slow: {args: [--tokens, 2]}", SLOW_AND_FAST);
    assert_eq!(lab.build().ids("trial", "built"), ["demo:trial/fast"]);
    assert_eq!(lab.scorecard()["topology"]["winner"], "fast");

    lab.edit(
        PIPELINE,
        "candidates: {",
        "candidates: {late: {args: [--tokens, 2000000]}, ",
    );
    lab.edit(PIPELINE, "n: 1", "n: 2");
    assert_eq!(measured(&lab), ["hello/2"]);
    let table = &lab.scorecard()["topology"];
    assert_eq!([&table["winner"], &table["best"]], ["fast", "late"]);
    assert_eq!(flag(&lab, "--tokens"), "2000");
    assert_has(
        &lab.read("benchmarks/demo/scorecard.md"),
        "The topology stays fast",
    );
    assert_eq!(lab.build().with_status("built"), NONE);
    verify(&lab);
}

#[test]
fn a_freeze_covers_the_candidates_and_the_rule() {
    let lab = topology_lab(SLOW_AND_FAST);
    lab.mmbt(&["freeze", "demo"]).exits(0);
    for (old, new) in [
        ("slots: 2", "slots: 3"),
        ("concurrency: 2", "concurrency: 2, tie: 0.5"),
        ("slow:", "lazy:"),
    ] {
        lab.edit(PIPELINE, old, new);
        lab.mmbt(&["build"])
            .exits(1)
            .complains("amend")
            .complains("topology");
        lab.edit(PIPELINE, new, old);
    }
    assert_eq!(lab.starts().len(), 0);
    lab.build();
    lab.edit(
        PIPELINE,
        "candidates: {",
        "candidates: {more: {args: [--tokens, 3]}, ",
    );
    lab.mmbt(&["amend", "demo", "--reason", "one more fits in memory"])
        .exits(0);
    assert_eq!(lab.build().ids("trial", "built"), ["demo:trial/more"]);
    verify(&lab);
}

#[test]
fn with_every_candidate_rejected_nothing_runs_until_one_is_invalidated() {
    let lab = topology_lab("only: {args: [--tokens, 5]}");
    lab.edit(PIPELINE, "python3 -S", "test -e mended && python3 -S");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("every candidate was rejected");
    lab.write("mended", "");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("every candidate was rejected");
    assert_eq!(lab.starts().len(), 0);
    lab.mmbt(&[
        "invalidate",
        "demo",
        "trial/only",
        "--reason",
        "a file was missing",
    ])
    .exits(0);
    assert_eq!(measured(&lab), ["hello/1"]);
    verify(&lab);
}

#[test]
fn an_interrupted_trial_is_no_rejection() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let lab = topology_lab("only: {}");
        let (gate, build) = (Gate::before(&lab, model::is_bench), Background::build(&lab));
        gate.wait();
        build.signal(signal);
        lab.server.intercept(model::capable);
        assert_eq!(lab.build().ids("trial", "built"), ["demo:trial/only"]);
        verify(&lab);
    }
}
