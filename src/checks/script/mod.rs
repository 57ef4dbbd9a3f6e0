//! The shell text of a check: its statements, and what each command is there for.
//!
//! Bash alone runs the text. This reading only finds where statements end and which programs they
//! name.

pub mod folded;
mod parse;
pub mod role;
pub mod steps;
mod syntax;

pub use parse::parse;
pub use syntax::{
    Command, Form, Pipeline, Statement, all_commands, is_in_variable_name, variables_in,
};
