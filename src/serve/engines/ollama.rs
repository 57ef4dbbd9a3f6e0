//! Ollama: `/api/show` tells the weights, the template and the Modelfile's parameters. `/api/ps`
//! tells the context, once the model is loaded.

use super::basic::Answers;
use super::values::{add, digest_of, settings, tokens_in};
use crate::serve::facts::Identity;
use crate::serve::listing::{is_same_name, items};
use crate::serve::routes::Routes;
use serde_json::{Map, Value as Json, json};

/// The blob of a Modelfile's `FROM` is named by its SHA-256.
fn weights_in(modelfile: &str) -> Option<String> {
    let from = modelfile.lines().find(|line| line.starts_with("FROM "))?;
    let (_, hex) = from.trim_end().rsplit_once("sha256-")?;
    Some(format!("sha256:{hex}"))
}

/// Each line is a name and a value. The names come in any order, and `stop` may repeat.
fn parameters_in(text: &str) -> Json {
    let mut parameters = Map::new();
    let mut stops = Vec::new();
    for (name, value) in text.lines().filter_map(|line| line.split_once(' ')) {
        let value = serde_json::from_str(value).unwrap_or(Json::from(value.trim()));
        if name == "stop" {
            stops.push(value);
        } else {
            parameters.insert(name.to_owned(), value);
        }
    }
    if !stops.is_empty() {
        parameters.insert("stop".to_owned(), stops.into());
    }
    parameters.into()
}

/// The part of `/api/show` that matters. Ollama reads the weights' header for it, so it is asked
/// again only if the manifest's digest moves.
async fn shown(routes: &Routes<'_>, name: &str, digest: &Json) -> Json {
    let key = format!("api/show {digest}");
    if let Some(kept) = routes.kept(&key) {
        return kept;
    }
    let answer = routes.post("api/show", &json!({"model": name})).await;
    if answer.is_null() {
        return answer;
    }

    let text = |field: &str| answer[field].as_str().unwrap_or_default();
    let architecture = answer["model_info"]["general.architecture"].as_str();
    let trained_context = format!("{}.context_length", architecture.unwrap_or_default());
    let shown = json!({
        "weights": weights_in(text("modelfile")),
        "template": digest_of(&answer["template"]),
        "system": digest_of(&answer["system"]),
        "parameters": parameters_in(text("parameters")),
        "trained_context": answer["model_info"][trained_context],
    });
    if digest.is_string() {
        routes.keep(&key, shown.clone());
    }
    shown
}

pub async fn add_facts(
    routes: &Routes<'_>,
    answers: &Answers,
    entry: &Json,
    identity: &mut Identity,
) {
    let tag = answers.tag_of(entry);
    let name = identity.name.clone();
    let (shown, ()) = tokio::join!(
        shown(routes, &name, &tag["digest"]),
        add_loaded_context(routes, identity)
    );

    add(&mut identity.model, "weights", &shown["weights"]);
    add(&mut identity.model, "bytes", &tag["size"]);
    add(
        &mut identity.model,
        "quantization",
        &tag["details"]["quantization_level"],
    );
    add(&mut identity.runtime, "template", &shown["template"]);
    add(&mut identity.runtime, "system", &shown["system"]);
    add(
        &mut identity.runtime,
        "sampling",
        &settings(&shown["parameters"], |_| true),
    );

    // With a `keep_alive` of 0 the model is gone before it can be seen.
    if let Some(asked) = tokens_in(&shown["parameters"]["num_ctx"]) {
        let most = tokens_in(&shown["trained_context"]).unwrap_or(asked);
        identity.configured_context = Some(asked.min(most));
    }
}

pub async fn add_loaded_context(routes: &Routes<'_>, identity: &mut Identity) {
    let loaded = routes.get("api/ps").await;
    identity.loads_on_demand = loaded.get("models").is_some();

    for entry in items(&loaded["models"]) {
        let mut names = [&entry["name"], &entry["model"]]
            .into_iter()
            .filter_map(Json::as_str);
        // Two names for one manifest share a loaded model.
        let is_same_manifest = identity.model.get("digest") == Some(&entry["digest"]);
        if is_same_manifest || names.any(|name| is_same_name(name, &identity.name)) {
            identity.loaded_context = tokens_in(&entry["context_length"]);
        }
    }
}
