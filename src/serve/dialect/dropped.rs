//! The settings that each kind of server passes over without a word.

use super::ollama;
use crate::base::{Error, Result};
use crate::serve::kind::ServerKind;
use crate::serve::sampling::key_of;
use serde_json::{Map, Value as Json};

/// All that LM Studio documents for a chat.
const READ_BY_LM_STUDIO: [&str; 10] = [
    "temperature",
    "top_p",
    "top_k",
    "seed",
    "stop",
    "presence_penalty",
    "frequency_penalty",
    "repeat_penalty",
    "logit_bias",
    "response_format",
];

/// The other engines gain fields with every release, so for them only what is known to be another
/// engine's is refused. A name that ends in `_` stands for all that start with it.
const ONLY_LLAMA_CPP: [&str; 14] = [
    "repeat_",
    "typical_p",
    "top_n_sigma",
    "mirostat",
    "mirostat_",
    "dry_",
    "xtc_",
    "dynatemp_",
    "samplers",
    "grammar",
    "cache_prompt",
    "n_predict",
    "n_keep",
    "thinking_budget_tokens",
];
const NOT_LLAMA_CPP: [&str; 9] = [
    "repetition_penalty",
    "length_penalty",
    "min_tokens",
    "stop_token_ids",
    "bad_words",
    "guided_",
    "structured_outputs",
    "regex",
    "ebnf",
];
const ONLY_OLLAMA: [&str; 6] = [
    "options",
    "think",
    "format",
    "keep_alive",
    "num_ctx",
    "num_predict",
];
/// Other APIs' spellings, and a client library's wrapper.
const READ_BY_NO_ENGINE: [&str; 3] = ["enable_thinking", "top_a", "extra_body"];

fn is_among(field: &str, names: &[&str]) -> bool {
    names
        .iter()
        .any(|name| *name == field || (name.ends_with('_') && field.starts_with(name)))
}

/// Whether no route of this server reads the field.
fn is_dropped(kind: ServerKind, field: &str) -> bool {
    let is_foreign = is_among(field, &ONLY_OLLAMA) || is_among(field, &READ_BY_NO_ENGINE);
    match kind {
        ServerKind::Ollama => !ollama::reads(field),
        ServerKind::LmStudio => !READ_BY_LM_STUDIO.contains(&field),
        ServerKind::LlamaCpp => is_foreign || is_among(field, &NOT_LLAMA_CPP),
        ServerKind::Vllm | ServerKind::Sglang => is_foreign || is_among(field, &ONLY_LLAMA_CPP),
        ServerKind::Other => false,
    }
}

/// The fields that no route of this server reads. A nested one is named with a dot.
fn dropped_fields(kind: ServerKind, sampling: &Map<String, Json>) -> Vec<String> {
    if kind == ServerKind::Ollama {
        return ollama::Settings::of(sampling).dropped;
    }
    let fields = sampling.keys();
    fields
        .filter(|field| is_dropped(kind, field))
        .cloned()
        .collect()
}

fn way_out(kind: ServerKind, field: &str) -> &'static str {
    let name = field.strip_prefix("options.").unwrap_or(field);
    match (kind, name) {
        (_, "repetition_penalty") => "this server calls it `repeat_penalty`",
        (_, "repeat_penalty") => "this server calls it `repetition_penalty`",
        (_, "num_predict" | "n_predict") => "use `limits.reply_tokens`",
        (_, "num_ctx") => "give the server that context, and state it as `serve.context`",
        (_, "extra_body") => "put its fields directly under `sampling.extra`",
        (ServerKind::LmStudio, _) => {
            "remove it, and set it among the model's own settings in LM Studio"
        }
        (_, "enable_thinking" | "think") => "use `sampling.chat_template_kwargs.enable_thinking`",
        (ServerKind::Ollama, "seed") => "give the seed only as `sampling.seed`, not in `options`",
        (ServerKind::Ollama, _) if name.contains("reason") || name.starts_with("chat_template") => {
            "remove it. For thinking, Ollama takes one of `sampling.reasoning_effort` and \
             `sampling.chat_template_kwargs.enable_thinking`"
        }
        (ServerKind::Ollama, _) => "remove it, or put it in the model's Modelfile",
        _ => "remove it, or use an engine that reads it",
    }
}

/// Fails if a scorecard would state a setting that this kind of server passes over.
pub fn confirm_honoured(kind: ServerKind, sampling: &Map<String, Json>) -> Result<()> {
    let dropped = dropped_fields(kind, sampling);
    let Some(first) = dropped.first() else {
        return Ok(());
    };

    let keys: Vec<_> = dropped
        .iter()
        .map(|field| format!("`{}`", key_of(field)))
        .collect();
    let error = Error::setup(format!(
        "{} would ignore {}",
        kind.name(),
        keys.join(" and ")
    ));
    Err(error.hint(way_out(kind, first)))
}

/// Of the settings that people commonly give, those that mmbt refuses for this kind of server.
pub fn refused_keys(kind: ServerKind) -> Vec<String> {
    const COMMON: [&str; 8] = [
        "top_k",
        "min_p",
        "presence_penalty",
        "frequency_penalty",
        "reasoning_effort",
        "chat_template_kwargs",
        "repeat_penalty",
        "repetition_penalty",
    ];
    let mut keys = Vec::new();
    for field in COMMON {
        if kind == ServerKind::Ollama && field == "chat_template_kwargs" {
            keys.push(format!("most of {}", key_of(field)));
        } else if is_dropped(kind, field) {
            keys.push(key_of(field));
        }
    }
    keys
}

/// The fields that are lost if all go to `/v1` as they were given, as mmbt 0.1 sent them.
pub fn dropped_as_given(kind: ServerKind, sampling: &Map<String, Json>) -> Vec<String> {
    let mut dropped = Vec::new();
    for (field, value) in sampling {
        let alone = Map::from_iter([(field.clone(), value.clone())]);
        let needs_another_form = match kind {
            ServerKind::Ollama => ollama::needs_native_route(&alone),
            ServerKind::LlamaCpp => field == "reasoning_effort",
            _ => false,
        };
        if needs_another_form || !dropped_fields(kind, &alone).is_empty() {
            dropped.push(field.clone());
        }
    }
    dropped
}

#[cfg(test)]
mod tests {
    use super::ServerKind::*;
    use super::*;
    use serde_json::json;

    #[test]
    fn what_needs_another_route_is_dropped_as_given() {
        let sampling = json!({"reasoning_effort": "low", "temperature": 1, "top_k": 1});
        for (kind, expected) in [
            (Ollama, "top_k"),
            (LlamaCpp, "reasoning_effort"),
            (Vllm, ""),
        ] {
            let dropped = dropped_as_given(kind, sampling.as_object().unwrap());
            assert_eq!(dropped.join(" "), expected, "{kind:?}");
        }
    }

    #[test]
    fn only_what_no_route_reads_is_dropped() {
        let kwargs = json!({"chat_template_kwargs": {"enable_thinking": false, "style": 1}});
        let penalties = json!({"repeat_penalty": 1.1, "repetition_penalty": 1.1, "min_p": 0.1});
        let both = json!({"reasoning_effort": "high", "think": false});
        let options = json!({"options": {"top_k": 1, "num_ctx": 9}, "mirostat": 1});
        let cases = [
            (Ollama, &kwargs, "chat_template_kwargs.style"),
            (Ollama, &penalties, "repetition_penalty"),
            (Ollama, &both, "think"),
            (Ollama, &options, "mirostat options.num_ctx"),
            (LmStudio, &kwargs, "chat_template_kwargs"),
            (LmStudio, &penalties, "min_p repetition_penalty"),
            (LlamaCpp, &kwargs, ""),
            (LlamaCpp, &penalties, "repetition_penalty"),
            (Vllm, &penalties, "repeat_penalty"),
            (Sglang, &options, "mirostat options"),
            (Other, &options, ""),
        ];
        for (kind, sampling, expected) in cases {
            let dropped = dropped_fields(kind, sampling.as_object().unwrap());
            assert_eq!(dropped.join(" "), expected, "{kind:?} with {sampling}");
        }
    }
}
