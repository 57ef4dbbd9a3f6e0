schema_version: 1
claims:
  - id: gemma4.n3.passes
    text: Over three replicates of each family, Gemma passes 29/36 cells raw and 32/36 corrected.
    status: provisional
    scope: Replicates 1 to 3, which are also part of the cohort of ten.
    evidence: [scorecard.json]
    figures:
      suites/canonical/cohorts/n=3/cells: 36
      suites/canonical/cohorts/n=3/raw: 29
      suites/canonical/cohorts/n=3/corrected: 32

  - id: gemma4.n3.completions
    text: Over three replicates, 35/36 runs end with the model declaring itself done.
    status: provisional
    evidence: [scorecard.json]
    figures:
      suites/canonical/cohorts/n=3/cells: 36
      suites/canonical/cohorts/n=3/completed: 35
    caveats: [A completion is not a pass.]

  - id: gemma4.n3.medians
    text: Over three replicates, the median run takes 122.80 s and the median rate is 54.50 tok/s.
    status: provisional
    scope: Two RTX PRO 6000 Blackwell cards at 500 W, with one four-slot replica on each.
    evidence: [scorecard.json]
    figures:
      suites/canonical/cohorts/n=3/median_wall_s: 122.80
      suites/canonical/cohorts/n=3/median_tokens_per_s: 54.50
    caveats: [The time includes tool execution; the rate does not.]

  - id: gemma4.n10.passes
    text: Over ten replicates of each family, Gemma passes 89/120 cells raw and 99/120 corrected.
    status: provisional
    evidence: [scorecard.json]
    figures:
      suites/canonical/cohorts/n=10/cells: 120
      suites/canonical/cohorts/n=10/raw: 89
      suites/canonical/cohorts/n=10/corrected: 99
    caveats: ["The replicates are not all independent, so the scorecard's intervals are too narrow."]
    promote_to_strong_when: [Another party measures it again and publishes the transcripts.]

  - id: gemma4.n10.completions
    text: Over ten replicates, 116/120 runs end with the model declaring itself done.
    status: provisional
    evidence: [scorecard.json]
    figures:
      suites/canonical/cohorts/n=10/cells: 120
      suites/canonical/cohorts/n=10/completed: 116
    caveats: [A completion is not a pass.]

  - id: gemma4.n10.medians
    text: Over ten replicates, the medians of a run are 113.05 s, 55.85 tok/s and 5,566.5 tokens.
    status: provisional
    scope: Two RTX PRO 6000 Blackwell cards at 500 W, with one four-slot replica on each.
    evidence: [scorecard.json]
    figures:
      suites/canonical/cohorts/n=10/median_wall_s: 113.05
      suites/canonical/cohorts/n=10/median_tokens_per_s: 55.85
      suites/canonical/cohorts/n=10/median_tokens: 5,566.5
    caveats: [The time includes tool execution; the rate does not.]

  - id: gemma4.n10.sums
    text: The runs of all ten replicates add up to 22,835.9 s and 978,103 generated tokens.
    status: provisional
    evidence: [scorecard.json]
    figures:
      suites/canonical/cohorts/n=10/total_wall_s: 22,835.9
      suites/canonical/cohorts/n=10/total_tokens: 978,103

  - id: gemma4.corrections
    text: >-
      One grader's demand for exact phrases accounts for every correction: p3_pm goes from 0/10 to 10/10,
      and the whole cohort from 89 to 99 passes.
    status: provisional
    evidence: [scorecard.json]
    figures:
      suites/canonical/cohorts/n=10/tasks/p3_pm/cells: 10
      suites/canonical/cohorts/n=10/tasks/p3_pm/raw: 0
      suites/canonical/cohorts/n=10/tasks/p3_pm/corrected: 10
      suites/canonical/cohorts/n=10/raw: 89
      suites/canonical/cohorts/n=10/corrected: 99
    caveats: [The ten runs hold only six distinct reports.]

  - id: gemma4.extended
    text: On the long tasks, 0/12 valid runs pass the substantive audit. 1 more attempt is excluded.
    status: provisional
    scope: Three runs each of a pull request review, an investment memo, a board deck and a review of 75 pull requests.
    evidence: [scorecard.json]
    figures:
      extended/strict_pass/yes: 0
      extended/strict_pass/of: 12
      extended/excluded: 1
    caveats: [The excluded attempt was cut by a fault in the supervisor and was run again.]
