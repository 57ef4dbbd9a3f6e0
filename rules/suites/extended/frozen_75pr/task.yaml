title: Audit a frozen backlog of 75 pull requests
programs: [git, python3]
limits: {turns: 5000, wall_s: 86400}
mounts: {/input: mounts/input}
gate:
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
