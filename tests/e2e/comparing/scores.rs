//! The scores that tasks' graders print, on scorecards and in comparisons.

use super::kit::*;
use crate::support::Lab;
use serde_json::{Value as Json, json};

/// Its grader passes `blue` and `navy`, and prints what follows the verdict for each.
fn scored_task(lab: &Lab, folder: &str, [blue, navy]: [&str; 2]) {
    let script = format!(
        "if grep -q blue answer.txt; then echo '{{\"verdict\": \"pass\"{blue}}}'\n\
         else echo '{{\"verdict\": \"pass\"{navy}}}'; fi\n"
    );
    lab.write(&format!("rules/{folder}/key/grade.sh"), script);
    lab.write(
        &format!("rules/{folder}/grade.yaml"),
        "checks: [{file: answer.txt}, {grader: 'bash \"$MMBT_KEY/grade.sh\"'}]\n",
    );
}

fn card(lab: &Lab, arm: &str) -> Json {
    lab.json(&format!("benchmarks/{arm}/scorecard.json"))
}

#[test]
fn scores_are_averaged_over_every_cell_and_tested_beside_passes() {
    let lab = cold_and_hot(7);
    for task in 0..6 {
        let navy = format!(", \"score\": 0.{}", task + 1);
        let blue = if task == 0 { "" } else { ", \"score\": 0.9" };
        scored_task(&lab, &format!("suites/own/t{task}"), [blue, &navy]);
    }
    lab.mmbt(&["build"])
        .exits(0)
        .says("cannot tell these arms apart by passes. cold has the highest mean score.");

    // The last task prints no score, and `hot` fails it.
    let hot = card(&lab, "hot");
    let scores = json!([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.0]);
    assert_eq!(each(&hot["cells"], "score"), scores);
    let cohort = &hot["suites"]["own"]["cohorts"][0];
    assert_eq!(
        fields(cohort, &["corrected", "mean_score", "mean_score_ci95"]),
        json!([6, 0.3, [0.1002, 0.4998]])
    );
    let both = comparison(&lab, "both");
    assert_eq!(tallies(&both, "mean_score"), json!([0.928571, 0.3]));
    assert_eq!(pair(&both)["better"], Json::Null);
    assert_eq!(
        fields(&pair(&both)["scores"], &["difference", "p", "better"]),
        json!([0.628571, 0.01562, "cold"])
    );

    lab.write(
        "rules/corrections/kind/correction.yaml",
        "task: own/t0\nreason: Navy is nearly right.\n",
    );
    scored_task(
        &lab,
        "corrections/kind",
        [", \"score\": 0.3", ", \"score\": 0.8"],
    );
    arm(
        &lab,
        "hot",
        "",
        "sampling: {temperature: 1}\ncorrections: [kind]",
    );
    lab.write(
        "pipelines/both.yaml",
        "compare: {arms: [cold, hot], grader: hot}\n",
    );
    lab.build();
    let cohort = &card(&lab, "hot")["suites"]["own"]["cohorts"][0];
    assert_eq!(
        fields(cohort, &["raw_mean_score", "mean_score"]),
        json!([0.3, 0.4])
    );
    assert_eq!(
        tallies(&comparison(&lab, "both"), "mean_score"),
        json!([0.828571, 0.4])
    );

    // One score of another scale puts the whole suite's in doubt.
    scored_task(
        &lab,
        "suites/own/t5",
        [", \"score\": 87", ", \"score\": 0.6"],
    );
    let built = lab.mmbt(&["build", "cold"]).exits(0);
    assert_eq!(built.stdout.matches("own/t5/1 got 87").count(), 1);
    let cold = card(&lab, "cold");
    let cohort = &cold["suites"]["own"]["cohorts"][0];
    assert_eq!(
        fields(cohort, &["corrected", "mean_score"]),
        json!([7, null])
    );
    assert_eq!(cold["cells"][1]["score"], Json::Null);
    lab.build();
    assert_eq!(pair(&comparison(&lab, "both"))["scores"], Json::Null);
    lab.mmbt(&["verify", "--strict"]).exits(0);
}
