//! Several servers of one model: their GPUs, their slots, their context, and one that dies.

use super::cards::Cards;
use super::kit::*;
use super::*;
use crate::support::is_alive;
use crate::support::server::Response;
use serde_json::json;

const TWO: &str = ", replicas: [{gpus: [0]}, {gpus: [1]}]";

#[test]
fn cells_fill_every_slot_of_every_replica_and_each_replica_is_probed() {
    let lab = Lab::new();
    let cards = Cards::beside(&lab);
    lab.managed_pipeline(&format!("{TWO}, slots: 2"), "suites: {own: {n: 4}}");
    let meet = model::meeting(4);
    lab.server
        .intercept(move |request| model::is_cell(request).then(&meet).and(None));
    cards.build(&lab).exits(0);
    let mut masks: Vec<_> = lab
        .starts()
        .iter()
        .map(|start| start["gpus"].as_str().unwrap().to_owned())
        .collect();
    masks.sort();
    assert_eq!(masks, ["0", "1"]);
    let cells = receipts(&lab, "run");
    for (replica, uuid) in [(1, "GPU-0"), (2, "GPU-1")] {
        let own: Vec<_> = cells
            .iter()
            .filter(|cell| cell["circumstances"]["replica"] == replica)
            .cloned()
            .collect();
        assert_eq!(
            each(&own, "/circumstances/gpus/0/uuid"),
            json!([uuid, uuid])
        );
    }
    assert_eq!(receipts(&lab, "warmup").len(), 2);
    verify(&lab);
    lab.edit(PIPELINE, &format!("{TWO}, slots: 2"), "");
    assert_eq!(measured(&lab), NONE);
}

#[test]
fn a_replica_that_dies_is_restarted_and_probed_and_its_cut_attempt_runs_again() {
    let lab = Lab::new();
    lab.managed_pipeline(", replicas: [{}, {}]", "suites: {own: {n: 4}}");
    let (start_of, once) = (model::start_finder(&lab), std::sync::Once::new());
    lab.server.intercept(move |request| {
        if model::is_cell(request) {
            once.call_once(|| kill_9(start_of(request)["pid"].as_u64().unwrap()));
        }
        None
    });
    let build = lab.build().complains("is started again");
    assert_eq!(
        (lab.starts().len(), receipts(&lab, "warmup").len()),
        (3, 3),
        "{}",
        build.stderr
    );
    assert_eq!(
        [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
        [4, 1]
    );
    assert_eq!(
        each(&receipts(&lab, "deploy"), "/facts/restarts"),
        json!([1])
    );
    assert!(!server_pids(&lab).into_iter().any(is_alive));
    verify(&lab);
}

/// The first replica dies whenever it gets a cell.
fn lab_with_a_sick_replica(n: u32) -> (Lab, Cards) {
    let lab = Lab::new();
    lab.managed_pipeline(TWO, &format!("suites: {{own: {{n: {n}}}}}"));
    let start_of = model::start_finder(&lab);
    lab.server.intercept(move |request| {
        let start = model::is_cell(request)
            .then(|| start_of(request))
            .filter(|start| start["gpus"] == "0");
        start
            .map(|start| kill_9(start["pid"].as_u64().unwrap()))
            .and(None)
    });
    let cards = Cards::beside(&lab);
    (lab, cards)
}

#[test]
fn a_cell_s_last_attempt_goes_to_another_replica_than_the_one_that_cut_it() {
    let (lab, cards) = lab_with_a_sick_replica(1);
    cards.build(&lab).exits(0);
    assert_eq!(
        each(&receipts(&lab, "run"), "/circumstances/replica"),
        json!([1, 1, 1, 2])
    );
    assert_eq!(
        [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
        [1, 3]
    );
    verify(&lab);
}

#[test]
fn a_replica_that_cannot_be_restarted_is_given_up_while_the_other_finishes() {
    let (lab, cards) = lab_with_a_sick_replica(4);
    lab.edit(
        PIPELINE,
        "python3 -S",
        "mkdir started-$CUDA_VISIBLE_DEVICES && python3 -S",
    );
    cards
        .build(&lab)
        .exits(0)
        .complains("replica 1 is given up");
    let valid: Vec<_> = receipts(&lab, "run")
        .into_iter()
        .filter(|cell| cell["excluded"].is_null())
        .collect();
    assert_eq!(each(&valid, "/circumstances/replica"), json!([2, 2, 2, 2]));
    assert_eq!(
        [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
        [4, 1]
    );
    verify(&lab);
}

#[test]
fn a_replica_that_cannot_start_fails_the_deployment_and_the_others_are_stopped() {
    let lab = Lab::new();
    let cards = Cards::beside(&lab);
    lab.managed_pipeline(TWO, "suites: {own: {n: 1}}");
    lab.edit(
        PIPELINE,
        "python3 -S",
        "[ $CUDA_VISIBLE_DEVICES = 0 ] && python3 -S",
    );
    assert_eq!(
        cards
            .build(&lab)
            .exits(1)
            .complains("replica 2")
            .with_status("failed"),
        ["demo:deploy"]
    );
    assert!(!server_pids(&lab).into_iter().any(is_alive));
}

#[test]
fn a_server_that_gives_each_slot_less_context_than_asked_runs_nothing() {
    let lab = Lab::new();
    lab.managed_pipeline(", context: 4096, slots: 2", "suites: {own: {n: 1}}");
    let giving = |tokens: u64| {
        let props = json!({"default_generation_settings": {"n_ctx": tokens}});
        lab.server.intercept(move |request| {
            (request.path == "/props").then(|| Response::json(200, props.clone()))
        });
    };
    giving(2048);
    lab.mmbt(&["build"]).exits(1).complains("only 2048");
    assert_eq!(lab.server.task_requests().len(), 0);
    giving(4096);
    lab.build();
    verify(&lab);
}

#[test]
fn a_server_that_dies_at_every_cell_is_restarted_five_times_and_no_more() {
    let (lab, cards) = lab_with_a_sick_replica(2);
    lab.edit(PIPELINE, ", {gpus: [1]}", "");
    cards.build(&lab).exits(1).complains("after 5 recoveries");
    assert_eq!(lab.starts().len(), 6);
}

#[test]
fn another_program_that_took_the_server_s_port_is_not_measured() {
    let lab = Lab::new();
    lab.managed_pipeline("", "suites: {own: {n: 1}}");
    let losing = "echo $PPID {port} > draft; mv draft port; until [ -e taken ]; do sleep 0.02; done; false &&";
    lab.edit(PIPELINE, "python3 -S", &format!("{losing} python3 -S"));
    let (gate, build) = (
        Gate::before(&lab, |request| request.is_probe()),
        Background::build(&lab),
    );
    crate::support::wait_until("the port is chosen", || lab.path("port").exists());
    let told = lab.read("port");
    let (keeper, port) = told.trim().split_once(' ').unwrap();
    let relay = format!("exec {} --port {port} > /dev/null", lab.relay());
    let _stranger = Background::start(std::process::Command::new("sh").args(["-c", &relay]));
    gate.wait();
    lab.write("taken", "");
    crate::support::wait_until("the server has ended", || {
        !is_alive(keeper.parse().unwrap())
    });
    gate.open();
    assert_has(
        &reason(&build.finish().exits(1), "demo:warmup"),
        "another program",
    );
    assert_eq!(lab.server.task_requests().len(), 0);
}
