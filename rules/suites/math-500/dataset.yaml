title: MATH-500, competition mathematics
credit: Hendrycks et al. 2021; the split is OpenAI's, Lightman et al. 2023
licence: MIT
data: {hf: HuggingFaceH4/MATH-500, file: test.jsonl}
id: unique_id
group: subject
prompt: |
  {{ problem }}

  Work it out step by step, and put your final answer in \boxed{}.
answer: "{{ answer }}"
score: math
