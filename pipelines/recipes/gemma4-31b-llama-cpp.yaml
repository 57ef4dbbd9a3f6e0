# Gemma 4 31B as the authors of https://github.com/Light-Heart-Labs/MMBT-Messy-Model-Bench-Tests
# (MIT licence) served it: llama.cpp build 10223 on two RTX PRO 6000 GPUs, one replica on each.
#
# Copy this file to pipelines/, and fill in the lines marked FILL IN. `mmbt plan` then shows the
# servers' command lines. mmbt's own tests plan this recipe, and do not run it.
title: Gemma 4 31B QAT Q4_0, two llama.cpp replicas of four slots

model:
  path: /srv/models/gemma-4-31b-qat-q4_0.gguf  # FILL IN, or use {hf: ORG/REPO, file: FILE}
  name: gemma-4-31b-q4

serve:
  engine: llama.cpp
  binary: /opt/llama.cpp/bin/llama-server  # FILL IN
  context: 262144  # per slot
  slots: 4
  replicas: [{gpus: [0]}, {gpus: [1]}]
  power_limit_w: 500
  # The source also loads the vision projector, which no task uses. To do the same, add
  # `--mmproj, FILE` here and `files: [FILE]` beside `args`.
  args: [--n-predict, -1, --n-gpu-layers, all, --split-mode, none, --main-gpu, 0, --flash-attn, on,
         --cache-type-k, q8_0, --cache-type-v, q8_0, --batch-size, 2048, --ubatch-size, 512,
         --cont-batching, --cache-prompt, --cache-reuse, 256]
  operational_args: [--threads, 16, --threads-batch, 24, --threads-http, 16, --timeout, 14400,
                     --metrics, --slots, --no-webui]

warmup: [chat, tools, recall, concurrency, restart]
sampling: {temperature: 1.0, top_p: 0.95, top_k: 64, seed: 42}

bench:
  prompt_tokens: [1024, 32768, 131072, 250000]
  concurrency: [1, 2, 4, 8]
  batch_prompt_tokens: 1024
  output_tokens: 256
  repeats: 3

suites:
  canonical: {n: 10, cohorts: [3, 10]}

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
