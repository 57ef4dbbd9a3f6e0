//! What a running server tells about its model and itself.

use super::client::Client;
use crate::base::text::suggest;
use crate::base::{Error, Result};
use crate::engine::Digest;
use serde_json::Value as Json;
use std::collections::BTreeMap;

/// Facts that would differ for other weights or another build, and never for another port or day.
pub type Told = BTreeMap<String, Json>;

pub struct Identity {
    pub name: String,
    pub model: Told,
    pub runtime: Told,
    /// Per slot.
    pub context: Option<u64>,
}

pub fn listed_names(models: &Json) -> Vec<&str> {
    models["data"].as_array().into_iter().flatten().filter_map(|entry| entry["id"].as_str()).collect()
}

fn told<'a>(facts: impl IntoIterator<Item = (&'a str, &'a Json)>) -> Told {
    let given = facts.into_iter().filter(|(_, value)| !value.is_null() && *value != "");
    given.map(|(name, value)| (name.to_owned(), value.clone())).collect()
}

/// Finds the model among those that the server lists. Without a name, there must be only one.
fn entry_of<'a>(models: &'a Json, name: Option<&str>, base: &str) -> Result<&'a Json> {
    let entries = models["data"].as_array().map_or(&[][..], Vec::as_slice);
    let is_named = |entry: &&Json, name: &str| {
        let is_alias = entry["aliases"].as_array().is_some_and(|aliases| aliases.iter().any(|alias| alias == name));
        is_alias || entry["id"] == name || entry["id"] == format!("{name}:latest")
    };
    match (name, entries) {
        (None, [only]) => Ok(only),
        (None, _) => Err(Error::failed(format!("{base} lists {} models", entries.len()))
            .hint(format!("choose one with `model.name`: {}", listed_names(models).join(", ")))),
        (Some(name), _) => entries.iter().find(|entry| is_named(entry, name)).ok_or_else(|| {
            Error::failed(format!("{base} does not list the model `{name}`")).hint(suggest(name, listed_names(models)))
        }),
    }
}

pub async fn ask(client: &Client, name: Option<&str>) -> Result<Identity> {
    let models = client.models().await?;
    let entry = entry_of(&models, name, &client.base)?;
    let meta = &entry["meta"];
    let mut model = told(["n_params", "size", "n_vocab", "n_embd"].map(|name| (name, &meta[name])));
    model.extend(told([("root", &entry["root"])]));

    // llama.cpp answers the first, and Ollama the other two.
    let (props, tags, version) =
        tokio::join!(client.get_beside("props"), client.get_beside("api/tags"), client.get_beside("api/version"));
    let (props, tags, version) = (props.unwrap_or_default(), tags.unwrap_or_default(), version.unwrap_or_default());
    let tag = tags["models"].as_array().into_iter().flatten().find(|tag| tag["name"] == entry["id"]);
    model.extend(told(tag.map(|tag| ("digest", &tag["digest"]))));

    let contexts = [&props["default_generation_settings"]["n_ctx"], &meta["n_ctx"], &entry["max_model_len"]];
    let context = contexts.into_iter().find_map(Json::as_u64).filter(|tokens| *tokens > 0);
    let template = props["chat_template"].as_str().map(|text| Digest::of(text).to_string());
    let runtime = told([
        ("build", &props["build_info"]),
        ("version", &version["version"]),
        ("chat_template", &template.into()),
        ("context", &context.into()),
    ]);
    Ok(Identity { name: name.or(entry["id"].as_str()).unwrap_or_default().to_owned(), model, runtime, context })
}
