//! A request for Ollama's own `/api/chat`, which reads the settings that its `/v1` drops.
//!
//! It is what `/v1` would make of the same request, so that the route itself changes no reply.

use crate::serve::request::Request;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value as Json, json};
use std::collections::HashMap;

const READ_BY_V1: [&str; 11] = [
    "temperature",
    "top_p",
    "seed",
    "stop",
    "presence_penalty",
    "frequency_penalty",
    "response_format",
    "reasoning",
    "reasoning_effort",
    "logprobs",
    "top_logprobs",
];

/// Those that would load the model anew, such as `num_ctx`, are not among them: the server would
/// no longer be the one that is pinned.
const OPTIONS: [&str; 12] = [
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "typical_p",
    "seed",
    "stop",
    "presence_penalty",
    "frequency_penalty",
    "repeat_penalty",
    "repeat_last_n",
    "num_keep",
];

/// They go beside `options`, as they are.
const PASSED_ON: [&str; 4] = ["format", "keep_alive", "logprobs", "top_logprobs"];

pub(super) fn reads(field: &str) -> bool {
    READ_BY_V1.contains(&field) || OPTIONS.contains(&field) || PASSED_ON.contains(&field)
}

pub fn needs_native_route(sampling: &Map<String, Json>) -> bool {
    sampling
        .keys()
        .any(|field| !READ_BY_V1.contains(&field.as_str()))
}

/// Sampling in the native route's terms.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize)]
pub(super) struct Settings {
    options: Map<String, Json>,
    think: Option<Json>,
    #[serde(flatten)]
    others: Map<String, Json>,
    /// The fields that have no place there.
    #[serde(skip)]
    pub dropped: Vec<String>,
}

impl Settings {
    pub(super) fn of(sampling: &Map<String, Json>) -> Self {
        let mut settings = Self::default();
        for (field, value) in sampling {
            match (field.as_str(), value) {
                ("options" | "chat_template_kwargs" | "reasoning", Json::Object(nested)) => {
                    for (name, value) in nested {
                        settings.add(&format!("{field}.{name}"), value);
                    }
                }
                _ => settings.add(field, value),
            }
        }

        // `/v1` puts 1 in place of the model's own values.
        for name in ["temperature", "top_p"] {
            settings.options.entry(name).or_insert(json!(1.0));
        }
        settings
    }

    fn add(&mut self, field: &str, value: &Json) {
        let option = field.strip_prefix("options.").unwrap_or(field);
        let has_place = match field {
            _ if value.is_null() => true,
            _ if OPTIONS.contains(&option) => self.add_option(option, value),
            _ if PASSED_ON.contains(&field) => self.add_other(field, value),
            "response_format" => self.add_format(value),
            "think" | "chat_template_kwargs.enable_thinking" => self.add_think(value),
            "reasoning_effort" | "reasoning.effort" | "chat_template_kwargs.reasoning_effort" => {
                self.add_think(value)
            }
            _ => false,
        };
        if !has_place {
            self.dropped.push(field.to_owned());
        }
    }

    /// Each of these says whether the value has a place, which another value may have taken.
    fn add_option(&mut self, name: &str, value: &Json) -> bool {
        let value = if name == "stop" && value.is_string() {
            json!([value])
        } else {
            value.clone()
        };
        *self.options.entry(name).or_insert(value.clone()) == value
    }

    fn add_other(&mut self, name: &str, value: &Json) -> bool {
        self.others.entry(name).or_insert(value.clone()) == value
    }

    fn add_format(&mut self, format: &Json) -> bool {
        match format["type"].as_str() {
            Some("text") => true,
            Some("json_object") => self.add_other("format", &json!("json")),
            Some("json_schema") => self.add_other("format", &format["json_schema"]["schema"]),
            _ => false,
        }
    }

    /// Thinking is on, off, or at a level, which says more than that it is on.
    fn add_think(&mut self, value: &Json) -> bool {
        let value = if value == "none" {
            Json::Bool(false)
        } else {
            value.clone()
        };
        let think = self.think.get_or_insert(value.clone());
        if *think == true && value.is_string() {
            *think = value;
            return true;
        }
        *think == value || (think.is_string() && value == true)
    }
}

#[derive(Serialize)]
struct Function {
    name: Json,
    /// An object. It stays text, since a template writes its keys in the model's order.
    arguments: Box<RawValue>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Call {
    id: Option<String>,
    function: Function,
}

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize)]
struct Message {
    role: Json,
    content: String,
    thinking: Option<String>,
    images: Option<[String; 1]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call>,
    tool_name: Option<String>,
    tool_call_id: Option<String>,
}

fn text_in(value: &Json) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn call_of(call: &Json) -> serde_json::Result<Call> {
    let arguments = match &call["function"]["arguments"] {
        Json::String(text) => text.clone(),
        object => object.to_string(),
    };
    let function = Function {
        name: call["function"]["name"].clone(),
        arguments: RawValue::from_string(arguments)?,
    };
    Ok(Call {
        id: text_in(&call["id"]),
        function,
    })
}

/// Each part of a message's content is a message of its own.
fn parts_of(message: &Json) -> Vec<Message> {
    let whole = [json!({"text": message["content"]})];
    let parts = match message["content"].as_array() {
        Some(parts) if !parts.is_empty() => parts.as_slice(),
        _ => &whole,
    };

    let mut messages = Vec::new();
    for part in parts {
        let image = &part["image_url"];
        let url = image["url"].as_str().or(image.as_str());
        let base64 = url.map(|url| url.split_once(";base64,").map_or(url, |(_, data)| data));
        messages.push(Message {
            role: message["role"].clone(),
            content: text_in(&part["text"]).unwrap_or_default(),
            images: base64.map(|data| [data.to_owned()]),
            ..Message::default()
        });
    }
    messages
}

fn messages_of(given: &[impl Serialize]) -> serde_json::Result<Vec<Message>> {
    let mut tool_by_call_id = HashMap::new();
    let mut messages = Vec::new();
    for message in given {
        let message = serde_json::to_value(message)?;
        messages.extend(parts_of(&message));
        let Some(last) = messages.last_mut() else {
            continue;
        };

        last.thinking = text_in(&message["reasoning"]);
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            let call = call_of(call)?;
            tool_by_call_id.insert(call.id.clone(), text_in(&call.function.name));
            last.tool_calls.push(call);
        }
        if message["role"] == "tool" {
            last.tool_call_id = text_in(&message["tool_call_id"]);
            let called = tool_by_call_id.get(&last.tool_call_id).cloned().flatten();
            last.tool_name = text_in(&message["name"]).or(called);
        }
    }
    Ok(messages)
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: Vec<Message>,
    tools: Option<&'a Json>,
    stream: bool,
    #[serde(flatten)]
    settings: Settings,
}

pub fn encode(
    model: &str,
    request: &Request<'_, impl Serialize>,
    is_streamed: bool,
) -> serde_json::Result<Vec<u8>> {
    let mut settings = Settings::of(request.sampling);
    if let Some(tokens) = request.max_tokens {
        settings.add_option("num_predict", &tokens.into());
    }
    serde_json::to_vec(&Body {
        model,
        messages: messages_of(request.messages)?,
        tools: request.tools,
        stream: is_streamed,
        settings,
    })
}
