//! An in-toto statement of SLSA provenance. Signing it is left to the tool that holds the key.

use super::json::{known, pretty};
use super::source::{Campaign, Compared, SealedFolder, evidence_name};
use crate::base::Result;
use crate::engine::{Digest, ledger, seal};
use crate::plan::dataset::{ANSWERS_FILE, QUESTIONS_FILE};
use crate::plan::pins::Files;
use crate::plan::{Plan, record};
use crate::results::scorecard::Preregistration;
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;

/// The same on every machine, since mmbt can vouch for none of them.
const BUILDER: &str = "urn:mmbt:builder:self-hosted";

fn resource(name: &str, digest: Digest) -> Json {
    json!({"name": name, "digest": {"sha256": digest.hex()}})
}

fn resources<'a>(role: &'a str, files: &'a Files) -> impl Iterator<Item = Json> + 'a {
    files.iter().map(move |(name, digest)| {
        let mut resource = resource(name, *digest);
        resource["annotations"] = json!({"role": role});
        resource
    })
}

/// The questions, answers and tables of the data sets, each with its data set's name.
fn dataset_resources(plan: &Plan) -> Vec<Json> {
    let mut all = Vec::new();
    let mut add = |role: &str, suite: &str, name: &str, digest| {
        let mut resource = resource(name, digest);
        resource["annotations"] = json!({"role": role, "suite": suite});
        all.push(resource);
    };

    for (suite, dataset) in &plan.design.datasets {
        let questions = dataset.questions;
        let answers = dataset.grader.answers;
        add(
            "questions",
            suite,
            &record::path(questions, QUESTIONS_FILE),
            questions,
        );
        add(
            "answers",
            suite,
            &record::path(answers, ANSWERS_FILE),
            answers,
        );
    }
    for correction in &plan.item_corrections {
        let answers = correction.grader.answers;
        let name = record::path(answers, ANSWERS_FILE);
        add("corrected answers", correction.suite(), &name, answers);
    }
    for (suite, origin) in &plan.origins {
        for (name, digest) in &origin.files {
            add("table", suite, name, *digest);
        }
    }
    all
}

fn amendments(record: &Preregistration) -> Json {
    record
        .amendments
        .iter()
        .map(|amendment| json!(amendment.digest))
        .collect()
}

/// The sums name every other file, so the subjects are those at the folder's top.
fn statement(
    sealed: &SealedFolder,
    kind: &str,
    parameters: Json,
    dependencies: Vec<Json>,
) -> Result<String> {
    let mut subjects = sealed.outputs();
    subjects.retain(|path, _| !path.contains('/'));
    for name in [seal::SUMS, ledger::FILE] {
        let digest = sealed
            .folder
            .digest_on_disk(name)
            .ok_or_else(|| sealed.folder.mismatch(name, None))?;
        subjects.insert(name.to_owned(), digest);
    }
    let latest = record::latest(&sealed.folder.ledger())?;
    let mut plans = Files::new();
    if let Some(digest) = latest {
        plans.insert(record::path(digest, record::PLAN_FILE), digest);
    }
    let dependencies: Json = resources("plan", &plans).chain(dependencies).collect();
    let [started, finished] = sealed.span()?;
    let subjects: Json = subjects
        .iter()
        .map(|(name, digest)| resource(name, *digest))
        .collect();

    pretty(&json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": subjects,
        "predicateType": "https://slsa.dev/provenance/v1",
        "predicate": {
            "buildDefinition": {
                "buildType": format!("urn:mmbt:build:{kind}:1"),
                "externalParameters": known(parameters),
                "resolvedDependencies": dependencies,
            },
            "runDetails": {
                "builder": {"id": BUILDER},
                "metadata": {
                    "invocationId": sealed.seal,
                    "startedOn": started,
                    "finishedOn": finished,
                },
            },
        },
    }))
}

pub fn of_campaign(Campaign { sealed, plan, card }: &Campaign) -> Result<String> {
    let mut dependencies = Vec::new();
    if let Some(pins) = &card.pins {
        dependencies.extend(resources("model", &pins.model.files));
        if let Some(prepared) = &pins.prepared {
            dependencies.extend(resources("prepared model", &prepared.files));
        }
        dependencies.extend(resources("runtime", &pins.runtime.files));
    }

    let mut cohorts = BTreeMap::new();
    for (name, suite) in &plan.design.suites {
        cohorts.insert(name, &suite.cohorts);
    }
    for (name, dataset) in &plan.design.datasets {
        cohorts.insert(name, &dataset.cohorts);
    }
    dependencies.extend(dataset_resources(plan));
    if let Some(import) = &plan.design.import {
        dependencies.extend(resources("imported table", &import.files));
        cohorts.insert(&import.suite, &import.cohorts);
    }

    let corrections: Json = card
        .corrections
        .iter()
        .map(|correction| json!(correction.name))
        .collect();
    let parameters = json!({
        "campaign": card.campaign,
        "evidence": evidence_name(card.evidence),
        "credit": card.credit,
        "model": card.model,
        "cohorts": cohorts,
        "pins": card.pins,
        "setup": card.setup,
        "freeze": card.preregistration.digest,
        "amendments": amendments(&card.preregistration),
        "corrections": corrections,
    });
    statement(sealed, "campaign", parameters, dependencies)
}

pub fn of_comparison(compared: &Compared) -> Result<String> {
    let Compared {
        sealed,
        plan,
        comparison,
    } = compared;
    let seals: Files = comparison
        .arms
        .iter()
        .filter_map(|arm| Some((arm.name.clone(), arm.seal?)))
        .collect();
    let tables = plan
        .design
        .compare
        .iter()
        .flat_map(|declared| resources("imported table", &declared.files));
    let arms = comparison
        .arms
        .iter()
        .map(|arm| json!({"name": arm.name, "evidence": evidence_name(arm.evidence)}));
    let parameters = json!({
        "comparison": comparison.comparison,
        "arms": arms.collect::<Json>(),
        "credit": comparison.credit,
        "terms": plan.design.compare.as_ref().map(|declared| &declared.terms),
        "score": comparison.score,
        "freeze": comparison.preregistration.digest,
        "amendments": amendments(&comparison.preregistration),
    });
    statement(
        sealed,
        "comparison",
        parameters,
        resources("arm's seal", &seals).chain(tables).collect(),
    )
}
