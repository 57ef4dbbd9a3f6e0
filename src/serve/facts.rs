//! What a running server tells about its model and itself, and how two such accounts differ.

use super::kind::ServerKind;
use super::routes::Unchanging;
use crate::base::text::shorten;
use crate::base::{Error, Result};
use serde_json::Value as Json;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Facts that would differ for other weights or another build, and never for another port or day.
pub type ServerFacts = BTreeMap<String, Json>;

/// The facts that mmbt 0.1 pinned. A lock may lack any other, and learns it when it is told.
const BASIC: [&str; 10] = [
    "n_params",
    "size",
    "n_vocab",
    "n_embd",
    "root",
    "digest",
    "build",
    "version",
    "chat_template",
    "context",
];

/// The digest of the folder that holds the weights. Checkpoints often differ in nothing else.
pub const FOLDER: &str = "folder";
/// vLLM's `system_fingerprint`, which hashes its configuration. Only a reply tells it.
pub const FINGERPRINT: &str = "fingerprint";
/// The kind of server, in words.
pub const SERVER: &str = "server";

pub const ANOTHER_FOLDER: &str = "the weights lie in another folder";

fn is_basic(name: &str) -> bool {
    BASIC.contains(&name)
}

pub fn basic_among(facts: &ServerFacts) -> ServerFacts {
    let mut basic = facts.clone();
    basic.retain(|name, _| is_basic(name));
    basic
}

#[derive(Clone, Default)]
pub struct Identity {
    pub name: String,
    pub kind: ServerKind,
    /// The names in its list of models, which need not hold this one.
    pub listed: Vec<String>,
    pub is_listed: bool,
    pub model: ServerFacts,
    pub runtime: ServerFacts,
    /// The facts that it tells only at times, such as while the model is loaded.
    pub occasional: &'static [&'static str],
    /// Per slot, where the server's start has settled it.
    pub context: Option<u64>,
    /// Whether it loads the model for the first request, and tells the context only then.
    pub loads_on_demand: bool,
    /// Per slot, where the context is chosen anew at each load, perhaps by another client.
    pub loaded_context: Option<u64>,
    /// What the model's own settings ask for, for when it is not seen loaded.
    pub configured_context: Option<u64>,
    /// A request that failed, so that a fact may be absent or only unknown.
    pub unanswered: Option<Error>,
    pub(super) unchanging: Arc<Unchanging>,
}

impl Identity {
    pub fn is_occasional(&self, name: &str) -> bool {
        self.occasional.contains(&name)
    }

    pub fn tells_facts(&self) -> bool {
        !self.model.is_empty() || !self.runtime.is_empty() || self.loads_on_demand
    }

    /// Fails if a fact that was known before is missing now, and a failed request may be why.
    pub fn confirm_complete(&self, earlier: &ServerFacts) -> Result<()> {
        let is_missing = |name: &String| {
            !self.model.contains_key(name)
                && !self.runtime.contains_key(name)
                && !self.is_occasional(name)
        };
        match &self.unanswered {
            Some(failure) if earlier.keys().any(is_missing) => Err(failure.clone()),
            _ => Ok(()),
        }
    }

    /// The ways in which `now`, one of this identity's parts, differs from what was `known`.
    pub fn differences(&self, known: &ServerFacts, now: &ServerFacts) -> Vec<String> {
        let mut changes = Vec::new();
        let mut others = Vec::new();
        for name in BTreeSet::from_iter(known.keys().chain(now.keys())) {
            let is_always_told = !self.is_occasional(name);
            match (known.get(name), now.get(name)) {
                (Some(old), Some(new)) if old == new => {}
                (Some(_), Some(_)) if name == FOLDER => others.push(ANOTHER_FOLDER.to_owned()),
                (Some(old), Some(new)) => describe_change(name, old, new, &mut changes),
                (Some(_), None) if is_always_told && self.unanswered.is_none() => {
                    others.push(format!("{name} is missing"));
                }
                (None, Some(_)) if is_always_told && is_basic(name) => {
                    others.push(format!("{name} is new"));
                }
                _ => {}
            }
        }
        changes.extend(others);
        changes
    }
}

/// A group of settings is described by the settings that moved.
fn describe_change(name: &str, old: &Json, new: &Json, changes: &mut Vec<String>) {
    let (Json::Object(old_fields), Json::Object(new_fields)) = (old, new) else {
        changes.push(from_to(name, old, new));
        return;
    };
    for field in BTreeSet::from_iter(old_fields.keys().chain(new_fields.keys())) {
        if old[field] != new[field] {
            changes.push(from_to(field, &old[field], &new[field]));
        }
    }
}

fn from_to(name: &str, old: &Json, new: &Json) -> String {
    format!("{name} {} to {}", in_words(old), in_words(new))
}

fn in_words(fact: &Json) -> String {
    const SHORT_DIGEST: usize = 12;
    let Some(text) = fact.as_str() else {
        if fact.is_null() {
            return "unset".to_owned();
        }
        return shorten(&fact.to_string(), 100);
    };

    let hex = text.trim_start_matches("sha256:");
    if hex.len() == 64 && hex.chars().all(|c| c.is_ascii_hexdigit()) {
        return hex.chars().take(SHORT_DIGEST).collect();
    }
    shorten(text, 100)
}

/// Differences as one clause of a message.
pub fn joined(differences: &[String]) -> String {
    const NAMED: usize = 10;
    let named: Vec<_> = differences.iter().take(NAMED).cloned().collect();
    let text = named.join("; ");
    if differences.len() > NAMED {
        return format!("{text}; and {} more", differences.len() - NAMED);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_fact_that_moves_goes_or_should_have_been_known_is_a_difference() {
        let identity = Identity {
            occasional: &["size"],
            ..Identity::default()
        };
        let facts = |value| serde_json::from_value::<ServerFacts>(value).unwrap();
        for (known, now, said) in [
            (
                json!({"build": "b9000"}),
                json!({"build": "b9222"}),
                "build b9000 to b9222",
            ),
            (
                json!({"sampling": {"temperature": 0.8, "top_k": 40}}),
                json!({"sampling": {"temperature": 0, "top_k": 40, "min_p": 0.1}}),
                "min_p unset to 0.1; temperature 0.8 to 0",
            ),
            (json!({"file": "q4.gguf"}), json!({}), "file is missing"),
            (json!({}), json!({"root": "org/m"}), "root is new"),
            (json!({}), json!({"file": "q4.gguf"}), ""),
            (json!({"size": 1}), json!({}), ""),
            (json!({}), json!({"size": 1}), ""),
            (json!({"size": 1}), json!({"size": 2}), "size 1 to 2"),
        ] {
            let differences = identity.differences(&facts(known), &facts(now));
            assert_eq!(joined(&differences), said);
        }
    }
}
