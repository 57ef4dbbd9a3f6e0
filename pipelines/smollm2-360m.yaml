title: SmolLM2 360M at Q8_0 on two CPU cores
question: Which smoke tasks can a 360M model do with tools, and how fast is it served on two cores?
model:
  hf: HuggingFaceTB/SmolLM2-360M-Instruct
  revision: a10cc1512eabd3dde888204e902eca88bddb4951
  files: [config.json, tokenizer.json, model.safetensors]
  prepare:
    command: sh templates/local/model/prepare.sh {model} {output}
    inputs: [templates/local/model/prepare.sh, templates/local/model/convert.py]
    output: cache/smollm2-360m-q8_0.gguf
serve:
  engine: llama.cpp
  context: 4096
  args: [--chat-template-file, templates/local/model/tools.jinja]
  files: [templates/local/model/tools.jinja]
sampling: {temperature: 0.2, seed: 42}
limits: {turns: 5, tokens: 300, wall_s: 300}
bench:
  prompt_tokens: [128, 1024]
  concurrency: [1, 2]
  batch_prompt_tokens: 128
  output_tokens: 64
  repeats: 3
suites:
  smoke: {n: 3}
notes: |
  # What this campaign is for

  It shows every stage of mmbt on a real server and model, at a size that anyone can run again. It
  says little about the model: five short tasks, three replicates each, and 300 tokens for a cell.

  - The model's own chat template drops tools, so it is served with one that lists them.
  - The server has one slot, so at concurrency 2 the second request waits for the first.
  - The machine is a virtual one with two cores and no GPU, so there are no energy figures.
