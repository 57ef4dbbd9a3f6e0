//! Every Eval Ever's aggregate record.
//! Raw and corrected are results of their own, with ids of their own.

use super::document::Document;
use super::json::{known, pretty};
use super::options::{Options, Relationship};
use super::source::{Campaign, evidence_name, parse_time};
use crate::base::{Error, Result, console, round};
use crate::engine::{Digest, ledger};
use crate::plan::compare::ScoreKind;
use crate::report::caveats;
use crate::results::scorecard::{Cohort, Scorecard};
use crate::serve::launch::Engine;
use serde_json::{Value as Json, json};
use std::collections::BTreeSet;

const VERSION: &str = "0.3.0";
const UNKNOWN: &str = "unknown";

/// The format's free-form maps hold only strings.
fn details(object: Json) -> Json {
    let mut object = known(object);
    if let Some(fields) = object.as_object_mut() {
        for value in fields.values_mut() {
            if !value.is_string() {
                *value = value.to_string().into();
            }
        }
    }
    object
}

fn seconds_since_epoch(time: &str, file: &str) -> Result<String> {
    Ok(parse_time(time, file)?
        .duration_since(std::time::UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs()
        .to_string())
}

/// An imported suite may bear a shipped one's name, and hold other tasks.
fn collection(campaign: &Campaign) -> &'static str {
    if campaign.is_imported() {
        "mmbt-imported"
    } else {
        "mmbt"
    }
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

fn generation_config(card: &Scorecard) -> Option<Json> {
    let setup = card.setup.as_ref()?;
    let sampling = &setup.sampling;
    let sandbox = card.pins.as_ref().map(|pins| {
        if pins.images.is_empty() {
            pins.sandbox.spec.kind.name()
        } else {
            "container"
        }
    });
    Some(json!({
        "generation_args": known(json!({
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "top_k": sampling.top_k,
            "sandbox": sandbox.map(|kind| json!({"type": kind})),
        })),
        "additional_details": details(json!({
            "sampling": sampling,
            "context": setup.context,
            "server_args": setup.args,
        })),
    }))
}

fn pass_rate(cohort: &Cohort, kind: ScoreKind) -> Json {
    let all = &cohort.overall;
    let passes = kind.pick(all.raw, all.corrected);
    let wilson = kind.pick(all.raw_ci95, all.corrected_ci95);
    let ([lower, upper], method) =
        match kind.pick(all.raw_clustered_ci95, all.corrected_clustered_ci95) {
            Some(clustered) => (clustered, "Student's t, clustered by task family"),
            None => (wilson, "Wilson, which takes cells to be independent"),
        };
    let error = kind.pick(all.raw_clustered_se, all.corrected_clustered_se);
    let families = cohort.tasks.iter().map(|(name, score)| {
        (
            name,
            format!("{}/{}", kind.pick(score.raw, score.corrected), score.cells),
        )
    });
    let structural = Some(all.structural).filter(|passes| *passes > 0);
    let error = error.map(|value| json!({"value": value, "method": "clustered by task family"}));

    json!({
        "score": round(passes as f64 / all.cells.max(1) as f64, 4),
        "details": details(json!({
            "passes": passes,
            "cells": all.cells,
            "unscored": kind.pick(all.raw_unscored, all.unscored),
            "passes_as_frozen": kind.pick(all.frozen, None),
            "structural_passes": kind.pick(None, structural),
            "excluded_attempts": cohort.excluded_attempts,
            "wilson_ci95": wilson,
            "families": families.collect::<Json>(),
        })),
        "uncertainty": known(json!({
            "num_samples": all.cells,
            "standard_error": error,
            "confidence_interval": {
                "lower": lower,
                "upper": upper,
                "confidence_level": 0.95,
                "method": method,
            },
        })),
    })
}

fn cohort_results(campaign: &Campaign, suite: &str, cohort: &Cohort, kind: ScoreKind) -> Vec<Json> {
    let name = format!("{}/{suite}", collection(campaign));
    let n = cohort.n;
    let verdicts = kind.name();
    let evidence = evidence_name(campaign.card.evidence);
    // Suites are their users' to edit, so an equal name does not mean equal tasks.
    let tasks = campaign
        .plan
        .design
        .suites
        .get(suite)
        .map(|suite| Digest::of_json(&suite.tasks));
    let result = |metric: &str, title: String, k: Option<usize>, score: Json| {
        known(json!({
            "evaluation_result_id": format!("{name}/n={n}/{verdicts}/{metric}"),
            "evaluation_name": name,
            "source_data": {
                "dataset_name": name,
                "source_type": "other",
                "additional_details": details(json!({
                    "families": cohort.tasks.len(),
                    "tasks_digest": tasks,
                })),
            },
            "metric_config": {
                "metric_id": format!("mmbt.{verdicts}.{metric}"),
                "metric_name": format!("{title} ({evidence}, {verdicts}, n={n})"),
                "metric_kind": metric,
                "metric_unit": "proportion",
                "metric_parameters": known(json!({"verdicts": verdicts, "n": n, "k": k})),
                "lower_is_better": false,
                "score_type": "continuous",
                "min_score": 0,
                "max_score": 1,
            },
            "score_details": score,
            "generation_config": generation_config(&campaign.card),
        }))
    };
    let mut results = vec![result(
        "pass_rate",
        "Pass rate".to_owned(),
        None,
        pass_rate(cohort, kind),
    )];
    let tries = kind.pick(&cohort.overall.raw_tries, &cohort.overall.corrected_tries);
    if let Some(tries) = tries.last().filter(|tries| tries.k > 1) {
        let k = tries.k;
        results.push(result(
            "pass_at_k",
            format!("pass@{k}"),
            Some(k),
            json!({"score": tries.pass_at_k}),
        ));
        results.push(result(
            "pass_all_k",
            format!("pass^{k}"),
            Some(k),
            json!({"score": tries.pass_all_k}),
        ));
    }
    results
}

/// The program that measured, and when its first result began. An import tells neither.
fn harness(campaign: &Campaign) -> Result<(Json, Option<String>)> {
    let folder = &campaign.sealed.folder;
    let mut versions = BTreeSet::new();
    let mut times = BTreeSet::new();
    for attempt in campaign
        .card
        .cells
        .iter()
        .filter_map(|cell| campaign.attempt_of(cell))
    {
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
    let mut results = Vec::new();
    for (suite, score) in &card.suites {
        for cohort in &score.cohorts {
            for kind in [ScoreKind::Raw, ScoreKind::Corrected] {
                results.extend(cohort_results(campaign, suite, cohort, kind));
            }
        }
    }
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
