//! llama.cpp: `/props` tells the file and the default sampling. A router tells a model's flags at
//! any time, and the rest only while the model is loaded.

use super::basic::Answers;
use super::values::{add, add_path, digest_of, settings, tokens_in};
use crate::base::text::percent_encoded;
use crate::serve::facts::Identity;
use crate::serve::listing::items;
use crate::serve::routes::Routes;
use serde_json::{Map, Value as Json};

/// How the names of the defaults that can change an answer begin. mmbt always sends a seed.
const SAMPLING: [&str; 18] = [
    "temperature",
    "dynatemp",
    "top_",
    "min_",
    "typical",
    "xtc",
    "repeat",
    "presence",
    "frequency",
    "dry",
    "mirostat",
    "adaptive",
    "samplers",
    "n_predict",
    "ignore_eos",
    "logit_bias",
    "reasoning",
    "lora",
];

/// The flags of a router's model that name files and templates, or change how they are used.
const FLAGS: [&str; 9] = [
    "--hf-",
    "--mmproj",
    "--lora",
    "--control-vector",
    "--chat-template",
    "--reasoning",
    "--cache-type",
    "--ctx-size",
    "--temp",
];

const WHILE_LOADED: [&str; 7] = [
    "n_params", "size", "n_vocab", "n_embd", "context", "template", "sampling",
];

fn sampling_in(props: &Json) -> Json {
    let defaults = &props["default_generation_settings"];
    // Early builds have no `params`.
    let params = defaults.get("params").unwrap_or(defaults);
    settings(params, |name| {
        SAMPLING.iter().any(|start| name.starts_with(start))
    })
}

pub async fn add_facts(
    routes: &Routes<'_>,
    answers: &Answers,
    entry: &Json,
    identity: &mut Identity,
) {
    if answers.props["role"] == "router" || entry["status"].is_object() {
        return add_routed_facts(routes, entry, identity).await;
    }
    add_path(&mut identity.model, &answers.props["model_path"]);
    add(
        &mut identity.runtime,
        "sampling",
        &sampling_in(&answers.props),
    );
}

/// Each flag with the word that follows it.
fn flags_in(arguments: &Json) -> Json {
    let mut flags = Map::new();
    for pair in items(arguments).windows(2) {
        if let [Json::String(flag), value] = pair {
            flags.insert(flag.clone(), value.clone());
        }
    }
    flags.into()
}

async fn add_routed_facts(routes: &Routes<'_>, entry: &Json, identity: &mut Identity) {
    identity.loads_on_demand = true;
    identity.occasional = &WHILE_LOADED;

    let flags = flags_in(&entry["status"]["args"]);
    add_path(&mut identity.model, &flags["--model"]);
    let wanted = settings(&flags, |flag| {
        FLAGS.iter().any(|start| flag.starts_with(start))
    });
    add(&mut identity.runtime, "flags", &wanted);

    let state = entry["status"]["value"].as_str();
    if !matches!(state, Some("loaded" | "sleeping")) {
        return;
    }
    let id = entry["id"].as_str().unwrap_or_default();
    let path = format!("props?model={}&autoload=false", percent_encoded(id));
    let props = routes.get(&path).await;
    add(
        &mut identity.runtime,
        "template",
        &digest_of(&props["chat_template"]),
    );
    add(&mut identity.runtime, "sampling", &sampling_in(&props));

    identity.context = tokens_in(&props["default_generation_settings"]["n_ctx"])
        .or(tokens_in(&entry["meta"]["n_ctx"]));
    add(&mut identity.runtime, "context", &identity.context.into());
}
