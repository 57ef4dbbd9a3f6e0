//! Recognises a running server, and gathers what it tells. Each kind of server has a file here.
//!
//! Nothing here sends a chat request or makes a server load a model.

mod basic;
mod llama_cpp;
mod lm_studio;
mod ollama;
mod rendering;
mod sglang;
mod values;
mod vllm;

use super::client::Client;
use super::facts::{Identity, SERVER};
use super::kind::ServerKind;
use super::listing::{entry_named, items, listed_names, not_listed, only_entry};
use super::routes::Routes;
use crate::base::Result;
use crate::base::privacy::mask_model_name;
use basic::Answers;
use serde_json::Value as Json;
use std::time::Duration;

/// For a question that must not hold anything up.
const GLANCE: Duration = Duration::from_millis(1200);
/// A busy server may be slow to tell its facts.
const RECHECK: Duration = Duration::from_secs(10);

fn recognise(answers: &Answers, entry: &Json) -> ServerKind {
    let owner = entry["owned_by"]
        .as_str()
        .or(answers.models["data"][0]["owned_by"].as_str());
    match owner {
        Some("llamacpp") => ServerKind::LlamaCpp,
        Some("vllm") => ServerKind::Vllm,
        Some("sglang") => ServerKind::Sglang,
        Some("organization_owner") => ServerKind::LmStudio,
        // It answers the routes of several others.
        Some("koboldcpp") => ServerKind::Other,
        _ if answers.props["build_info"].is_string() => ServerKind::LlamaCpp,
        _ if answers.props["model_path"].is_string() => ServerKind::LlamaCpp,
        _ if answers.version["version"].is_string() => ServerKind::Ollama,
        _ => ServerKind::Other,
    }
}

/// A proxy may hide the signs of a server, and still pass its own routes on.
async fn add_guessed_facts(routes: &Routes<'_>, identity: &mut Identity) {
    if identity.context.is_some() || routes.has_failed("api/tags") {
        return;
    }
    if lm_studio::add_facts(routes, identity).await {
        identity.kind = ServerKind::LmStudio;
    } else {
        ollama::add_loaded_context(routes, identity).await;
    }
}

/// `entry` is the model's in the list, or null.
async fn identify(routes: &Routes<'_>, answers: &Answers, name: &str, entry: &Json) -> Identity {
    let listed = listed_names(&answers.models);
    let mut identity = Identity {
        name: name.to_owned(),
        kind: recognise(answers, entry),
        listed: listed.into_iter().map(str::to_owned).collect(),
        is_listed: !entry.is_null(),
        ..answers.identity(entry)
    };

    match identity.kind {
        ServerKind::LlamaCpp => llama_cpp::add_facts(routes, answers, entry, &mut identity).await,
        ServerKind::Ollama => ollama::add_facts(routes, answers, entry, &mut identity).await,
        ServerKind::Vllm => vllm::add_facts(routes, entry, &mut identity).await,
        ServerKind::Sglang => sglang::add_facts(routes, &mut identity).await,
        ServerKind::LmStudio => {
            lm_studio::add_facts(routes, &mut identity).await;
        }
        ServerKind::Other => add_guessed_facts(routes, &mut identity).await,
    }
    if identity.kind != ServerKind::Other {
        let kind = identity.kind.name();
        identity.runtime.insert(SERVER.to_owned(), kind.into());
    }

    identity.unanswered = routes.unanswered();
    identity.unchanging = routes.unchanging();
    identity
}

/// Without a name, the server must list just one model. A server of no known kind need not list
/// the one that is named.
pub async fn ask(client: &Client, name: Option<&str>) -> Result<Identity> {
    let routes = Routes::patient(client);
    let answers = Answers::in_turn(&routes).await?;
    let entry = match name {
        Some(name) => entry_named(&answers.models, name).unwrap_or(&Json::Null),
        None => only_entry(&answers.models, routes.base()).map_err(|error| {
            let failure = routes.unanswered().filter(|_| answers.models.is_null());
            let hint = "correct `serve.urls`, or give the model's name as `model.name`";
            failure.map_or(error, |failure| failure.hint(hint))
        })?,
    };

    let name = name.or(entry["id"].as_str()).unwrap_or_default();
    let identity = identify(&routes, &answers, name, entry).await;
    if !identity.is_listed && identity.kind != ServerKind::Other {
        return Err(not_listed(routes.base(), name, &identity.listed));
    }
    Ok(identity)
}

/// Asks again, once, what has answered before.
pub async fn ask_again(client: &Client, before: &Identity) -> Result<Identity> {
    let routes = Routes::within(client, RECHECK, before.unchanging.clone());
    let answers = Answers::at_once(&routes).await?;
    let entry = entry_named(&answers.models, &before.name).unwrap_or(&Json::Null);
    Ok(identify(&routes, &answers, &before.name, entry).await)
}

/// What the server tells within a moment. `name` may be masked. If the server lists only another
/// model, that one is described.
pub async fn glance(client: &Client, name: &str) -> Result<Identity> {
    let routes = Routes::within(client, GLANCE, Default::default());
    let answers = Answers::at_once(&routes).await?;
    if let Some(entry) = entry_named(&answers.models, name) {
        return Ok(identify(&routes, &answers, name, entry).await);
    }

    let entry = items(&answers.models["data"])
        .iter()
        .find(|entry| entry["id"].as_str().map(mask_model_name).as_deref() == Some(name))
        .or(only_entry(&answers.models, routes.base()).ok())
        .unwrap_or(&Json::Null);
    let name = entry["id"].as_str().unwrap_or(name);
    Ok(identify(&routes, &answers, name, entry).await)
}
