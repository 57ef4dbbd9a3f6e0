//! One reply of the chat API, put together from its chunks.

use super::reasoning;
use crate::base::text::shorten;
use crate::base::{is_default, privacy};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

/// Some twenty million tokens: beyond any context, and a bound on an endless stream.
pub const MAX_BYTES: usize = 64 << 20;
const MAX_CALLS: usize = 10_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
    /// Gemini's signature of the reasoning that led to it.
    #[serde(skip)]
    extra_content: Json,
    #[serde(skip)]
    index: Option<u64>,
    /// Its arguments came in more than one part.
    #[serde(skip)]
    is_pieced: bool,
}

impl Call {
    /// One entry of a chunk's `tool_calls`, which may be a whole call or a part of one.
    fn of_part(part: &Json) -> Self {
        let arguments = match &part["function"]["arguments"] {
            Json::Null => String::new(),
            Json::String(text) => text.clone(),
            object => object.to_string(),
        };
        Self {
            id: text_of(&part["id"]),
            name: text_of(&part["function"]["name"]),
            arguments,
            extra_content: part["extra_content"].clone(),
            index: part["index"].as_u64(),
            is_pieced: false,
        }
    }

    pub fn parsed_arguments(&self) -> Result<serde_json::Map<String, Json>, String> {
        match self.arguments.trim() {
            "" => Ok(serde_json::Map::new()),
            text => serde_json::from_str(text).map_err(|error| error.to_string()),
        }
    }

    fn add_arguments(&mut self, part: String) {
        if self.arguments.is_empty() {
            self.arguments = part;
        } else if self.arguments.starts_with('{') && part.starts_with(&self.arguments) {
            // The server sends all that it has so far, or the whole after the fragments.
            self.arguments = part;
        } else if !(part.starts_with('{') && is_same_json(&self.arguments, &part)) {
            self.is_pieced |= !part.is_empty();
            self.arguments += &part;
        }
    }

    /// Whether `other` is this call once more. Some servers send a call in fragments, and then
    /// again whole.
    fn is_repeated_by(&self, other: &Self) -> bool {
        let is_same_place =
            self.index == other.index || self.index.is_none() || other.index.is_none();
        let is_same_call = if other.id.is_empty() {
            !other.is_pieced && (self.is_pieced || !self.id.is_empty())
        } else {
            self.id == other.id
        };
        is_same_place
            && is_same_call
            && self.name == other.name
            && is_same_json(&self.arguments, &other.arguments)
    }

    /// Servers that give every call one index, or none, mark a new call only by its id or name.
    fn is_followed_by(&self, part: &Self) -> bool {
        let has_other_id = !part.id.is_empty() && !self.id.is_empty() && self.id != part.id;
        let is_repeat = self.id == part.id && !part.id.is_empty() && part.arguments.is_empty();
        !part.name.is_empty()
            && !self.name.is_empty()
            && (has_other_id || (self.is_whole() && !is_repeat))
    }

    /// The call as history. Broken arguments go back as `{}`, or every later request would fail.
    fn as_history(&self) -> Json {
        let is_sound = self
            .parsed_arguments()
            .is_ok_and(|arguments| !arguments.is_empty());
        let arguments = if is_sound { &self.arguments } else { "{}" };
        let name = if self.name.is_empty() {
            "unnamed"
        } else {
            &self.name
        };
        let function = json!({"name": name, "arguments": arguments});
        let mut call = json!({"id": self.id, "type": "function", "function": function});
        if !self.extra_content.is_null() {
            call["extra_content"] = self.extra_content.clone();
        }
        call
    }

    pub(super) fn is_whole(&self) -> bool {
        !self.name.is_empty()
            && serde_json::from_str::<serde::de::IgnoredAny>(&self.arguments).is_ok()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub content: String,
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning: String,
    /// The field that held it, which is `content` for a part of that. It is sent back as it came.
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning_field: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<Call>,
    pub finish_reason: Option<String>,
    pub prompt_tokens: Option<u64>,
    /// Of the prompt. Most servers count them in `prompt_tokens` too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_tokens: Option<u64>,
    pub completion_tokens: Option<u64>,
    /// Of `completion_tokens`, those spent on reasoning that the server did not show.
    #[serde(skip_serializing_if = "is_default")]
    pub hidden_tokens: u64,
    /// Chunks that held output. They stand in for tokens where the server counts none.
    pub chunks: u64,
    /// The model's name, as the server gave it.
    #[serde(skip_serializing_if = "is_default")]
    pub model: String,
    /// The server's word for its own version and configuration.
    #[serde(skip_serializing_if = "is_default")]
    pub system_fingerprint: String,
    pub first_token_s: Option<f64>,
    pub last_token_s: Option<f64>,
    pub seconds: f64,
    /// Why its request had to be sent more than once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sent_again: Vec<String>,
    /// The server refuses or ignores a seed, so the request's was not in force.
    #[serde(skip_serializing_if = "is_default")]
    pub no_seed: bool,
    /// llama.cpp's own figures.
    #[serde(skip_serializing_if = "Json::is_null")]
    pub timings: Json,
    /// OpenRouter's signed reasoning. It is of use to the server alone, and is not stored.
    #[serde(skip)]
    reasoning_details: Vec<Json>,
    #[serde(skip)]
    has_deltas: bool,
    #[serde(skip)]
    bytes: usize,
    /// Ids and signatures take room too, but are no output of the model's.
    #[serde(skip)]
    id_bytes: usize,
    /// Where the text goes as it arrives, and what has not gone there yet.
    #[serde(skip)]
    spool: Option<(std::path::PathBuf, String)>,
}

fn is_same_json(one: &str, other: &str) -> bool {
    let parse = |text| serde_json::from_str::<Json>(text).ok();
    one == other || parse(one).is_some_and(|one| Some(one) == parse(other))
}

fn is_thought(part: &Json) -> bool {
    part["type"]
        .as_str()
        .is_some_and(|kind| kind.starts_with("thinking") || kind.starts_with("reasoning"))
}

/// Text, a part with text, or a list of those.
fn text_of(value: &Json) -> String {
    match value {
        Json::Array(parts) => parts.iter().map(text_of).collect(),
        Json::Object(part) => {
            let fields = [
                "text",
                "thinking",
                "reasoning",
                "summary",
                "content",
                "refusal",
            ];
            fields
                .into_iter()
                .find_map(|field| part.get(field))
                .map(text_of)
                .unwrap_or_default()
        }
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

/// A delta's `content`, as its answer and its reasoning.
fn split_content(content: &Json) -> (String, String) {
    let parts = content
        .as_array()
        .map_or(std::slice::from_ref(content), Vec::as_slice);
    let answer = parts
        .iter()
        .filter(|part| !is_thought(part))
        .map(text_of)
        .collect();
    let reasoning = parts
        .iter()
        .filter(|part| is_thought(part))
        .map(text_of)
        .collect();
    (answer, reasoning)
}

fn cached_tokens_in(chunk: &Json) -> Option<u64> {
    let usage = chunk.get("usage")?;
    let places = [
        &usage["prompt_tokens_details"]["cached_tokens"],
        &usage["cached_tokens"],
        &usage["cache_read_input_tokens"],
        &usage["prompt_cache_hit_tokens"],
        &chunk["timings"]["cache_n"],
    ];
    places.into_iter().find_map(Json::as_u64)
}

impl Reply {
    /// One reply can take hours, so its text is also written to disk as it comes.
    pub fn spooled_to(path: std::path::PathBuf) -> Self {
        Self {
            spool: Some((path, String::new())),
            ..Self::default()
        }
    }

    fn count_in(&mut self, text: &str) {
        const BLOCK_BYTES: usize = 16 << 10;
        self.bytes += text.len();
        let Some((path, pending)) = &mut self.spool else {
            return;
        };
        pending.push_str(text);
        if pending.len() >= BLOCK_BYTES {
            // The transcript is the record, and its writer reports a full disk.
            let file = std::fs::File::options()
                .create(true)
                .append(true)
                .open(path);
            let _ = file.and_then(|mut file| {
                std::io::Write::write_all(&mut file, privacy::mask_sandboxed(pending).as_bytes())
            });
            pending.clear();
        }
    }

    pub fn tokens(&self) -> u64 {
        self.completion_tokens.unwrap_or(self.chunks)
    }

    pub fn is_empty(&self) -> bool {
        self.content.trim().is_empty()
            && self.reasoning.trim().is_empty()
            && self.tool_calls.is_empty()
    }

    pub fn is_cut(&self) -> bool {
        let reason = self.finish_reason.as_deref().unwrap_or_default();
        ["length", "model_length", "max_tokens"]
            .iter()
            .any(|cut| reason.eq_ignore_ascii_case(cut))
    }

    /// Whether it was cut before the model had done more than reason.
    pub fn is_cut_in_thought(&self) -> bool {
        let has_thought = self.hidden_tokens > 0 || !self.reasoning.trim().is_empty();
        let has_answered = !self.content.trim().is_empty() || !self.tool_calls.is_empty();
        self.is_cut() && has_thought && !has_answered
    }

    /// With the cached tokens, where the server's count plainly leaves them out.
    pub fn whole_prompt_tokens(&self) -> Option<u64> {
        let counted = self.prompt_tokens?;
        match self.cached_tokens {
            Some(cached) if cached > counted => Some(counted.saturating_add(cached)),
            _ => Some(counted),
        }
    }

    /// The server's count, or else one token for each byte.
    pub fn most_tokens(&self) -> u64 {
        self.completion_tokens.unwrap_or(self.bytes as u64)
    }

    pub(super) fn is_endless(&self) -> bool {
        self.bytes + self.id_bytes > MAX_BYTES || self.tool_calls.len() > MAX_CALLS
    }

    /// Takes in a chunk, or a whole reply that was not streamed. Says whether it held output.
    pub(super) fn absorb(&mut self, chunk: &Json) -> bool {
        let before = self.bytes;
        let choice = &chunk["choices"][0];
        self.has_deltas |= choice["delta"].is_object();
        // A whole message after deltas only repeats them.
        let is_repeat = self.has_deltas && self.bytes > 0;
        let delta = if is_repeat || choice["delta"].is_object() {
            &choice["delta"]
        } else {
            &choice["message"]
        };

        self.absorb_text(delta);
        for piece in delta["reasoning_details"].as_array().into_iter().flatten() {
            self.id_bytes += piece.to_string().len().saturating_sub(text_of(piece).len());
            reasoning::add_detail(&mut self.reasoning_details, piece);
        }
        if let Some(parts) = delta["tool_calls"].as_array() {
            for part in parts.iter().take(MAX_CALLS + 1) {
                self.absorb_call(Call::of_part(part));
            }
        }
        if let Some(reason) = choice["finish_reason"]
            .as_str()
            .filter(|reason| !reason.is_empty())
        {
            self.finish_reason = Some(reason.to_owned());
        }
        self.absorb_metadata(chunk);

        let has_output = self.bytes > before;
        if has_output {
            self.chunks += 1;
        }
        has_output
    }

    fn absorb_text(&mut self, delta: &Json) {
        let (answer, thoughts) = split_content(&delta["content"]);
        for text in [answer, text_of(&delta["refusal"])] {
            self.count_in(&text);
            self.content += &text;
        }

        // Some servers send several of these, with the same text.
        let reasonings = [
            ("reasoning_content", text_of(&delta["reasoning_content"])),
            ("reasoning", text_of(&delta["reasoning"])),
            ("thinking", text_of(&delta["thinking"])),
            ("reasoning_details", text_of(&delta["reasoning_details"])),
            ("content", thoughts),
        ];
        if let Some((field, text)) = reasonings.into_iter().find(|(_, text)| !text.is_empty()) {
            self.count_in(&text);
            self.reasoning += &text;
            field.clone_into(&mut self.reasoning_field);
        }
    }

    fn absorb_metadata(&mut self, chunk: &Json) {
        self.prompt_tokens = chunk["usage"]["prompt_tokens"]
            .as_u64()
            .or(self.prompt_tokens);
        self.completion_tokens = chunk["usage"]["completion_tokens"]
            .as_u64()
            .or(self.completion_tokens);
        let reasoning_tokens = &chunk["usage"]["completion_tokens_details"]["reasoning_tokens"];
        if !self.reasoning.is_empty() {
            self.hidden_tokens = 0;
        } else if let Some(tokens) = reasoning_tokens.as_u64() {
            self.hidden_tokens = tokens;
        }
        self.cached_tokens = cached_tokens_in(chunk).or(self.cached_tokens);
        if self.model.is_empty() {
            self.model = text_of(&chunk["model"]);
        }
        if self.system_fingerprint.is_empty()
            && let Some(fingerprint) = chunk["system_fingerprint"].as_str()
        {
            // LM Studio gives the model's name, which may be a path.
            self.system_fingerprint = privacy::mask_model_name(&shorten(fingerprint, 200));
        }
        if chunk["timings"].is_object() {
            self.timings = chunk["timings"].clone();
        }
    }

    /// The position of the call that `part` belongs to, unless it starts a new one.
    fn call_continued_by(&self, part: &Call) -> Option<usize> {
        let by_index = |call: &Call| part.index.is_none() || call.index == part.index;
        let by_id = |call: &Call| !part.id.is_empty() && call.id == part.id && by_index(call);
        let position = self
            .tool_calls
            .iter()
            .rposition(by_id)
            .or_else(|| self.tool_calls.iter().rposition(by_index))?;
        if self.tool_calls[position].is_followed_by(part) {
            return None;
        }
        Some(position)
    }

    fn absorb_call(&mut self, part: Call) {
        self.count_in(&part.name);
        self.count_in(&part.arguments);
        if !part.extra_content.is_null() {
            self.id_bytes += part.extra_content.to_string().len();
        }

        let Some(position) = self.call_continued_by(&part) else {
            let is_blank = part.id.is_empty() && part.name.is_empty() && part.arguments.is_empty();
            if !is_blank {
                self.id_bytes += part.id.len();
                self.tool_calls.push(part);
            }
            return;
        };

        let call = &mut self.tool_calls[position];
        if call.id.is_empty() {
            self.id_bytes += part.id.len();
            call.id = part.id;
        }
        if call.name != part.name {
            call.name += &part.name;
        }
        if !part.extra_content.is_null() {
            call.extra_content = part.extra_content;
        }
        call.add_arguments(part.arguments);
    }

    /// Drops the calls that the server sent twice, and gives every other an id of its own.
    pub(super) fn tidy(&mut self, turn: usize) {
        for call in std::mem::take(&mut self.tool_calls) {
            let mut earlier = self.tool_calls.iter_mut();
            match earlier.find(|earlier| earlier.is_repeated_by(&call)) {
                Some(first) if first.extra_content.is_null() => {
                    first.extra_content = call.extra_content
                }
                Some(_) => {}
                None => self.tool_calls.push(call),
            }
        }

        let mut seen = std::collections::HashSet::new();
        for (number, call) in self.tool_calls.iter_mut().enumerate() {
            if call.id.is_empty() || !seen.insert(call.id.clone()) {
                // Nine letters and digits, which is all that Mistral's templates accept.
                call.id = format!("c{:05}{:03}", turn % 100_000, number % 1000);
            }
        }
    }

    /// The reply as history, and the same made-up result for each of its calls.
    pub fn with_results(&self, result: &str) -> Vec<Json> {
        let results = self
            .tool_calls
            .iter()
            .map(|call| json!({"role": "tool", "tool_call_id": call.id, "content": result}));
        [self.as_message()].into_iter().chain(results).collect()
    }

    /// The reply as history.
    pub fn as_message(&self) -> Json {
        let mut message = json!({"role": "assistant", "content": self.content});
        if self.reasoning_field == "content" {
            let thinking =
                json!({"type": "thinking", "thinking": [{"type": "text", "text": self.reasoning}]});
            let text = json!({"type": "text", "text": self.content});
            message["content"] = if self.content.is_empty() {
                json!([thinking])
            } else {
                json!([thinking, text])
            };
        } else if !self.reasoning.is_empty() && self.reasoning_field != "reasoning_details" {
            message[&self.reasoning_field] = self.reasoning.as_str().into();
        }

        if !self.reasoning_details.is_empty() {
            message["reasoning_details"] = self.reasoning_details.clone().into();
        }
        if !self.tool_calls.is_empty() {
            message["tool_calls"] = self.tool_calls.iter().map(Call::as_history).collect();
        }
        message
    }
}
