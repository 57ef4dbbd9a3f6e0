//! How a run ended, and the run in brief. The ledger and receipts store these.

use super::limits::Usage;
use crate::base::is_default;
use crate::serve::session::UnscoredEnding;
use serde::{Deserialize, Serialize};

/// Raised when a fault that could spoil a measurement is mended, so that a build can name the
/// results from before. It is no part of any key.
pub const REVISION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Finish {
    Done,
    /// An answer without a tool call.
    Stopped,
    Loop,
    TurnLimit,
    TimeLimit,
    TokenLimit,
    ContextFull,
    /// The server could not parse the model's call, and so gave no reply.
    MalformedCall,
    /// The cell that it builds on left nothing to build on, so the model was not asked.
    DependencyFailure,
    /// The model made a call, and the server did not pass it on as one.
    UnparsedCall,
    /// The server's content filter ended the reply.
    Filtered,
    /// The server failed on this conversation alone, and nothing shows whose doing that was.
    ServerError,
}

impl From<UnscoredEnding> for Finish {
    fn from(ending: UnscoredEnding) -> Self {
        match ending {
            UnscoredEnding::UnparsedCall => Self::UnparsedCall,
            UnscoredEnding::Filtered => Self::Filtered,
            UnscoredEnding::ServerError => Self::ServerError,
        }
    }
}

impl Finish {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// For an ending that was not the model's: why the cell cannot count as its failure, and the
    /// way out.
    pub fn why_unscored(self) -> Option<&'static str> {
        match self {
            Self::UnparsedCall => Some(
                "the server did not parse the model's tool call; give it the tool parser or chat \
                 template of this model",
            ),
            Self::Filtered => Some(
                "the server's content filter ended the reply; turn the filter off, or reword the \
                 task",
            ),
            Self::ServerError => Some(
                "the server failed on this conversation for a cause that mmbt could not find; \
                 see the transcript's end",
            ),
            _ => None,
        }
    }
}

/// A run in brief.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Facts {
    /// The `REVISION` that measured it. Absent in what mmbt 0.1 stored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revision: u32,
    pub finish: Finish,
    pub turns: u64,
    pub wall_s: f64,
    /// Spent waiting for replies.
    pub model_s: f64,
    pub completion_tokens: u64,
    /// The server counted no tokens, so chunks were counted instead.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tokens_estimated: bool,
    /// The context was full, and the server hid that by dropping messages.
    #[serde(default, skip_serializing_if = "is_default")]
    pub history_dropped: bool,
    /// The server refuses or ignores a seed, so none was in force.
    #[serde(default, skip_serializing_if = "is_default")]
    pub no_seed: bool,
    /// Of its slot, where the server tells it.
    #[serde(default)]
    pub context: Option<u64>,
    /// A name that its replies gave the model, which is not the one that was asked for and is not
    /// listed.
    #[serde(default)]
    pub answered_as: Option<Box<str>>,
    pub usage: Usage,
    /// Filled in by the caller: entries of the workspace that its archive lacks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub not_archived: usize,
    /// Filled in by the caller, where there are GPUs to sample.
    #[serde(default)]
    pub energy: Option<crate::stats::energy::Energy>,
    /// Filled in by the caller: the id of the cluster's job in which it ran.
    #[serde(default)]
    pub job: Option<String>,
}

impl Facts {
    /// Those of a run that has just begun.
    pub(super) fn new(usage: Usage) -> Self {
        Self {
            revision: REVISION,
            finish: Finish::Stopped,
            turns: 0,
            wall_s: 0.0,
            model_s: 0.0,
            completion_tokens: 0,
            tokens_estimated: false,
            history_dropped: false,
            no_seed: false,
            context: None,
            answered_as: None,
            usage,
            not_archived: 0,
            energy: None,
            job: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Finish;

    #[test]
    fn names_are_spelled_as_they_are_stored() {
        for value in [
            Finish::Done,
            Finish::Stopped,
            Finish::Loop,
            Finish::TurnLimit,
            Finish::TimeLimit,
            Finish::TokenLimit,
            Finish::ContextFull,
            Finish::MalformedCall,
            Finish::DependencyFailure,
            Finish::UnparsedCall,
            Finish::Filtered,
            Finish::ServerError,
        ] {
            assert_eq!(serde_json::json!(value), value.name());
        }
    }
}
