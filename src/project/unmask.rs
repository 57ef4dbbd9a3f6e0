//! Fills in the settings that a published plan has masked, so that its campaign can run here.

use crate::base::privacy::{self, mask_setting};
use crate::base::{Error, Result};
use crate::drivers;
use crate::plan::Setup;
use crate::plan::masking::{ARGS, ENV, MODEL_NAME, PREPARED, RUNTIME};
use crate::plan::pins::Pins;
use crate::plan::pipeline::Pipeline;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

/// `local_values` are the values that the reader's pipeline of the same name has for this key.
fn fill_in<T: Serialize + DeserializeOwned + Clone>(
    key: &str,
    published: &T,
    local_values: &[&T],
) -> Result<T> {
    for value in local_values {
        let mut masked = json!(value);
        privacy::mask_strings(&mut masked, mask_setting);
        if masked == json!(published) {
            return Ok(T::clone(value));
        }
    }

    let mut filled = json!(published);
    privacy::mask_strings(&mut filled, privacy::with_own_names);
    if !privacy::holds_a_mask(&filled.to_string()) {
        return Ok(serde_json::from_value(filled)?);
    }
    match local_values.first() {
        Some(value) => Ok(T::clone(value)),
        None => Err(Error::bad_input(format!(
            "`{key}` names a machine of the author's: {}",
            json!(published)
        ))
        .hint(format!(
            "set your own `{key}` in a pipeline of this campaign's name, or give --endpoint URL"
        ))),
    }
}

/// The name to ask a server for. Without one, an endpoint's only model is taken.
pub fn model_name(pins: &Pins, local: &Pipeline) -> Option<String> {
    if !pins.as_typed.contains_key(MODEL_NAME) {
        return pins.model.name.clone();
    }
    let local_name = local.model.as_ref().and_then(|model| model.name.clone());
    if drivers::of(pins.runtime.engine).starts_server() {
        local_name.or(pins.model.name.clone())
    } else {
        local_name
    }
}

pub fn pins(published: &Pins, local: &Pipeline) -> Result<Pins> {
    let mut pins = published.clone();
    pins.model.name = model_name(published, local);

    if published.as_typed.contains_key(RUNTIME) {
        let serve = local.serve.as_ref();
        if let Some(command) = &mut pins.runtime.command {
            let typed = serve.and_then(|serve| Some(serve.command.as_ref()?.trim().to_owned()));
            *command = fill_in("serve.command", command, typed.as_ref().as_slice())?;
        }
        if let Some(image) = &mut pins.runtime.image {
            *image = fill_in(
                "serve.image",
                image,
                serve.and_then(|serve| serve.image.as_ref()).as_slice(),
            )?;
        }
    }

    if let Some(prepared) = &mut pins.prepared
        && published.as_typed.contains_key(PREPARED)
    {
        let recipe = local
            .model
            .as_ref()
            .and_then(|model| model.prepare.as_ref());
        prepared.recipe = fill_in("model.prepare", &prepared.recipe, recipe.as_slice())?;
    }
    Ok(pins)
}

pub fn setup(published: &Setup, local: &Pipeline) -> Result<Setup> {
    let mut serves = Vec::new();
    if let Some(base) = &local.serve {
        serves.push(base.clone());
        for candidate in local
            .topology
            .iter()
            .flat_map(|topology| topology.candidates.values())
        {
            serves.push(candidate.over(base));
        }
    }

    let mut setup = published.clone();
    if published.as_typed.contains_key(ARGS) {
        let local_values: Vec<_> = serves
            .iter()
            .map(|serve| &serve.args)
            .filter(|args| !args.is_empty())
            .collect();
        setup.args = fill_in(ARGS, &published.args, &local_values)?;
    }
    if published.as_typed.contains_key(ENV) {
        let local_values: Vec<_> = serves
            .iter()
            .map(|serve| &serve.env)
            .filter(|env| !env.is_empty())
            .collect();
        setup.env = fill_in(ENV, &published.env, &local_values)?;
    }
    Ok(setup)
}
