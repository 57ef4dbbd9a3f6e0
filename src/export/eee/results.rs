//! The results of a record. Raw and corrected are results of their own, with ids of their own.

use crate::agent::limits::Limit;
use crate::base::round;
use crate::engine::Digest;
use crate::export::json::known;
use crate::export::source::{Campaign, evidence_name};
use crate::plan::compare::ScoreKind;
use crate::plan::dataset::{Dataset, Origin};
use crate::results::scorecard::{Cohort, Score};
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;

/// The format's free-form maps hold only strings.
pub fn details(object: Json) -> Json {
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

/// An imported suite may bear a shipped one's name, and hold other tasks.
pub fn collection(campaign: &Campaign) -> &'static str {
    if campaign.is_imported() {
        "mmbt-imported"
    } else {
        "mmbt"
    }
}

/// One cohort, by one kind of verdict.
struct Measured<'a> {
    campaign: &'a Campaign,
    suite: &'a str,
    /// Absent for a suite of tasks.
    dataset: Option<&'a Dataset>,
    cohort: &'a Cohort,
    kind: ScoreKind,
}

fn source_of_dataset(name: &str, dataset: &Dataset, origin: Option<&Origin>) -> Json {
    let mut source = json!({
        "dataset_name": name,
        "source_type": "other",
        "additional_details": details(json!({
            "title": origin.map(|origin| &origin.title),
            "credit": origin.map(|origin| &origin.credit),
            "licence": origin.map(|origin| &origin.licence),
            "tables": origin.map(|origin| &origin.files),
            "items": dataset.items,
            "questions_digest": dataset.questions,
            "answers_digest": dataset.grader.answers,
        })),
    });
    // A table's URL is published without its host, so the format's `url` cannot be given.
    if let Some(repository) = origin.and_then(|origin| origin.hf.as_ref()) {
        source["source_type"] = json!("hf_dataset");
        source["hf_repo"] = json!(repository);
        source["samples_number"] = json!(dataset.items);
    }
    source
}

fn confidence_interval([lower, upper]: [f64; 2], method: &str) -> Json {
    json!({"lower": lower, "upper": upper, "confidence_level": 0.95, "method": method})
}

impl Measured<'_> {
    fn name(&self) -> String {
        format!("{}/{}", collection(self.campaign), self.suite)
    }

    fn source_data(&self) -> Json {
        let plan = &self.campaign.plan;
        if let Some(dataset) = self.dataset {
            return source_of_dataset(&self.name(), dataset, plan.origins.get(self.suite));
        }

        // Suites are their users' to edit, so an equal name does not mean equal tasks.
        let suite = plan.design.suites.get(self.suite);
        json!({
            "dataset_name": self.name(),
            "source_type": "other",
            "additional_details": details(json!({
                "families": self.cohort.tasks.len(),
                "tasks_digest": suite.map(|suite| Digest::of_json(&suite.tasks)),
            })),
        })
    }

    /// The one in which the model worked. An item's has none.
    fn sandbox(&self) -> Option<&'static str> {
        let pins = self.campaign.card.pins.as_ref()?;
        if self.dataset.is_some() {
            return None;
        }
        if pins.images.is_empty() {
            Some(pins.sandbox.spec.kind.name())
        } else {
            Some("container")
        }
    }

    fn generation_config(&self) -> Option<Json> {
        let setup = self.campaign.card.setup.as_ref()?;
        let sampling = &setup.sampling;
        let limits = self.dataset.map(|dataset| &dataset.limits);
        Some(json!({
            "generation_args": known(json!({
                "temperature": sampling.temperature,
                "top_p": sampling.top_p,
                "top_k": sampling.top_k,
                "max_tokens": limits.and_then(|limits| limits.get(Limit::ReplyTokens)),
                "sandbox": self.sandbox().map(|kind| json!({"type": kind})),
            })),
            "additional_details": details(json!({
                "sampling": sampling,
                "context": setup.context,
                "server_args": setup.args,
            })),
        }))
    }

    /// What its cells are clustered by.
    fn cluster(&self) -> &'static str {
        match self.dataset {
            Some(_) => "item",
            None => "task family",
        }
    }

    fn uncertainty(&self) -> Json {
        let all = &self.cohort.overall;
        let by = format!("clustered by {}", self.cluster());
        let clustered = self
            .kind
            .pick(all.raw_clustered_ci95, all.corrected_clustered_ci95);
        // Items that were asked once are independent.
        let is_independent = self.dataset.is_some() && self.cohort.n == 1;
        let interval = match clustered {
            Some(clustered) if !is_independent => {
                confidence_interval(clustered, &format!("Student's t, {by}"))
            }
            _ => confidence_interval(
                self.kind.pick(all.raw_ci95, all.corrected_ci95),
                "Wilson, which takes cells to be independent",
            ),
        };
        let error = self
            .kind
            .pick(all.raw_clustered_se, all.corrected_clustered_se);
        known(json!({
            "num_samples": all.cells,
            "standard_error": error.map(|value| json!({"value": value, "method": by})),
            "confidence_interval": interval,
        }))
    }

    /// Absent if there are no such parts.
    fn passes_by(&self, parts: &BTreeMap<String, Score>) -> Option<Json> {
        if parts.is_empty() {
            return None;
        }
        let shares = parts.iter().map(|(name, score)| {
            let passes = self.kind.pick(score.raw, score.corrected);
            (name, format!("{passes}/{}", score.cells))
        });
        Some(shares.collect())
    }

    fn pass_rate(&self) -> Json {
        let kind = self.kind;
        let all = &self.cohort.overall;
        let passes = kind.pick(all.raw, all.corrected);
        let structural = Some(all.structural).filter(|passes| *passes > 0);
        json!({
            "score": round(passes as f64 / all.cells.max(1) as f64, 4),
            "details": details(json!({
                "passes": passes,
                "cells": all.cells,
                "unscored": kind.pick(all.raw_unscored, all.unscored),
                "cut": self.dataset.map(|_| all.cut()),
                "no_answer": self.campaign.no_answer(all, kind),
                "passes_as_frozen": kind.pick(all.frozen, None),
                "structural_passes": kind.pick(None, structural),
                "excluded_attempts": self.cohort.excluded_attempts,
                "wilson_ci95": kind.pick(all.raw_ci95, all.corrected_ci95),
                "families": self.passes_by(&self.cohort.tasks),
                "groups": self.passes_by(&self.cohort.groups),
            })),
            "uncertainty": self.uncertainty(),
        })
    }

    /// Absent for Harbor's rewards, which need not lie between 0 and 1.
    fn mean_score(&self) -> Option<Json> {
        let all = &self.cohort.overall;
        let means = &all.means;
        if !means.mean_rewards.is_empty() {
            return None;
        }
        let (mean, interval) = match self.kind.pick(means.raw_mean_score, None) {
            Some(raw) => (raw, means.raw_mean_score_ci95),
            None => (means.mean_score?, means.mean_score_ci95),
        };
        let method = format!("Student's t, clustered by {}", self.cluster());
        Some(json!({
            "score": mean,
            "uncertainty": known(json!({
                "num_samples": all.cells,
                "confidence_interval": interval.map(|bounds| confidence_interval(bounds, &method)),
            })),
        }))
    }

    fn result(&self, metric: &str, title: &str, k: Option<usize>, score: Json) -> Json {
        let name = self.name();
        let n = self.cohort.n;
        let verdicts = self.kind.name();
        let evidence = evidence_name(self.campaign.card.evidence);
        known(json!({
            "evaluation_result_id": format!("{name}/n={n}/{verdicts}/{metric}"),
            "evaluation_name": name,
            "source_data": self.source_data(),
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
            "generation_config": self.generation_config(),
        }))
    }

    fn results(&self) -> Vec<Json> {
        let mut results = vec![self.result("pass_rate", "Pass rate", None, self.pass_rate())];
        if let Some(mean) = self.mean_score() {
            results.push(self.result("mean_score", "Mean score", None, mean));
        }

        let all = &self.cohort.overall;
        let tries = self.kind.pick(&all.raw_tries, &all.corrected_tries);
        if let Some(tries) = tries.last().filter(|tries| tries.k > 1) {
            let k = tries.k;
            let any = json!({"score": tries.pass_at_k});
            let every = json!({"score": tries.pass_all_k});
            results.push(self.result("pass_at_k", &format!("pass@{k}"), Some(k), any));
            results.push(self.result("pass_all_k", &format!("pass^{k}"), Some(k), every));
        }
        results
    }
}

/// Those of every complete cohort.
pub fn all(campaign: &Campaign) -> Vec<Json> {
    let mut results = Vec::new();
    for (suite, score) in &campaign.card.suites {
        let dataset = campaign.plan.design.datasets.get(suite);
        for cohort in &score.cohorts {
            for kind in [ScoreKind::Raw, ScoreKind::Corrected] {
                let measured = Measured {
                    campaign,
                    suite,
                    dataset: dataset.map(|dataset| &**dataset),
                    cohort,
                    kind,
                };
                results.extend(measured.results());
            }
        }
    }
    results
}
