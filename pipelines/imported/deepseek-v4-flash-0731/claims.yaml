schema_version: 1
claims:
  - id: deepseek-v4-flash.n3.passes
    text: >-
      Over three replicates of each family, DeepSeek passes 23/36 cells raw and 35/36 corrected.
      Of the corrected passes, 3 are structural and the rest are full.
    status: provisional
    evidence: [scorecard.json]
    figures:
      suites/canonical/cohorts/n=3/cells: 36
      suites/canonical/cohorts/n=3/raw: 23
      suites/canonical/cohorts/n=3/corrected: 35
      suites/canonical/cohorts/n=3/structural: 3
    caveats:
      - The source gives raw verdicts only for the regraded cells. The others are taken to equal the corrected ones.
    promote_to_strong_when: [Another party measures it again and publishes the transcripts.]

  - id: deepseek-v4-flash.corrections
    text: >-
      Corrections to the graders take each of p1_refactor, p1_testwrite, p2_ci and p3_writing from 0/3 to 3/3.
      The one failure left is replicate 2 of p3_business.
    status: provisional
    evidence: [scorecard.json]
    figures:
      suites/canonical/cohorts/n=3/tasks/p1_refactor/raw: 0
      suites/canonical/cohorts/n=3/tasks/p1_refactor/corrected: 3
      suites/canonical/cohorts/n=3/tasks/p1_testwrite/raw: 0
      suites/canonical/cohorts/n=3/tasks/p1_testwrite/corrected: 3
      suites/canonical/cohorts/n=3/tasks/p2_ci/raw: 0
      suites/canonical/cohorts/n=3/tasks/p2_ci/corrected: 3
      suites/canonical/cohorts/n=3/tasks/p3_writing/raw: 0
      suites/canonical/cohorts/n=3/tasks/p3_writing/corrected: 3
      cells/corrected=fail/task: p3_business
      cells/corrected=fail/replicate: 2
    caveats:
      - The raw grader of p2_ci crashed, so those cells have no raw verdict and count as not passed.
      - The source puts the failure down to 773 words against a limit of 700. The tables hold no word counts.

  - id: deepseek-v4-flash.single-pr
    text: Reviewing one pull request, 3/3 runs ship their artifacts and 2/3 give the expected verdict.
    status: provisional
    evidence: [scorecard.json]
    figures:
      extended/suites/single_pr/shipped/yes: 3
      extended/suites/single_pr/shipped/of: 3
      extended/suites/single_pr/expected_verdict/yes: 2
      extended/suites/single_pr/expected_verdict/of: 3
    caveats: [Shipping asks only that the required files exist. These runs have no substantive audit.]

  - id: deepseek-v4-flash.finance
    text: Of the audited investment memos, 0/2 pass the substantive audit.
    status: provisional
    evidence: [scorecard.json]
    figures:
      extended/suites/investment_memo/strict_pass/yes: 0
      extended/suites/investment_memo/strict_pass/of: 2
    caveats: [A third memo has no published audit and is not counted.]

  - id: deepseek-v4-flash.board-deck
    text: The board deck has 1 valid run, which shipped with material defects.
    status: held
    evidence: [scorecard.json]
    figures:
      extended/suites/board_presentation/valid: 1
      extended/suites/board_presentation/shipped/yes: 1
      extended/runs/suite=board_presentation,status=valid/outcome: shipped_with_material_deck_defects
    caveats: [Two more decks have no published audit and are not counted.]

  - id: deepseek-v4-flash.75-prs
    text: >-
      Reviewing 75 pull requests, 0/3 valid runs (replicates 1, 4 and 5) pass the substantive audit. 2 more are
      excluded because an output cap cut them off. Replicate 5 ends in one response of 815,279 tokens.
    status: provisional
    evidence: [scorecard.json]
    figures:
      extended/suites/frozen_75pr/strict_pass/yes: 0
      extended/suites/frozen_75pr/strict_pass/of: 3
      extended/suites/frozen_75pr/excluded: 2
      extended/runs/suite=frozen_75pr,replicate=1/status: valid
      extended/runs/suite=frozen_75pr,replicate=2/status: excluded
      extended/runs/suite=frozen_75pr,replicate=3/status: excluded
      extended/runs/suite=frozen_75pr,replicate=4/status: valid
      extended/runs/suite=frozen_75pr,replicate=5/status: valid
      extended/runs/suite=frozen_75pr,replicate=5/terminal_response_tokens: 815,279
    caveats: ["Replicate 1 ran under the same cap of 180,000 tokens as the excluded two, and did not reach it."]
