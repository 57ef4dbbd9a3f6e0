//! Starting, probing, sharing out, restarting and stopping servers.

use super::kit::*;
use crate::support::server::{Request, Response, Server};
use crate::support::{Lab, Ran, is_alive, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

const SECRET: &str = "sk-made-up-for-this-test";

fn pids(lab: &Lab) -> Vec<u64> {
    lab.starts()
        .iter()
        .map(|start| start["pid"].as_u64().unwrap())
        .collect()
}

fn probes(lab: &Lab) -> usize {
    lab.server
        .requests()
        .iter()
        .filter(|request| request.is_probe())
        .count()
}

fn command_pipeline(lab: &Lab, command: &str, serve: &str) {
    let serve = format!(
        "serve: {{engine: command, command: {}{serve}}}",
        json!(command)
    );
    lab.write(
        PIPELINE,
        format!("model: {{name: stand-in}}\n{serve}\nsuites: {{own: {{n: 2}}}}\n"),
    );
}

#[test]
fn llama_server_gets_its_model_a_loopback_port_a_context_for_each_slot_and_the_arguments() {
    let lab = Lab::new();
    lab.write("m.gguf", "weights");
    let serve =
        ", context: 4096, slots: 3, args: [--flash-attn, on], operational_args: [--timeout, 99]";
    llama_pipeline(&lab, "{path: m.gguf}", serve);
    lab.mmbt(&["plan"]).exits(0).says("--ctx-size 12288");
    lab.build();
    let flags = [
        "--host",
        "--ctx-size",
        "--parallel",
        "--flash-attn",
        "--timeout",
    ]
    .map(|name| flag(&lab, name));
    assert_eq!(flags, ["127.0.0.1", "12288", "3", "on", "99"]);
    assert_eq!(
        std::fs::read_to_string(flag(&lab, "--model")).unwrap(),
        "weights"
    );
    assert!(last_arguments(&lab).contains(&"--jinja".to_owned()));

    lab.edit(PIPELINE, "--timeout", "--port");
    lab.mmbt(&["build"]).exits(2).complains("--port");
}

#[test]
fn arguments_their_files_and_the_context_rerun_cells_but_operational_arguments_do_not() {
    let lab = Lab::new();
    lab.write("tools.jinja", "one");
    let serve = ", context: 4096, args: [--a, 1], operational_args: [--b, 1], files: [tools.jinja]";
    lab.managed_pipeline(serve, "suites: {own: {n: 1}}");
    lab.build();
    for (file, old, new, stale_by) in [
        (PIPELINE, "--b, 1", "--b, 2", None),
        (PIPELINE, "--a, 1", "--a, 2", Some("serve.args")),
        (PIPELINE, "context: 4096", "context: 2048", Some("context")),
        ("tools.jinja", "one", "two", Some("tools.jinja")),
    ] {
        lab.edit(file, old, new);
        let plan = lab.mmbt(&["plan", "--json"]).exits(0);
        assert_eq!(
            plan.ids("run", "stale").len(),
            stale_by.iter().len(),
            "{new}"
        );
        assert_has(
            &reason(&plan, "demo:run/own/hello/1"),
            stale_by.unwrap_or_default(),
        );
        lab.edit(file, new, old);
    }
}

#[test]
fn a_server_starts_only_for_stale_cells_is_probed_each_time_and_leaves_only_its_log() {
    let lab = Lab::new();
    lab.managed_pipeline("", "suites: {own: {n: 1}}");
    lab.build();
    let probes_of_one_start = probes(&lab);
    lab.edit(GRADER, "blue", "blu");
    lab.build();
    assert_eq!(pids(&lab).len(), 1);
    lab.edit(PIPELINE, "n: 1", "n: 2");
    lab.mmbt(&["build", "--no-measure"])
        .exits(1)
        .complains("--no-measure");
    assert_eq!(pids(&lab).len(), 1);
    assert_eq!(measured(&lab), ["hello/2"]);
    assert_eq!(probes(&lab), 2 * probes_of_one_start);
    assert!(!pids(&lab).into_iter().any(is_alive));
    assert_eq!(
        files_holding(&lab.path("benchmarks"), "relay is listening").len(),
        2
    );
}

#[test]
fn a_server_that_ends_or_never_gets_ready_fails_with_the_tail_of_its_log() {
    let (lab, hang) = (Lab::new(), unique_sleep());
    command_pipeline(
        &lab,
        "seq 500; echo out of $((6*7)) GB >&2; exit 3 # {port}",
        "",
    );
    let build = lab
        .mmbt(&["build", "--json"])
        .exits(1)
        .complains("out of 42 GB");
    assert_eq!(build.with_status("failed"), ["demo:deploy"]);
    assert_eq!(build.ids("run", "skipped").len(), 2);
    command_pipeline(
        &lab,
        &format!("echo loading $((6*7)); {hang} # {{port}}"),
        ", startup_s: 2",
    );
    lab.mmbt(&["build"])
        .exits(1)
        .complains("not ready")
        .complains("loading 42");
    assert!(!is_running(&hang));
}

#[test]
fn a_server_s_port_is_none_that_the_kernel_could_give_another_program_while_it_loads() {
    let range = std::fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").unwrap();
    let ends: Vec<u16> = range
        .split_whitespace()
        .map(|end| end.parse().unwrap())
        .collect();
    if ends == [1024, u16::MAX] {
        return crate::tasks::images::skip("this kernel hands out every port");
    }
    let lab = Lab::new();
    lab.managed_pipeline("", "suites: {own: {n: 1}}");
    lab.build();
    let port: u16 = flag(&lab, "--port").parse().unwrap();
    assert!(
        !(ends[0]..=ends[1]).contains(&port),
        "{port} is within {range}"
    );
}

#[test]
fn a_server_that_fails_a_probe_runs_no_cell_and_is_stopped() {
    type Flaw = fn(&Request) -> Option<Response>;
    let flaws: [(&str, Flaw); 3] = [
        ("`chat` probe", |request| {
            request.body["tools"]
                .is_null()
                .then(|| Response::text(request, " "))
        }),
        ("`tools` probe", |request| {
            Some(Response::text(
                request,
                r#"write_file("out.txt", "banana")"#,
            ))
        }),
        ("tool's result", |request| {
            (request.turn() == 1).then(|| Response::text(request, ""))
        }),
    ];
    for (complaint, flaw) in flaws {
        let lab = Lab::new();
        lab.managed_pipeline("", "suites: {own: {n: 1}}");
        lab.server
            .intercept(move |request| request.is_probe().then(|| flaw(request)).flatten());
        let build = lab.mmbt(&["build", "--json"]).exits(1).complains(complaint);
        assert_eq!(build.with_status("failed"), ["demo:warmup"]);
        assert_eq!(lab.server.task_requests().len(), 0);
        assert!(!pids(&lab).into_iter().any(is_alive));
    }
}

#[test]
fn only_the_probes_that_the_pipeline_names_are_made() {
    let lab = Lab::new();
    append(&lab, PIPELINE, "warmup: [chat]");
    lab.build();
    assert_eq!(probes(&lab), 1);
    lab.edit(PIPELINE, "[chat]", "[chat, tools]");
    assert_eq!(measured(&lab), NONE);
}

#[test]
fn an_endpoint_that_is_not_ready_or_lacks_the_model_says_what_to_do() {
    let lab = Lab::new();
    lab.edit(PIPELINE, "stand-in", "stand-im");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("stand-im")
        .complains("stand-in");
    lab.edit(PIPELINE, "stand-im", "stand-in");
    lab.server
        .intercept(|_| Some(Response::json(503, json!({"error": "Loading model"}))));
    lab.mmbt(&["build"])
        .exits(1)
        .complains("Loading model")
        .complains("serve.urls");
}

#[test]
fn every_slot_of_every_endpoint_is_filled_and_no_more() {
    let (lab, other) = (Lab::new(), Server::start());
    lab.pipeline("suites: {own: {n: 9}}");
    serve_with(&lab, "slots: 2");
    lab.edit(PIPELINE, "urls: [", &format!("urls: [{}, ", other.url()));
    let (gate, first) = (Gate::before(&lab, Request::is_task), lab.server.clone());
    other.intercept(move |request| {
        wait_until("the first server is full", || {
            !request.is_task() || first.task_requests().len() >= 2
        });
        None
    });
    let build = Background::build(&lab);
    wait_until("the free server has done the rest", || {
        other.task_requests().len() >= 2 * 7 || build.has_ended()
    });
    assert_eq!(lab.server.task_requests().len(), 2);
    gate.open();
    build.finish().exits(0);
    assert_eq!(lab.cohort()["raw"], 9);
}

#[test]
fn a_dead_server_is_restarted_once_and_probed_again_and_its_cut_cells_are_tried_again() {
    let lab = Lab::new();
    lab.managed_pipeline(", slots: 2", "suites: {own: {n: 3}}\nwarmup: [chat]");
    let (gate, build) = (
        Gate::before(&lab, Request::is_task),
        Background::build(&lab),
    );
    wait_until("both slots are busy", || {
        lab.server.task_requests().len() == 2
    });
    kill(Pid::from_raw(pids(&lab)[0] as i32), Signal::SIGKILL).unwrap();
    wait_until("the server is dead", || !is_alive(pids(&lab)[0]));
    gate.open();
    build.finish().exits(0).complains("started again");
    assert_eq!([pids(&lab).len(), probes(&lab)], [2, 2]);
    assert_eq!(
        [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
        [3, 2]
    );
    assert!(!pids(&lab).into_iter().any(is_alive));
}

#[test]
fn a_server_that_cannot_be_restarted_ends_the_build_and_keeps_the_finished_cells() {
    let lab = Lab::new();
    command_pipeline(
        &lab,
        &format!("mkdir once && exec {} --port {{port}}", lab.relay()),
        "",
    );
    lab.edit(PIPELINE, "{n: 2}}", "{n: 40}}\nsampling: {seed: 0}");
    let (gate, build) = (Gate::before_replicate(&lab, 2), Background::build(&lab));
    gate.wait();
    kill(Pid::from_raw(pids(&lab)[0] as i32), Signal::SIGKILL).unwrap();
    let build = build.finish().exits(1).complains("File exists");
    assert_eq!(cells_with(&build, "grade", "built"), ["hello/1"]);
    assert!(build.stderr.lines().count() < 60, "{}", build.stderr);
}

#[test]
fn a_key_reaches_the_server_and_no_file_or_screen_even_when_it_is_echoed() {
    let lab = Lab::new();
    let command = format!("echo key is $SERVER_KEY; {} --port {{port}}", lab.relay());
    command_pipeline(&lab, &command, ", api_key_env: SERVER_KEY");
    lab.mmbt(&["build"]).exits(1).complains("SERVER_KEY");
    let has_failed = std::sync::atomic::AtomicBool::new(false);
    lab.server.intercept(
        move |request| match request.is_task() && request.turn() == 0 {
            true if has_failed.swap(true, std::sync::atomic::Ordering::SeqCst) => {
                Some(Response::text(request, &format!("The key is {SECRET}.")))
            }
            true => Some(Response::json(
                500,
                json!({"error": format!("bad key {SECRET}")}),
            )),
            false => None,
        },
    );
    let build = Ran::of(lab.command(&["build", "--json"]).env("SERVER_KEY", SECRET)).exits(0);
    assert!(
        lab.server
            .requests()
            .iter()
            .all(|it| it.headers["authorization"] == format!("Bearer {SECRET}"))
    );
    assert!(!(build.stdout + &build.stderr).contains(SECRET));
    assert_eq!(
        files_holding(lab.outer.path(), SECRET),
        Vec::<std::path::PathBuf>::new()
    );
}

#[test]
fn a_key_typed_into_a_pipeline_is_refused_or_kept_out_of_all_that_is_published() {
    let lab = Lab::new();
    lab.edit(PIPELINE, "http://", &format!("http://user:{SECRET}@"));
    assert!(!lab.mmbt(&["build"]).exits(2).stderr.contains(SECRET));
    lab.managed_pipeline(
        &format!(", args: [--api-key, {SECRET}]"),
        "suites: {own: {n: 1}}",
    );
    assert!(
        !lab.mmbt(&["build"])
            .exits(2)
            .complains("operational_args")
            .stderr
            .contains(SECRET)
    );
    lab.edit(PIPELINE, " args:", " operational_args:");
    assert!(!lab.mmbt(&["plan"]).exits(0).stdout.contains(SECRET));
    lab.build();
    assert_eq!(flag(&lab, "--api-key"), SECRET);
    assert_eq!(files_holding(&lab.root, SECRET), [lab.path(PIPELINE)]);
}

#[test]
fn a_server_that_is_healthy_but_silent_is_restarted() {
    let lab = Lab::new();
    lab.managed_pipeline(", silence_s: 2", "suites: {own: {n: 1}}\nwarmup: []");
    let record = lab.outer.path().join("starts");
    lab.server.intercept(move |request| {
        let is_stuck = request.body.is_object()
            && std::fs::read_to_string(&record).unwrap().lines().count() == 1;
        is_stuck.then(|| Response::usual(request).after(std::time::Duration::from_secs(60)))
    });
    lab.build().complains("silent");
    assert_eq!(pids(&lab).len(), 2);
    assert_eq!(
        [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
        [1, 1]
    );
}

#[test]
fn a_server_that_ignores_sigterm_is_gone_all_the_same() {
    let lab = Lab::new();
    command_pipeline(
        &lab,
        &format!("trap '' TERM; {} --port {{port}}", lab.relay()),
        "",
    );
    lab.build();
    assert!(!is_alive(pids(&lab)[0]));
}
