//! The pipelines in `pipelines/recipes/`, on a machine with none of their weights, servers or GPUs.

use super::kit::*;
use super::*;

/// The command lines that `plan` shows, with the project's root as `ROOT`.
fn planned_servers(recipe: &str, cells: usize) -> Vec<String> {
    let (lab, path) = (Lab::empty(), format!("pipelines/recipes/{recipe}.yaml"));
    lab.write(
        &path,
        std::fs::read(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap(),
    );
    lab.task("canonical/hello", WRITE_BLUE, BLUE);
    lab.write(
        "rules/suites/canonical/hello/examples/pass/right/answer.txt",
        "blue",
    );
    lab.write(
        "rules/suites/canonical/hello/examples/fail/wrong/answer.txt",
        "red",
    );
    lab.mmbt(&["check", &path]).exits(0);
    let plan = lab.mmbt(&["plan", &path, "--json"]).exits(0);
    assert_eq!(
        (
            plan.ids("run", "stale").len(),
            plan.ids("restore", "stale").len()
        ),
        (cells, 1)
    );
    let shown = |server: &Json| {
        server["command"]
            .as_str()
            .unwrap()
            .replace(lab.root.to_str().unwrap(), "ROOT")
    };
    list(&plan.json()["servers"]).iter().map(shown).collect()
}

#[test]
fn gemma_is_two_llama_servers_of_four_full_slots() {
    let line = |gpu| {
        format!(
            "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES={gpu} /opt/llama.cpp/bin/llama-server \
             --model /srv/models/gemma-4-31b-qat-q4_0.gguf --alias gemma-4-31b-q4 --host 127.0.0.1 --port {{port}} \
             --parallel 4 --no-kv-unified --no-context-shift --jinja --ctx-size 1048576 \
             --n-predict -1 --n-gpu-layers all --split-mode none --main-gpu 0 --flash-attn on \
             --cache-type-k q8_0 --cache-type-v q8_0 --batch-size 2048 --ubatch-size 512 \
             --cont-batching --cache-prompt --cache-reuse 256 \
             --threads 16 --threads-batch 24 --threads-http 16 --timeout 14400 --metrics --slots --no-webui"
        )
    };
    assert_eq!(
        planned_servers("gemma4-31b-llama-cpp", 10),
        [line(0), line(1)]
    );
}

#[test]
fn deepseek_is_one_vllm_container_over_two_gpus() {
    let servers = planned_servers("deepseek-v4-flash-vllm", 3);
    // Which engine runs the image, and how it is given GPUs, depends on the machine.
    let (engine, gpus) = if servers[0].starts_with("podman") {
        (
            "podman",
            "'--device=nvidia.com/gpu=0' '--device=nvidia.com/gpu=1'",
        )
    } else {
        ("docker", "'--gpus=\"device=0,1\"'")
    };
    let weights = "/srv/models/deepseek-v4-flash-0731";
    let line = format!(
        "{engine} run --rm '--pull=never' --name {{name}} '--network=host' '--ipc=host' '--entrypoint=vllm' \
         '--security-opt=label=disable' {gpus} \
         '--env=NCCL_P2P_DISABLE=1' '--mount=type=bind,source={weights},target={weights},readonly' '--workdir=ROOT' \
         registry.example/your-vllm:tag serve {weights} --served-model-name deepseek-v4-flash --max-num-seqs 16 \
         --host 127.0.0.1 --port {{port}} --max-model-len 1048576 \
         --tensor-parallel-size 2 --decode-context-parallel-size 1 --disable-custom-all-reduce \
         --max-num-batched-tokens 2112 --max-cudagraph-capture-size 96 --kv-cache-dtype fp8 --block-size 256 \
         --enable-prefix-caching --async-scheduling --enable-auto-tool-choice \
         --tool-call-parser YOUR-PARSER --reasoning-parser YOUR-PARSER --gpu-memory-utilization 0.9842"
    );
    assert_eq!(servers, [line]);
}
