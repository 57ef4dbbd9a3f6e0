title: HumanEval, Python functions from their docstrings
credit: OpenAI; Chen et al. 2021
licence: MIT
data: {hf: openai/openai_humaneval, file: openai_humaneval/test-00000-of-00001.parquet}
id: task_id
prompt: |
  Complete this Python function. Reply with the whole function in one code block.

  ```python
  {{ prompt }}
  ```
score:
  start: "{{ prompt }}"
  tests: |
    {{ test }}
    check({{ entry_point }})
