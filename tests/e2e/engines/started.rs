//! Servers that mmbt starts, played by scripts: what each is given, and what pins it.

use crate::building::kit::*;
use crate::support::server::Response;
use crate::support::{Lab, Ran};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

const LOCK: &str = "pipelines/demo.lock";
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

fn pipeline(lab: &Lab, model: &str, serve: &str) {
    let text = format!("model: {{{model}}}\nserve: {{{serve}}}\nsuites: {{own: {{n: 1}}}}");
    lab.write(PIPELINE, text);
}

/// The packages of an environment in `site/`, whose `sglang` starts the relay.
fn python_lab() -> Lab {
    let lab = Lab::new();
    let relay = json!(shlex::split(&lab.relay()).unwrap());
    let server = format!("import os, sys\nos.execvp('python3', {relay} + sys.argv[1:])\n");
    lab.write("site/sglang/__init__.py", server);
    for name in ["torch", "transformers"] {
        lab.write(&format!("site/{name}/__init__.py"), "");
        let metadata = format!("Name: {name}\nVersion: 1.0\n");
        lab.write(&format!("site/{name}.dist-info/METADATA"), metadata);
    }
    lab.write("weights/model.safetensors", "weights");
    let serve = "engine: sglang, binary: bin/sglang, context: 4096, slots: 2, \
                 env: {PYTHONPATH: site}";
    pipeline(&lab, "path: weights, name: stand-in", serve);
    lab
}

#[test]
fn sglang_gets_its_flags_and_is_pinned_behind_a_relocatable_launcher() {
    let lab = python_lab();
    script(&lab, "bin/python", "exec python3 \"$@\"");
    let launcher = "'''exec' \"$(dirname -- \"$(realpath -- \"$0\")\")\"/'python' \"$0\" \"$@\"\n\
                    ' '''\nimport sglang";
    script(&lab, "bin/sglang", launcher);
    assert!(!lab.build().stderr.contains("launcher"));

    let flags = format!(
        "serve --model-path {} --served-model-name stand-in --max-running-requests 2 \
         --host 127.0.0.1 --port {} --enable-cache-report --context-length 4096",
        lab.path("weights").display(),
        flag(&lab, "--port")
    );
    assert_eq!(last_arguments(&lab).join(" "), flags);
    assert_eq!(lab.starts().len(), 1);
    for name in ["sglang/:", "torch 1.0:", "transformers 1.0:"] {
        assert_has(&lab.read(LOCK), name);
    }

    lab.edit("site/torch.dist-info/METADATA", "1.0", "2.0");
    lab.edit(PIPELINE, "n: 1", "n: 2");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("torch is 2.0, not 1.0");
    lab.edit(PIPELINE, "slots: 2", "args: [--allow-auto-truncate]");
    lab.mmbt(&["plan"]).exits(2).complains("cut in silence");
}

#[test]
fn a_shim_is_followed_and_a_lock_of_the_launcher_alone_still_holds() {
    let lab = python_lab();
    lab.write("env/sglang", "#!/usr/bin/env python3\nimport sglang\n");
    set_mode(&lab.path("env/sglang"), 0o755);
    script(&lab, "bin/pyenv", "name=$2; shift 2; exec env/$name \"$@\"");
    let shim = "program=\"${0##*/}\"\ntrue\nexec \"bin/pyenv\" exec \"$program\" \"$@\"";
    script(&lab, "bin/sglang", shim);
    lab.mmbt(&["pin"]).exits(0);
    assert_has(&lab.read(LOCK), "sglang/:");

    let lock = lab.read(LOCK);
    let is_new = |line: &str| {
        ["sglang/", "torch", "transformers"]
            .iter()
            .any(|it| line.contains(&format!("  {it}")))
    };
    let older: Vec<_> = lock.lines().filter(|line| !is_new(line)).collect();
    let older = older.join("\n") + "\n";
    lab.write(LOCK, &older);
    lab.build()
        .complains("only the server's launcher is pinned");
    assert_eq!(lab.read(LOCK), older);
}

/// A snapshot as `hf download` leaves it: its weights are in a store above the repository.
fn shared_snapshot(lab: &Lab) -> PathBuf {
    let hub = lab.outer.path().join("home/.cache/huggingface/hub");
    let repository = hub.join("models--org--repo");
    let snapshot = repository.join("snapshots").join(COMMIT);
    for folder in [&snapshot, &repository.join("blobs"), &hub.join("blobs")] {
        std::fs::create_dir_all(folder).unwrap();
    }

    let mut listing = Vec::new();
    for name in ["model.safetensors", "generation_config.json"] {
        let digest = sha256(name);
        std::fs::write(hub.join("blobs").join(name), name).unwrap();
        symlink(
            format!("../../blobs/{name}"),
            repository.join("blobs").join(&digest),
        )
        .unwrap();
        symlink(format!("../../blobs/{digest}"), snapshot.join(name)).unwrap();
        let lfs = json!({"oid": digest, "size": name.len()});
        listing.push(json!({"type": "file", "path": name, "size": name.len(), "lfs": lfs}));
    }
    lab.server.intercept(move |request| match &request.path {
        path if path.contains("/tree/") => Some(Response::json(200, json!(listing))),
        path if path.starts_with("/api/models/") => {
            Some(Response::json(200, json!({"sha": COMMIT})))
        }
        _ => None,
    });
    hub
}

#[test]
fn a_container_sees_the_pinned_files_wherever_their_links_lead_and_no_others() {
    let lab = Lab::new();
    let hub = shared_snapshot(&lab);
    let docker = format!("[ \"$1\" = run ] || exit 0\nexec {} \"$@\"", lab.relay());
    script(&lab, "bin/docker", &docker);
    let path = format!(
        "{}:{}",
        lab.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let serve = format!("engine: vllm, image: 'vllm@sha256:{}'", sha256("image"));
    let is_mounted = |name: &str| {
        let file = hub.join("blobs").join(name);
        let mount = format!("source={0},target={0},readonly", file.display());
        last_arguments(&lab)
            .iter()
            .any(|word| word.ends_with(&mount))
    };

    pipeline(&lab, "hf: org/repo, name: stand-in", &serve);
    Ran::of(lab.command(&["build"]).env("PATH", &path)).exits(0);
    assert!(is_mounted("model.safetensors") && is_mounted("generation_config.json"));

    lab.edit(PIPELINE, "org/repo", "org/repo, files: ['*.safetensors']");
    Ran::of(lab.command(&["build"]).env("PATH", &path)).exits(0);
    assert!(is_mounted("model.safetensors") && !is_mounted("generation_config.json"));
    let served = PathBuf::from(flag(&lab, "serve"));
    assert_eq!(std::fs::read_dir(&served).unwrap().count(), 1);
    assert!(served.join("model.safetensors").is_file());

    std::fs::write(served.join("stray.json"), "").unwrap();
    lab.edit(PIPELINE, "n: 1", "n: 2");
    Ran::of(lab.command(&["build"]).env("PATH", &path)).exits(0);
    assert!(!served.join("stray.json").exists());
}

#[test]
fn the_user_s_config_of_llama_cpp_does_not_reach_the_server() {
    let lab = Lab::new();
    lab.write("model.gguf", "weights");
    lab.write("../home/.config/llama.cpp/config.ini", "temp = 2");
    lab.write("../home/.config/other/kept", "");
    llama_pipeline(&lab, "{path: model.gguf}", "");
    let list = "ls \"${XDG_CONFIG_HOME:-$HOME/.config}\" >seen\nexec ";
    lab.edit("bin/llama-server", "exec ", list);

    lab.build().complains("config.ini");
    assert_eq!(lab.read("seen"), "other\n");
}

/// Puts `tiny:1b` in a store, as `ollama pull` does.
fn pull(store: &Path, weights: &str) {
    let layer = |kind: &str, text: &str| {
        std::fs::write(store.join(format!("blobs/sha256-{}", sha256(text))), text).unwrap();
        let kind = format!("application/vnd.ollama.image.{kind}");
        json!({"mediaType": kind, "digest": format!("sha256:{}", sha256(text)), "size": text.len()})
    };
    let folder = store.join("manifests/registry.ollama.ai/library/tiny");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::create_dir_all(store.join("blobs")).unwrap();

    let parameters = layer("params", r#"{"num_ctx":512,"top_k":7}"#);
    let layers = [layer("model", weights), parameters];
    let manifest = json!({"schemaVersion": 2, "config": layer("config", "{}"), "layers": layers});
    std::fs::write(folder.join("1b"), manifest.to_string()).unwrap();
}

#[test]
fn ollama_serves_a_pulled_model_from_a_store_of_its_own() {
    let lab = Lab::new();
    let ollama = format!(
        "env >variables\nrm -rf seen\ncp -RL \"$OLLAMA_MODELS\" seen\n\
         exec {} --port \"${{OLLAMA_HOST##*:}}\"",
        lab.relay()
    );
    script(&lab, "bin/ollama", &ollama);
    lab.write("lib/ollama/cuda/libggml-cuda.so", "runner");
    lab.server.intercept(|request| {
        let is_loading = ["/api/generate", "/api/chat"].contains(&request.path.as_str());
        is_loading.then(|| Response::json(200, json!({"done": true})))
    });
    let serve = "engine: ollama, binary: bin/ollama, context: 2048, slots: 2";
    pipeline(&lab, "name: 'tiny:1b'", serve);
    lab.mmbt(&["build"])
        .exits(1)
        .complains("ollama pull tiny:1b");

    let store = lab.outer.path().join("home/.ollama/models");
    pull(&store, "weights");
    let before = files_under(&store);
    lab.build();
    assert_eq!(files_under(&store), before);
    for line in [
        "OLLAMA_NO_CLOUD=1\n",
        "OLLAMA_NUM_PARALLEL=2\n",
        "OLLAMA_HOST=127.0.0.1:",
    ] {
        assert_has(&lab.read("variables"), line);
    }
    for pinned in [sha256("weights"), sha256("runner")] {
        assert_has(&lab.read(LOCK), &pinned);
    }
    let manifest = lab.json("seen/manifests/registry.ollama.ai/library/tiny/1b");
    let blob = |layer: &Json| {
        format!(
            "seen/blobs/{}",
            layer["digest"].as_str().unwrap().replace(':', "-")
        )
    };
    assert_eq!(lab.read(&blob(&manifest["layers"][0])), "weights");
    assert_eq!(
        lab.json(&blob(&manifest["layers"][1])),
        json!({"num_ctx": 2048, "top_k": 7})
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);
    lab.mmbt(&["reproduce", "demo", "--rerun", "--trust"])
        .exits(0)
        .says("no difference in the pins");

    pull(&store, "other weights");
    lab.build().complains("the model differs from its pin");
    lab.edit(PIPELINE, "n: 1", "n: 2");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("mmbt pin demo model");

    lab.edit(PIPELINE, "slots: 2", "env: {OLLAMA_NUM_PARALLEL: '2'}");
    lab.mmbt(&["plan"]).exits(2).complains("serve.slots");
    pipeline(&lab, "name: 'huge:120b-cloud'", serve);
    lab.mmbt(&["plan"]).exits(2).complains("cloud");
}
