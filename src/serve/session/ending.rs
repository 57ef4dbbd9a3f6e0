//! The ways in which a conversation is ended from the server's side.

use crate::base::Error;

/// Why a request gave no reply that the conversation can go on from.
#[derive(Debug)]
pub enum Ending {
    /// A result. It is never rolled again.
    Model(ModelEnding, String),
    /// The set-up's doing, or nobody can tell whose. It is never rolled again, and is no failure of
    /// the model's.
    Unscored(UnscoredEnding, String),
    /// The server answers others, and refuses this conversation's first request. The model has done
    /// nothing yet, so nothing is rolled again once that is mended.
    Refused(String),
    /// No result. The error's class says whether the infrastructure failed, so that another attempt
    /// may do better.
    Cut(Error),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ModelEnding {
    ContextFull,
    /// The context was full, and the server hid that by dropping part of the prompt.
    PromptCut,
    /// The reply took all the tokens that the request allowed.
    AllowanceUsed,
    /// The server cut the reply before that.
    ReplyCut,
    OutOfTime,
    MalformedCall,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UnscoredEnding {
    UnparsedCall,
    Filtered,
    ServerError,
}

impl From<Error> for Ending {
    fn from(error: Error) -> Self {
        Self::Cut(error)
    }
}
