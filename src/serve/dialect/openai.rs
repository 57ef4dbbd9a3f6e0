//! A request for `/chat/completions`, in the form that one server takes.

use crate::serve::fault::Fault;
use crate::serve::kind::ServerKind;
use crate::serve::request::Request;
use serde::Serialize;
use serde_json::{Map, Value as Json, json};

/// Which of the fields that mmbt adds itself a server has refused.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Refused {
    /// The limit then goes as `max_completion_tokens`.
    max_tokens: bool,
    stream_options: bool,
    pub seed: bool,
}

impl Refused {
    /// With the fields of this request that the server has just turned away.
    pub fn after<M>(self, fault: &Fault, request: &Request<'_, M>) -> Self {
        let has_limit = request.max_tokens.is_some();
        let has_seed = request.sampling.contains_key("seed");
        self.and(Self {
            max_tokens: has_limit && fault.refuses_field("max_tokens"),
            stream_options: fault.refuses_field("stream_options")
                || fault.refuses_field("include_usage"),
            seed: has_seed && fault.rejects_setting("seed"),
        })
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            max_tokens: self.max_tokens || other.max_tokens,
            stream_options: self.stream_options || other.stream_options,
            seed: self.seed || other.seed,
        }
    }
}

#[derive(Serialize)]
struct Body<'a, Message> {
    model: &'a str,
    messages: &'a [Message],
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<&'a Json>,
    stream: bool,
    #[serde(flatten)]
    fields: Map<String, Json>,
}

/// Before build 10434, llama.cpp reads the effort only as a variable of the template.
fn copy_effort_to_template(fields: &mut Map<String, Json>) {
    let Some(effort) = fields.get("reasoning_effort").cloned() else {
        return;
    };
    let Json::Object(variables) = fields.entry("chat_template_kwargs").or_insert(json!({})) else {
        return;
    };
    if effort == "none" {
        variables.entry("enable_thinking").or_insert(json!(false));
    }
    variables.entry("reasoning_effort").or_insert(effort);
}

pub fn encode(
    kind: ServerKind,
    model: &str,
    request: &Request<'_, impl Serialize>,
    is_streamed: bool,
    refused: Refused,
) -> serde_json::Result<Vec<u8>> {
    let mut fields = request.sampling.clone();
    if kind == ServerKind::LlamaCpp {
        copy_effort_to_template(&mut fields);
    }
    if refused.seed {
        fields.remove("seed");
    }
    if is_streamed && !refused.stream_options {
        fields.insert("stream_options".to_owned(), json!({"include_usage": true}));
    }
    if let Some(tokens) = request.max_tokens {
        let name = if refused.max_tokens {
            "max_completion_tokens"
        } else {
            "max_tokens"
        };
        fields.insert(name.to_owned(), tokens.into());
    }

    serde_json::to_vec(&Body {
        model,
        messages: request.messages,
        tools: request.tools,
        stream: is_streamed,
        fields,
    })
}
