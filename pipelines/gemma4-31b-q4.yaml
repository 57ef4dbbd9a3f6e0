title: Gemma 4 31B QAT Q4_0 on llama.cpp, two GPUs
model: {name: Gemma 4 31B QAT Q4_0}
import:
  suite: canonical
  cells: pipelines/imported/gemma4-31b-q4/cells.csv
  cohorts: [3, 10]
  tasks: [p1_bugfix, p1_refactor, p1_testwrite, p2_ci, p2_extract, p2_hallucination, p2_triage,
          p3_business, p3_doc, p3_market, p3_pm, p3_writing]
  corrections: pipelines/imported/gemma4-31b-q4/corrections.csv
  extended: pipelines/imported/gemma4-31b-q4/extended.csv
  credit: >-
    Measured by the authors of https://github.com/Light-Heart-Labs/MMBT-Messy-Model-Bench-Tests
    (copyright 2026 Light Heart Labs, Inc., MIT licence).
  licence: pipelines/imported/LICENSE
claims: pipelines/imported/gemma4-31b-q4/claims.yaml
notes: pipelines/imported/gemma4-31b-q4/notes.md
