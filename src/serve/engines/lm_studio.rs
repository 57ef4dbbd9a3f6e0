//! LM Studio: its own list of models tells the quantisation and the size, and the context once the
//! model is loaded. It tells no version, digest, template or sampling.

use super::values::{add, tokens_in};
use crate::serve::facts::Identity;
use crate::serve::listing::items;
use crate::serve::routes::Routes;
use serde_json::Value as Json;

/// Says whether the server has such a list. It answers an unknown route with a 200 too.
pub async fn add_facts(routes: &Routes<'_>, identity: &mut Identity) -> bool {
    let list = routes.get("api/v1/models").await;
    if list["models"][0]["key"].is_string() {
        add_from_list(&list, identity);
    } else {
        let list = routes.get("api/v0/models").await;
        if !list["data"][0]["state"].is_string() {
            return false;
        }
        add_from_older_list(&list, identity);
    }
    identity.loads_on_demand = true;
    true
}

fn instance_named<'a>(model: &'a Json, name: &str) -> Option<&'a Json> {
    let mut instances = items(&model["loaded_instances"]).iter();
    instances.find(|instance| instance["id"] == name)
}

fn add_from_list(list: &Json, identity: &mut Identity) {
    let name = identity.name.as_str();
    let models = items(&list["models"]);
    let by_instance = models
        .iter()
        .find(|model| instance_named(model, name).is_some());
    let by_key = models
        .iter()
        .find(|model| model["key"] == name || model["selected_variant"] == name);
    let Some(model) = by_instance.or(by_key) else {
        return;
    };

    let instance = instance_named(model, name).unwrap_or(&model["loaded_instances"][0]);
    identity.loaded_context = tokens_in(&instance["config"]["context_length"]);

    let facts = &mut identity.model;
    add(facts, "key", &model["key"]);
    add(facts, "publisher", &model["publisher"]);
    add(facts, "format", &model["format"]);
    add(facts, "quantization", &model["quantization"]["name"]);
    add(facts, "bytes", &model["size_bytes"]);
}

/// Before version 0.4.
fn add_from_older_list(list: &Json, identity: &mut Identity) {
    let mut models = items(&list["data"]).iter();
    let Some(model) = models.find(|model| model["id"] == identity.name) else {
        return;
    };
    identity.loaded_context = tokens_in(&model["loaded_context_length"]);

    let facts = &mut identity.model;
    add(facts, "publisher", &model["publisher"]);
    add(facts, "format", &model["compatibility_type"]);
    add(facts, "quantization", &model["quantization"]);
}
