# DeepSeek V4 Flash 0731 as the authors of https://github.com/Light-Heart-Labs/MMBT-Messy-Model-Bench-Tests
# (MIT licence) served it: one vLLM container over two RTX PRO 6000 GPUs.
#
# They used a patched image, whose entrypoint turns variables into flags. mmbt runs `vllm serve`
# itself, so those settings stand here as vLLM's own flags. Three have no such flag, and are left
# out: MODE=dspark with DSPARK_TOKENS=5, and BACKEND=b12x-a8. Expect other speeds without them.
#
# Copy this file to pipelines/, and fill in the lines marked FILL IN. `mmbt plan` then shows the
# server's command line. mmbt's own tests plan this recipe, and do not run it.
title: DeepSeek V4 Flash 0731, vLLM over two GPUs

model:
  path: /srv/models/deepseek-v4-flash-0731  # FILL IN, or use {hf: ORG/REPO}
  name: deepseek-v4-flash

serve:
  engine: vllm
  image: registry.example/your-vllm:tag  # FILL IN; the lock pins it by digest
  context: 1048576
  slots: 16
  replicas: [{gpus: [0, 1]}]
  power_limit_w: 500
  env: {NCCL_P2P_DISABLE: "1"}
  args: [--tensor-parallel-size, 2, --decode-context-parallel-size, 1, --disable-custom-all-reduce,
         --max-num-batched-tokens, 2112, --max-cudagraph-capture-size, 96,
         --kv-cache-dtype, fp8, --block-size, 256, --enable-prefix-caching, --async-scheduling,
         --enable-auto-tool-choice,
         --tool-call-parser, YOUR-PARSER, --reasoning-parser, YOUR-PARSER]  # FILL IN, as your image names them
  operational_args: [--gpu-memory-utilization, 0.9842]

warmup: [chat, tools, recall, concurrency, restart]
sampling: {temperature: 1.0, top_p: 0.95, seed: 42}

bench:
  prompt_tokens: [1024, 32768, 131072, 250000]
  concurrency: [1, 2, 4, 8]
  batch_prompt_tokens: 1024
  output_tokens: 256
  repeats: 3

suites:
  canonical: {n: 3}

# FILL IN all of this, or remove it if the machine serves nobody.
production:
  stop: systemctl stop YOUR-SERVICE
  start: systemctl start YOUR-SERVICE
  files: [/etc/YOUR-SERVICE/routing.json]
  checks:
    - {http: "http://127.0.0.1:8000/health"}
    - {serves: "http://127.0.0.1:8000/v1", model: YOUR-MODEL, context: 262144}
    - {tool_call: "http://127.0.0.1:8000/v1", model: YOUR-MODEL}
  # Your gateway, which must still answer while the service is stopped.
  fallback_checks:
    - {tool_call: "http://127.0.0.1:4000/v1", model: YOUR-FALLBACK-MODEL}
