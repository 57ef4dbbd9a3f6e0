//! What a server tells of itself, in words, and the settings among it that would spoil a score.

use super::report::Report;
use crate::serve::ServerKind;
use crate::serve::client::Client;
use crate::serve::dialect::refused_keys;
use crate::serve::identity::{Identity, ServerFacts};
use serde_json::Value as Json;
use std::time::Duration;

const NOT_TOLD: &str = "not told";

/// With less, a task's tools and a few long outputs fill the context.
const CONTEXT_FOR_TASKS: u64 = 16384;

const SLOTS_PATIENCE: Duration = Duration::from_secs(3);

const MAIN_SAMPLING: [&str; 7] = [
    "temperature",
    "top_k",
    "top_p",
    "min_p",
    "repeat_penalty",
    "presence_penalty",
    "frequency_penalty",
];

/// The first of these facts that is text.
fn text_among<'a>(facts: &'a ServerFacts, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| facts.get(*name)?.as_str())
}

fn number_among(facts: &ServerFacts, names: &[&str]) -> Option<u64> {
    names.iter().find_map(|name| facts.get(*name)?.as_u64())
}

fn group<'a>(facts: &'a ServerFacts, name: &str) -> &'a Json {
    facts.get(name).unwrap_or(&Json::Null)
}

fn listed_or_not_told(parts: &[String]) -> String {
    if parts.is_empty() {
        return NOT_TOLD.to_owned();
    }
    parts.join(", ")
}

fn server(identity: &Identity) -> String {
    let version = text_among(&identity.runtime, &["build", "version", "server_version"]);
    format!("{} {}", identity.kind.name(), version.unwrap_or_default())
}

fn model(identity: &Identity) -> String {
    match identity.listed.len() {
        0 | 1 => identity.name.clone(),
        all => format!("{}, one of {all}; --model chooses another", identity.name),
    }
}

fn weights(facts: &ServerFacts) -> String {
    let mut parts = Vec::new();
    parts.extend(text_among(facts, &["file", "root", "key"]).map(str::to_owned));
    if let Some(digest) = text_among(facts, &["weights"]) {
        parts.push(digest.chars().take("sha256:".len() + 12).collect());
    }
    if let Some(bytes) = number_among(facts, &["bytes", "size"]) {
        parts.push(indicatif::HumanBytes(bytes).to_string());
    }
    if let Some(parameters) = number_among(facts, &["n_params"]) {
        parts.push(format!("{:.2} billion parameters", parameters as f64 / 1e9));
    }
    listed_or_not_told(&parts)
}

fn quantisation(facts: &ServerFacts) -> String {
    let loaded_with = group(facts, "loaded_with")["quantization"].as_str();
    if let Some(name) = text_among(facts, &["quantization"]).or(loaded_with) {
        return name.to_owned();
    }
    match (
        number_among(facts, &["size"]),
        number_among(facts, &["n_params"]),
    ) {
        (Some(bytes), Some(parameters @ 1..)) => {
            format!(
                "{:.1} bits a weight",
                bytes as f64 * 8.0 / parameters as f64
            )
        }
        _ => NOT_TOLD.to_owned(),
    }
}

fn default_sampling(identity: &Identity) -> String {
    let defaults = group(&identity.runtime, "sampling");
    let mut parts = Vec::new();
    for name in MAIN_SAMPLING {
        // Ollama's `/v1` puts 1 in place of the model's own values for these.
        if identity.kind == ServerKind::Ollama && ["temperature", "top_p"].contains(&name) {
            match defaults[name].as_f64() {
                Some(own) => parts.push(format!("{name} 1 (not the model's {own})")),
                None => parts.push(format!("{name} 1")),
            }
        } else if let Some(value) = defaults[name].as_f64()
            && (value != 0.0 || !name.ends_with("penalty"))
        {
            parts.push(format!("{name} {value}"));
        }
    }

    if matches!(identity.kind, ServerKind::Vllm | ServerKind::Sglang) {
        return "not told; it comes from the model's generation_config.json".to_owned();
    }
    listed_or_not_told(&parts)
}

/// No pin holds the number of slots, so it is asked for here.
async fn slots(client: &Client) -> Option<u64> {
    let (path, field) = match client.kind {
        ServerKind::LlamaCpp => ("props", "total_slots"),
        ServerKind::Sglang => ("server_info", "max_running_requests"),
        _ => return None,
    };
    let url = client.url_beside(path);
    let answer = tokio::time::timeout(SLOTS_PATIENCE, client.get(&url)).await;
    answer.ok()?.ok()?[field].as_u64()
}

pub fn way_to_more_context(kind: ServerKind) -> &'static str {
    match kind {
        ServerKind::LlamaCpp => "raise llama-server's --ctx-size",
        ServerKind::Ollama => {
            "raise OLLAMA_CONTEXT_LENGTH and any `num_ctx` of the model, or let mmbt start it \
             with `engine: ollama` and `serve.context`"
        }
        ServerKind::Vllm => "raise vLLM's --max-model-len",
        ServerKind::Sglang => "raise SGLang's --context-length",
        ServerKind::LmStudio => "load the model with a larger context length",
        ServerKind::Other => "start the server with a larger context",
    }
}

fn add_context(identity: &Identity, report: &mut Report) {
    let told = identity.context.or(identity.loaded_context);
    report.context = told.or(identity.configured_context);
    let Some(tokens) = report.context else {
        report.fact("context", NOT_TOLD);
        report.note(
            "the context is not told, so mmbt cannot check it",
            "set `serve.context` to what the server gives",
        );
        return;
    };

    report.fact("context", &format!("{tokens} tokens for each slot"));
    if tokens < CONTEXT_FOR_TASKS {
        report.note(
            &format!("long tasks and long reasoning will not fit in {tokens} tokens"),
            way_to_more_context(identity.kind),
        );
    }
}

fn judge_settings(identity: &Identity, report: &mut Report) {
    let defaults = group(&identity.runtime, "sampling");
    for name in ["n_predict", "num_predict"] {
        if let Some(tokens @ 1..) = defaults[name].as_u64() {
            report.problem(
                &format!("it ends replies after {tokens} tokens, so a longer answer would fail"),
                &format!("remove the server's `{name}`, and use `limits.reply_tokens`"),
            );
        }
    }
    if defaults["ignore_eos"] == true {
        report.problem("it lets no reply end", "start it without --ignore-eos");
    }
    if group(&identity.runtime, "arguments")["allow_auto_truncate"] == true {
        report.problem(
            "it cuts a prompt that is too long, and does not say so",
            "start it without --allow-auto-truncate",
        );
    }
    if identity.runtime.contains_key("system") {
        report.note(
            "the model has a system prompt of its own, which goes before any chat without one",
            "remove SYSTEM from its Modelfile, unless you mean to measure it",
        );
    }
}

pub async fn add_facts(client: &Client, identity: &Identity, report: &mut Report) {
    report.fact("server", &server(identity));
    report.fact("model", &model(identity));
    report.fact("weights", &weights(&identity.model));
    report.fact("quantisation", &quantisation(&identity.model));
    add_context(identity, report);

    report.slots = slots(client).await;
    let slots = report.slots.map(|slots| slots.to_string());
    report.fact("slots", slots.as_deref().unwrap_or(NOT_TOLD));
    report.fact("default sampling", &default_sampling(identity));

    let mut ignored = refused_keys(identity.kind)
        .join(", ")
        .replace("sampling.", "");
    if identity.kind == ServerKind::Ollama {
        ignored += "; on /v1 also top_k and min_p, which mmbt sends by /api/chat";
    }
    if !ignored.is_empty() {
        report.fact("ignored settings", &ignored);
    }
    judge_settings(identity, report);
}
