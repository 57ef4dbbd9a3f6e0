//! Settles suspicions once a check has run, by a probe in its sandbox.

use super::Survey;
use crate::base::Result;
use crate::sandbox::{Ending, Sandbox};
use std::collections::BTreeSet;
use std::time::Duration;

pub(super) struct Suspicion {
    pub(super) sign: Sign,
    /// A command that fails if the slip is real.
    pub(super) probe: String,
    pub(super) reason: String,
    /// The grader goes on if this fails, so a pass stands.
    pub(super) has_fallback: bool,
}

pub(super) enum Sign {
    /// The check's own shell did not find it.
    NotFound(String),
    /// Something further down did not find it.
    NoProgram(String),
    /// The same, where only a complaint that names it is a sign.
    Complaint(String),
    NoModule(String),
    BadSyntax,
    /// Grep complained, or its complaints were thrown away.
    BadPattern {
        is_silenced: bool,
    },
    /// It leaves no trace.
    Always,
}

/// What a check left to go by.
pub struct Traces<'a> {
    pub has_passed: bool,
    pub ending: Ending,
    pub printed: &'a str,
    /// The programs that the check's own shell did not find.
    pub not_found: Vec<&'a str>,
}

impl Survey {
    /// The slip that explains what the check did, if there is one.
    pub async fn confirm(
        &self,
        traces: &Traces<'_>,
        sandbox: &mut Sandbox,
    ) -> Result<Option<String>> {
        let mut asked = BTreeSet::new();
        for suspicion in &self.suspicions {
            let is_excused = traces.has_passed && suspicion.has_fallback;
            if is_excused || !suspicion.sign.shows_in(traces) || !asked.insert(&suspicion.probe) {
                continue;
            }
            let probe = format!("cd / && {}", suspicion.probe);
            let answer = sandbox.run(&probe, Duration::from_secs(60), 2000).await?;
            if matches!(answer.ending, Ending::Exited(1 | 2)) {
                return Ok(Some(suspicion.reason.clone()));
            }
        }
        Ok(None)
    }
}

fn complains_of(printed: &str, name: &str) -> bool {
    let complaints = ["not found", "No such file"];
    printed
        .lines()
        .any(|line| line.contains(name) && complaints.iter().any(|words| line.contains(words)))
}

impl Sign {
    fn shows_in(&self, traces: &Traces) -> bool {
        let printed = traces.printed;
        match self {
            Self::NotFound(name) => traces.not_found.contains(&name.as_str()),
            Self::Always => true,
            Self::BadPattern { is_silenced } => *is_silenced || printed.contains("grep: "),
            Self::Complaint(name) => complains_of(printed, &format!(" {name}: ")),
            Self::NoProgram(name) => {
                traces.not_found.contains(&name.as_str())
                    || matches!(traces.ending, Ending::Exited(126 | 127))
                    || complains_of(printed, name)
            }
            // The check may have thrown the complaint away, so any failure is reason to ask.
            Self::NoModule(name) => {
                !traces.has_passed || printed.contains(&format!("No module named {name}"))
            }
            Self::BadSyntax => {
                let complaints = ["yntax error", "SyntaxError", "IndentationError", "TabError"];
                let has_complaint = complaints
                    .iter()
                    .any(|complaint| printed.contains(complaint));
                !traces.has_passed && (has_complaint || traces.ending == Ending::Exited(2))
            }
        }
    }
}
