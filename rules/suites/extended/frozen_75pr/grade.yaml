shipped:
  - each: audit/prs/pr-*
    count: 75
    has: [verdict.md, summary.md, review.md, trace.md, interactions.md, tests.txt]
  - {file: audit/README.md}
  - {file: audit/risk-matrix.md}
  - {file: audit/decisions.md}
  - {file: audit/questions.md}
  - {file: audit/dead-ends.md}
  - {file: audit/tool-log.md}
  - {completion_tag: audit}
checks:
  - grader: PYTHONPATH=$MMBT_LIB python3 -B $MMBT_KEY/grade.py
