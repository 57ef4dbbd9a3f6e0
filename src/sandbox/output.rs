//! How a command ended, and what it printed.

use super::capture::Captured;

pub struct Output {
    pub ending: Ending,
    pub stdout: Captured,
    pub stderr: Captured,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Exited(i32),
    TimedOut,
    /// The command took down the shell that ran it.
    Killed,
}

impl Ending {
    /// To follow the name of what ran.
    pub fn describe(self, timeout_s: u32) -> String {
        match self {
            Self::Exited(status) => format!("exited with status {status}"),
            Self::TimedOut => format!("did not end within {timeout_s} s"),
            Self::Killed => "was killed".to_owned(),
        }
    }
}
