//! The part of a plan that measures speed, and that chooses among ways of serving by it.

use super::Setup;
use crate::engine::{Digest, Inputs};
use crate::serve::speed::Load;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// What changes a deployment's speed, and not its answers.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Operating {
    pub slots: u32,
    /// Each replica's GPUs.
    pub replicas: Vec<Vec<String>>,
    pub power_limit_w: Option<u32>,
    /// With secrets, home paths and private addresses masked.
    pub operational_args: Vec<String>,
    /// Their digest with only the secrets masked, where that is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub args_as_typed: Option<Digest>,
    /// What each replica's job asks the cluster for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job_gpus: Option<String>,
}

/// One way of serving the model.
#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    pub setup: Arc<Setup>,
    pub operating: Operating,
}

/// `bench:` in a pipeline.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Bench {
    /// Each size is measured one request at a time.
    pub prompt_tokens: Vec<u32>,
    /// Each level is measured with prompts of `batch_prompt_tokens`.
    pub concurrency: Vec<u32>,
    /// The size of each prompt where `concurrency` is measured.
    pub batch_prompt_tokens: u32,
    /// Tokens that each request asks for.
    pub output_tokens: u32,
    /// How often each point is measured.
    pub repeats: u32,
}

impl Default for Bench {
    fn default() -> Self {
        Self {
            prompt_tokens: Vec::new(),
            concurrency: Vec::new(),
            batch_prompt_tokens: 1024,
            output_tokens: 256,
            repeats: 3,
        }
    }
}

/// The best aggregate rate at `concurrency` wins. Among those within `tie` of it, the lowest
/// latency does.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// Requests at once. The best aggregate rate at this level wins.
    pub concurrency: u32,
    /// Among candidates within this share of the best rate, the lowest latency wins.
    pub tie: f64,
    /// The size of each prompt.
    pub prompt_tokens: u32,
    /// Tokens that each request asks for.
    pub output_tokens: u32,
    /// How often each candidate is measured.
    pub repeats: u32,
}

impl Default for Rule {
    fn default() -> Self {
        Self {
            concurrency: 8,
            tie: 0.1,
            prompt_tokens: 1024,
            output_tokens: 256,
            repeats: 3,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Topology {
    pub rule: Rule,
    pub candidates: BTreeMap<String, Layout>,
}

impl Layout {
    /// All that a measurement of speed depends on, apart from the pins.
    pub fn inputs(&self, loads: &[Load]) -> Inputs {
        let Operating {
            slots,
            replicas,
            power_limit_w,
            operational_args,
            args_as_typed,
            job_gpus,
        } = &self.operating;
        self.setup
            .inputs()
            .with("load", Digest::of_json(&loads))
            .with_setting("serve.slots", slots)
            .with_setting("serve.replicas", replicas)
            .with_setting("serve.power_limit_w", power_limit_w)
            .with_setting("serve.operational_args", operational_args)
            .with_some("serve.operational_args", *args_as_typed)
            .with_setting("serve.slurm.gpus", job_gpus)
    }
}

impl Bench {
    /// By node.
    pub fn loads(&self) -> Vec<(String, Load)> {
        let load = |prompt_tokens, concurrency| Load {
            prompt_tokens,
            concurrency,
            output_tokens: self.output_tokens,
            repeats: self.repeats,
        };

        let mut loads = Vec::new();
        for &tokens in &self.prompt_tokens {
            loads.push((format!("bench/prompt/{tokens}"), load(tokens, 1)));
        }
        for &level in &self.concurrency {
            let node = format!("bench/concurrency/{level}");
            loads.push((node, load(self.batch_prompt_tokens, level)));
        }
        loads
    }
}

impl Rule {
    /// One request alone, for latency; and then the batch.
    pub fn loads(&self) -> [Load; 2] {
        let Self {
            prompt_tokens,
            output_tokens,
            repeats,
            ..
        } = *self;
        [1, self.concurrency].map(|concurrency| Load {
            prompt_tokens,
            output_tokens,
            concurrency,
            repeats,
        })
    }

    /// `qualified` are names with their aggregate rate and latency.
    pub fn winner<'a>(&self, qualified: &[(&'a str, f64, f64)]) -> Option<&'a str> {
        let best = qualified
            .iter()
            .map(|(_, rate, _)| *rate)
            .fold(0.0, f64::max);
        let tied = qualified
            .iter()
            .filter(|(_, rate, _)| *rate >= best * (1.0 - self.tie));
        tied.min_by(|a, b| a.2.total_cmp(&b.2).then(b.1.total_cmp(&a.1)))
            .map(|(name, ..)| *name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn latency_decides_only_among_near_equals() {
        let rule = Rule::default();
        assert_eq!(
            rule.winner(&[
                ("fast", 124.0, 5.0),
                ("near", 122.9, 4.0),
                ("slow", 48.0, 1.0)
            ]),
            Some("near")
        );
        assert_eq!(
            rule.winner(&[("two", 290.3, 5.0), ("one", 124.0, 4.0)]),
            Some("two")
        );
        assert_eq!(rule.winner(&[]), None);
    }
}
