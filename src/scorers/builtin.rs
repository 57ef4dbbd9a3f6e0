//! The scorers that `score:` names by one word.

use super::mark::Mark;
use super::tool_call::{self, Call};
use super::{bfcl, choice, contains, exact, ifeval, json, math, number, question};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Builtin {
    Exact,
    Contains,
    Number,
    Choice,
    Math,
    Json,
    ToolCall,
    Ifeval,
    Bfcl,
}

/// All that a scorer may know of an item.
pub struct Key<'a> {
    pub answer: &'a Json,
    pub prompt: &'a str,
    pub tools: &'a Json,
    /// All the answers of a classification.
    pub labels: &'a [String],
}

/// An answer in words is one text, or a list of texts of which any is right.
pub fn alternatives(answer: &Json) -> Vec<&str> {
    let listed = answer.as_array().map(Vec::as_slice);
    let answers = listed.unwrap_or(std::slice::from_ref(answer));
    answers.iter().filter_map(Json::as_str).collect()
}

impl Mark {
    /// The first pass against any right answer, or else the mark against the first.
    pub fn against_any(answer: &Json, score: impl Fn(&str) -> Self) -> Self {
        let mut first = None;
        for answer in alternatives(answer) {
            let mark = score(answer);
            if mark.passed {
                return mark;
            }
            first.get_or_insert(mark);
        }
        first.unwrap_or_default()
    }
}

impl Builtin {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether its answer is text. The others take a JSON value.
    pub fn takes_words(self) -> bool {
        matches!(
            self,
            Self::Exact | Self::Contains | Self::Number | Self::Choice | Self::Math
        )
    }

    /// Says what is wrong with an answer, before any model runs.
    pub fn check(self, key: &Key) -> Result<(), String> {
        let mut words = alternatives(key.answer).into_iter();
        match self {
            Self::Exact | Self::Contains | Self::Math => Ok(()),
            Self::Number => words.try_for_each(number::check),
            Self::Choice => words.try_for_each(|answer| choice::check(answer, key.prompt)),
            Self::Json => json::check(key.answer),
            Self::ToolCall => tool_call::check(key.answer, key.tools),
            Self::Ifeval => ifeval::check(key.answer),
            Self::Bfcl => bfcl::check(key.answer),
        }
    }

    /// `text` is the reply without its reasoning.
    pub fn score(self, text: &str, calls: &[Call], key: &Key) -> Mark {
        let answer = key.answer;
        match self {
            Self::Exact => Mark::against_any(answer, |answer| {
                question::unless_another_name(exact::score(text, answer), text, answer, key.prompt)
            }),
            Self::Contains => {
                let right = alternatives(answer);
                let mut rivals: Vec<_> = key.labels.iter().map(String::as_str).collect();
                rivals.retain(|label| !right.iter().any(|right| right.to_lowercase() == *label));
                Mark::against_any(answer, |answer| {
                    let mark = contains::score(text, answer, &rivals);
                    question::unless_another_name(mark, text, answer, key.prompt)
                })
            }
            Self::Number => {
                let text = question::without_saving(text, key.prompt);
                Mark::against_any(answer, |answer| number::score(&text, answer))
            }
            Self::Choice => {
                Mark::against_any(answer, |answer| choice::score(text, answer, key.prompt))
            }
            Self::Math => Mark::against_any(answer, |answer| math::score(text, answer)),
            Self::Json => json::score(text, answer),
            Self::ToolCall => tool_call::score(calls, text, answer, key.tools),
            Self::Ifeval => ifeval::score(text, answer),
            Self::Bfcl => bfcl::score(calls, text, answer),
        }
    }
}
