//! What a running server tells about its model and itself.

use super::backoff::Backoff;
use super::client::{Client, failure_at};
use super::fault::{Fault, Meaning};
use super::replica::Replica;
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
pub type Told = BTreeMap<String, Json>;

#[derive(Clone)]
pub struct Identity {
    pub name: String,
    pub model: Told,
    pub runtime: Told,
    /// Per slot.
    pub context: Option<u64>,
    /// A request that failed just as one for a route that no server has. So a fact may be absent, or only unknown.
    pub unanswered: Option<Error>,
}

impl Identity {
    /// Fails if a fact that was known before is missing now, and a failed request may be why.
    pub fn confirm_complete(&self, earlier: &Told) -> Result<()> {
        let is_missing = |name| !self.model.contains_key(name) && !self.runtime.contains_key(name);
        match &self.unanswered {
            Some(failure) if earlier.keys().any(is_missing) => Err(failure.clone()),
            _ => Ok(()),
        }
    }
}

pub fn listed_names(models: &Json) -> Vec<&str> {
    models["data"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|entry| entry["id"].as_str())
        .collect()
}

fn told<'a>(facts: impl IntoIterator<Item = (&'a str, &'a Json)>) -> Told {
    let given = facts
        .into_iter()
        .filter(|(_, value)| !value.is_null() && *value != "");
    given
        .map(|(name, value)| (name.to_owned(), value.clone()))
        .collect()
}

/// Finds the model among those that the server lists. Without a name, there must be only one.
fn entry_of<'a>(models: &'a Json, name: Option<&str>, base: &str) -> Result<&'a Json> {
    let entries = models["data"].as_array().map_or(&[][..], Vec::as_slice);
    let is_named = |entry: &&Json, name: &str| {
        let is_alias = entry["aliases"]
            .as_array()
            .is_some_and(|aliases| aliases.iter().any(|alias| alias == name));
        is_alias || entry["id"] == name || entry["id"] == format!("{name}:latest")
    };
    match (name, entries) {
        (None, [only]) => Ok(only),
        (None, _) => Err(
            Error::failed(format!("{base} lists {} models", entries.len())).hint(format!(
                "choose one with `model.name`: {}",
                listed_names(models).join(", ")
            )),
        ),
        (Some(name), _) => entries
            .iter()
            .find(|entry| is_named(entry, name))
            .ok_or_else(|| {
                Error::failed(format!("{base} does not list the model `{name}`"))
                    .hint(suggest(name, listed_names(models)))
            }),
    }
}

/// Whether a failure says nothing of the route itself.
fn is_passing(fault: &Fault) -> bool {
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
            Err(fault) if is_passing(&fault) && !matches!(fault, Fault::Unreachable(_)) => fault,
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

async fn get_beside(client: &Client, path: &str) -> Result<Route> {
    let url = client.url_beside(path);
    let fault = match get_patiently(client, &url).await {
        Ok(json) => return Ok(Route::Answered(json)),
        Err(fault) if is_passing(&fault) => fault,
        Err(_) => return Ok(Route::Absent),
    };

    let error =
        failure_at(&url, &fault).hint("no pin was changed; try again once the server answers");
    let unknown_route = client.get(&client.url_beside("mmbt-no-such-route")).await;
    let fails_alike = unknown_route.is_err_and(|its_fault| its_fault.status() == fault.status());
    if fails_alike && client.models().await.is_ok() {
        Ok(Route::Failing(error))
    } else {
        Err(error)
    }
}

pub async fn ask(client: &Client, name: Option<&str>) -> Result<Identity> {
    let models = models(client).await?;
    let entry = entry_of(&models, name, &client.base)?;
    let meta = &entry["meta"];
    let mut model = told(["n_params", "size", "n_vocab", "n_embd"].map(|name| (name, &meta[name])));
    model.extend(told([("root", &entry["root"])]));

    // llama.cpp answers the first, and Ollama the other two.
    let routes = tokio::try_join!(
        get_beside(client, "props"),
        get_beside(client, "api/tags"),
        get_beside(client, "api/version")
    )?;
    let mut unanswered = None;
    let [props, tags, version] = <[Route; 3]>::from(routes).map(|route| match route {
        Route::Answered(json) => json,
        Route::Absent => Json::Null,
        Route::Failing(error) => {
            unanswered = Some(error);
            Json::Null
        }
    });
    let tag = tags["models"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|tag| tag["name"] == entry["id"]);
    model.extend(told(tag.map(|tag| ("digest", &tag["digest"]))));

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
        model,
        runtime,
        context,
        unanswered,
    })
}

/// The context with which Ollama has loaded the model. It tells that nowhere else, and only once it has.
pub async fn loaded_context(client: &Client) -> Result<Option<u64>> {
    let Route::Answered(loaded) = get_beside(client, "api/ps").await? else {
        return Ok(None);
    };
    let is_ours = |entry: &&Json| {
        [&entry["name"], &entry["model"]]
            .into_iter()
            .filter_map(Json::as_str)
            .any(|name| is_same_name(name, &client.model))
    };
    let entry = loaded["models"]
        .as_array()
        .into_iter()
        .flatten()
        .find(is_ours);
    Ok(entry
        .and_then(|entry| entry["context_length"].as_u64())
        .filter(|tokens| *tokens > 0))
}

/// Fails if an endpoint that was away has come back as something else.
pub async fn confirm_unchanged(client: &Client, replica: &Replica) -> Result<()> {
    let Some(before) = replica.identity().filter(|_| replica.is_endpoint()) else {
        return Ok(());
    };
    let now = ask(client, Some(&before.name)).await?;
    now.confirm_complete(&before.model)?;
    now.confirm_complete(&before.runtime)?;
    if now.model != before.model || now.runtime != before.runtime {
        return Err(Error::server_stuck(
            "the endpoint was away, and came back with another model or runtime",
        ));
    }
    replica.set_identity(now);
    Ok(())
}

/// Ollama adds `:latest` to a name, `transformers serve` adds `@main`, and hosted APIs add a date.
pub fn is_same_name(one: &str, other: &str) -> bool {
    let plain = |name: &str| {
        name.trim_end_matches(":latest")
            .trim_end_matches("@main")
            .to_lowercase()
    };
    let (one, other) = (plain(one), plain(other));
    let is_date = |rest: &str| {
        rest.starts_with("-20")
            && rest.replace('-', "").len() == 8
            && rest.chars().all(|c| c == '-' || c.is_ascii_digit())
    };
    one == other
        || one
            .strip_prefix(&other)
            .or(other.strip_prefix(&one))
            .is_some_and(is_date)
}

/// Fails if a reply's `author` is another of the server's models. A name that it does not list may be a path or
/// a gateway's own word for this model.
pub async fn confirm_author(client: &Client, replica: &Replica, author: &str) -> Result<()> {
    if author.is_empty() || is_same_name(author, &client.model) || replica.is_known_alias(author) {
        return Ok(());
    }

    let models = models(client).await?;
    let own = entry_of(&models, Some(&client.model), &client.base);
    // A reply may give a listed model a tag, or its path.
    let last_part = author
        .rsplit('/')
        .next()
        .unwrap_or(author)
        .trim_end_matches(".gguf");
    let names = listed_names(&models);
    let like_author = names.iter().find(|name| is_same_name(name, author));
    let listed = like_author.or_else(|| names.iter().find(|name| is_same_name(name, last_part)));
    let of_author = entry_of(&models, Some(listed.unwrap_or(&author)), &client.base);
    let is_other = match (own, of_author) {
        // vLLM lists one model under each of its names.
        (Ok(own), Ok(its)) => own != its && (own["root"].is_null() || own["root"] != its["root"]),
        (Ok(_), Err(_)) => false,
        // A server that mmbt started need not list the name that it was given.
        (Err(_), _) => replica.is_endpoint(),
    };
    if is_other {
        let error = Error::setup(format!(
            "the server was asked for `{}`, and `{author}` answered",
            client.model
        ));
        return Err(error.hint(
            "load the model that `model.name` names, or name the one that the server has loaded",
        ));
    }
    replica.add_alias(author);
    Ok(())
}
