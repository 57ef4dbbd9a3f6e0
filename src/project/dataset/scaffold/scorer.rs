//! Chooses a scorer from a table's answers.

use super::options::is_letter;
use super::survey::structure;
use crate::project::dataset::template::text_of;
use crate::scorers::{Builtin, Key, pattern};
use regex::Regex;
use serde_json::Value as Json;
use std::collections::BTreeSet;
use std::sync::LazyLock;

const MAX_LABELS: usize = 30;
/// No reply repeats a longer answer word for word.
const MAX_ANSWER_WORDS: usize = 12;

static DECIMAL_COMMA: LazyLock<Regex> = pattern!(r"^-?[0-9]+(?:[. ][0-9]{3})*,[0-9]+$");
static FORMULA: LazyLock<Regex> =
    pattern!(r"(?:^|[^:A-Za-z])\\[a-z]{2,}|[0-9a-z)]\^[0-9a-z{(-]|sqrt\(|[√π]");
static PROPER_NOUN: LazyLock<Regex> = pattern!(r" [A-Z][a-z]{2,}");
static SECOND_OPTION: LazyLock<Regex> = pattern!(r"(?:^|[ \n])[(\[]?[Bb][.):\]]");
static ASKS_FOR_LIST: LazyLock<Regex> = pattern!(r"(?i-u)\b(?:json|list|array)\b");

fn is_number(answer: &str) -> bool {
    let key = Key {
        answer: &answer.into(),
        prompt: "",
        tools: &Json::Null,
        labels: &[],
    };
    // The scorer would take the letters of `B12` for a currency, and `4 July` for a quantity.
    let is_name = answer.starts_with(char::is_alphabetic) || PROPER_NOUN.is_match(answer);
    !is_name && (Builtin::Number.check(&key).is_ok() || DECIMAL_COMMA.is_match(answer))
}

fn is_list_of_words(answer: &Json) -> bool {
    let list = answer.as_array();
    list.is_some_and(|list| !list.is_empty() && list.iter().all(Json::is_string))
}

fn most_match(questions: &[Json], pattern: &Regex) -> bool {
    let texts = questions.iter().cloned().map(text_of);
    texts.filter(|text| pattern.is_match(text)).count() * 2 > questions.len()
}

/// Each answer as text. A list gives each of its members.
pub fn words(answers: &[Json]) -> Vec<String> {
    let mut words = Vec::new();
    for answer in answers {
        let members = answer.as_array().map(Vec::as_slice);
        for member in members.unwrap_or(std::slice::from_ref(answer)) {
            words.push(text_of(member.clone()).trim().to_owned());
        }
    }
    words
}

/// `questions` are those of the first rows. A few answers of another kind are taken for slips,
/// which the loader then names.
pub fn guess(answers: &[Json], questions: &[Json]) -> Builtin {
    let are_alternatives = !most_match(questions, &ASKS_FOR_LIST);
    let structured = answers.iter().filter(|answer| {
        structure(answer).is_some() && !(are_alternatives && is_list_of_words(answer))
    });
    if structured.count() * 2 > answers.len() {
        return Builtin::Json;
    }

    let words = words(answers);
    let letters = words.iter().filter(|word| is_letter(word)).count();
    if letters * 10 >= words.len() * 9 && most_match(questions, &SECOND_OPTION) {
        return Builtin::Choice;
    }

    let (formulas, others): (Vec<_>, Vec<_>) =
        words.iter().partition(|word| FORMULA.is_match(word));
    let numbers = others.iter().filter(|word| is_number(word)).count();
    if !formulas.is_empty() && (formulas.len() + numbers) * 2 > words.len() {
        Builtin::Math
    } else if numbers * 10 >= words.len() * 9 {
        Builtin::Number
    } else {
        Builtin::Contains
    }
}

/// The answers, if they are a few that repeat and a template can hold them.
pub fn labels(words: &[String]) -> Option<Vec<&str>> {
    let labels = BTreeSet::from_iter(words.iter().map(String::as_str));
    let are_few = (2..=MAX_LABELS).contains(&labels.len()) && words.len() >= 2 * labels.len();
    let are_plain = labels.iter().all(|label| !label.contains(['{', '\n']));
    if are_few && are_plain {
        return Some(Vec::from_iter(labels));
    }
    None
}

pub fn are_long(words: &[String]) -> bool {
    let lengths = words.iter().map(|text| text.split_whitespace().count());
    lengths.filter(|length| *length > MAX_ANSWER_WORDS).count() * 2 > words.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn the_answers_and_the_questions_choose_the_scorer() {
        let cases = [
            (
                json!(["Paris", "Port of Spain"]),
                "Where?",
                Builtin::Contains,
            ),
            (
                json!([4, "$1,200", "3,5", "12 km"]),
                "How many?",
                Builtin::Number,
            ),
            (json!(["B12", "K2"]), "Which vitamin?", Builtin::Contains),
            (
                json!(["4 July", "12 Angry Men"]),
                "Which?",
                Builtin::Contains,
            ),
            (json!(["1969", "Armstrong"]), "Apollo?", Builtin::Contains),
            (json!(["\\frac{1}{2}", "7", "x^2"]), "Solve.", Builtin::Math),
            (
                json!(["C:\\temp", "C:\\users"]),
                "Where?",
                Builtin::Contains,
            ),
            (json!(["A", "b"]), "Which? (A) one (B) two", Builtin::Choice),
            (json!(["H", "O"]), "Its symbol?", Builtin::Contains),
            (json!([{"a": 1}, "[1, 2]"]), "Extract.", Builtin::Json),
            (json!([["USA", "America"]]), "Where?", Builtin::Contains),
            (json!([["red", "blue"]]), "List them.", Builtin::Json),
        ];
        for (answers, question, expected) in cases {
            let guessed = guess(answers.as_array().unwrap(), &[question.into()]);
            assert_eq!(guessed, expected, "{answers}");
        }
    }
}
