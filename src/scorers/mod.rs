//! Scorers: each reads one reply as a careful person would, and holds it against an answer.
//!
//! They are pure functions, so `verify` runs them again. A change to any verdict needs a new
//! version of the `score` stage.

pub mod bfcl;
mod builtin;
mod choice;
pub mod code;
mod contains;
pub mod exact;
mod final_answer;
mod ifeval;
mod json;
mod mark;
mod math;
mod mentions;
mod number;
mod pattern;
pub mod pattern_match;
mod plain;
mod question;
pub mod reasoning;
mod stated;
mod tool_call;

pub use builtin::{Builtin, Key, alternatives};
pub use mark::Mark;
pub(crate) use pattern::pattern;
pub use tool_call::Call;
