//! Splits prose into sentences of words and formulas.

use std::sync::LazyLock;

use regex::Regex;

use super::expression;
use crate::scorers::pattern;

/// A dollar sign that is money, and opens no formula.
static MONEY: LazyLock<Regex> = pattern!(r"(^|[ (])\$([0-9][0-9,.]*,? [A-Za-z]{2})");
/// Markdown's bold, or a power as Python writes it.
static STARS: LazyLock<Regex> = pattern!(r"([0-9a-z)]\*\*[0-9(]| \*\* )|\*\*");
static BULLET: LazyLock<Regex> = pattern!(r"\n *[-*>] ");
/// A delimited formula, an environment, the end of a line, or a word.
static TOKEN: LazyLock<Regex> = pattern!(
    r"(?sx) \$\$(.+?)\$\$ | \\\[(.+?)\\\] | \\\((.+?)\\\) | \$((?:\\.|[^$\n\\])+)\$
        | (\\begin\{[a-z]*matrix\}.+?\\end\{[a-z]+\}) | \\begin\{[a-z*]+\}(.+?)\\end\{[a-z*]+\}
        | \n | (?: \\text[a-z]*\{[^}]*\} | \\[^(\[] | [^\ \t\r\n$\\] )+"
);

/// A word, or a delimited formula.
pub struct Token {
    pub text: String,
    pub is_math: bool,
}

impl Token {
    /// In lower case, without the punctuation around it.
    pub fn word(&self) -> String {
        self.text
            .trim_matches(|c: char| !c.is_alphanumeric())
            .to_lowercase()
    }

    pub fn is_one_of(&self, words: &[&str]) -> bool {
        !self.is_math && words.contains(&self.word().as_str())
    }
}

pub fn text_of(tokens: &[Token]) -> String {
    let texts: Vec<&str> = tokens.iter().map(|token| token.text.as_str()).collect();
    texts.join(" ")
}

pub fn split(text: &str) -> Vec<Vec<Token>> {
    let text = STARS.replace_all(text, "$1");
    let text = BULLET.replace_all(&text, "\n");
    let text = MONEY.replace_all(&text, r"$1\$$$2");
    let mut sentences = Vec::new();
    let mut sentence: Vec<Token> = Vec::new();

    for token in TOKEN.captures_iter(&text) {
        let formula = token.iter().skip(1).flatten().next();
        let written = match formula {
            Some(formula) => formula.as_str().trim(),
            None => token[0].trim_matches(['`', '"']),
        };
        let text = written.trim_end_matches(['.', '`', '"', '\n']);
        // A box that is met here is empty or cut off.
        let is_math = (formula.is_some() || is_math(text)) && !text.contains(r"\boxed");

        if let Some(previous) = sentence.last_mut()
            && previous.text == "a"
        {
            previous.is_math |= ["+", "-", "=", "/", "*"].contains(&text);
        }
        if !text.is_empty() {
            sentence.push(Token {
                text: text.into(),
                is_math,
            });
        }
        if written.ends_with(['.', '\n']) || (written.ends_with(['!', '?']) && !is_math) {
            sentences.push(std::mem::take(&mut sentence));
        }
    }

    sentences.push(sentence);
    sentences.retain(|sentence| !sentence.is_empty());
    sentences
}

/// Whether a word outside any delimiters is mathematics.
fn is_math(word: &str) -> bool {
    if word.contains(|c: char| c.is_numeric() || r"\=+^√π∞<>≤≥±∪∈×·−≈".contains(c))
    {
        return true;
    }

    let letters = word.trim_matches(|c: char| !c.is_alphabetic());
    let is_variable = letters.len() == 1 && !["a", "I"].contains(&letters);
    let starts_with_name = letters
        .split(['(', '/'])
        .next()
        .is_some_and(expression::is_name);
    is_variable || starts_with_name || ["-", "/", "*", "**", "(", ")", "[", "]"].contains(&word)
}
