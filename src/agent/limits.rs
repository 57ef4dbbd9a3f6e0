//! Limits on a cell, and which attempts stay valid when they change.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// Replies of the model.
    Turns,
    /// Seconds for the cell.
    WallS,
    /// Tokens generated over the whole cell.
    Tokens,
    /// Tokens generated in one reply.
    #[serde(alias = "max_tokens")]
    ReplyTokens,
    /// Seconds for one shell command. The model is told, and goes on.
    CommandS,
    /// Near-identical calls in a row that leave the workspace as it was.
    Repeats,
    /// Turns in a row that leave the workspace as it was.
    IdleTurns,
}

/// Thirty years in seconds: past any use, and far from overflowing a clock.
pub const MAX: u64 = 1_000_000_000;

/// An absent limit is no limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits(pub BTreeMap<Limit, u64>);

/// A key for each limit, described as its variant is.
impl JsonSchema for Limits {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Limits".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let limits = Limit::json_schema(generator).to_value();
        let key = |limit: &Json| {
            let value = json!({
                "description": limit["description"],
                "type": "integer",
                "minimum": 1,
                "maximum": MAX
            });
            Some((limit["const"].as_str()?.to_owned(), value))
        };
        let keys: Json = limits["oneOf"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(key)
            .collect();
        // It is read as a map, in which `x-` keys are not passed over.
        let mut limits = json_schema!({
            "type": "object",
            "properties": keys,
            "additionalProperties": false,
            "patternProperties": {}
        });
        crate::base::yaml::schema::add_alias(&mut limits, "max_tokens", "reply_tokens");
        limits
    }
}

impl Limit {
    pub fn name(self) -> String {
        serde_json::to_value(self)
            .ok()
            .and_then(|name| name.as_str().map(str::to_owned))
            .unwrap_or_default()
    }
}

impl Limits {
    pub fn defaults() -> Self {
        Self(
            [
                (Limit::Turns, 200),
                (Limit::WallS, 7200),
                (Limit::CommandS, 300),
                (Limit::Repeats, 30),
            ]
            .into(),
        )
    }

    pub fn get(&self, limit: Limit) -> Option<u64> {
        self.0.get(&limit).copied()
    }

    pub fn overridden_by(&self, other: &Self) -> Self {
        Self(
            self.0
                .iter()
                .chain(&other.0)
                .map(|(limit, value)| (*limit, *value))
                .collect(),
        )
    }
}

/// How near an attempt came to each limit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// The limits that it ran under.
    pub limits: Limits,
    /// For each limit, the lowest value that would not have been hit.
    pub needed: BTreeMap<Limit, u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hit: Vec<Limit>,
}

impl Usage {
    pub fn need(&mut self, limit: Limit, value: u64) {
        let needed = self.needed.entry(limit).or_default();
        *needed = value.max(*needed);
    }

    pub fn record_hit(&mut self, limit: Limit) {
        if !self.hit.contains(&limit) {
            self.hit.push(limit);
        }
    }

    /// Why the attempt would have gone otherwise under `limits`, if it would.
    pub fn conflict_with(&self, limits: &Limits) -> Option<String> {
        let shown =
            |value: Option<u64>| value.map_or("no limit".to_owned(), |value| value.to_string());
        for &limit in self.limits.0.keys().chain(limits.0.keys()) {
            let then = self.limits.get(limit);
            let now = limits.get(limit);
            if then == now {
                continue;
            }

            let needed = self.needed.get(&limit).copied().unwrap_or(0);
            let how = if self.hit.contains(&limit) {
                "it hit the old limit"
            } else if now.is_some_and(|now| now < needed) {
                "it would hit the new limit"
            } else {
                continue;
            };
            return Some(format!(
                "limits.{} changed from {} to {}, and {how}",
                limit.name(),
                shown(then),
                shown(now)
            ));
        }
        None
    }
}
