//! `show` for an item: what the model was sent, what it replied, and how that was scored.

use super::find::Item;
use super::grades::StoredGrades;
use super::history::{self, Recorded};
use crate::base::text::{count, one_line};
use crate::base::{Error, Result};
use crate::cli::invocation::{Invocation, Status};
use crate::cli::show::{indented, render_reply};
use crate::engine::Folder;
use crate::plan::dataset::{ANSWERS_FILE, Answer, Question};
use crate::plan::record;
use crate::workloads::items::grade::Grade;
use crate::workloads::items::scores::{Role, Scoring};
use crate::workloads::items::sheet::Sheet;
use serde::Serialize;
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;

/// What one grader made of the item's result.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Grading {
    #[serde(skip)]
    node: String,
    answer: Json,
    /// Why the correction was made.
    correction: Option<String>,
    #[serde(flatten)]
    grade: Option<Grade>,
    /// Why there is no grade.
    unavailable: Option<&'static str>,
}

fn answer_of(answer: Answer) -> Json {
    if answer.tests.is_empty() {
        answer.answer
    } else {
        answer.tests.into()
    }
}

/// Absent if the grader has no answer for this item.
fn grading(folder: &Folder, item: &Item, scoring: &Scoring) -> Result<Option<Grading>> {
    let sheet = scoring.sheet(folder, &item.replicate.attempts)?;
    let Some(case) = sheet.case(item.line)? else {
        return Ok(None);
    };

    let stored = StoredGrades::open(folder, scoring);
    let (grade, unavailable) = match stored.map(|stored| stored.of_case(&sheet, &case)) {
        Some(Some(stored)) if stored.is_current => (Some(stored.grade), None),
        Some(Some(_)) => (None, Some("its score is stale: the grader has changed")),
        Some(None) => (None, Some("this reply is not scored yet")),
        None => (None, Some("the scores are missing, or were edited")),
    };
    let correction = match &scoring.role {
        Role::Correction(correction) => Some(correction.reason.clone()),
        Role::Raw | Role::Frozen => None,
    };
    Ok(Some(Grading {
        node: scoring.node(),
        answer: answer_of(case.answer),
        correction,
        grade,
        unavailable,
    }))
}

fn text_of(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A label and its text, whose further lines stand below its first.
fn field(label: &str, text: &str) -> String {
    let text = text.trim_end().replace('\n', "\n             ");
    format!("  {label:10} {text}\n")
}

pub fn render_question(question: &Question) -> String {
    let mut text = String::new();
    for message in &question.messages {
        text += &format!("\n{}\n", one_line(&text_of(&message["role"])));
        text += &indented(&text_of(&message["content"]));
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            let name = text_of(&call["function"]["name"]);
            let arguments = text_of(&call["function"]["arguments"]);
            text += &indented(&format!("calls {name} {arguments}"));
        }
    }

    if let Some(tools) = question.tools.as_array() {
        let names = tools.iter().map(|tool| text_of(&tool["function"]["name"]));
        let names: Vec<_> = names.collect();
        text += &format!("\ntools\n  {}\n", one_line(&names.join(", ")));
    }
    text
}

pub fn render_answer(answer: &Json) -> String {
    format!("\nanswer\n{}", indented(&text_of(answer)))
}

fn render_recorded(recorded: &Recorded) -> String {
    let entry = &recorded.entry;
    let finish = entry.finish.map_or("cut", |finish| finish.name());
    let detail = match &entry.detail {
        Some(detail) => format!(" ({})", one_line(detail)),
        None => String::new(),
    };
    format!("{}\nended: {finish}{detail}\n", render_reply(&entry.reply))
}

fn render_grading(grading: &Grading) -> String {
    let mut text = format!("\n{}: ", grading.node);
    if let Some(unavailable) = grading.unavailable {
        text += &format!("{unavailable}; build to score it\n");
    }
    if let Some(grade) = &grading.grade {
        text += &format!("{}, score {}\n", grade.verdict.name(), grade.score);
        if let Some(extracted) = &grade.extracted {
            text += &field("extracted", extracted);
        } else if grade.no_answer {
            text += &field("extracted", "nothing: the reply holds no answer");
        }
    }
    if !grading.answer.is_null() {
        text += &field("answer", &text_of(&grading.answer));
    }
    if let Some(grade) = &grading.grade
        && let Some(reason) = &grade.reason
    {
        text += &field("reason", reason);
    }
    if let Some(correction) = &grading.correction {
        text += &field("correction", correction);
    }
    text
}

/// The reply that is shown, counted from 0: the one asked for, or the result, or the last.
fn choose(replies: &[Recorded], number: Option<usize>) -> Result<Option<usize>> {
    let Some(number) = number else {
        let result = replies.iter().position(|reply| reply.is_result);
        return Ok(result.or(replies.len().checked_sub(1)));
    };
    if !(1..=replies.len()).contains(&number) {
        let attempts = count(replies.len(), "attempt");
        return Err(Error::bad_input(format!(
            "--attempt: the item has {attempts}"
        )));
    }
    Ok(Some(number - 1))
}

pub fn run(
    invocation: &Invocation,
    folder: &Folder,
    item: &Item,
    attempt: Option<usize>,
) -> Result<Status> {
    let raw = &item.replicate.raw;
    let sheet = Sheet::of_raw(folder, &raw.batch, &item.replicate.attempts)?;
    let answers = record::open_lines(folder, raw.grader.answers, ANSWERS_FILE)?;
    let answer = answer_of(answers.parse(item.line)?);

    let replies = history::replies_to(folder, item, &sheet)?;
    let mut others: Vec<_> = (1..).zip(&replies).collect();
    let shown = choose(&replies, attempt)?.map(|index| others.remove(index));
    let mut gradings = Vec::new();
    if shown.is_some_and(|(_, reply)| reply.is_result) {
        for scoring in item.replicate.scorings() {
            gradings.extend(grading(folder, item, scoring)?);
        }
    }

    let by_node = gradings.iter().map(|grading| (&grading.node, grading));
    let entry = shown.map(|(_, reply)| &reply.entry);
    let document = json!({
        "campaign": folder.name,
        "cell": item.cell(),
        "node": item.node(),
        "id": item.question.id,
        "group": item.question.group,
        "attempt": shown.map(|(_, reply)| &reply.attempt),
        "standing": shown.map_or("not asked yet", |(_, reply)| &reply.standing),
        "messages": item.question.messages,
        "tools": item.question.tools,
        "reply": entry.map(|entry| &entry.reply),
        "finish": entry.map(|entry| entry.finish),
        "detail": entry.map(|entry| &entry.detail),
        "answer": answer,
        "grades": by_node.collect::<BTreeMap<_, _>>(),
        "other_replies": others.iter().map(|(_, reply)| reply).collect::<Vec<_>>(),
    });
    invocation.answer(&document, || {
        let mut text = format!("{}:{}, ", folder.name, item.cell());
        text += &match shown {
            Some((number, reply)) => format!(
                "attempt {number} of {}, {}\n{}\n",
                replies.len(),
                reply.standing,
                folder.shown(&reply.attempt)
            ),
            None => "not asked yet\n".to_owned(),
        };
        text += &render_question(&item.question);
        if let Some((_, reply)) = shown {
            text += &render_recorded(reply);
        }

        if gradings.is_empty() {
            text += &render_answer(&answer);
        }
        text.extend(gradings.iter().map(render_grading));
        for (number, reply) in &others {
            text += &format!("\nattempt {number}, {}\n", reply.standing);
            text += &indented(render_recorded(reply).trim_start());
        }
        text
    });
    Ok(0)
}
