//! The `exact` scorer: the reply's answer is the key, and nothing more.

use std::sync::LazyLock;

use regex::Regex;

use super::final_answer::{Reader, hedge, judge};
use super::mark::Mark;
use super::mentions::{self, Choice, Stance};
use super::pattern;
use super::plain::{
    bold_phrases, first_sentence, lowercase, normalized, sentence_ranges, sentences, shortened,
    without_markup, word_count,
};
use super::stated::{Kind, Statement};

pub const AMONG_OTHER_WORDS: &str = "the reply holds the answer among other words";

/// No reply wraps its answer more often. The limit keeps the time linear.
const MOST_WRAPPERS: usize = 12;

const QUOTES: [(&str, &str); 2] = [("\"", "\""), ("'", "'")];

const MARKUP: [(&str, &str); 17] = [
    ("**", "**"),
    ("*", "*"),
    ("_", "_"),
    ("`", "`"),
    ("$", "$"),
    ("\\(", "\\)"),
    ("\\[", "\\]"),
    ("\\text{", "}"),
    ("\\textbf{", "}"),
    ("\\mathrm{", "}"),
    ("# ", ""),
    ("## ", ""),
    ("### ", ""),
    ("> ", ""),
    ("- ", ""),
    // A marker may open the bold that the answer closes: `**Answer: Paris**`.
    ("", "**"),
    ("", "。"),
];

static FENCE: LazyLock<Regex> = pattern!(r"(?s)^```[a-z0-9]*\n(.*)```$");

/// Where a stated answer ends and its explanation starts.
static EXPLANATION: LazyLock<Regex> =
    pattern!(r",? (?:because|since) |, (?:not|as|which) | \(| - ");

static QUALIFIER: LazyLock<Regex> =
    pattern!(r"^(?:(?:definitely|clearly|simply|probably|therefore|actually|indeed|still),? )+");

/// The "Yes" of "Yes, 17 is prime."
static YES_OR_NO: LazyLock<Regex> = pattern!(r"(?i-u)^\**(yes|no)\**, ");

/// The first word of "Sentiment: positive".
static FIELD_NAME: LazyLock<Regex> = pattern!(r"^\**[A-Za-z]+(?:\**:|:\**) ");

static DOUBTING_NAME: LazyLock<Regex> =
    pattern!(r"(?i-u)^\**(?:not?|never|wrong|incorrect|false|example|maybe|excluded?|unlikely)\b");

static SECOND_VERDICT: LazyLock<Regex> = pattern!(r"(?i-u)\b(?:yes\b|maybe|no\**(?:[,.!]|$))");

pub fn score(reply: &str, answer: &str) -> Mark {
    let key = Key::new(answer);
    if let Some(mark) = key.equals(reply) {
        return mark;
    }
    judge(reply, &key)
}

struct Key {
    folded: String,
}

impl Key {
    /// A key's Markdown stays, or `__init__` would equal `init`.
    fn new(answer: &str) -> Self {
        let folded = folded(answer);
        let unquoted = unwrapped(&folded, &QUOTES).unwrap_or(&folded);
        Self {
            folded: without_stop(unquoted).unwrap_or(unquoted).to_owned(),
        }
    }

    /// A pass, if the text is the key in any number of wrappers.
    fn equals(&self, text: &str) -> Option<Mark> {
        let folded = folded(text);
        let mut inner = folded.as_str();
        for _ in 0..MOST_WRAPPERS {
            if inner == self.folded {
                return Some(Mark::of(true, shown(text)));
            }
            inner = without_wrapper(inner)?;
        }
        None
    }

    fn unmarked(&self, text: &str) -> String {
        lowercase(&without_markup(text, &self.folded))
    }

    /// Whether the text affirms the key, hedges on it, or does neither.
    fn choice(&self, text: &str) -> Option<Choice> {
        let text = self.unmarked(text);
        let found = mentions::find(&text, std::slice::from_ref(&self.folded));
        if !found.is_empty() && mentions::is_listed(&text, &self.folded) {
            return Some(Choice::Several);
        }
        mentions::settled(&text, &found)
    }

    /// Whether the key's last mention is neither negated nor an alternative.
    fn ends_affirmed(&self, text: &str) -> bool {
        let text = self.unmarked(text);
        let found = mentions::find(&text, std::slice::from_ref(&self.folded));
        found
            .last()
            .is_none_or(|last| mentions::stance(&text, &last.range) == Stance::Affirmed)
    }

    fn failure(&self, text: &str) -> Mark {
        match self.choice(text) {
            Some(Choice::One(_)) => Mark::of(false, shown(text)).because(AMONG_OTHER_WORDS),
            Some(Choice::Several) => hedge(text),
            None => Mark::of(false, shown(text)),
        }
    }

    /// Whether the line is like "The capital is **Lyon**."
    fn ends_in_other_bold(&self, line: &str) -> bool {
        let Some((_, rest)) = line.rsplit_once(" is **") else {
            return false;
        };
        rest.trim_end_matches(['.', ' ']).ends_with("**") && self.equals(rest).is_none()
    }

    /// A pass, if the line opens with the key as a yes or a no, and has no second one.
    fn opening_yes_or_no(&self, line: &str) -> Option<Mark> {
        let opening = YES_OR_NO.captures(line)?;
        if SECOND_VERDICT.is_match(&line[opening.get_match().end()..]) {
            return None;
        }
        self.equals(&opening[1])
    }

    /// A pass, if the text is the key after the name of a field.
    fn in_field(&self, text: &str) -> Option<Mark> {
        let name = FIELD_NAME
            .find(text)
            .filter(|_| !DOUBTING_NAME.is_match(text))?;
        self.equals(&text[name.end()..])
    }

    /// A pass, if the text's one phrase in bold is the key and its sentence affirms it.
    fn in_bold(&self, text: &str) -> Option<Mark> {
        let phrases = bold_phrases(text);
        let mark = self.equals(phrases.first()?)?;
        let is_only = phrases.iter().all(|phrase| self.equals(phrase).is_some());
        if !is_only || self.choice(text) != Some(Choice::One(0)) {
            return None;
        }
        Some(mark)
    }
}

impl Reader for Key {
    fn statement(&self, statement: &Statement) -> Option<Mark> {
        let text = &statement.text;
        if let Some(mark) = self.equals(text).or_else(|| self.in_bold(text)) {
            return Some(mark);
        }

        // A key such as "J. K. Rowling" looks like several sentences.
        let length = sentences(&self.folded).len();
        let end = sentence_ranges(text).iter().take(length).next_back()?.end;
        let sentence = text[..end].trim();
        let claim = QUALIFIER
            .find(sentence)
            .map_or(sentence, |words| &sentence[words.end()..]);
        let answer = EXPLANATION.split(claim).next().unwrap_or(claim);
        let bracketed = unwrapped(answer.trim_end_matches('.'), &[("[", "]")]);
        let candidates = [Some(claim), Some(answer), bracketed, opening_bold(claim)];
        if let Some(mark) = candidates
            .into_iter()
            .flatten()
            .find_map(|one| self.equals(one))
        {
            let is_hedge = self.choice(text) == Some(Choice::Several);
            return Some(if is_hedge { hedge(text) } else { mark });
        }

        if statement.kind == Kind::Heading || statement.is_remark() || word_count(text) == 0 {
            return None;
        }
        let mark = self.failure(sentence);
        // "The answer is the city of Paris" agrees with a later "Answer: Paris".
        if mark.reason.as_deref() == Some(AMONG_OTHER_WORDS) && statement.kind != Kind::Final {
            return None;
        }
        Some(mark)
    }

    fn prose(&self, text: &str) -> Option<Mark> {
        let lines: Vec<_> = text.lines().filter(|line| !is_blank(line)).collect();
        let first = lines.first()?;
        let last = lines.last()?;
        if let Some(mark) = self.equals(text).or_else(|| self.in_field(text.trim())) {
            return Some(mark);
        }
        if mentions::is_listed(&self.unmarked(text), &self.folded) {
            return Some(self.failure(text));
        }
        if let Some(mark) = self.equals(last) {
            let ending = lines[lines.len().saturating_sub(2)..].join("\n");
            return Some(if self.ends_affirmed(&ending) {
                mark
            } else {
                self.failure(text)
            });
        }
        if let Some(mark) = self.in_bold(text) {
            return Some(mark);
        }

        // The answer may come first and its explanation after it, but not another bare answer.
        let is_explained = sentences(text).iter().skip(1).all(|sentence| {
            word_count(sentence) > 2 || sentence.ends_with([':', '!', '*']) || is_blank(sentence)
        });
        let opening = self
            .equals(first)
            .or_else(|| self.equals(first_sentence(first)))
            .or_else(|| self.opening_yes_or_no(first));
        match opening {
            Some(mark) if is_explained && !self.ends_in_other_bold(last) => Some(mark),
            Some(_) => Some(hedge(text)),
            None => Some(self.failure(text)),
        }
    }
}

/// The bold that opens the text, unless a second answer is joined to it.
fn opening_bold(text: &str) -> Option<&str> {
    let (phrase, rest) = text.strip_prefix("**")?.split_once("**")?;
    let rest = rest.trim_start_matches([',', ' ']);
    if !rest.starts_with(char::is_lowercase) || rest.starts_with("and ") {
        return None;
    }
    Some(phrase)
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty() || line.starts_with("```")
}

fn folded(text: &str) -> String {
    lowercase(normalized(text).trim()).replace(" \n", "\n")
}

/// The text as a report shows it, without its wrappers.
fn shown(text: &str) -> String {
    let mut inner = text.trim();
    for _ in 0..MOST_WRAPPERS {
        inner = without_wrapper(inner).unwrap_or(inner);
    }
    shortened(inner)
}

/// The text without its outermost wrapper, if it has one.
fn without_wrapper(text: &str) -> Option<&str> {
    if let Some(code) = FENCE.captures(text).and_then(|fence| fence.get(1)) {
        return Some(code.as_str().trim());
    }
    without_stop(text)
        .or_else(|| unwrapped(text, &QUOTES))
        .or_else(|| unwrapped(text, &MARKUP))
}

fn unwrapped<'a>(text: &'a str, wrappers: &[(&str, &str)]) -> Option<&'a str> {
    for (open, close) in wrappers {
        let inner = text
            .strip_prefix(open)
            .and_then(|rest| rest.strip_suffix(close));
        if let Some(inner) = inner.map(str::trim).filter(|inner| !inner.is_empty()) {
            return Some(inner);
        }
    }
    None
}

/// The text without a final full stop or emoji. `5!` is a factorial, and `...` is not a stop.
fn without_stop(text: &str) -> Option<&str> {
    let last = text.chars().next_back()?;
    let rest = text.strip_suffix(last)?;
    let is_stop = match last {
        '.' => !rest.ends_with('.'),
        '!' => !rest.ends_with(|before: char| before.is_ascii_digit()),
        '✅' | '\u{1f1e6}'..='\u{1faff}' => word_count(rest) > 0,
        _ => false,
    };
    if !is_stop || rest.is_empty() {
        return None;
    }
    Some(rest.trim_end())
}

#[cfg(test)]
mod tests;
