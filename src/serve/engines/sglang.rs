//! SGLang: `/server_info` tells its version and every argument, and `/model_info` the weights that
//! it serves now.

use super::rendering;
use super::values::{add, add_path, settings, tokens_in};
use crate::serve::facts::Identity;
use crate::serve::routes::Routes;
use serde_json::Value as Json;

/// Those that can change an answer. Among the others are its key, its ports and a random seed.
const ARGUMENTS: [&str; 13] = [
    "dtype",
    "kv_cache_dtype",
    "tokenizer_path",
    "chat_template",
    "default_chat_template_kwargs",
    "tool_call_parser",
    "reasoning_parser",
    "sampling_defaults",
    "preferred_sampling_params",
    "json_model_override_args",
    "allow_auto_truncate",
    "speculative_algorithm",
    "lora_paths",
];

const WEIGHT_ARGUMENTS: [&str; 3] = ["quantization", "revision", "weight_version"];

/// Older versions have the route only with `get_` before it.
async fn info(routes: &Routes<'_>, path: &str) -> Json {
    let answer = routes.get(path).await;
    if !answer.is_null() {
        return answer;
    }
    routes.get(&format!("get_{path}")).await
}

pub async fn add_facts(routes: &Routes<'_>, identity: &mut Identity) {
    let (mut server, model, template) = tokio::join!(
        info(routes, "server_info"),
        info(routes, "model_info"),
        rendering::digest(routes, &identity.name)
    );
    add(&mut identity.runtime, "template", &template);
    if routes.has_failed("server_info") || routes.has_failed("model_info") {
        return;
    }

    // Weights can be replaced while it runs, and only `/model_info` is sure to follow.
    if let (Json::Object(arguments), Json::Object(current)) = (&mut server, &model) {
        arguments.extend(current.clone());
    } else if server.is_null() {
        server = model;
    }
    // An adapter gets a new id at each start.
    if let Some(Json::Array(adapters)) = server.get_mut("lora_paths") {
        for adapter in adapters.iter_mut().filter_map(Json::as_object_mut) {
            adapter.remove("lora_id");
        }
    }

    add_path(&mut identity.model, &server["model_path"]);
    let of_weights = settings(&server, |name| WEIGHT_ARGUMENTS.contains(&name));
    add(&mut identity.model, "loaded_with", &of_weights);
    add(&mut identity.runtime, "server_version", &server["version"]);
    let arguments = settings(&server, |name| ARGUMENTS.contains(&name));
    add(&mut identity.runtime, "arguments", &arguments);
    identity.context = identity.context.or(tokens_in(&server["context_length"]));
}
