//! The context per slot that a scorecard's results had.

use crate::base::is_default;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The server told it.
    Server,
    /// mmbt started the server with it.
    Flag,
    /// It is `serve.context`, and nothing confirms it.
    Author,
}

#[derive(Serialize, Deserialize)]
pub struct ContextInForce {
    pub tokens: u64,
    pub source: Source,
    /// Some results were measured while the server told none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_unknown_for_some: bool,
}

impl std::fmt::Display for ContextInForce {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let remark = if self.source == Source::Author {
            " (the author's word; the server did not tell it)"
        } else if self.is_unknown_for_some {
            " (unknown for some results)"
        } else {
            ""
        };
        write!(formatter, "{}{remark}", self.tokens)
    }
}
