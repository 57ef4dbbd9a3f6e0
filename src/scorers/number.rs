//! The `number` scorer: the reply's answer has the key's value, however either is written.

mod notation;
mod phrase;
mod prose;
mod quantity;
mod role;
mod token;
mod value;
mod words;

use super::final_answer::{Reader, hedge, judge};
use super::mark::Mark;
use super::plain::{first_sentence, shortened, word_count};
use super::stated::{Kind, Statement};
use phrase::Phrase;
use quantity::Quantity;
use role::Role;

const EXPRESSION: &str = "the reply gives an expression, not a number";

/// Says why the key cannot be scored as a number.
pub fn check(answer: &str) -> Result<(), String> {
    Key::parse(answer).map(|_| ())
}

pub fn score(reply: &str, answer: &str) -> Mark {
    match Key::parse(answer) {
        Ok(key) => judge(reply, &key),
        Err(reason) => Mark::no_answer().because(reason),
    }
}

struct Key(Quantity);

impl Key {
    /// One number, which may have a currency before it and a unit after it.
    fn parse(answer: &str) -> Result<Self, String> {
        let text = notation::plain(answer.trim());
        if may_be_a_debit(&text) {
            return Err(format!(
                "the answer `{}` may or may not be negative: write it without brackets, and with \
                 any minus sign in front",
                shortened(answer)
            ));
        }
        if let [token] = &token::tokens(&text)[..]
            && let Some(quantity) = &token.quantity
            && is_currency(text[..token.range.start].trim())
            && word_count(&text[token.range.end..]) <= 3
        {
            return Ok(Self(quantity.clone()));
        }
        Err(format!(
            "the answer `{}` is not a number",
            shortened(answer)
        ))
    }

    fn mark(&self, phrase: &Phrase) -> Mark {
        if phrase.is_hedge {
            return hedge(&phrase.text);
        }
        let passed = phrase.forms.iter().any(|form| form.meets(&self.0));
        let mark = Mark::of(passed, shortened(&phrase.text));
        if phrase.forms.is_empty() {
            return mark.because(EXPRESSION);
        }
        mark
    }
}

/// Accountants write -12 as `(12)` or `12-`, and others mean 12 by those.
fn may_be_a_debit(text: &str) -> bool {
    let Some(first_digit) = text.find(|c: char| c.is_ascii_digit()) else {
        return false;
    };
    let before = &text[..first_digit];
    (before.contains('(') && !text.contains('/')) || text.ends_with('-')
}

/// Nothing, a sign such as `€`, or a code such as `USD`.
fn is_currency(text: &str) -> bool {
    text.chars().count() <= 3
        && !text.contains(['<', '>', '≤', '≥'])
        && !text.ends_with(char::is_lowercase)
}

/// In `**Answer: 18** (9 × 2)` the bold opens before the marker, so the statement lacks it.
fn with_opening_bold(text: &str) -> String {
    let is_unpaired = text.matches("**").count() % 2 == 1;
    match text.split_once("**") {
        Some((bold, _)) if is_unpaired && word_count(bold) > 0 && !bold.ends_with(' ') => {
            format!("**{text}")
        }
        _ => text.to_owned(),
    }
}

impl Reader for Key {
    fn statement(&self, statement: &Statement) -> Option<Mark> {
        if statement.kind == Kind::Heading || statement.is_remark() {
            return None;
        }
        let text = notation::plain(&with_opening_bold(&statement.text));
        if text.trim().contains('\n') {
            return self.prose(&statement.text);
        }

        let sentence = first_sentence(&text);
        let phrases = phrase::phrases(sentence);
        let first = phrases.first()?;
        let lead = &sentence[..first.start];
        let other_is_bold = !first.is_bold && phrases.iter().any(|other| other.is_bold);
        if word_count(lead) == 0 && first.role != Role::Denied && !other_is_bold {
            return Some(self.mark(first));
        }
        let has_main = phrases.iter().any(|phrase| phrase.role == Role::Main);
        // "The answer is the sum of 9 and 9." leaves the answer to a later sentence.
        if lead.starts_with("the ") && lead.contains(" of ") && !has_main {
            return None;
        }
        phrase::main(&phrases).map(|phrase| self.mark(phrase))
    }

    fn prose(&self, text: &str) -> Option<Mark> {
        prose::answer(&notation::plain(text)).map(|phrase| self.mark(&phrase))
    }
}

#[cfg(test)]
mod tests;
