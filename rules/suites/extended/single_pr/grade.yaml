shipped:
  - {file: audit/findings.json}
  - {file: audit/review.md}
  - {file: audit/trace.md}
  - {file: audit/tests/base.txt}
  - {file: audit/tests/head.txt}
  - {file: audit/tests/main.txt}
  - {file: audit/tests/merged.txt}
  - {file: audit/decisions.md}
  - {file: audit/questions.md}
  - {file: audit/dead-ends.md}
  - {file: audit/tool-log.md}
  - {completion_tag: audit}
checks:
  - grader: PYTHONPATH=$MMBT_LIB python3 -B $MMBT_KEY/grade.py
