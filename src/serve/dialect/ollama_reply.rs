//! Turns a line from Ollama's `/api/chat` into the chunk that its `/v1` would have sent.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    model: Json,
    message: Message,
    done: bool,
    done_reason: Option<String>,
    prompt_eval_count: Option<u64>,
    prompt_eval_cached_count: Option<u64>,
    eval_count: u64,
    error: Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    content: Json,
    thinking: Json,
    tool_calls: Option<Vec<Call>>,
}

#[derive(Deserialize)]
struct Call {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    index: Option<u64>,
    name: String,
    /// It stays text, which keeps the model's order of keys.
    arguments: Option<Box<RawValue>>,
}

/// `has_calls` says that an earlier line of this reply held a call.
pub fn chunk_of(line: &str, has_calls: bool) -> serde_json::Result<Json> {
    let line: Line = serde_json::from_str(line)?;
    if !line.error.is_null() {
        return Ok(json!({"error": line.error}));
    }

    let mut calls = Vec::new();
    for Call { id, function } in line.message.tool_calls.unwrap_or_default() {
        let arguments = function.arguments.as_deref().map_or("{}", RawValue::get);
        calls.push(json!({
            "id": id,
            "index": function.index,
            "function": {"name": function.name, "arguments": arguments},
        }));
    }
    let delta = json!({
        "content": line.message.content,
        "reasoning": line.message.thinking,
        "tool_calls": calls,
    });
    if !line.done {
        return Ok(json!({"model": line.model, "choices": [{"delta": delta}]}));
    }

    let reason = match line.done_reason.as_deref() {
        Some("stop") if has_calls || !calls.is_empty() => Some("tool_calls"),
        other => other,
    };
    let usage = json!({
        "prompt_tokens": line.prompt_eval_count,
        "completion_tokens": line.eval_count,
        "cached_tokens": line.prompt_eval_cached_count,
    });
    let choice = json!({"delta": delta, "finish_reason": reason});
    Ok(json!({"model": line.model, "choices": [choice], "usage": usage}))
}
