//! IFEval's strict verdict (Zhou et al. 2023): whether a reply follows each of its instructions.
//!
//! The rules are those of the authors' scorer, odd ones included, so that scores can be compared
//! with published ones.

mod format;
mod instruction;
mod language;
mod rules;
mod sentences;
#[cfg(test)]
mod tests;
mod words;

use serde_json::Value;

use super::mark::Mark;

/// Says what is wrong with `answer`, which is `{"instructions": [ID], "arguments": [{...}]}`.
pub fn check(answer: &Value) -> Result<(), String> {
    instruction::parse_all(answer)?;
    Ok(())
}

/// Passes a reply that follows every instruction. The score is the share that it follows.
pub fn score(reply: &str, answer: &Value) -> Mark {
    if reply.trim().is_empty() {
        return Mark::no_answer();
    }
    let instructions = match instruction::parse_all(answer) {
        Ok(instructions) => instructions,
        Err(error) => return Mark::no_answer().because(error),
    };

    let mut failures = Vec::new();
    for (name, instruction) in &instructions {
        if let Err(found) = rules::apply(instruction, reply) {
            failures.push(format!("{name}: {found}"));
        }
    }

    let total = instructions.len();
    let followed = total - failures.len();
    let mut mark = Mark::of(
        failures.is_empty(),
        format!("{followed} of {total} followed"),
    );
    mark.score = Some(followed as f64 / total as f64);
    if failures.is_empty() {
        return mark;
    }
    mark.because(failures.join("; "))
}
