//! Rewards that are no plain 0 or 1.

use super::fixtures::*;

const SUITE_FILE: &str = "rules/suites/own/suite.yaml";

fn writes(json: &str, text: Option<&str>) -> String {
    let beside = text
        .map(|text| format!("echo {text} >/logs/verifier/reward.txt\n"))
        .unwrap_or_default();
    format!("#!/bin/bash\necho '{json}' >/logs/verifier/reward.json\n{beside}")
}

fn verdicts(lab: &Lab) -> Json {
    ["beside", "live", "partial"]
        .iter()
        .map(|task| cell(lab, task)["raw"].clone())
        .collect()
}

#[test]
fn the_mean_reward_is_on_every_page_and_a_suites_rule_only_regrades() {
    let service = "bash sleep 1000 &>/dev/null &";
    let Some(port) = Port::with(&[
        ("beside", "Wait.", ""),
        ("live", service, ""),
        ("partial", "Wait.", ""),
    ]) else {
        return;
    };
    let lab = &port.lab;
    lab.write(
        &file("beside", "tests/test.sh"),
        writes(r#"{"success": 1, "eligible": 1}"#, Some("1")),
    );
    lab.write(
        &file("live", "tests/test.sh"),
        writes(r#"{"reward": 0.5, "success": 1}"#, None),
    );
    lab.write(
        &file("partial", "tests/test.sh"),
        writes(r#"{"reward": 0.9767, "success": 1}"#, None),
    );

    lab.mmbt(&["build"])
        .exits(0)
        .says("mean reward")
        .says("0.8256");
    assert_eq!(verdicts(lab), json!(["pass", "fail", "fail"]));
    assert_eq!(cell(lab, "partial")["score"], 0.9767);
    assert_eq!(
        cell(lab, "partial")["rewards"],
        json!({"reward": 0.9767, "success": 1.0})
    );
    assert_eq!(lab.cohort()["mean_score"], 0.825567);
    assert_eq!(
        lab.cohort()["mean_rewards"],
        json!({"eligible": 0.333333, "reward": 0.492233, "success": 1.0})
    );
    for page in ["scorecard.md", "report.html"] {
        let text = lab.read(&format!("benchmarks/demo/{page}"));
        assert_has(&text, "0.8256");
        assert_has(&text, "reward 0.9767, success 1");
    }

    for (rule, expected) in [
        ("{threshold: 0.9}", ["pass", "fail", "pass"]),
        ("{key: success}", ["pass"; 3]),
    ] {
        lab.write(SUITE_FILE, format!("reward: {rule}\n"));
        assert_eq!(measured(lab), NONE);
        assert_eq!(verdicts(lab), json!(expected), "{rule}");
        assert_eq!(lab.cohort()["mean_score"], 0.825567);
    }
    assert_eq!(cell(lab, "live")["tested"], "live");

    lab.write(
        "rules/corrections/less/correction.yaml",
        "task: own/partial\nreason: It was too kind.\n",
    );
    lab.write(
        "rules/corrections/less/tests/test.sh",
        writes(r#"{"reward": 0, "success": 0}"#, None),
    );
    append(lab, PIPELINE, "corrections: [less]");
    assert_eq!(measured(lab), NONE);
    assert_eq!(
        [&lab.cohort()["raw_mean_score"], &lab.cohort()["mean_score"]],
        [0.825567, 0.5]
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);

    lab.write(SUITE_FILE, "reward: {treshold: 0.9}\n");
    lab.mmbt(&["build"])
        .exits(2)
        .complains("suite.yaml:1")
        .complains("threshold");
}
