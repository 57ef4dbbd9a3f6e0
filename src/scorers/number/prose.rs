//! Finds the number that answers the question in a reply with no marker.

use std::sync::LazyLock;

use regex::Regex;

use super::phrase::{self, Phrase};
use super::role::Role;
use crate::scorers::pattern;
use crate::scorers::plain::{is_conclusion, sentences, shortened, word_count};

/// Sentences whose numbers are not the answer: offers of help, notes and explanations.
static ASIDE: LazyLock<Regex> = pattern!(
    r"(?xi-u) \b (?: let\ me\ know | feel\ free | hope\ th | would\ you\ like | happy\ to
      | if\ you\ (?:need|want|have\ any|meant?|'d|would) | confiden(?:ce|t) )
    | ^ [\s*_(>-]* (?: note | please | p\.?s | source | for\ (?:reference|comparison|context)
      | by\ the\ way | fun\ fact | tip | th(?:is|at) (?:\ is|'s)\ (?:because|an\ average|equivalent)
      | this\ (?:assumes|includes|accounts) ) \b
    | ^ (?:substituting|plugging) \b (?u:.*) (?: is\ correct | checks\ out | as\ required )
    | ^ \( (?u:[^()])* \) \.? $"
);

/// After these words the answer has been given, unless a new conclusion follows.
static CHECK: LazyLock<Regex> = pattern!(
    r"(?xi-u) ^ [\s*\#(-]* (?: (?:let's|let\ (?:me|us)|to|we\ can|you\ can|quick|sanity)\ )?
    (?: (?:double[-\ ])?check(?:ing)? | verif(?:y|ying|ication) | confirm
      | (?:i\ )?hope | explanation | here's\ why ) \b"
);

static REFUSAL: LazyLock<Regex> = pattern!(
    r"(?xi-u) (?: \bcannot | \bcan't | \bunable\ to | \b(?:impossible|not\ possible|no\ way)\ to )
      \ (?:be\ )? (?: determin | answer | solve | calculat | say | tell | know | help | provide )
    | \b(?:not\ enough|insufficient)\ (?:information|data) | \bI\ (?:don't|do\ not)\ know
    | \banswer\ is\ (?:unknown|not\ (?:provided|given))"
);

static LABEL: LazyLock<Regex> = pattern!(r"(?i-u)^[*# ]*(?:answer|result)\**:");

static ITEM_NUMBER: LazyLock<Regex> = pattern!(r"^[ *#]*([0-9]{1,2})[.)][ *]+[^ ]");

struct Sentence<'a> {
    text: &'a str,
    phrases: Vec<Phrase>,
    main: Phrase,
}

impl Sentence<'_> {
    /// Whether it is a number and at most a unit.
    fn is_bare(&self) -> bool {
        let lead = &self.text[..self.main.start];
        let words = word_count(self.text).saturating_sub(word_count(&self.main.text));
        word_count(lead) == 0 && words <= 1 && !self.main.forms.is_empty() && !self.main.is_result
    }

    fn is_emphasized(&self) -> bool {
        self.main.is_bold && self.main.role == Role::Main || LABEL.is_match(self.text)
    }
}

pub fn answer(text: &str) -> Option<Phrase> {
    let text = without_item_numbers(text);
    let sentences = with_numbers(&text);
    let (last, earlier) = sentences.split_last()?;
    let Some(first) = earlier.first() else {
        return Some(last.main.clone());
    };

    if let Some(list) = list_of_answers(&sentences) {
        return Some(list);
    }
    if last.is_bare() || last.main.is_bold || last.is_emphasized() {
        return Some(last.main.clone());
    }

    let concludes = is_conclusion(last.text);
    if first.is_bare() && text.trim_start().starts_with(first.text) {
        let is_contradicted =
            concludes && last.phrases.len() == 1 && !last.main.agrees(&first.main);
        return Some(if is_contradicted {
            hedge(&[first, last])
        } else {
            first.main.clone()
        });
    }
    if let Some(index) = earlier.iter().rposition(Sentence::is_emphasized) {
        let emphasized = &earlier[index].main;
        let later = &sentences[index + 1..];
        let result = last_result(later);
        let is_derived = result.is_none_or(|result| result.agrees(emphasized));
        if is_derived && !concludes && (index == 0 || !follows_on(last.text)) {
            return Some(emphasized.clone());
        }
    }
    if let Some(result) = last_result(&sentences) {
        // "She makes $18. 9 × 2 = 18, from 16 eggs." gives its answer first.
        if !concludes && !first.main.is_result && result.agrees(&first.main) && earlier.len() < 3 {
            return Some(result.clone());
        }
        // In "9 × 2 = 18. She sells 9 eggs for $18.", the 9 is not news.
        let is_known = earlier
            .iter()
            .any(|sentence| sentence.text.contains(&last.main.text));
        let repeated = last.phrases.iter().find(|phrase| phrase.agrees(result));
        if let Some(repeated) = repeated.filter(|phrase| phrase.role != Role::Denied)
            && is_known
            && !last.main.is_hedge
        {
            return Some(repeated.clone());
        }
    }
    Some(last.main.clone())
}

/// Whether the sentence takes the working a step further.
fn follows_on(sentence: &str) -> bool {
    sentence.contains(", so ") || sentence.starts_with("Then")
}

fn last_result<'a>(sentences: &'a [Sentence]) -> Option<&'a Phrase> {
    sentences
        .iter()
        .flat_map(|sentence| &sentence.phrases)
        .rfind(|phrase| phrase.is_result)
}

/// A hedge, if the reply ends in bare numbers that differ.
fn list_of_answers(sentences: &[Sentence]) -> Option<Phrase> {
    let [.., previous, last] = sentences else {
        return None;
    };
    if previous.is_bare() && last.is_bare() && !previous.main.agrees(&last.main) {
        return Some(hedge(&[previous, last]));
    }
    None
}

fn hedge(sentences: &[&Sentence; 2]) -> Phrase {
    Phrase {
        text: sentences
            .map(|sentence| shortened(&sentence.main.text))
            .join(", "),
        is_hedge: true,
        ..sentences[0].main.clone()
    }
}

/// The sentences whose numbers may be the answer.
fn with_numbers(text: &str) -> Vec<Sentence<'_>> {
    let mut found = Vec::new();
    let mut is_checking = false;
    for text in sentences(text) {
        if CHECK.is_match(text) {
            is_checking = !found.is_empty();
        } else if is_conclusion(text) {
            is_checking = false;
        }
        let is_aside = ASIDE.is_match(text) || text.ends_with('?');
        if is_checking || is_aside && !found.is_empty() {
            continue;
        }

        if let Some(refusal) = REFUSAL.find(text) {
            found.clear();
            // "I can't say for sure, but it is 18" still answers.
            if !text[refusal.end()..].contains("but ") {
                continue;
            }
        }
        let phrases = phrase::phrases(text);
        if let Some(main) = phrase::main(&phrases).cloned() {
            found.push(Sentence {
                text,
                phrases,
                main,
            });
        }
    }
    found
}

/// Removes the "1." and "2." of a list. A lone "18. She sells 9 eggs." is not a list.
fn without_item_numbers(text: &str) -> String {
    let numbered = text
        .lines()
        .filter(|line| ITEM_NUMBER.is_match(line))
        .count();
    let mut result = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let number = ITEM_NUMBER.captures(line).and_then(|item| item.get(1));
        match number {
            Some(number) if numbered > 1 => {
                result.push_str(&line[..number.start()]);
                result.push_str(&line[number.end() + 1..]);
            }
            _ => result.push_str(line),
        }
    }
    result
}
