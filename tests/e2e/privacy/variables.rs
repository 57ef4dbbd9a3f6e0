//! An exported variable reaches a server only if it cannot mix two kinds of cell in one scorecard.

use super::*;
use std::collections::HashMap;

/// A server that writes down its variables.
fn recording_server(lab: &Lab) {
    script(
        lab,
        "bin/server",
        &format!("env > seen\nexec {} \"$@\"", lab.relay()),
    );
}

fn seen(lab: &Lab) -> HashMap<String, String> {
    let text = lab.read("seen");
    text.lines()
        .filter_map(|line| line.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

#[test]
fn a_variable_that_can_change_an_answer_is_kept_from_every_engine() {
    let settings = [
        ("VLLM_BATCH_INVARIANT", "1"),
        ("GGML_CUDA_FORCE_MMQ", "1"),
        ("LLAMA_ARG_CACHE_TYPE_K", "q4_0"),
        ("OLLAMA_KV_CACHE_TYPE", "q4_0"),
        ("NVIDIA_TF32_OVERRIDE", "0"),
        ("MY_TEMPERATURE", "2"),
        ("USE_KV_CACHE", "0"),
    ];
    let needs = [
        ("LD_LIBRARY_PATH", "/opt/lib"),
        ("CUDA_HOME", "/opt/cuda"),
        ("VLLM_CACHE_ROOT", "/opt/cache"),
        ("HF_HOME", "/opt/hub"),
        ("VLLM_API_KEY", "4c1d-77aa"),
        ("CUDA_VISIBLE_DEVICES", "1"),
        ("MY_SCRATCH", "fast"),
    ];
    for engine in [
        "llama.cpp, binary: bin/server",
        "vllm, binary: bin/server",
        "command, command: 'bin/server --port {port}'",
    ] {
        let lab = Lab::new();
        recording_server(&lab);
        lab.write("model.gguf", "weights");
        let serve = format!(
            "serve: {{engine: {engine}, operational_env: [MY_SCRATCH], env: {{KEYED: 'yes'}}}}"
        );
        lab.write(
            PIPELINE,
            format!(
                "model: {{path: model.gguf, name: stand-in}}\n{serve}\nsuites: {{own: {{n: 1}}}}\n"
            ),
        );
        lab.build();
        lab.edit(PIPELINE, "n: 1", "n: 2");

        let build = build_with(&lab, &[settings, needs].concat())
            .exits(0)
            .complains("VLLM_BATCH_INVARIANT");

        assert_eq!(cells_with(&build, "run", "built"), ["hello/2"]);
        let seen = seen(&lab);
        for (name, _) in settings {
            assert!(!seen.contains_key(name), "{engine} got {name}");
        }
        for (name, value) in needs.into_iter().chain([("KEYED", "yes")]) {
            assert_eq!(seen[name], value);
        }
        assert!(seen.contains_key("PATH") && seen.contains_key("HOME"));
    }
}

#[test]
fn a_variable_that_the_command_names_stays_as_it_was_for_the_first_cell() {
    let lab = Lab::new();
    recording_server(&lab);
    command_pipeline(
        &lab,
        json!({"command": "$FOLDER/server --port {port} ${EXTRA}"}),
        "suites: {own: {n: 1}}",
    );
    build_with(&lab, &[("FOLDER", "misspelt")]).exits(1);
    build_with(&lab, &[("FOLDER", "bin")]).exits(0);

    lab.edit(PIPELINE, "n: 1", "n: 2");
    build_with(&lab, &[("FOLDER", "./bin")])
        .exits(1)
        .complains("reads FOLDER")
        .complains("operational_env");
    lab.mmbt(&["build"]).exits(1).complains("reads FOLDER");
    build_with(&lab, &[("FOLDER", "bin"), ("EXTRA", "--lossy")])
        .exits(0)
        .complains("does not get EXTRA");
    assert!(!last_arguments(&lab).contains(&"--lossy".to_owned()));

    lab.edit(PIPELINE, "n: 2", "n: 3");
    lab.edit(
        PIPELINE,
        "\"engine\"",
        "\"operational_env\": [FOLDER], \"engine\"",
    );
    let build = build_with(&lab, &[("FOLDER", "./bin")]).exits(0);
    assert_eq!(cells_with(&build, "run", "built"), ["hello/3"]);
    verify_strictly(&lab);
}

#[test]
fn a_value_in_the_list_of_names_is_refused() {
    let lab = Lab::new();
    lab.managed_pipeline(", operational_env: [A=1]", "suites: {own: {n: 1}}");
    lab.mmbt(&["build"])
        .exits(2)
        .complains("operational_env")
        .complains("no values");
}
