//! The rewards that a Harbor task's tests wrote, and which of them passes.

use crate::base::text::{one_line, shorten};
use crate::checks::{Check, Finding, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};
use std::collections::BTreeMap;

pub const JSON_FILE: &str = "reward.json";
pub const TEXT_FILE: &str = "reward.txt";

/// Harbor's name for the number in `reward.txt`.
const MAIN_KEY: &str = "reward";

/// Which reward of a Harbor task passes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// The key of `reward.json` that decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The least that passes. Default 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
}

/// As a finding's details hold them.
#[derive(Serialize, Deserialize)]
pub struct Rewards {
    /// As Harbor reads them: those of `reward.json`, or else that of `reward.txt`.
    rewards: Map<String, Json>,
    /// That of a `reward.txt` beside a `reward.json`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reward_txt: Option<f64>,
}

/// Harbor reads the file with Python, where a boolean is a number.
fn number(value: &Json) -> Option<f64> {
    value.as_f64().or(value.as_bool().map(f64::from))
}

fn unreadable(file: &str, text: &str, expected: &str) -> String {
    let shown = shorten(&one_line(text), 100);
    if shown.is_empty() {
        format!("{file} is empty")
    } else {
        format!("{file} is no {expected}: {shown}")
    }
}

fn parse_text(text: &str) -> Result<f64, String> {
    match text.trim().parse::<f64>() {
        Ok(reward) if reward.is_finite() => Ok(reward),
        _ => Err(unreadable(TEXT_FILE, text, "finite number")),
    }
}

impl Rewards {
    /// From the texts of the two files. The error is a reason for leaving the cell unscored.
    pub fn parse(json: Option<&str>, text: Option<&str>) -> Result<Self, String> {
        let Some(json) = json else {
            let reward = parse_text(text.unwrap_or_default())?;
            return Ok(Self {
                rewards: Map::from_iter([(MAIN_KEY.to_owned(), json!(reward))]),
                reward_txt: None,
            });
        };
        match serde_json::from_str::<Map<String, Json>>(json) {
            Ok(rewards) if rewards.values().all(|value| number(value).is_some()) => Ok(Self {
                rewards,
                reward_txt: text.and_then(|text| parse_text(text).ok()),
            }),
            _ => Err(unreadable(JSON_FILE, json, "object of finite numbers")),
        }
    }

    pub fn in_details(details: &Json) -> Option<Self> {
        Self::deserialize(details).ok()
    }

    pub fn by_key(&self) -> BTreeMap<String, f64> {
        self.rewards
            .iter()
            .filter_map(|(key, value)| Some((key.clone(), number(value)?)))
            .collect()
    }

    fn named(&self, key: &str) -> Option<f64> {
        self.rewards.get(key).and_then(number)
    }

    fn main(&self) -> Option<f64> {
        if self.rewards.len() == 1 {
            return self.rewards.values().next().and_then(number);
        }
        self.named(MAIN_KEY).or(self.reward_txt)
    }

    /// The cell's one figure, which Harbor averages.
    pub fn score(&self, rule: &Rule) -> Option<f64> {
        self.main()
            .or(rule.key.as_ref().and_then(|key| self.named(key)))
    }

    /// The deciding number, and what to call it.
    fn deciding(&self, rule: &Rule) -> Option<(f64, String)> {
        let unnamed = |reward| (reward, "the reward".to_owned());
        let Some(key) = &rule.key else {
            return self.main().map(unnamed);
        };
        if let Some(reward) = self.named(key) {
            return Some((reward, format!("the reward `{key}`")));
        }

        // Tests that give up early often write only this.
        if self.rewards.len() == 1
            && let Some(reward) = self.named(MAIN_KEY)
        {
            return Some(unnamed(reward));
        }
        self.reward_txt.map(unnamed)
    }

    fn verdict(&self, rule: &Rule) -> (Verdict, Option<String>) {
        let Some((reward, name)) = self.deciding(rule) else {
            return self.verdict_without_deciding_reward(rule);
        };

        match rule.threshold {
            Some(threshold) if reward >= threshold => (Verdict::Pass, None),
            Some(threshold) => (
                Verdict::Fail,
                Some(format!("{name} is {reward}, below {threshold}")),
            ),
            None if reward == 1.0 => (Verdict::Pass, None),
            None if reward < 1.0 => (Verdict::Fail, Some(format!("{name} is {reward}"))),
            None => (
                Verdict::Unscored,
                Some(format!(
                    "{name} is {reward}, on a scale whose top is not 1; set `reward: \
                     {{threshold: N}}` in suite.yaml"
                )),
            ),
        }
    }

    fn verdict_without_deciding_reward(&self, rule: &Rule) -> (Verdict, Option<String>) {
        let shown = shorten(&json!(self.rewards).to_string(), 100);
        let Some(key) = &rule.key else {
            let reason = format!(
                "no key of {JSON_FILE} decides; name one in suite.yaml, as `reward: {{key: \
                 NAME}}`: {shown}"
            );
            return (Verdict::Unscored, Some(reason));
        };

        let earned_nothing =
            !self.rewards.is_empty() && self.by_key().values().all(|reward| *reward == 0.0);
        if earned_nothing && rule.threshold.is_none_or(|threshold| threshold > 0.0) {
            return (Verdict::Fail, Some(format!("every reward is 0: {shown}")));
        }
        let reason = format!("{JSON_FILE} lacks `{key}`, which suite.yaml names: {shown}");
        (Verdict::Unscored, Some(reason))
    }

    pub fn finding(&self, check: &Check, rule: &Rule) -> Finding {
        let (verdict, reason) = self.verdict(rule);
        Finding {
            details: json!(self),
            ..Finding::new(check, verdict, reason)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Verdict::{Fail, Pass, Unscored};

    fn verdict(json: Option<&str>, text: Option<&str>, rule: &Rule) -> Verdict {
        let Ok(rewards) = Rewards::parse(json, text) else {
            return Unscored;
        };
        let finding = rewards.finding(&Check::default(), rule);
        assert_eq!(finding.reasons.is_empty(), finding.verdict == Pass);
        finding.verdict
    }

    #[test]
    fn only_a_reward_of_one_passes_and_what_is_no_reward_is_unscored() {
        let rule = Rule::default();
        for (text, expected) in [
            ("1", Pass),
            (" 1.0\r\n", Pass),
            ("0", Fail),
            ("0.999", Fail),
            ("-1", Fail),
        ] {
            assert_eq!(verdict(None, Some(text), &rule), expected, "{text}");
        }
        for text in ["57", "", "\n", "nan", "inf", "1e309", "yes", "1 1"] {
            assert_eq!(verdict(None, Some(text), &rule), Unscored, "{text}");
        }
        for (json, expected) in [
            (r#"{"reward": 1, "style": 0}"#, Pass),
            (r#"{"accuracy": 1.0}"#, Pass),
            (r#"{"passed": true}"#, Pass),
            (r#"{"reward": 0.5, "style": 1}"#, Fail),
            ("1", Unscored),
            ("{}", Unscored),
            (r#"{"a": 1, "b": 1}"#, Unscored),
            (r#"{"reward": "1"}"#, Unscored),
            (r#"{"reward": 1, "b": NaN}"#, Unscored),
            (r#"{"reward": 1e309}"#, Unscored),
        ] {
            assert_eq!(verdict(Some(json), None, &rule), expected, "{json}");
        }
    }

    #[test]
    fn the_text_file_decides_only_where_no_key_does() {
        for (json, text, expected) in [
            (r#"{"success": 1, "eligible": 1}"#, "1", Pass),
            (r#"{"success": 0, "eligible": 1}"#, "0", Fail),
            ("{}", "1", Pass),
            (r#"{"success": 1, "eligible": 1}"#, "yes", Unscored),
            (r#"{"reward": 0.5, "success": 1}"#, "1", Fail),
            (r#"{"accuracy": 1}"#, "0", Pass),
        ] {
            assert_eq!(
                verdict(Some(json), Some(text), &Rule::default()),
                expected,
                "{json} beside {text}"
            );
        }
    }

    #[test]
    fn a_rule_names_the_key_and_the_threshold() {
        let rule = Rule {
            key: Some("success".to_owned()),
            threshold: Some(0.9),
        };
        for (json, text, expected) in [
            (Some(r#"{"reward": 0.1, "success": 0.9}"#), None, Pass),
            (Some(r#"{"reward": 1, "success": 0.89}"#), Some("1"), Fail),
            (Some(r#"{"success": 57}"#), None, Pass),
            (None, Some("0.95"), Pass),
            (Some(r#"{"reward": 0}"#), None, Fail),
            (Some(r#"{"reward": 0, "eligible": 0}"#), None, Fail),
            (Some(r#"{"reward": 1, "succes": 1}"#), None, Unscored),
        ] {
            assert_eq!(
                verdict(json, text, &rule),
                expected,
                "{json:?} beside {text:?}"
            );
        }
    }
}
