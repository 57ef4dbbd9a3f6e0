//! The checks of `grade.yaml` or the tests in a task's own container, and the verdict that they
//! give a workspace.

pub mod archived;
mod check;
pub mod document;
mod each;
mod file;
mod finding;
mod guard;
mod hollow;
mod judge;
mod program;
pub mod reward;
mod runner;
mod said;
mod score;
mod script;
mod slips;

pub use check::Check;
pub use finding::{Class, Defect, Finding, Judgement, Verdict};
pub use runner::{CheckRunner, UnpackWorkspace};
pub use score::Scale;
