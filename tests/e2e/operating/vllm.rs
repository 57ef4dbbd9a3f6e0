//! vLLM as a managed engine, played by a script and by the errors that its documentation gives.

use super::kit::*;
use super::*;
use crate::support::Ran;
use crate::support::server::{Response, chunk};
use serde_json::json;

fn vllm_lab() -> Lab {
    let lab = Lab::new();
    lab.write("weights/model.safetensors", "weights");
    script(
        &lab,
        "bin/vllm",
        &format!("exec {} \"$@\" \"$VLLM_OWN\"", lab.relay()),
    );
    let serve = "engine: vllm, binary: bin/vllm, context: 4096, slots: 3, env: {VLLM_OWN: given}, \
                 args: [--tool-call-parser, hermes]";
    lab.write(
        PIPELINE,
        format!("model: {{path: weights, name: stand-in}}\nserve: {{{serve}}}\nsuites: {{own: {{n: 1}}}}"),
    );
    lab
}

fn refusal(status: u16, kind: &str, message: &str) -> Response {
    Response::json(
        status,
        json!({"error": {"message": message, "type": kind, "param": null, "code": status}}),
    )
}

#[test]
fn vllm_gets_its_folder_its_name_its_slots_and_a_context_that_is_not_multiplied() {
    let lab = vllm_lab();
    lab.build();
    let (weights, port) = (lab.path("weights"), flag(&lab, "--port"));
    let flags = format!(
        "--served-model-name stand-in --max-num-seqs 3 --host 127.0.0.1 --port {port} --max-model-len 4096 \
         --tool-call-parser hermes given"
    );
    assert_eq!(
        last_arguments(&lab)[..2],
        ["serve", weights.to_str().unwrap()]
    );
    assert_eq!(last_arguments(&lab)[2..].join(" "), flags);
    verify(&lab);
    lab.edit(PIPELINE, "--tool-call-parser", "--max_model_len");
    lab.mmbt(&["plan"]).exits(2).complains("serve.context");
}

#[test]
fn the_pin_is_the_package_that_the_script_imports() {
    let lab = vllm_lab();
    let relay = json!(shlex::split(&lab.relay()).unwrap());
    lab.write(
        "site/vllm/__init__.py",
        format!("import os, sys\nos.execvp('python3', {relay} + sys.argv[1:])\n"),
    );
    lab.write("bin/vllm", "#!/usr/bin/env python3\nimport vllm\n");
    let build = || Ran::of(lab.command(&["build"]).env("PYTHONPATH", lab.path("site")));
    build().exits(0);
    assert_has(&lab.read("pipelines/demo.lock"), "vllm/");
    // The first start left bytecode in the package, which is no change to it.
    lab.edit(PIPELINE, "n: 1", "n: 2");
    build().exits(0);
    append(&lab, "site/vllm/__init__.py", "# patched");
    lab.edit(PIPELINE, "n: 2", "n: 3");
    build().exits(1).complains("runtime differs from its pin");
}

#[test]
fn a_shorter_max_model_len_than_asked_fails_the_deployment() {
    let lab = vllm_lab();
    let models = json!({"data": [{"id": "stand-in", "max_model_len": 1024}]});
    lab.server.intercept(move |request| {
        (request.path == "/v1/models").then(|| Response::json(200, models.clone()))
    });
    lab.mmbt(&["build"]).exits(1).complains("only 1024");
}

#[test]
fn without_a_tool_parser_the_probe_fails_and_names_the_flags() {
    let lab = vllm_lab();
    let message =
        "\"auto\" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set";
    lab.server.intercept(move |request| {
        request.body["tools"]
            .is_array()
            .then(|| refusal(400, "BadRequestError", message))
    });
    let build = lab.mmbt(&["build", "--json"]).exits(1);
    assert_has(&reason(&build, "demo:warmup"), message);
    assert_eq!(build.ids("run", "skipped").len(), 1);
}

#[test]
fn an_overflow_is_the_model_s_result_and_a_dead_engine_is_not() {
    let (lab, once) = (vllm_lab(), std::sync::Once::new());
    lab.server.intercept(move |request| {
        let mut response = model::is_cell(request).then(|| {
            refusal(
                400,
                "BadRequestError",
                "This model's maximum context length is 4096 tokens. However, you requested 5000.",
            )
        })?;
        once.call_once(|| {
            let dead =
                json!({"error": {"message": "EngineCore encountered an issue.", "code": 500}});
            response = Response::stream(&[chunk(json!({"content": "I"}), None), dead]);
        });
        Some(response)
    });
    lab.build();
    assert_eq!(ending(&lab, "hello"), "fail context_full");
    assert_eq!(lab.cohort()["excluded_attempts"], 1);
    verify(&lab);
}
