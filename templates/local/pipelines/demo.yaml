title: SmolLM2 360M at Q8_0 on the smoke suite
# For a capable model, replace all of `model` and drop `args` and `files`:
#   model: {hf: Qwen/Qwen3-4B-GGUF, file: Qwen3-4B-Q4_K_M.gguf}
# A model that reasons also needs a larger context and higher token limits.
model:
  hf: HuggingFaceTB/SmolLM2-360M-Instruct
  revision: a10cc1512eabd3dde888204e902eca88bddb4951
  files: [config.json, tokenizer.json, model.safetensors]
  prepare:
    command: sh model/prepare.sh {model} {output}
    inputs: [model/prepare.sh, model/convert.py]
    output: cache/smollm2-360m-q8_0.gguf
serve:
  engine: llama.cpp
  context: 4096
  # The model's own chat template drops tools.
  args: [--chat-template-file, model/tools.jinja]
  files: [model/tools.jinja]
sampling: {temperature: 0.2, seed: 42}
limits: {turns: 5, tokens: 300, wall_s: 300}
suites:
  smoke: {n: 3}
