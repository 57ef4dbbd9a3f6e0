//! Makes the projects under `tests/stored/`. Run these once for a release, and never for an earlier one.

use super::kit::*;
use super::namespaces::in_namespaces;
use super::stored::{CHECKOUT, HOST, measurement_keys};
use crate::operating::model;
use crate::publishing::fixtures::{copy, remove};
use crate::support::Lab;
use crate::support::server::{Request, Response, Server, chunk};
use crate::tasks::harbor::fixtures::{IS_BLUE, Port, tests};
use crate::tasks::images::Image;
use serde_json::{Value as Json, json};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

/// Lets `fill` build a project at a neutral path on a neutral host, and stores it with its keys.
fn store(test: &str, suffix: &str, fill: impl FnOnce(Lab) -> Lab) {
    in_namespaces(test, || {
        nix::unistd::sethostname(HOST).unwrap();
        let outer = tempfile::Builder::new()
            .prefix(HOST)
            .rand_bytes(0)
            .tempdir_in("/tmp")
            .unwrap();
        let lab = fill(Lab {
            root: outer.path().join("project"),
            outer,
            server: Server::start(),
        });
        remove(&lab, "cache");

        let name = format!("{}{suffix}", env!("CARGO_PKG_VERSION"));
        let fixture = Path::new(CHECKOUT).join("tests/stored").join(&name);
        let _ = std::fs::remove_dir_all(&fixture);
        copy(&lab.root, &fixture);
        std::fs::write(
            format!("{CHECKOUT}/tests/e2e/faults/keys-{name}.txt"),
            measurement_keys(&lab),
        )
        .unwrap();
    });
}

/// llama.cpp and an endpoint, with a correction, a claim and a comparison.
fn write_narrow_project(lab: &Lab) {
    lab.task(
        "own/copy",
        "bash ./copy.sh",
        "{run: cmp answer.txt $MMBT_KEY/colour}",
    );
    script(
        lab,
        "rules/suites/own/copy/input/copy.sh",
        "cp /data/colour answer.txt",
    );
    lab.write(
        "rules/suites/own/copy/task.yaml",
        "mounts: {/data: mounts/data}\nlimits: {turns: 9}\n",
    );
    for folder in ["key", "mounts/data"].iter() {
        lab.write(&format!("rules/suites/own/copy/{folder}/colour"), "blue");
    }
    // The stand-in does what the first message says.
    lab.task("own/navy", "Do as you were told.", BLUE);
    lab.write("rules/suites/own/navy/system.md", "write answer.txt navy");
    lab.write(
        "rules/corrections/shades/correction.yaml",
        "task: own/navy\nreason: Navy is a blue.\n",
    );
    lab.write(
        "rules/corrections/shades/grade.yaml",
        "checks: [{file: answer.txt, contains: navy}]\n",
    );
    let figures = "evidence: [scorecard.json], figures: {suites/own/cohorts/n=2/corrected: 4}";
    lab.write(
        "claims.yaml",
        format!("claims: [{{id: local.score, campaign: local, text: 4 cells pass., {figures}}}]\n"),
    );

    lab.write("model.gguf", "weights\n");
    lab.write("tools.jinja", "template\n");
    // The relay's own path and port stay outside, so that the runtime's pin is the same every time.
    script(
        lab,
        "bin/llama-server",
        r#"exec "$(dirname "$0")/../../relay" "$@""#,
    );
    script(lab, "../relay", &format!("exec {} \"$@\"", lab.relay()));
    let shared = "suites: {own: {n: 2}}\ncorrections: [shades]\n";
    let local = "\
model: {path: model.gguf}
serve: {engine: llama.cpp, binary: bin/llama-server, context: 4096, args: [--chat-template-file, tools.jinja], files: [tools.jinja]}
sampling: {temperature: 0.6, top_p: 0.95, extra: {mirostat: 0}}
production: {stop: 'true', start: 'true', checks: [{run: 'true'}]}
";
    lab.write("pipelines/local.yaml", format!("{local}{shared}"));
    let remote = format!(
        "model: {{name: stand-in}}\nserve: {{engine: endpoint, urls: [{}]}}\n",
        lab.server.url()
    );
    lab.write("pipelines/remote.yaml", remote + shared);
    lab.write("pipelines/both.yaml", "compare: {arms: [local, remote]}\n");
}

#[test]
#[ignore = "it is no check: it replaces a fixture of this version"]
fn make_the_narrow_fixture() {
    store("make_the_narrow_fixture", "", |lab| {
        write_narrow_project(&lab);
        lab.mmbt(&["freeze", "both"]).exits(0);
        let is_first = AtomicBool::new(true);
        lab.server.intercept(move |request| {
            let fails = request.is_task() && is_first.swap(false, Ordering::SeqCst);
            fails.then(|| Response::stream(&[chunk(json!({"content": "I"}), Some("abort"))]))
        });
        lab.mmbt(&["build", "local"]).exits(0);
        lab.mmbt(&[
            "invalidate",
            "local",
            "own/navy/2",
            "--reason",
            "A fan failed.",
        ])
        .exits(0);
        lab.build();
        lab
    });
}

/// `command`, with `prepare`, speed, every sampling field and kind of check, a gate and a task that builds on another.
fn write_command_campaign(lab: &Lab) {
    lab.task("chain/base", WRITE_BLUE, BLUE);
    lab.write(
        "rules/suites/chain/base/task.yaml",
        "gate: [{file: answer.txt}]\nnetwork: true\nprograms: [cat]\n",
    );
    lab.task(
        "chain/next",
        "bash cp /base/answer.txt .",
        "{grader: sh $MMBT_KEY/grade.sh, timeout_s: 60}",
    );
    lab.write(
        "rules/suites/chain/next/key/grade.sh",
        ". $MMBT_LIB/say.sh\ngrep -q blue answer.txt && say pass || say fail\n",
    );
    lab.write(
        "rules/suites/chain/_lib/say.sh",
        "say() { echo \"{\\\"verdict\\\": \\\"$1\\\"}\"; }\n",
    );
    lab.write(
        "rules/suites/chain/next/task.yaml",
        "builds_on: {task: base, at: /base, needs: [answer.txt]}\n",
    );
    lab.write("rules/suites/chain/papers/prompt.md", WRITE_BLUE);
    lab.write("rules/suites/chain/papers/rubric.md", "Is it clear?");
    let checks = "\
shipped: [{file: answer.txt}]
checks:
  - {file: answer.txt, contains: blue, max_words: 3}
  - {each: 'prs/pr-*', count: 2, has: [review.md]}
  - {workbook: model.xlsx, min_formulas: 1}
  - {deck: deck.pptx, min_slides: 1, max_slides: 9}
  - {pdf: memo.pdf, min_pages: 1, max_pages: 9}
  - {completion_tag: .}
  - {run: test -s answer.txt, timeout_s: 60}
";
    lab.write("rules/suites/chain/papers/grade.yaml", checks);

    lab.write("model/source.bin", "weights\n");
    lab.write("model/prepare.sh", "cp \"$1\" \"$2\"\n");
    let pipeline = "\
title: Everything at once
question: Does it still open?
model:
  path: model/source.bin
  name: stand-in
  prepare: {command: 'sh model/prepare.sh {model} {output}', inputs: [model/prepare.sh], output: cache/made.bin}
serve:
  engine: command
  command: ../relay --model {model} --port {port}
  context: 8192
  env: {SOME_KERNEL: 'on'}
sampling:
  seed: 7
  temperature: 0.7
  top_p: 0.9
  top_k: 20
  min_p: 0.05
  presence_penalty: 1.5
  frequency_penalty: 0.25
  reasoning_effort: low
  chat_template_kwargs: {enable_thinking: false}
  extra: {repeat_penalty: 1.1, word: no, octal: 010}
limits: {turns: 20, wall_s: 600, tokens: 5000, reply_tokens: 1000, command_s: 60, repeats: 5, idle_turns: 9}
warmup: [chat, tools, recall, concurrency, restart]
bench: {prompt_tokens: [50], concurrency: [2], batch_prompt_tokens: 40, output_tokens: 8, repeats: 1}
topology:
  rule: {concurrency: 2, prompt_tokens: 50, output_tokens: 8, repeats: 1}
  candidates: {one: {slots: 1}, two: {slots: 2, args: [--split, 2]}}
suites: {chain: {n: 1}}
";
    lab.write("pipelines/command.yaml", pipeline);
}

/// vLLM, with its cells in a container.
fn write_vllm_campaign(lab: &Lab, image: &str) {
    lab.task(
        "boxed/hello",
        "bash echo blue >answer.txt",
        "{run: grep -q blue answer.txt}",
    );
    lab.write("weights/model.safetensors", "weights\n");
    lab.write("weights/config.json", "{}\n");
    script(
        lab,
        "bin/vllm",
        r#"exec "$(dirname "$0")/../../relay" "$@""#,
    );
    let serve = "{engine: vllm, binary: bin/vllm, slots: 2, args: [--tool-call-parser, hermes]}";
    let sandbox = format!("{{docker: '{image}', memory_mb: 512, processes: 64}}");
    lab.write(
        "pipelines/vllm.yaml",
        format!("model: {{path: weights, name: stand-in}}\nserve: {serve}\nsandbox: {sandbox}\nsuites: {{boxed: {{n: 1}}}}\n"),
    );
}

fn write_endpoint_campaign(lab: &Lab, name: &str, rest: &str) {
    let serve = format!("{{engine: endpoint, urls: [{}]}}", lab.server.url());
    lab.write(
        &format!("pipelines/{name}.yaml"),
        format!("model: {{name: stand-in}}\nserve: {serve}\n{rest}\n"),
    );
}

fn write_harbor_campaign(lab: &Lab, image: &str) {
    let settings = "\
[agent]
timeout_sec = 300
[verifier]
timeout_sec = 100
env = { STRICT = \"yes\" }
[environment]
network_mode = \"no-network\"
cpus = 1
memory_mb = 512
env = { SKY = \"blue\" }
";
    lab.write("rules/suites/port/sky/task.toml", settings);
    lab.write(
        "rules/suites/port/sky/instruction.md",
        "bash echo $SKY >answer.txt",
    );
    lab.write(
        "rules/suites/port/sky/environment/Dockerfile",
        format!("FROM {image}\nWORKDIR /app\n"),
    );
    lab.write("rules/suites/port/sky/tests/test.sh", tests(IS_BLUE));
    write_endpoint_campaign(lab, "harbor", "suites: {port: {n: 1}}");
}

/// A task for each way in which a server can mislead, and `sound`, which meets none.
fn write_faulty_campaign(lab: &Lab) {
    for task in [
        "busy", "cached", "filter", "half", "no-call", "other", "shared", "sound", "tag", "twice",
    ] {
        let step = if task == "cached" {
            format!("bash seq 900\n{WRITE_BLUE}")
        } else {
            WRITE_BLUE.to_owned()
        };
        lab.task(&format!("odd/{task}"), &format!("{task}\n{step}"), BLUE);
    }
    write_endpoint_campaign(
        lab,
        "faulty",
        "limits: {reply_tokens: 500}\nsuites: {odd: {n: 1}}",
    );
}

fn misleading_reply(request: &Request, was_busy: &AtomicBool) -> Option<Response> {
    let call = |name: &str, arguments: Json| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        chunk(
            json!({"tool_calls": [{"index": 0, "id": "a", "function": function}]}),
            None,
        )
    };
    let write = |content: &str| {
        call(
            "write_file",
            json!({"path": "answer.txt", "content": content}),
        )
    };
    let finish = |reason: &str| chunk(json!({}), Some(reason));
    let usage = |usage: Json| json!({"choices": [], "usage": usage});
    let text = |text: &str| chunk(json!({"content": text}), None);
    let chunks = match (request.prompt().lines().next()?, request.turn()) {
        ("busy", 1) if !was_busy.swap(true, Ordering::SeqCst) => {
            return Some(Response::json(429, json!({"error": "slow down"})));
        }
        ("shared", 0) => {
            return Some(Response::json(
                500,
                json!({"error": {"message": "Context size has been exceeded."}}),
            ));
        }
        ("cached", 0) => {
            vec![
                call("bash", json!({"command": "seq 900"})),
                finish("tool_calls"),
                usage(json!({"prompt_tokens": 1700})),
            ]
        }
        ("cached", 1) => {
            let counts =
                json!({"prompt_tokens": 40, "prompt_tokens_details": {"cached_tokens": 3710}});
            vec![write("blue"), finish("tool_calls"), usage(counts)]
        }
        ("filter", 0) => vec![text("I"), finish("content_filter")],
        ("half", 0) => vec![
            write("bl"),
            finish("tool_calls"),
            usage(json!({"completion_tokens": 500})),
        ],
        ("no-call", 0) => vec![finish("tool_calls")],
        ("other", 0) => {
            let mut first = write("blue");
            first["model"] = json!("other-70b");
            vec![first, finish("tool_calls")]
        }
        ("tag", 0) => vec![
            text(r#"<tool_call>{"name": "done", "arguments": {}}</tool_call>"#),
            finish("stop"),
        ],
        ("twice", 0) => {
            let append = call("bash", json!({"command": "echo x >>log"}));
            vec![append.clone(), append, finish("tool_calls")]
        }
        _ => return None,
    };
    Some(Response::stream(&chunks))
}

/// All that an endpoint can tell of itself.
pub fn telling_reply(request: &Request) -> Option<Response> {
    let meta = json!({"n_params": 7, "size": 9, "n_vocab": 11, "n_embd": 13});
    let told = match request.path.as_str() {
        "/v1/models" => json!({"data": [{"id": "stand-in", "root": "org/stand-in", "meta": meta}]}),
        "/props" => {
            json!({"build_info": "b1", "chat_template": "t", "default_generation_settings": {"n_ctx": 8192}})
        }
        "/api/tags" => json!({"models": [{"name": "stand-in", "digest": "abc123"}]}),
        "/api/version" => json!({"version": "1.2.3"}),
        _ => return None,
    };
    Some(Response::json(200, told))
}

#[test]
#[ignore = "it is no check: it replaces a fixture of this version"]
fn make_the_wide_fixture() {
    store("make_the_wide_fixture", "-wide", |lab| {
        let base = Image::new("docker", &lab).unwrap();
        script(&lab, "../relay", &format!("exec {} \"$@\"", lab.relay()));
        write_command_campaign(&lab);
        write_vllm_campaign(&lab, &base.tag);
        write_harbor_campaign(&lab, &base.tag);
        write_faulty_campaign(&lab);
        let was_busy = AtomicBool::new(false);
        lab.server.intercept(move |request| {
            telling_reply(request)
                .or_else(|| misleading_reply(request, &was_busy))
                .or_else(|| model::capable(request))
        });
        lab.mmbt(&["freeze", "command"]).exits(0);
        lab.mmbt(&["freeze", "harbor"]).exits(0);
        lab.build();
        // It removes the images, as a stranger lacks them.
        let mut port = Port { base, lab };
        std::mem::replace(&mut port.lab, Lab::empty())
    });
}
