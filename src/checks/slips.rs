//! Slips of a grader's own, which must not pass for the model's failure.
//!
//! Anything that a check prints may be the model's, and so may its status. So those only raise a
//! suspicion, about something that the grader's own text names. A look at the key or at the sandbox
//! settles it.

mod comparisons;
mod confirm;
mod paths;
mod python;
mod shell;

pub use confirm::Traces;

use super::script::Statement;
use crate::sandbox::Access;
use confirm::{Sign, Suspicion};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The grader's text as it bears on one check: the command, and the scripts of the key that it
/// runs.
#[derive(Default)]
pub struct Survey {
    /// Found before anything runs.
    pub slip: Option<String>,
    /// The grader itself may link to the key.
    pub makes_links: bool,
    /// It runs a script of its own that is not a shell's.
    pub runs_other_language: bool,
    /// The check's text, and those of its shell scripts that have the key.
    pub keyed_texts: Vec<String>,
    suspicions: Vec<Suspicion>,
    seen: BTreeSet<PathBuf>,
}

/// Whether a shell would look for it on the PATH.
fn is_name(program: &str) -> bool {
    !program.is_empty()
        && program
            .chars()
            .all(|c| c.is_alphanumeric() || "._+-".contains(c))
}

impl Survey {
    pub fn of(text: &str, statements: &[Statement], access: &Access) -> Self {
        let mut survey = Self::default();
        let probe = "bash -n \"$MMBT_GUARD/check.sh\"".to_owned();
        let reason = "the check's command is not valid bash".to_owned();
        survey.suspicions.push(Suspicion {
            sign: Sign::BadSyntax,
            probe,
            reason,
            has_fallback: false,
        });
        survey.look_at_paths(text, statements, access);
        survey.look_at_variables(text, statements);
        survey.look_at_shell(text, statements, access, true);
        survey
    }

    fn found(&mut self, slip: String) {
        self.slip.get_or_insert(slip);
    }
}
