//! The parts of a shell text.

use std::ops::Range;

/// Pipelines that `&&` and `||` join.
pub struct Statement {
    pub pipelines: Vec<Pipeline>,
    pub is_background: bool,
    pub span: Range<usize>,
}

#[derive(Default)]
pub struct Pipeline {
    pub commands: Vec<Command>,
    pub is_negated: bool,
    /// An `||` comes later in its statement.
    pub has_fallback: bool,
    /// What follows that `||` is a test of its own, as in `pytest || python3 -m unittest`.
    pub has_other_test: bool,
    pub span: Range<usize>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Form {
    #[default]
    Simple,
    /// In braces or brackets.
    Group,
    Loop,
    /// `if` or `case`.
    Choice,
    /// A definition. Its name is its only word.
    Function,
}

#[derive(Default)]
pub struct Command {
    pub form: Form,
    /// Without quotes, redirections and the assignments before them. Nothing is expanded.
    pub words: Vec<String>,
    /// Those that the shell expands in its words, and that have no default there.
    pub variables: Vec<String>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    pub bodies: Vec<Vec<Statement>>,
    pub conditions: Vec<Statement>,
    /// Those of `$(...)` and `<(...)`, and a function's body.
    pub nested: Vec<Statement>,
    pub span: Range<usize>,
}

/// Every command at any depth, each with its pipeline.
pub fn all_commands(statements: &[Statement]) -> Vec<(&Pipeline, &Command)> {
    let mut found = Vec::new();
    for pipeline in statements.iter().flat_map(|statement| &statement.pipelines) {
        for command in &pipeline.commands {
            found.push((pipeline, command));
            found.extend(all_commands(&command.conditions));
            found.extend(all_commands(&command.nested));
            for body in &command.bodies {
                found.extend(all_commands(body));
            }
        }
    }
    found
}

pub fn is_in_variable_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The variable that `text` starts with, as `$NAME` or `${NAME}`.
pub fn leading_variable(text: &str) -> Option<&str> {
    let after_sign = text.strip_prefix('$')?;
    let start = after_sign.strip_prefix('{').unwrap_or(after_sign);
    let rest = start.trim_start_matches(is_in_variable_name);
    let name = &start[..start.len() - rest.len()];

    let is_whole = !after_sign.starts_with('{') || rest.starts_with('}');
    if is_whole && name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        Some(name)
    } else {
        None
    }
}

pub fn variables_in(word: &str) -> Vec<&str> {
    word.match_indices('$')
        .filter_map(|(at, _)| leading_variable(&word[at..]))
        .collect()
}
