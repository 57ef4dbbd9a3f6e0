//! Keys come from the lock, real bytes are held against it, and only `pin` moves it.

use super::kit::*;
use crate::support::Lab;
use crate::support::server::Response;
use serde_json::json;

const LOCK: &str = "pipelines/demo.lock";
const BOTH: [&str; 2] = ["hello/1", "hello/2"];

fn local_lab(path: &str, files: &[&str]) -> Lab {
    let lab = Lab::new();
    for file in files.iter() {
        lab.write(file, format!("weights of {file}"));
    }
    llama_pipeline(&lab, &format!("{{path: {path}}}"), "");
    lab
}

fn prepared_lab(command: &str) -> Lab {
    let lab = local_lab("raw", &["raw"]);
    lab.write("recipe", " quantised");
    let prepare = json!({"command": command, "inputs": ["recipe"], "output": "cache/out put.gguf"});
    lab.edit(
        PIPELINE,
        "path: raw",
        &format!("path: raw, prepare: {prepare}"),
    );
    lab
}

#[test]
fn changed_weights_are_reported_stop_a_deployment_and_move_only_with_pin() {
    let lab = local_lab("m.gguf", &["m.gguf"]);
    lab.build();
    let lock = lab.read(LOCK);
    lab.write("m.gguf", "other weights");
    assert_eq!(
        lab.build()
            .complains("m.gguf")
            .complains("mmbt pin")
            .with_status("built"),
        NONE
    );
    lab.edit(PIPELINE, "n: 2", "n: 3");
    lab.mmbt(&["build"]).exits(1).complains("mmbt pin");
    assert_eq!((lab.starts().len(), lab.read(LOCK)), (1, lock));

    lab.mmbt(&["pin", "demo", "model"])
        .exits(0)
        .says("moved")
        .says("2 measured cells");
    assert_has(
        &reason(&lab.mmbt(&["plan", "--json"]), "demo:run/own/hello/1"),
        "model",
    );
    assert_eq!(measured(&lab), ["hello/1", "hello/2", "hello/3"]);
    assert_eq!(
        lab.mmbt(&["pin", "--json"]).exits(0).json()["stale_cells"],
        0
    );
}

#[test]
fn the_same_weights_and_binary_at_other_paths_rerun_nothing() {
    let lab = local_lab("m.gguf", &["m.gguf"]);
    lab.build();
    for (old, new) in [
        ("m.gguf", "renamed.gguf"),
        ("bin/llama-server", "bin/server"),
    ] {
        std::fs::rename(lab.path(old), lab.path(new)).unwrap();
        lab.edit(PIPELINE, old, new);
        assert_eq!(measured(&lab), NONE, "{new}");
    }
}

#[test]
fn every_shard_and_every_file_of_a_folder_is_in_the_pin_and_none_is_copied() {
    let shards = ["w/m-00001-of-00002.gguf", "w/m-00002-of-00002.gguf"];
    for (path, files) in [
        (shards[0], shards),
        ("w", ["w/m.gguf", "w/sub/config.json"]),
    ] {
        let lab = local_lab(path, &files);
        lab.build();
        assert!(flag(&lab, "--model").ends_with(files[0]));
        assert_eq!(files_holding(lab.outer.path(), "weights of").len(), 2);
        lab.write(files[1], "changed");
        lab.mmbt(&["pin"]).exits(0).says("2 measured cells");
    }
}

#[test]
fn missing_weights_a_missing_shard_or_a_missing_binary_are_named() {
    local_lab("absent.gguf", &[])
        .mmbt(&["build"])
        .exits(1)
        .complains("absent.gguf");
    let first = "m-00001-of-00002.gguf";
    local_lab(first, &[first])
        .mmbt(&["build"])
        .exits(1)
        .complains("m-00002-of-00002.gguf");
    let lab = local_lab("m.gguf", &["m.gguf"]);
    std::fs::remove_file(lab.path("bin/llama-server")).unwrap();
    lab.mmbt(&["build"]).exits(1).complains("serve.binary");
}

#[test]
fn a_changed_binary_or_backend_library_stops_a_deployment_until_it_is_pinned() {
    for file in ["bin/llama-server", "bin/libggml-cpu.so"] {
        let lab = local_lab("m.gguf", &["m.gguf", "bin/libggml-cpu.so"]);
        lab.build();
        append(&lab, file, "# upgraded");
        assert_eq!(measured(&lab), NONE);
        lab.edit(PIPELINE, "n: 2", "n: 3");
        lab.mmbt(&["build"])
            .exits(1)
            .complains("mmbt pin demo runtime")
            .complains(&file[4..]);
        lab.mmbt(&["pin", "demo", "runtime"])
            .exits(0)
            .says("2 measured cells");
    }
}

#[test]
fn a_clone_without_weights_binary_or_cache_can_regrade() {
    let lab = prepared_lab("cat {model} recipe >{output}");
    lab.build();
    std::fs::remove_file(lab.path("raw")).unwrap();
    for folder in ["bin", "cache"].iter() {
        std::fs::remove_dir_all(lab.path(folder)).unwrap();
    }
    lab.edit(GRADER, "blue", "red");
    lab.mmbt(&["build", "--no-measure"]).exits(0);
    assert_eq!(lab.cohort()["raw"], 0);
}

#[test]
fn an_endpoint_that_now_serves_other_weights_is_refused() {
    let lab = Lab::new();
    lab.edit(PIPELINE, "stand-in", "smollm2");
    let serve = |size: &'static str| {
        lab.server.intercept(move |request| {
            let text = match &*request.path {
                "/v1/models" => include_str!("wire/models.json").replace("384618240", size),
                "/props" => include_str!("wire/props.json").to_owned(),
                _ => return None,
            };
            Some(Response::bytes(200, "application/json", text))
        })
    };
    serve("384618240");
    lab.mmbt(&["build"])
        .exits(0)
        .says("only as far as it tells");
    serve("200000000");
    lab.edit(PIPELINE, "n: 2", "n: 3");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("size")
        .complains("mmbt pin");
    assert_eq!(lab.server.task_requests().len(), 4);
}

#[test]
fn prepare_makes_the_served_file_once_and_the_same_bytes_again_rerun_nothing() {
    let lab = prepared_lab("echo >>calls; cat {model} recipe >{output}");
    assert_eq!(lab.build().ids("prepare", "built"), ["demo:prepare"]);
    assert_eq!(
        std::fs::read_to_string(flag(&lab, "--model")).unwrap(),
        "weights of raw quantised"
    );
    lab.mmbt(&["gc"]).exits(0);
    lab.edit(PIPELINE, "n: 2", "n: 3");
    assert_eq!(
        (measured(&lab), lab.read("calls").len()),
        (vec!["hello/3".to_owned()], 1)
    );

    lab.edit(PIPELINE, "echo >>calls;", "echo >>calls; true;");
    assert_eq!((measured(&lab).len(), lab.read("calls").len()), (0, 2));
    lab.edit(PIPELINE, "n: 3", "n: 2");
    lab.write("recipe", " otherwise");
    assert_has(
        &reason(&lab.mmbt(&["plan", "--json"]), "demo:prepare"),
        "recipe",
    );
    assert_eq!(measured(&lab), BOTH);
}

#[test]
fn a_prepared_file_that_is_gone_is_made_again_and_must_match_its_pin() {
    let lab = prepared_lab("cat {model} recipe undeclared >{output}");
    lab.write("undeclared", "1");
    lab.build();
    lab.edit(PIPELINE, "n: 2", "n: 3");
    std::fs::remove_dir_all(lab.path("cache")).unwrap();
    lab.write("undeclared", "2");
    lab.mmbt(&["build"]).exits(1).complains("other bytes");
    lab.write("undeclared", "1");
    assert_eq!(measured(&lab), ["hello/3"]);
}

#[test]
fn a_failing_prepare_shows_its_output_and_its_half_made_file_is_never_served() {
    let lab = prepared_lab("echo half >{output}; echo no space left >&2; exit 3");
    for _ in 0..2 {
        let build = lab
            .mmbt(&["build", "--json"])
            .exits(1)
            .complains("no space left");
        assert_eq!(build.with_status("failed"), ["demo:prepare"]);
    }
    assert_eq!(lab.starts().len(), 0);
    prepared_lab("true")
        .mmbt(&["build"])
        .exits(1)
        .complains("did not make");
}
