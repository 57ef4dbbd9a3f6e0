//! Makes sure that a server puts every sampling setting in force, before it gets a task.

use super::campaign::LocalCampaign;
use crate::base::{Error, Result};
use crate::serve::client::{Client, Request};
use crate::serve::fault::{Fault, Meaning};
use crate::serve::reply::Reply;
use crate::serve::sampling::key_of;
use crate::serve::{ServerKind, dialect, filler};
use serde_json::{Map, Value as Json, json};

type Fields = Map<String, Json>;

/// Enough to show whether the model begins to reason.
const MAX_TOKENS: u64 = 32;

fn keys_of<'a>(fields: impl IntoIterator<Item = &'a String>) -> String {
    let keys: Vec<_> = fields
        .into_iter()
        .map(|field| format!("`{}`", key_of(field)))
        .collect();
    keys.join(" and ")
}

/// vLLM and SGLang pass over any field that their published schema lacks.
async fn confirm_in_schema(client: &Client, extra: &Fields) -> Result<()> {
    if extra.is_empty() || !matches!(client.kind, ServerKind::Vllm | ServerKind::Sglang) {
        return Ok(());
    }
    let api = client.get(&client.url_beside("openapi.json")).await;
    let api = api.unwrap_or_default();
    let schema = &api["components"]["schemas"]["ChatCompletionRequest"];
    let Some(known) = schema["properties"].as_object() else {
        return Ok(());
    };

    let unknown = keys_of(extra.keys().filter(|field| !known.contains_key(*field)));
    if unknown.is_empty() {
        return Ok(());
    }
    let error = Error::setup(format!("{} would ignore {unknown}", client.kind.name()));
    Err(error.hint("check its spelling, or remove it"))
}

/// The settings that do nothing with this chat template.
fn unread_by(template: &str, sampling: &Fields) -> Vec<String> {
    let mut unread = Vec::new();
    let has_level = sampling
        .get("reasoning_effort")
        .is_some_and(|effort| effort != "none");
    let reads_level =
        ["reasoning_effort", "reasoning_strength"].map(|name| template.contains(name));
    if has_level && !reads_level.contains(&true) {
        unread.push("reasoning_effort".to_owned());
    }

    let variables = sampling
        .get("chat_template_kwargs")
        .and_then(Json::as_object);
    for (name, value) in variables.into_iter().flatten() {
        // It holds for a model that cannot reason, and a reply shows if it does not.
        let is_thinking_off = name == "enable_thinking" && value == false;
        if !is_thinking_off && !template.contains(name) {
            unread.push(format!("chat_template_kwargs.{name}"));
        }
    }
    unread
}

/// llama.cpp only hands these settings to the chat template.
async fn confirm_template_reads(client: &Client, sampling: &Fields) -> Result<()> {
    if client.kind != ServerKind::LlamaCpp || unread_by("", sampling).is_empty() {
        return Ok(());
    }
    let props = client.get(&client.url_beside("props")).await;
    let props = props.unwrap_or_default();
    let Some(template) = props["chat_template"].as_str() else {
        return Ok(());
    };

    let for_tools = props["chat_template_tool_use"].as_str().unwrap_or_default();
    let unread = keys_of(&unread_by(&[template, for_tools].concat(), sampling));
    if unread.is_empty() {
        return Ok(());
    }
    let error = Error::setup(format!("this model's chat template would ignore {unread}"));
    Err(error.hint("remove it, or use a variable that the template reads"))
}

/// A proxy may pass on only Ollama's `/v1`, and then only its replies show what it is.
fn confirm_past_proxy(client: &Client, sampling: &Fields, reply: &Reply) -> Result<()> {
    if client.kind != ServerKind::Other || reply.system_fingerprint != "fp_ollama" {
        return Ok(());
    }
    let dropped = keys_of(&dialect::dropped_as_given(ServerKind::Ollama, sampling));
    if dropped.is_empty() {
        return Ok(());
    }
    let error = Error::setup(format!(
        "this is an Ollama of which only /v1 can be reached, and that would ignore {dropped}"
    ));
    Err(error.hint("remove it, or let mmbt reach Ollama's /api too"))
}

/// All that can be known without loading the model.
pub async fn confirm_read(campaign: &LocalCampaign, client: &Client) -> Result<()> {
    let sampling = &campaign.setup.sampling;
    let fields = sampling.fields(0);
    dialect::confirm_honoured(client.kind, &fields)?;
    confirm_in_schema(client, &sampling.extra).await?;
    confirm_template_reads(client, &fields).await
}

async fn ask(campaign: &LocalCampaign, client: &Client, sampling: &Fields) -> Result<Reply, Fault> {
    let silence = campaign.serve.silence();
    let request = Request {
        messages: &[json!({"role": "user", "content": filler::SIMPLE_PROMPT})],
        tools: None,
        sampling,
        max_tokens: Some(MAX_TOKENS),
        silence,
        deadline: None,
    };
    let mut reply = Reply::default();
    client
        .exchange_when_free(&request, true, silence, &mut reply)
        .await?;
    Ok(reply)
}

/// The key that turns reasoning off, if one does.
fn key_against_reasoning(sampling: &Fields) -> Option<String> {
    let sampling = Json::from(sampling.clone());
    if sampling["reasoning_effort"] == "none" {
        Some(key_of("reasoning_effort"))
    } else if sampling["chat_template_kwargs"]["enable_thinking"] == false {
        Some(key_of("chat_template_kwargs.enable_thinking"))
    } else if sampling["think"] == false {
        Some(key_of("think"))
    } else {
        None
    }
}

fn confirm_seed(campaign: &LocalCampaign, client: &Client, reply: &Reply) -> Result<()> {
    if !reply.no_seed || !campaign.sets_seed {
        return Ok(());
    }
    let error = Error::setup("`sampling.seed` is set, and the server takes no seed");
    Err(error.hint(if client.kind == ServerKind::Sglang {
        "start SGLang with --enable-deterministic-inference, or remove the seed"
    } else {
        "remove it; the scorecard will say that no seed was in force"
    }))
}

fn confirm_reasoning(sampling: &Fields, reply: &Reply) -> Result<()> {
    let has_reasoned = reply.hidden_tokens > 0 || !reply.reasoning.trim().is_empty();
    let Some(key) = key_against_reasoning(sampling).filter(|_| has_reasoned) else {
        return Ok(());
    };
    let error = Error::setup(format!(
        "`{key}` turns reasoning off, and the model still reasons"
    ));
    Err(error.hint("remove it, or use the setting that this model reads"))
}

/// Not every error names its cause, so each setting is sent alone. It passes if the server refuses
/// a request that has none of them too.
async fn find_refused(
    campaign: &LocalCampaign,
    client: &Client,
    typed: &Fields,
    fault: &Fault,
) -> Result<()> {
    if ask(campaign, client, &Fields::new()).await.is_err() {
        return Ok(());
    }

    let mut refused = Vec::new();
    for (field, value) in typed {
        let alone = Fields::from_iter([(field.clone(), value.clone())]);
        let answer = ask(campaign, client, &alone).await;
        if answer.is_err_and(|fault| fault.is_rejection()) {
            refused.push(field);
        }
    }
    if refused.is_empty() {
        refused.extend(typed.keys());
    }

    let error = Error::setup(format!("the server refuses {}: {fault}", keys_of(refused)));
    Err(error.hint("remove it from the pipeline, or give it a value that this model takes"))
}

/// Sends one request with the pipeline's own settings, if it has any. A failure for another cause
/// is left to the probes.
pub async fn confirm_in_force(campaign: &LocalCampaign, client: &Client) -> Result<()> {
    confirm_read(campaign, client).await?;
    let sampling = campaign.setup.sampling.fields(0);
    let mut typed = sampling.clone();
    if !campaign.sets_seed {
        typed.remove("seed");
    }
    if typed.is_empty() {
        return Ok(());
    }

    match ask(campaign, client, &sampling).await {
        Ok(reply) => {
            confirm_seed(campaign, client, &reply)?;
            confirm_past_proxy(client, &sampling, &reply)?;
            confirm_reasoning(&sampling, &reply)
        }
        Err(fault) if fault.is_rejection() => find_refused(campaign, client, &typed, &fault).await,
        Err(fault) if fault.meaning() == Meaning::Exhausted => Err(fault.as_exhaustion()),
        Err(_) => Ok(()),
    }
}
