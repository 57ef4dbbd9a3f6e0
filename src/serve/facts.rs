//! What a running server tells about its model and itself.

use super::backoff::Backoff;
use super::client::{Client, failure_at};
use super::fault::{Fault, Meaning};
use super::kind::ServerKind;
use crate::base::text::suggest;
use crate::base::{Error, Result};
use crate::engine::Digest;
use serde_json::Value as Json;
use std::collections::BTreeMap;
use std::time::Duration;

/// How long a request for a fact is tried again: after a rate limit, and after any other failure.
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(1200);
const PATIENCE: Duration = Duration::from_secs(15);

/// Facts that would differ for other weights or another build, and never for another port or day.
pub type ServerFacts = BTreeMap<String, Json>;

#[derive(Clone)]
pub struct Identity {
    pub name: String,
    pub kind: ServerKind,
    pub model: ServerFacts,
    pub runtime: ServerFacts,
    /// Per slot.
    pub context: Option<u64>,
    /// A request that failed just as one for a route that no server has. So a fact may be absent,
    /// or only unknown.
    pub unanswered: Option<Error>,
}

impl Identity {
    /// Fails if a fact that was known before is missing now, and a failed request may be why.
    pub fn confirm_complete(&self, earlier: &ServerFacts) -> Result<()> {
        let is_missing = |name| !self.model.contains_key(name) && !self.runtime.contains_key(name);
        match &self.unanswered {
            Some(failure) if earlier.keys().any(is_missing) => Err(failure.clone()),
            _ => Ok(()),
        }
    }
}

/// Empty for anything but a list.
fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn listed_names(models: &Json) -> Vec<&str> {
    let entries = items(&models["data"]).iter();
    entries.filter_map(|entry| entry["id"].as_str()).collect()
}

/// Leaves out the facts that have no value.
fn told<'a>(facts: impl IntoIterator<Item = (&'a str, &'a Json)>) -> ServerFacts {
    let mut given = ServerFacts::new();
    for (name, value) in facts {
        if !value.is_null() && *value != "" {
            given.insert(name.to_owned(), value.clone());
        }
    }
    given
}

fn is_named(entry: &Json, name: &str) -> bool {
    let is_alias = items(&entry["aliases"]).iter().any(|alias| alias == name);
    is_alias || entry["id"] == name || entry["id"] == format!("{name}:latest")
}

/// Finds the model among those that the server lists. Without a name, there must be only one.
pub fn entry_of<'a>(models: &'a Json, name: Option<&str>, base: &str) -> Result<&'a Json> {
    let entries = items(&models["data"]);
    let Some(name) = name else {
        if let [only] = entries {
            return Ok(only);
        }
        let error = Error::failed(format!("{base} lists {} models", entries.len()));
        let names = listed_names(models).join(", ");
        return Err(error.hint(format!("choose one with `model.name`: {names}")));
    };

    let entry = entries.iter().find(|entry| is_named(entry, name));
    entry.ok_or_else(|| {
        Error::failed(format!("{base} does not list the model `{name}`"))
            .hint(suggest(name, listed_names(models)))
    })
}

/// Whether a failure says nothing of the route itself.
fn is_transient(fault: &Fault) -> bool {
    fault.meaning() == Meaning::Busy
        || fault
            .status()
            .is_none_or(|status| status >= 500 && status != 501)
}

async fn get_patiently(client: &Client, url: &str) -> Result<Json, Fault> {
    let mut rate_limit = Backoff::new(RATE_LIMIT_PATIENCE);
    let mut other = Backoff::new(PATIENCE);
    loop {
        let fault = match client.get(url).await {
            Err(fault) if is_transient(&fault) && !matches!(fault, Fault::Unreachable(_)) => fault,
            answer => return answer,
        };
        let backoff = if fault.status() == Some(429) || fault.retry_after().is_some() {
            &mut rate_limit
        } else {
            &mut other
        };
        if !backoff.wait(fault.retry_after()).await {
            return Err(fault);
        }
    }
}

pub async fn models(client: &Client) -> Result<Json> {
    let url = client.models_url();
    get_patiently(client, &url)
        .await
        .map_err(|fault| failure_at(&url, &fault))
}

/// What a route that only some servers have gave.
enum Route {
    Answered(Json),
    Absent,
    /// It fails as every unknown route does here.
    Failing(Error),
}

impl Route {
    /// Null where there is no answer. A failure is put in `unanswered`.
    fn into_json(self, unanswered: &mut Option<Error>) -> Json {
        match self {
            Self::Answered(json) => json,
            Self::Absent => Json::Null,
            Self::Failing(error) => {
                *unanswered = Some(error);
                Json::Null
            }
        }
    }
}

async fn get_beside(client: &Client, path: &str) -> Result<Route> {
    let url = client.url_beside(path);
    let fault = match get_patiently(client, &url).await {
        Ok(json) => return Ok(Route::Answered(json)),
        Err(fault) if is_transient(&fault) => fault,
        Err(_) => return Ok(Route::Absent),
    };

    let error =
        failure_at(&url, &fault).hint("no pin was changed; try again once the server answers");
    let unknown_route = client.get(&client.url_beside("mmbt-no-such-route")).await;
    let fails_alike = unknown_route.is_err_and(|other| other.status() == fault.status());
    if fails_alike && client.models().await.is_ok() {
        Ok(Route::Failing(error))
    } else {
        Err(error)
    }
}

fn kind_of(entry: &Json, props: &Json, version: &Json) -> ServerKind {
    match entry["owned_by"].as_str() {
        Some("llamacpp") => ServerKind::LlamaCpp,
        Some("vllm") => ServerKind::Vllm,
        Some("sglang") => ServerKind::Sglang,
        Some("organization_owner") => ServerKind::LmStudio,
        _ if props["build_info"].is_string() => ServerKind::LlamaCpp,
        _ if version["version"].is_string() => ServerKind::Ollama,
        _ => ServerKind::Other,
    }
}

pub async fn ask(client: &Client, name: Option<&str>) -> Result<Identity> {
    let models = models(client).await?;
    let entry = entry_of(&models, name, &client.base)?;
    let meta = &entry["meta"];
    let mut model = told(["n_params", "size", "n_vocab", "n_embd"].map(|name| (name, &meta[name])));
    model.extend(told([("root", &entry["root"])]));

    // llama.cpp answers the first, and Ollama the other two.
    let (props, tags, version) = tokio::try_join!(
        get_beside(client, "props"),
        get_beside(client, "api/tags"),
        get_beside(client, "api/version")
    )?;
    let mut unanswered = None;
    let props = props.into_json(&mut unanswered);
    let tags = tags.into_json(&mut unanswered);
    let version = version.into_json(&mut unanswered);

    if let Some(tag) = items(&tags["models"])
        .iter()
        .find(|tag| tag["name"] == entry["id"])
    {
        model.extend(told([("digest", &tag["digest"])]));
    }

    let contexts = [
        &props["default_generation_settings"]["n_ctx"],
        &meta["n_ctx"],
        &entry["max_model_len"],
    ];
    let context = contexts
        .into_iter()
        .find_map(Json::as_u64)
        .filter(|tokens| *tokens > 0);
    let template = props["chat_template"]
        .as_str()
        .map(|text| Digest::of(text).to_string());
    let runtime = told([
        ("build", &props["build_info"]),
        ("version", &version["version"]),
        ("chat_template", &template.into()),
        ("context", &context.into()),
    ]);

    let name = name.or(entry["id"].as_str()).unwrap_or_default().to_owned();
    Ok(Identity {
        name,
        kind: kind_of(entry, &props, &version),
        model,
        runtime,
        context,
        unanswered,
    })
}

/// The context with which Ollama has loaded the model. It tells that nowhere else, and only once it
/// has.
pub async fn loaded_context(client: &Client) -> Result<Option<u64>> {
    let Route::Answered(loaded) = get_beside(client, "api/ps").await? else {
        return Ok(None);
    };

    for entry in items(&loaded["models"]) {
        let mut names = [&entry["name"], &entry["model"]]
            .into_iter()
            .filter_map(Json::as_str);
        if names.any(|name| is_same_name(name, &client.model)) {
            return Ok(entry["context_length"]
                .as_u64()
                .filter(|tokens| *tokens > 0));
        }
    }
    Ok(None)
}

/// Ollama adds `:latest` to a name, `transformers serve` adds `@main`, and hosted APIs add a date.
pub fn is_same_name(one: &str, other: &str) -> bool {
    let one = plain_name(one);
    let other = plain_name(other);
    let ending = one.strip_prefix(&other).or(other.strip_prefix(&one));
    one == other || ending.is_some_and(is_date_ending)
}

fn plain_name(name: &str) -> String {
    name.trim_end_matches(":latest")
        .trim_end_matches("@main")
        .to_lowercase()
}

/// Such as `-2024-08-06` or `-20240806`.
fn is_date_ending(ending: &str) -> bool {
    ending.starts_with("-20")
        && ending.replace('-', "").len() == 8
        && ending.chars().all(|c| c == '-' || c.is_ascii_digit())
}
