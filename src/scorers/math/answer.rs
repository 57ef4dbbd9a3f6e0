//! Reads the structure of an answer: a list, an equation, an interval, a matrix or one quantity.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::expression::{self, Expression};
use super::notation::{self, TEXT_MARK};
use super::parser;
use super::units::{self, Unit};
use crate::scorers::pattern;

const DEEPEST: usize = 10;
/// Each `±` doubles the number of answers.
const MOST_SIGNS: usize = 3;
const OPENING: &str = "([{⦃⟦";
const CLOSING: &str = ")]}⦄⟧";

static CONJUNCTION: LazyLock<Regex> = pattern!(r#" "?(?:or|and) "#);
static DIGIT_GROUPS: LazyLock<Regex> = pattern!(r"[0-9]*\.?[0-9]+(?:[, ][0-9]+)+");
static THOUSANDS: LazyLock<Regex> = pattern!(r"^[1-9][0-9]{0,2}(?:[, ][0-9]{3})+$");
/// Words that introduce an answer: `Area: `, `the maximum is `.
static LEAD_IN: LazyLock<Regex> = pattern!(r#"^[A-Za-z]{2}[A-Za-z "]*(?::| is | are )"#);
/// The start of `{x | x > 0}`.
static SET_BUILDER: LazyLock<Regex> = pattern!(r"^ *[a-z] *(?:∈ *ℝ *)?[|:]");
static WORDS: LazyLock<Regex> = pattern!(r"^[A-Za-z][A-Za-z' -]*$");

pub enum Answer {
    Quantity(Quantity),
    /// A set, or solutions in any order.
    List(Vec<Self>),
    Union(Vec<Self>),
    /// A tuple or an interval, with its two brackets.
    Tuple([char; 2], Vec<Self>),
    Matrix(Vec<Vec<Self>>),
    /// The first and the last side of an equation.
    Equation(Quantity, Box<Self>),
    /// The sides of `≈`.
    Approximation(Vec<Self>),
}

pub struct Quantity {
    /// Without its unit.
    pub text: String,
    pub unit: Option<Unit>,
    /// `None` for words, and for notation that is not understood.
    pub expression: Option<Expression>,
}

impl Quantity {
    fn parse(text: &str) -> Self {
        let (text, unit) = units::split(text);
        let mut text = without_thousands(&text);
        let unsigned = text.trim_start_matches(['+', '-', ' ']);
        if ["∞", "inf", "infinity", "oo"].contains(&unsigned.to_lowercase().as_str()) {
            text = if text.starts_with('-') { "-∞" } else { "∞" }.into();
        }

        // As a product of variables, "east" would equal "seat".
        let is_word = text.len() > 3 && text.chars().all(|c| c.is_ascii_alphabetic());
        let expression = if is_word { None } else { parser::parse(&text) };
        Self {
            text,
            unit,
            expression,
        }
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.expression, Some(Expression::Variable(_)))
    }

    pub fn is_constant(&self) -> bool {
        self.expression
            .as_ref()
            .is_some_and(Expression::is_constant)
    }

    pub fn is_in_words(&self) -> bool {
        let is_difference = self
            .text
            .split([' ', '-'])
            .filter(|word| word.len() == 1)
            .count()
            > 1;
        let has_function = self.text.split(' ').any(expression::is_name);
        WORDS.is_match(&self.text) && !is_difference && !has_function
    }
}

impl Answer {
    /// Parses normalised text. What has no structure is a quantity, so this cannot fail.
    pub fn parse(text: &str) -> Self {
        parse(&CONJUNCTION.replace_all(text, ", "), 0)
    }

    pub fn is_in_words(&self) -> bool {
        matches!(self, Self::Quantity(quantity) if quantity.is_in_words())
    }

    pub fn expression(&self) -> Option<&Expression> {
        match self {
            Self::Quantity(quantity) => quantity.expression.as_ref(),
            _ => None,
        }
    }
}

fn parse(text: &str, depth: usize) -> Answer {
    let text = text
        .trim_start_matches([' ', TEXT_MARK])
        .trim_end_matches([' ', '.', ',', ';']);
    let text = &text[LEAD_IN.find(text).map_or(0, |lead_in| lead_in.end())..];
    let text = text.trim_start_matches([' ', TEXT_MARK]);
    if depth == DEEPEST {
        return Answer::Quantity(Quantity::parse(text));
    }

    let readings = [
        list,
        approximation,
        equation,
        signs,
        inequality,
        union,
        bracketed,
    ];
    for reading in readings {
        if let Some(answer) = reading(text, depth + 1) {
            return answer;
        }
    }
    Answer::Quantity(Quantity::parse(text))
}

fn parse_each(texts: &[&str], depth: usize) -> Vec<Answer> {
    texts.iter().map(|text| parse(text, depth)).collect()
}

/// The items of the texts, with those of inner lists among them.
fn flattened(texts: &[&str], depth: usize) -> Answer {
    let mut items = Vec::new();
    for text in texts.iter().filter(|text| !text.trim().is_empty()) {
        match parse(text, depth) {
            Answer::List(inner) => items.extend(inner),
            item => items.push(item),
        }
    }
    Answer::List(items)
}

fn list(text: &str, depth: usize) -> Option<Answer> {
    // Outside brackets, the comma of 58,500 parts thousands. Inside them it parts items.
    if split(&without_thousands(text), ",;").len() == 1 {
        return None;
    }

    let mut items = Vec::new();
    for item in split(text, ";") {
        if item.contains(['(', '[', '⦃']) {
            items.push(item.to_string());
        } else {
            items.push(without_thousands(item));
        }
    }
    Some(flattened(&split(&items.join(","), ","), depth))
}

fn approximation(text: &str, depth: usize) -> Option<Answer> {
    let sides = split(text, "≈");
    if sides.len() == 1 {
        return None;
    }
    Some(Answer::Approximation(parse_each(&sides, depth)))
}

fn equation(text: &str, depth: usize) -> Option<Answer> {
    let sides = split(text, "=∈");
    let [first, .., last] = sides.as_slice() else {
        return None;
    };

    let left = Quantity::parse(first.trim());
    let right = Quantity::parse(last.trim());
    if left.is_constant() && right.is_variable() {
        return Some(Answer::Equation(right, Box::new(Answer::Quantity(left))));
    }

    // In a longer chain, the first side is what was to be worked out.
    Some(match parse(last, depth) {
        result if sides.len() > 2 && !left.is_variable() => result,
        Answer::List(solutions) => Answer::List(solutions),
        result => Answer::Equation(left, Box::new(result)),
    })
}

fn signs(text: &str, depth: usize) -> Option<Answer> {
    if text.starts_with('⦃') || !(1..=MOST_SIGNS).contains(&text.matches('±').count()) {
        return None;
    }
    Some(flattened(
        &[&text.replacen('±', "+", 1), &text.replacen('±', "-", 1)],
        depth,
    ))
}

/// Reads bounds on one variable as an interval.
fn inequality(text: &str, depth: usize) -> Option<Answer> {
    let mut sides = split(text, "<≤>≥");
    let mut is_closed: Vec<bool> = text
        .matches(['<', '≤', '>', '≥'])
        .map(|sign| sign == "≤" || sign == "≥")
        .collect();
    if text.contains(['>', '≥']) {
        if text.contains(['<', '≤']) {
            return None;
        }
        sides.reverse();
        is_closed.reverse();
    }

    let is_variable = |side: &str| Quantity::parse(side.trim()).is_variable();
    let (ends, closed) = match (sides.as_slice(), is_closed.as_slice()) {
        (&[low, x, high], &[left, right]) if is_variable(x) => ([low, high], [left, right]),
        (&[x, high], &[right]) if is_variable(x) => (["-∞", high], [false, right]),
        (&[low, x], &[left]) if is_variable(x) => ([low, "∞"], [left, false]),
        _ => return None,
    };
    let open = if closed[0] { '[' } else { '(' };
    let close = if closed[1] { ']' } else { ')' };
    Some(Answer::Tuple([open, close], parse_each(&ends, depth)))
}

fn union(text: &str, depth: usize) -> Option<Answer> {
    let text = text.replace(" U ", "∪");
    let parts = split(&text, "∪");
    if parts.len() == 1 {
        return None;
    }
    Some(Answer::Union(parse_each(&parts, depth)))
}

fn bracketed(text: &str, depth: usize) -> Option<Answer> {
    match notation::without_text_marks(text).to_lowercase().as_str() {
        "ℝ" | "all real numbers" => return Some(parse("(-∞,∞)", depth)),
        "∅" | "no solution" | "no solutions" => return Some(Answer::List(Vec::new())),
        _ => {}
    }

    let (brackets, inner) = enclosed(text)?;
    let items = split(inner, ",");
    Some(match brackets {
        ['⟦', '⟧'] => {
            let mut rows = Vec::new();
            for row in split(inner.trim_end_matches([' ', ';']), ";") {
                rows.push(parse_each(&split(row, "&"), depth));
            }
            Answer::Matrix(rows)
        }
        ['⦃', '⦄'] => flattened(&split(&SET_BUILDER.replace(inner, ""), ","), depth),
        ['{', '}'] => parse(inner, depth),
        _ if items.len() == 1 => parse(inner, depth),
        _ => Answer::Tuple(brackets, parse_each(&items, depth)),
    })
}

/// The brackets that enclose the whole text, and what they hold.
fn enclosed(text: &str) -> Option<([char; 2], &str)> {
    let mut characters = text.chars();
    let open = characters.next().filter(|c| OPENING.contains(*c))?;
    let close = characters.next_back().filter(|c| CLOSING.contains(*c))?;
    let inner = characters.as_str();

    let mut depth = 0_usize;
    for character in inner.chars() {
        if OPENING.contains(character) {
            depth += 1;
        } else if CLOSING.contains(character) {
            depth = depth.checked_sub(1)?;
        }
    }
    Some(([open, close], inner))
}

/// Splits at each of the separators that is outside all brackets.
fn split<'a>(text: &'a str, separators: &str) -> Vec<&'a str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;

    for (at, character) in text.char_indices() {
        if OPENING.contains(character) {
            depth += 1;
        } else if CLOSING.contains(character) {
            depth = depth.saturating_sub(1);
        } else if depth == 0 && separators.contains(character) {
            parts.push(&text[start..at]);
            start = at + character.len_utf8();
        }
    }

    parts.push(&text[start..]);
    parts
}

fn without_thousands(text: &str) -> String {
    let joined = DIGIT_GROUPS.replace_all(text, |found: &Captures| {
        if THOUSANDS.is_match(&found[0]) {
            return found[0].replace([',', ' '], "");
        }
        found[0].to_string()
    });
    joined.into_owned()
}
