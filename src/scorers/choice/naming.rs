//! Finds where a text names an option, by its letter or by its text.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::scorers::mentions::{self, Mention};
use crate::scorers::pattern;
use crate::scorers::plain::{lowercase, near_end, near_start, without_markup, word_count};

/// Words after which "A" is no article and "I" no pronoun.
static AFTER_LETTER: LazyLock<Regex> = pattern!(
    r"(?x-u) ^ \ (?: is | seems | because | since | as | or | and | but | fits | matches | best
    | appears | looks | here | for | with ) \b"
);

static NAMES_LETTER: LazyLock<Regex> = pattern!(r"(?-u)\b(?:option|choice|letter|answer):? $");

/// A text without markup, and the options that it names.
pub struct Named {
    pub lower: String,
    pub mentions: Vec<Mention>,
}

impl Named {
    /// `letters` is how many letters, from A on, can be an answer.
    pub fn new(text: &str, options: &[String], letters: usize) -> Self {
        let text = without_markup(text, "");
        let lower = lowercase(&text);

        // A letter comes first, so that it wins over an option whose text is that letter.
        let mut found = Vec::new();
        for (start, letter) in text.bytes().enumerate() {
            if !letter.is_ascii_alphabetic() {
                continue;
            }
            let label = usize::from(letter.to_ascii_uppercase() - b'A');
            let range = start..start + 1;
            if label < letters && is_letter(&text, &lower, range.clone()) {
                found.push(Mention { label, range });
            }
        }
        let folded: Vec<_> = options.iter().map(|option| lowercase(option)).collect();
        for mut mention in mentions::find(&lower, &folded) {
            if is_operand(&lower, &mention.range) {
                continue;
            }
            // Options may differ only in case, as the genotypes AaBb and aaBB do.
            let written = &text[mention.range.clone()];
            if let Some(label) = options.iter().position(|option| option == written) {
                mention.label = label;
            }
            found.push(mention);
        }

        let mentions = merged(&lower, mentions::without_overlaps(found));
        Self { lower, mentions }
    }

    pub fn is_letter(&self, mention: &Mention) -> bool {
        let text = &self.lower[mention.range.clone()];
        let letter = text.bytes().next().map(usize::from);
        letter == Some(usize::from(b'a') + mention.label) && mentions::is_whole(text, 0..1)
    }
}

/// Whether the character is an option's letter and not a word or a part of one.
fn is_letter(text: &str, lower: &str, range: Range<usize>) -> bool {
    if !mentions::is_whole(text, range.clone()) {
        return false;
    }
    let letter = &text[range.clone()];
    let before = near_end(&lower[..range.start]);
    let after = near_start(&lower[range.end..]);

    // "I'm", "B-cell", "e.g.", "20 °C", "f(x)"
    let joins_next = after
        .strip_prefix(['\'', '-', '.'])
        .is_some_and(starts_with_letter);
    let joins_previous = before
        .strip_suffix(['\'', '.', '('])
        .is_some_and(ends_with_letter);
    if joins_next || joins_previous || before.ends_with(['°', '\\']) {
        return false;
    }
    if NAMES_LETTER.is_match(before) && !matches!(letter, "a" | "i" | "I" | "A") {
        return true;
    }

    let ends_clause = !after
        .strip_prefix(' ')
        .is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
    if letter.starts_with(char::is_lowercase) {
        let is_bracketed = before.ends_with('(') && after.starts_with(')');
        let opens = word_count(before) == 0 || before.ends_with(" is ") || before.ends_with(" or ");
        return is_bracketed || opens && (ends_clause || AFTER_LETTER.is_match(after));
    }
    let is_named = before.ends_with("option ") || before.ends_with("choice ");
    !matches!(letter, "A" | "I") || is_named || ends_clause || AFTER_LETTER.is_match(after)
}

/// The 1 of "1 + 1 = 2" is a part of the working, even if an option is 1.
fn is_operand(lower: &str, range: &Range<usize>) -> bool {
    let before = lower[..range.start].trim_end_matches(' ');
    let after = lower[range.end..].trim_start_matches(' ');
    let operators = ['+', '×', '÷', '=', '^'];
    let is_number = lower[range.clone()]
        .bytes()
        .all(|byte| byte.is_ascii_digit());
    is_number && (after.starts_with(operators) || before.ends_with(['+', '×', '÷', '^']))
}

fn starts_with_letter(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
}

fn ends_with_letter(text: &str) -> bool {
    text.ends_with(|last: char| last.is_ascii_alphabetic())
}

/// Makes one mention of "(B) Paris", so that a "not" before it covers both parts.
fn merged(lower: &str, mut mentions: Vec<Mention>) -> Vec<Mention> {
    mentions.dedup_by(|later, earlier| {
        let gap = &lower[earlier.range.end..later.range.start];
        let is_adjacent = gap.len() <= 4 && word_count(gap) == 0 && !gap.contains('\n');
        let is_pair = later.label == earlier.label && is_adjacent;
        if is_pair {
            earlier.range.end = later.range.end;
        }
        is_pair
    });
    mentions
}
