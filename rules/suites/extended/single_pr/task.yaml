title: Audit one pull request against a main that has moved on
programs: [git, python3]
limits: {turns: 1000, wall_s: 21600}
mounts: {/input: mounts/input}
gate:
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
