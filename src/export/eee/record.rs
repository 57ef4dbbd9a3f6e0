//! The record around the results: who measured which model, and where the datastore keeps it.

use super::results::{self, collection, details};
use crate::base::{Error, Result, console};
use crate::engine::ledger;
use crate::export::document::Document;
use crate::export::json::{known, pretty};
use crate::export::options::{Options, Relationship};
use crate::export::source::{Campaign, evidence_name, parse_time};
use crate::report::caveats;
use crate::results::scorecard::Scorecard;
use crate::serve::launch::Engine;
use serde_json::{Value as Json, json};
use std::collections::{BTreeSet, HashSet};

const VERSION: &str = "0.3.0";
const UNKNOWN: &str = "unknown";

fn seconds_since_epoch(time: &str, file: &str) -> Result<String> {
    Ok(parse_time(time, file)?
        .duration_since(std::time::UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs()
        .to_string())
}

fn model_id(card: &Scorecard, options: &Options) -> String {
    let repository = card.pins.as_ref().and_then(|pins| pins.model.hf.as_ref());
    options
        .model_id
        .as_ref()
        .or(repository)
        .or(card.model.as_ref())
        .unwrap_or(&card.campaign)
        .clone()
}

/// Whether it can name a folder of the datastore, on any system.
fn is_portable(part: &str) -> bool {
    !["", "data", UNKNOWN].contains(&part)
        && !part.ends_with(['.', ' '])
        && !part.contains(|c: char| c.is_control() || "<>\"\\|?*".contains(c))
}

/// Where the datastore keeps the record.
/// Its name must look like a random UUID, and comes from the seal.
fn datastore_path(campaign: &Campaign, id: &str) -> Result<String> {
    let (developer, model) = match id.split_once('/') {
        Some(parts) if id.split('/').all(is_portable) => parts,
        _ => {
            return Err(Error::bad_input(format!(
                "Every Eval Ever files a record under DEVELOPER/MODEL, and `{id}` is not that"
            ))
            .hint("give the model's id with --model-id"));
        }
    };
    let developer = developer.replace([':', '/'], "_");
    let model = model.replace([':', '/'], "_");

    let hex = campaign.sealed.seal.hex();
    let uuid = format!(
        "{}-{}-4{}-8{}-{}",
        &hex[..8],
        &hex[8..12],
        &hex[13..16],
        &hex[17..20],
        &hex[20..32]
    );
    Ok(format!(
        "data/{}/{developer}/{model}/{uuid}.json",
        collection(campaign)
    ))
}

fn model_info(card: &Scorecard, id: &str) -> Json {
    let pins = card.pins.as_ref();
    // Behind an endpoint there may be any engine, run by anyone.
    let started_engine = pins
        .map(|pins| pins.runtime.engine)
        .filter(|engine| *engine != Engine::Endpoint);
    let named_engine = started_engine.filter(|engine| *engine != Engine::Command);
    known(json!({
        "name": card.model.as_deref().unwrap_or(id),
        "id": id,
        "inference_engine": named_engine.map(|engine| json!({"name": engine.name()})),
        "additional_details": details(json!({
            "deployment_type": started_engine.map_or(UNKNOWN, |_| "self_deployed"),
            // A repository on the hub may be private, and a local file anyone's.
            "model_availability": UNKNOWN,
            "revision": pins.and_then(|pins| pins.model.commit.as_ref()),
            "prepared_by": pins.and_then(|pins| Some(&pins.prepared.as_ref()?.recipe.command)),
            "model_pin": pins.and_then(|pins| pins.inputs().get("model")),
            "runtime_pin": pins.and_then(|pins| pins.inputs().get("runtime")),
        })),
    }))
}

/// The program that measured, and when its first result began. An import tells neither.
fn harness(campaign: &Campaign) -> Result<(Json, Option<String>)> {
    let folder = &campaign.sealed.folder;
    let mut versions = BTreeSet::new();
    let mut times = BTreeSet::new();
    let mut seen = HashSet::new();
    let cells = campaign.card.cells.iter();
    for attempt in cells.filter_map(|cell| campaign.attempt_of(cell)) {
        // The items of a data set share their attempts.
        if !seen.insert(attempt.folder.clone()) {
            continue;
        }
        let receipt = folder.receipt(&attempt)?;
        versions.insert(receipt.mmbt);
        times.insert(receipt.began);
    }
    let Some(first) = times.first() else {
        return Ok((json!({"name": UNKNOWN, "version": UNKNOWN}), None));
    };
    let library = json!({"name": "mmbt", "version": Vec::from_iter(versions).join(", ")});
    Ok((
        library,
        Some(seconds_since_epoch(first, &folder.shown("evidence"))?),
    ))
}

pub fn render(campaign: &Campaign, options: &Options) -> Result<Document> {
    let Campaign { sealed, card, .. } = campaign;
    let results = results::all(campaign);
    if results.is_empty() {
        return Err(Error::failed(format!(
            "{} has no complete cohort, and so no score",
            card.campaign
        ))
        .hint("finish its build"));
    }

    let id = model_id(card, options);
    let file = datastore_path(campaign, &id);
    if let Err(error) = &file {
        if options.model_id.is_some() {
            let hint = "write it as the hub does, such as Qwen/Qwen3-4B";
            return Err(error.clone().hint(hint));
        }
        console::warn("the datastore takes a record only with --model-id DEVELOPER/MODEL");
    }

    let [_, last] = sealed.span()?;
    let retrieved = seconds_since_epoch(&last, &sealed.folder.shown(ledger::FILE))?;
    let (library, began) = harness(campaign)?;
    let record = known(json!({
        "schema_version": VERSION,
        "evaluation_id": format!("{}-{}/{id}/{retrieved}", collection(campaign), card.campaign),
        "retrieved_timestamp": retrieved,
        "evaluation_timestamp": began,
        "source_metadata": {
            "source_name": card.title.as_ref().unwrap_or(&card.campaign),
            "source_type": if campaign.is_imported() { "documentation" } else { "evaluation_run" },
            "source_organization_name": options.organization.as_deref().unwrap_or(UNKNOWN),
            "evaluator_relationship": options.relationship.unwrap_or(Relationship::Other),
            "additional_details": details(json!({
                "campaign": card.campaign,
                "evidence": evidence_name(card.evidence),
                "credit": card.credit,
                "seal": sealed.seal,
                "freeze": card.preregistration.digest,
                "caveats": caveats::of(card).join(" "),
            })),
        },
        "eval_library": library,
        "model_info": model_info(card, &id),
        "evaluation_results": results,
    }));
    Ok(Document {
        file,
        text: pretty(&record)?,
    })
}
