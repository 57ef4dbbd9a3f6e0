//! Each kind of server is pinned by all that it tells, and by nothing that a restart moves.

use super::LOCK;
use super::stand_ins::{StandIn, chats};
use crate::building::kit::*;
use crate::support::Lab;
use crate::support::server::Response;
use serde_json::json;

/// `restarted` is the same server, and each of `changes` turns it into another.
fn check(server: &StandIn, restarted: &StandIn, pinned: &[&str], changes: &[[&str; 3]]) {
    let lab = server.lab();
    lab.build();
    let lock = lab.read(LOCK);
    for words in pinned {
        assert_has(&lock, words);
    }
    for private in ["/srv", "hunter2", "56861"] {
        assert!(files_holding(&lab.root, private).is_empty(), "{private}");
    }
    assert_eq!(
        lab.scorecard()["context"],
        json!({"tokens": 1024, "source": "server"})
    );

    restarted.start_in(&lab);
    assert!(!lab.build().stderr.contains("differs"));
    lab.mmbt(&["pin"]).exits(0).says("0 measured cells");
    assert_eq!(lab.read(LOCK), lock);

    let asked = chats(&lab);
    for [old, new, said] in changes {
        server.with(old, new).start_in(&lab);
        lab.build().complains(said).complains("mmbt pin demo");
    }
    assert_eq!(chats(&lab), asked);

    lab.edit(PIPELINE, "n: 2", "n: 3");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("differs from its pin");
    assert_eq!(lab.server.task_requests().len(), 4);
    lab.mmbt(&["pin"]).exits(0).says("2 measured cells");
    assert_eq!(measured(&lab).len(), 3);
    lab.mmbt(&["verify", "--strict", "demo"]).exits(0);
}

#[test]
fn llama_cpp() {
    let server = StandIn::llama_cpp();
    check(
        &server,
        &server.with("4294967295", "17").with("coqo7j", "other"),
        &["model.gguf", "temperature: 0.8\n", "b1-3c585b3"],
        &[
            ["b1-3c585b3", "b9222", "build b1-3c585b3 to b9222"],
            ["/srv/model", "/srv/q4", "file model.gguf to q4.gguf"],
            ["/srv/model", "/srv/run2/model", "another folder"],
            ["To call a tool", "Call it", "chat_template"],
            ["0.800000011920929", "0.0", "temperature 0.8 to 0;"],
        ],
    );
}

#[test]
fn a_router_of_llama_cpp() {
    let server = StandIn::router();
    check(
        &server,
        &server.with("56861", "40000"),
        &["model.gguf", "n_params", "top_k: 40"],
        &[["/srv/model", "/srv/q4", "file model.gguf to q4.gguf"]],
    );
}

#[test]
fn ollama() {
    let server = StandIn::ollama();
    check(
        &server,
        &server.with("2026-12-31", "2027-01-01"),
        &["sha256:1b6e50b7f0ae", "Q8_0", "0.24.0", "num_ctx: 1024"],
        &[
            ["0.24.0", "0.33.0", "version 0.24.0 to 0.33.0"],
            ["Q8_0", "Q4_K_M", "quantization Q8_0 to Q4_K_M"],
            [
                "sha256-1b6e",
                "sha256-ffff",
                "weights 1b6e50b7f0ae to ffff50b7f0ae",
            ],
        ],
    );
}

#[test]
fn vllm() {
    let server = StandIn::vllm();
    check(
        &server,
        &server
            .with("31 Dec 2026", "1 Jan 2027")
            .with("906084fe", "0"),
        &["smol360", "server_version: 0.32.0", "vllm-0.32.0-2b682fa4"],
        &[
            ["/srv/smol360", "/srv/other/smol360", "another folder"],
            ["<|user|>", "[INST]", "template"],
            ["0.32.0", "0.36.0", "0.32.0 to 0.36.0"],
        ],
    );
}

#[test]
fn sglang() {
    let server = StandIn::sglang();
    check(
        &server,
        &server.with("4711", "815").with("30000", "30001"),
        &["SGLang", "1.0.1", "tools.jinja"],
        &[
            [
                "\"default\"",
                "\"step-9\"",
                "weight_version default to step-9",
            ],
            ["null", "\"fp8\"", "quantization unset to fp8"],
        ],
    );
}

#[test]
fn lm_studio() {
    let server = StandIn::lm_studio();
    check(
        &server,
        &server,
        &["LM Studio", "270590880"],
        &[["Q4_K_M", "Q8_0", "quantization Q4_K_M to Q8_0"]],
    );
}

#[test]
fn a_context_that_is_told_late_is_known_before_the_first_cell_and_published() {
    for server in [StandIn::ollama(), StandIn::lm_studio(), StandIn::router()] {
        let lab = server.lab();
        append(&lab, PIPELINE, "warmup: []");
        serve_with(&lab, "context: 32768");
        lab.mmbt(&["build"]).exits(1).complains("only 1024");
        assert!(lab.server.task_requests().is_empty());

        lab.edit(PIPELINE, "32768", "900");
        lab.build();
        assert_eq!(lab.scorecard()["setup"]["context"], 1024);
        let page = lab.read("benchmarks/demo/scorecard.md");
        assert_has(&page, "| context per slot | 1024 |");
    }
}

#[test]
fn a_model_that_is_not_listed_is_pinned_by_its_name_and_its_context_is_the_author_s_word() {
    for (status, list) in [
        (200, json!({"data": []})),
        (404, json!({})),
        (200, json!({"data": [{"id": "another"}]})),
    ] {
        let lab = Lab::new();
        serve_with(&lab, "context: 4096");
        lab.server.intercept(move |request| {
            let is_list = request.path == "/v1/models";
            is_list.then(|| Response::json(status, list.clone()))
        });
        lab.build();
        assert_eq!(lab.cohort()["raw"], 2);
        assert!(!lab.build().stderr.contains("warning"));
        assert_eq!(lab.scorecard()["context"]["source"], "author");
        assert_has(
            &lab.read("benchmarks/demo/scorecard.md"),
            "the author's word",
        );
    }

    let lab = Lab::new();
    lab.edit(PIPELINE, "stand-in", "stand-on");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("does not list the model `stand-on`");
    lab.edit(PIPELINE, "stand-on", "stand-in");
    assert_eq!(measured(&lab).len(), 2);
}
