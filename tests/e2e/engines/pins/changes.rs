//! A server that changes during a build, or while nothing is stale.

use super::stand_ins::{StandIn, chats};
use crate::building::kit::*;
use crate::support::Lab;
use crate::support::server::{Request, Response};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// `after` answers from the first request of the second cell on. No request fails.
fn restart_after_one_cell(lab: &Lab, before: StandIn, after: StandIn) {
    let tasks = AtomicUsize::new(0);
    lab.server.intercept(move |request: &Request| {
        tasks.fetch_add(request.is_task().into(), Ordering::SeqCst);
        if tasks.load(Ordering::SeqCst) <= 2 {
            before.respond(request, true)
        } else {
            after.respond(request, true)
        }
    });
}

#[test]
fn no_cell_of_a_server_that_was_restarted_as_another_is_kept() {
    for (server, old, new, said) in [
        (
            StandIn::llama_cpp(),
            "0.800000011920929",
            "0.0",
            "temperature 0.8 to 0",
        ),
        (
            StandIn::vllm(),
            "2b682fa4",
            "00000000",
            "to vllm-0.32.0-00000000",
        ),
        (StandIn::lm_studio(), "1024", "2048", "had 1024"),
    ] {
        let lab = server.lab();
        restart_after_one_cell(&lab, server.clone(), server.with(old, new));
        let build = lab.mmbt(&["build", "--json"]).exits(1).complains(said);
        assert_eq!(cells_with(&build, "run", "built").len(), 1, "{said}");
        let again = lab.mmbt(&["build", "--json"]).exits(1).complains(said);
        assert_eq!(cells_with(&again, "run", "built"), NONE);

        server.start_in(&lab);
        assert_eq!(measured(&lab).len(), 1);
    }
}

#[test]
fn a_configuration_that_only_replies_tell_moves_with_pin() {
    let lab = StandIn::vllm().lab();
    append(&lab, PIPELINE, "warmup: []");
    lab.build();
    StandIn::vllm().with("2b682fa4", "00000000").start_in(&lab);
    lab.mmbt(&["pin"]).exits(0).says("2 measured cells");
    assert_eq!(measured(&lab).len(), 2);
}

#[test]
fn a_fingerprint_that_moves_on_a_hosted_api_is_recorded_and_stops_nothing() {
    let hosted = StandIn::vllm().with("\"vllm\"", "\"a-company\"");
    let lab = hosted.lab();
    restart_after_one_cell(&lab, hosted.clone(), hosted.with("2b682fa4", "00000000"));
    lab.build().complains("system_fingerprint went from");
    assert_eq!(lab.cohort()["raw"], 2);
    assert!(!files_holding(&lab.path("benchmarks"), "vllm-0.32.0-00000000").is_empty());
}

#[test]
fn a_finished_campaign_tells_of_another_model_and_is_silent_without_a_server_or_a_key() {
    let server = StandIn::llama_cpp().with("smol", "q4.gguf");
    let lab = Lab::new();
    lab.edit(PIPELINE, "{name: stand-in}", "{}");
    serve_with(&lab, "api_key_env: KEY");
    server.start_in(&lab);
    let run = |verb| crate::support::Ran::of(lab.command(&[verb]).env("KEY", "hunter2")).exits(0);
    run("build");
    run("build");
    let asked = chats(&lab);

    server.with("q4.gguf", "q8.gguf").start_in(&lab);
    for verb in ["build", "plan"] {
        run(verb)
            .complains("q4.gguf to q8.gguf")
            .complains("mmbt pin demo model");
    }
    let requests = lab.server.requests().len();
    assert!(!lab.mmbt(&["build"]).exits(0).stderr.contains("warning"));
    assert_eq!(
        (lab.server.requests().len(), chats(&lab)),
        (requests, asked)
    );

    let hanging = |request: &Request| Some(Response::usual(request).after(Duration::from_secs(60)));
    lab.server.intercept(hanging);
    let began = Instant::now();
    assert!(!run("build").stderr.contains("warning"));
    assert!(began.elapsed() < Duration::from_secs(8));
}

#[test]
fn an_executable_that_was_replaced_is_named_by_its_versions() {
    let lab = Lab::new();
    lab.write("m.gguf", "weights");
    llama_pipeline(&lab, "{path: m.gguf}", "");
    let version = "[ \"$1\" = --version ] && echo 'version: 9000 (abc)' >&2 && exit\nexec ";
    lab.edit("bin/llama-server", "exec ", version);
    lab.mmbt(&["build"]).exits(0);
    assert!(!lab.mmbt(&["build"]).exits(0).stderr.contains("warning"));

    lab.edit("bin/llama-server", "9000", "9222");
    for verb in ["build", "plan"] {
        let ran = lab.mmbt(&[verb]).exits(0);
        ran.complains("b9000 to b9222")
            .complains("mmbt pin demo runtime");
    }
    assert_eq!(lab.starts().len(), 1);

    std::fs::remove_file(lab.path("bin/llama-server")).unwrap();
    assert!(!lab.mmbt(&["build"]).exits(0).stderr.contains("warning"));
}
