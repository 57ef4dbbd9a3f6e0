//! Lists and figures, as the findings word them.

use crate::base::text::{count, shorten};
use crate::results::comparison::SuiteComparison;

const MAX_NAMED_ITEMS: usize = 3;

/// "a", "a and b", "a, b and c".
pub fn listed(words: impl IntoIterator<Item = String>) -> String {
    let words: Vec<_> = words.into_iter().collect();
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

pub fn points(share: f64) -> String {
    format!("{:+.1}", share * 100.0)
}

pub fn p_value(p: f64) -> String {
    if p < 0.001 {
        "p < 0.001".to_owned()
    } else {
        format!("p = {p:.3}")
    }
}

/// "a, b" of tasks, and "300 items, such as a, b, c" of items.
pub fn some_of(suite: &SuiteComparison, names: &[String], max_chars: usize) -> String {
    if suite.items.is_none() {
        return shorten(&names.join(", "), max_chars);
    }
    let first = &names[..names.len().min(MAX_NAMED_ITEMS)];
    let lead = if first.len() < names.len() {
        ", such as"
    } else {
        ":"
    };
    let first = shorten(&first.join(", "), max_chars);
    format!("{}{lead} {first}", count(names.len(), "item"))
}
