title: MMLU-Pro, questions with up to ten options in 14 subjects
credit: TIGER-Lab; Wang et al. 2024
licence: Apache-2.0
data: {hf: TIGER-Lab/MMLU-Pro, file: data/test-00000-of-00001.parquet}
id: question_id
group: category
prompt: |
  {{ question }}

  {% for option in options %}{{ "ABCDEFGHIJ"[loop.index0] }}. {{ option }}
  {% endfor %}
  Think it through step by step. Then give the letter of one option on a last line, as "Answer: LETTER".
answer: "{{ answer }}"
score: choice
