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
