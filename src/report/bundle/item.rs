//! An item of a data set as the page lists it, and as it shows it. What each adds is bounded.

use crate::agent::Finish;
use crate::base::text::{one_line, shorten};
use crate::checks::Verdict;
use crate::plan::dataset::{Answer, Question};
use crate::scorers::reasoning;
use crate::serve::reply::{Call, Reply};
use serde::Serialize;
use serde_json::Value as Json;
use std::borrow::Cow;

/// In one script.
pub const ITEMS: usize = 1000;

const LISTED_CHARS: usize = 48;
const NAME_CHARS: usize = 200;
const PROMPT_BYTES: usize = 4000;
const REPLY_BYTES: usize = 6000;
const REASONING_BYTES: usize = 4000;
const DETAIL_BYTES: usize = 2000;
/// Of each message before the last, and each tool call.
const BRIEF_BYTES: usize = 800;
const MAX_EARLIER_MESSAGES: usize = 10;
const MAX_CALLS: usize = 16;

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Text {
    Whole(String),
    /// Its start, how many characters are left out, and its end.
    Cut(String, usize, String),
}

impl Text {
    fn of(text: &str, max_bytes: usize) -> Self {
        if text.len() <= max_bytes {
            return Self::Whole(text.to_owned());
        }
        let is_boundary = |at: &usize| text.is_char_boundary(*at);
        let head_end = (0..=max_bytes / 2).rfind(is_boundary).unwrap_or(0);
        let tail_start = (text.len() - max_bytes / 2..text.len()).find(is_boundary);
        let tail_start = tail_start.unwrap_or(text.len());
        Self::Cut(
            text[..head_end].to_owned(),
            text[head_end..tail_start].chars().count(),
            text[tail_start..].to_owned(),
        )
    }

    fn unless_empty(text: &str, max_bytes: usize) -> Option<Self> {
        if text.is_empty() {
            return None;
        }
        Some(Self::of(text, max_bytes))
    }
}

fn text_of(value: &Json) -> Cow<'_, str> {
    match value {
        Json::Null => "".into(),
        Json::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

fn listed(text: &str) -> String {
    shorten(&one_line(&shorten(text, 4 * LISTED_CHARS)), LISTED_CHARS)
}

/// How the last scorer judged an item. All but `Pass` and `Unscored` are failures.
#[derive(Clone, Copy, Serialize)]
pub enum Outcome {
    #[serde(rename = "pass")]
    Pass,
    #[serde(rename = "fail")]
    Wrong,
    #[serde(rename = "cut")]
    Cut,
    #[serde(rename = "no answer")]
    NoAnswer,
    #[serde(rename = "unscored")]
    Unscored,
}

/// A line of the list: the id, the group, the raw verdict, the outcome, and the start of what was
/// extracted and of the answer.
#[derive(Serialize)]
pub struct Line(String, Option<String>, Verdict, Outcome, String, String);

impl Line {
    pub fn new(
        id: String,
        group: Option<String>,
        raw: Verdict,
        outcome: Outcome,
        extracted: Option<&str>,
        answer: &Answer,
    ) -> Self {
        let extracted = listed(extracted.unwrap_or_default());
        let answer = listed(&text_of(&answer.answer));
        Self(id, group, raw, outcome, extracted, answer)
    }
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Prompt {
    /// Each with its role.
    messages: Vec<(String, Text)>,
    /// These followed the first.
    omitted_messages: usize,
    tools: Option<Text>,
}

fn message(message: &Json, max_bytes: usize) -> (String, Text) {
    let parts = [&message["content"], &message["tool_calls"]].map(text_of);
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    let role = listed(&text_of(&message["role"]));
    (role, Text::of(&parts.join("\n"), max_bytes))
}

impl Prompt {
    pub fn of(question: &Question) -> Self {
        let earlier = question.messages.len().saturating_sub(1);
        let omitted_messages = earlier.saturating_sub(MAX_EARLIER_MESSAGES);
        let mut messages = Vec::new();
        for (index, sent) in question.messages.iter().enumerate() {
            if index == earlier {
                messages.push(message(sent, PROMPT_BYTES));
            } else if index == 0 || index > omitted_messages {
                messages.push(message(sent, BRIEF_BYTES));
            }
        }
        Self {
            messages,
            omitted_messages,
            tools: Text::unless_empty(&text_of(&question.tools), DETAIL_BYTES),
        }
    }
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Said {
    /// What a scorer reads.
    text: Text,
    reasoning: Option<Text>,
    /// The content as it came, if a scorer reads only a part of it.
    verbatim: Option<Text>,
    /// Each with its name.
    calls: Vec<(String, Text)>,
    omitted_calls: usize,
    tokens: u64,
    seconds: f64,
}

fn call(call: &Call) -> (String, Text) {
    let name = shorten(&call.name, NAME_CHARS);
    (name, Text::of(&call.arguments, BRIEF_BYTES))
}

impl Said {
    pub fn of(reply: &Reply) -> Self {
        let text = reasoning::strip(&reply.content);
        let mut verbatim = None;
        if text != reply.content {
            verbatim = Some(Text::of(&reply.content, REASONING_BYTES));
        }
        let calls = reply.tool_calls.iter().take(MAX_CALLS);
        Self {
            text: Text::of(&text, REPLY_BYTES),
            reasoning: Text::unless_empty(&reply.reasoning, REASONING_BYTES),
            verbatim,
            calls: calls.map(call).collect(),
            omitted_calls: reply.tool_calls.len().saturating_sub(MAX_CALLS),
            tokens: reply.tokens(),
            seconds: reply.seconds,
        }
    }
}

/// What a reply was held against.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Expected {
    answer: Option<Text>,
    tests: Option<Text>,
}

impl Expected {
    pub fn of(answer: &Answer) -> Self {
        Self {
            answer: Text::unless_empty(&text_of(&answer.answer), DETAIL_BYTES),
            tests: Text::unless_empty(&answer.tests, DETAIL_BYTES),
        }
    }
}

/// One scorer's word on an item.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Judged {
    pub role: String,
    /// Why its correction was made.
    pub correction: Option<String>,
    pub file: String,
    pub verdict: Verdict,
    pub score: f64,
    pub extracted: Option<String>,
    pub reason: Option<String>,
    #[serde(flatten)]
    pub expected: Expected,
}

#[derive(Serialize)]
pub struct Item {
    pub prompt: Prompt,
    pub reply: Said,
    pub finish: Option<Finish>,
    /// The file that holds the whole reply, and its line there, from 1.
    pub evidence: (String, u32),
    /// The raw one first, and the corrections last.
    pub grades: Vec<Judged>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_is_cut_in_the_middle_and_between_characters() {
        let cut = |head: &str, omitted, tail: &str| Text::Cut(head.into(), omitted, tail.into());
        for (text, shown) in [
            ("abcdefgh", Text::Whole("abcdefgh".into())),
            ("abcdefghi", cut("abcd", 1, "fghi")),
            ("€€€€€", cut("€", 3, "€")),
        ] {
            assert_eq!(Text::of(text, 8), shown);
        }
    }
}
