//! The trajectory of an item: the messages that the model was sent, and its reply.

use super::parts::{VERSION, about, agent_step, tool_call};
use crate::export::items::Item;
use crate::export::json::known;
use crate::export::source::Campaign;
use crate::results::scorecard::CellScore;
use crate::serve::reply::Call;
use serde_json::{Value as Json, json};

/// A table's messages may hold any JSON.
fn text_of(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Of a list of parts, each is a line.
fn content_of(message: &Json) -> String {
    let Some(parts) = message["content"].as_array() else {
        return text_of(&message["content"]);
    };
    let lines = parts.iter();
    let lines: Vec<_> = lines
        .map(|part| text_of(part.get("text").unwrap_or(part)))
        .collect();
    lines.join("\n")
}

fn calls_in(message: &Json) -> Option<Json> {
    let mut calls = Vec::new();
    for typed in message["tool_calls"].as_array()? {
        let mut call = Call::default();
        call.id = text_of(&typed["id"]);
        call.name = text_of(&typed["function"]["name"]);
        call.arguments = text_of(&typed["function"]["arguments"]);
        calls.push(tool_call(&call));
    }
    Some(calls.into())
}

/// An assistant's message is marked as copied, since the model did not write it.
fn step_of(message: &Json) -> Json {
    let content = content_of(message);
    match message["role"].as_str() {
        Some("user") => json!({"source": "user", "message": content}),
        Some("assistant") => json!({
            "source": "agent",
            "message": content,
            "tool_calls": calls_in(message),
            "is_copied_context": true,
        }),
        _ => json!({"source": "system", "message": content}),
    }
}

/// The format lets a tool's answer name only a call of its own step.
fn observe(step: &mut Json, message: &Json) {
    let id = Json::from(text_of(&message["tool_call_id"]));
    let mut calls = step["tool_calls"].as_array().into_iter().flatten();
    let mut result = json!({"content": content_of(message)});
    if calls.any(|call| call["tool_call_id"] == id) {
        result["source_call_id"] = id;
    }

    match &mut step["observation"]["results"] {
        Json::Array(results) => results.push(result),
        absent => *absent = json!([result]),
    }
}

fn steps_of(item: &Item) -> Vec<Json> {
    let mut steps = Vec::new();
    for message in &item.case.question.messages {
        match steps.last_mut() {
            Some(last) if message["role"] == "tool" => observe(last, message),
            _ => steps.push(step_of(message)),
        }
    }
    steps.push(agent_step(&item.case.entry.reply));

    for (number, step) in (1..).zip(&mut steps) {
        step["step_id"] = json!(number);
    }
    steps.into_iter().map(known).collect()
}

pub fn trajectory(campaign: &Campaign, cell: &CellScore, item: &Item) -> Json {
    let card = &campaign.card;
    let question = &item.case.question;
    let reply = &item.case.entry.reply;
    let agent = known(json!({
        "name": "mmbt",
        "version": item.receipt.mmbt,
        "model_name": card.model,
        "tool_definitions": question.tools,
        "extra": known(json!({
            "served_as": Some(&reply.model).filter(|name| !name.is_empty()),
            "sampling": item.receipt.circumstances["sampling"],
        })),
    }));
    let steps = steps_of(item);
    let totals = known(json!({
        "total_prompt_tokens": reply.prompt_tokens,
        "total_completion_tokens": reply.completion_tokens,
        "total_steps": steps.len(),
    }));

    let mut extra = about(campaign, cell, item.case.entry.detail.as_deref());
    extra["item"] = json!(question.id);
    extra["group"] = json!(question.group);
    extra["question"] = json!(question.digest);
    extra["answer"] = item.case.answer.answer.clone();
    extra["extracted"] = json!(item.grade.extracted);
    extra["no_answer"] = json!(item.grade.no_answer);
    extra["score"] = json!(item.grade.score);
    json!({
        "schema_version": VERSION,
        "session_id": format!("{}/{}/{}", card.campaign, item.receipt.attempt, question.id),
        "agent": agent,
        "steps": steps,
        "final_metrics": totals,
        "extra": known(extra),
    })
}
