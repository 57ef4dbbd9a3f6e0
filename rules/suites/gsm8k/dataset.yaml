title: GSM8K, grade-school word problems
credit: OpenAI; Cobbe et al. 2021
licence: MIT
data: {hf: openai/gsm8k, file: main/test-00000-of-00001.parquet}
prompt: |
  {{ question }}

  Work it out step by step. Then give the number alone on a last line, as "Answer: NUMBER".
answer: "{{ answer | split('####') | last | trim }}"
score: number
