//! Rewrites LaTeX and special characters as the plain notation that numbers are read from.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::scorers::pattern;
use crate::scorers::plain::normalized;

const FRACTIONS: [(char, &str); 9] = [
    ('½', "1/2"),
    ('⅓', "1/3"),
    ('⅔', "2/3"),
    ('¼', "1/4"),
    ('¾', "3/4"),
    ('⅕', "1/5"),
    ('⅛', "1/8"),
    ('⅜', "3/8"),
    ('⅝', "5/8"),
];

const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻";

static FRACTION: LazyLock<Regex> = pattern!(
    r"(?x-u) (?<whole>[0-9])? \ ? \\[dtc]?frac \s*
    (?: \{\s*(-?[0-9]+)\s*\} | ([0-9]) ) \s* (?: \{\s*([0-9]+)\s*\} | ([0-9]) )"
);

/// A command, a brace, or GSM8K's note for a calculator.
static LATEX: LazyLock<Regex> =
    pattern!(r"\^\{?\\circ\}?|\\[a-zA-Z]+|\\[^a-zA-Z0-9\n]|\}\{|[{}]|&|<<[^<>\n]*>>");

static BELOW_ZERO: LazyLock<Regex> =
    pattern!(r"(^|[ *])([0-9.]+(?: degrees| ?°[CF]?)?) below zero");

pub fn plain(text: &str) -> String {
    let text = FRACTION.replace_all(text, |parts: &Captures| {
        let whole = parts
            .name("whole")
            .map(|digit| format!("{} ", digit.as_str()));
        let space = if parts[0].starts_with(' ') { " " } else { "" };
        let terms: Vec<_> = parts
            .iter()
            .skip(2)
            .flatten()
            .map(|term| term.as_str())
            .collect();
        whole.unwrap_or_else(|| space.to_owned()) + &terms.join("/")
    });
    let text = LATEX.replace_all(&text, |found: &Captures| replacement(&found[0]));
    let text = BELOW_ZERO.replace_all(&text, "$1-$2");
    normalized(&without_special_digits(&text))
}

fn replacement(latex: &str) -> &'static str {
    match latex {
        "\\times" | "\\cdot" => "×",
        "\\div" | "}{" => "÷",
        "\\approx" => "≈",
        "\\pm" => "±",
        "\\pi" => "π",
        "\\sqrt" | "\\log" | "\\ln" | "\\sin" | "\\cos" | "\\tan" => "√",
        "\\neq" | "\\ne" => "≠",
        "\\le" | "\\leq" | "\\lt" => "<",
        "\\ge" | "\\geq" | "\\gt" => ">",
        "\\overline" | "\\bar" => "^",
        "\\$" => "$",
        "\\%" => "%",
        "\\*" => "*",
        "\\\\" => "\n",
        "\\," | "\\;" | "\\ " | "\\quad" | "\\qquad" => " ",
        _ if latex.starts_with('^') => "°",
        _ => "",
    }
}

fn without_special_digits(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut is_raised = false;
    for character in text.chars() {
        if character.is_ascii() {
            result.push(character);
            is_raised = false;
            continue;
        }

        let superscript = SUPERSCRIPTS
            .chars()
            .zip("0123456789-".chars())
            .find(|pair| pair.0 == character);
        if let Some((_, digit)) = superscript {
            if !is_raised {
                result.push('^');
            }
            result.push(digit);
        } else if let Some((_, fraction)) = FRACTIONS.iter().find(|pair| pair.0 == character) {
            if result.ends_with(|last: char| last.is_ascii_digit()) {
                result.push(' ');
            }
            result.push_str(fraction);
        } else {
            result.push(character);
        }
        is_raised = superscript.is_some();
    }
    result
}
