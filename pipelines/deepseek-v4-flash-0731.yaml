title: DeepSeek V4 Flash 0731 on vLLM, two GPUs
model: {name: DeepSeek V4 Flash 0731}
import:
  suite: canonical
  cells: pipelines/imported/deepseek-v4-flash-0731/cells.csv
  cohorts: [3]
  tasks: [p1_bugfix, p1_refactor, p1_testwrite, p2_ci, p2_extract, p2_hallucination, p2_triage,
          p3_business, p3_doc, p3_market, p3_pm, p3_writing]
  corrections: pipelines/imported/deepseek-v4-flash-0731/corrections.csv
  extended: pipelines/imported/deepseek-v4-flash-0731/extended.csv
  credit: >-
    Measured by the authors of https://github.com/Light-Heart-Labs/MMBT-Messy-Model-Bench-Tests
    (copyright 2026 Light Heart Labs, Inc., MIT licence).
  licence: pipelines/imported/LICENSE
claims: pipelines/imported/deepseek-v4-flash-0731/claims.yaml
notes: pipelines/imported/deepseek-v4-flash-0731/notes.md
