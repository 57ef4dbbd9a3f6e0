//! The one error type: what went wrong, the way out, and the exit status that follows.

use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Class {
    Failed,
    /// A failure because a file was not there.
    Absent,
    /// A failure of the set-up, which another attempt would only meet again.
    Setup,
    /// A server that may never answer again unless it is restarted.
    ServerStuck,
    BadInput,
    Interrupted,
    /// A table is not on this machine, and this command downloads nothing.
    NotFetched,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Error {
    pub class: Class,
    pub message: String,
    pub hint: Option<String>,
}

impl Error {
    fn new(class: Class, message: impl Display) -> Self {
        Self {
            class,
            message: message.to_string(),
            hint: None,
        }
    }

    pub fn failed(message: impl Display) -> Self {
        Self::new(Class::Failed, message)
    }

    pub fn setup(message: impl Display) -> Self {
        Self::new(Class::Setup, message)
    }

    pub fn server_stuck(message: impl Display) -> Self {
        Self::new(Class::ServerStuck, message)
    }

    pub fn not_fetched(message: impl Display) -> Self {
        Self::new(Class::NotFetched, message)
    }

    pub fn bad_input(message: impl Display) -> Self {
        Self::new(Class::BadInput, message)
    }

    pub fn interrupted() -> Self {
        Self::new(Class::Interrupted, "interrupted")
    }

    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hint = Some(hint.to_string());
        self
    }

    /// Keeps a hint that is there already, which knows more of the cause.
    pub fn or_hint(mut self, hint: impl Display) -> Self {
        self.hint.get_or_insert_with(|| hint.to_string());
        self
    }

    pub fn into_bad_input(mut self) -> Self {
        self.class = Class::BadInput;
        self
    }

    pub fn is_interrupt(&self) -> bool {
        self.class == Class::Interrupted
    }

    pub fn exit_status(&self) -> u8 {
        match self.class {
            Class::Failed
            | Class::Absent
            | Class::Setup
            | Class::ServerStuck
            | Class::NotFetched => 1,
            Class::BadInput => 2,
            Class::Interrupted => 130,
        }
    }

    /// For the record. What follows it may be a log, which is kept elsewhere.
    pub fn first_line(&self) -> String {
        self.message
            .lines()
            .next()
            .unwrap_or_default()
            .trim_end_matches("; the end of its log:")
            .to_owned()
    }

    /// The message and the hint together, for places that have one field of text.
    pub fn with_hint(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}; {hint}", self.message),
            None => self.message.clone(),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl miette::Diagnostic for Error {
    fn help<'a>(&'a self) -> Option<Box<dyn Display + 'a>> {
        self.hint.as_ref().map(|hint| Box::new(hint) as _)
    }
}

/// An error with its causes, since libraries often keep the useful part in the last one.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

macro_rules! failures_from {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::failed(with_causes(&error))
            }
        }
    )*};
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        let class = if error.kind() == std::io::ErrorKind::NotFound {
            Class::Absent
        } else {
            Class::Failed
        };
        Self::new(class, with_causes(&error))
    }
}

failures_from!(
    nix::Error,
    serde_json::Error,
    walkdir::Error,
    reqwest::Error,
    tokio::task::JoinError
);

pub trait Context<T> {
    /// Says what was being read or done, in front of the message.
    fn context(self, subject: impl Display) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| {
            let mut error = error.into();
            error.message = format!("{subject}: {}", error.message);
            error
        })
    }
}
