//! The digests that lead from a figure down to the weights.

use super::parts::link;
use super::sources::Sources;
use crate::base::text::{count, one_line};
use crate::engine::{Digest, Stamp};
use crate::plan::dataset::{ANSWERS_FILE, QUESTIONS_FILE};
use crate::plan::pins::Files;
use crate::plan::record;
use crate::results::scorecard::{self, Scorecard};
use maud::{Markup, html};
use serde::Serialize;

/// Of one step. A model may have hundreds of files, and the plan has them all.
const MAX_DIGESTS: usize = 40;

/// One pinned part. The script shows these under each cell too.
#[derive(Serialize)]
pub struct Pinned {
    title: String,
    digests: Vec<(String, String)>,
}

impl Pinned {
    /// `input` is the part's name and digest among a receipt's inputs, if it is one of them.
    fn new(title: String, input: Option<(&str, Digest)>, files: &Files) -> Self {
        let mut digests = Vec::new();
        if let Some((name, pin)) = input {
            digests.push((format!("\"{name}\" among the inputs"), pin.to_string()));
        }
        for (name, digest) in files.iter().take(MAX_DIGESTS) {
            digests.push((name.clone(), digest.to_string()));
        }
        if files.len() > MAX_DIGESTS {
            let others = count(files.len() - MAX_DIGESTS, "more file");
            digests.push((others, format!("in {}", record::PLAN_FILE)));
        }
        Self { title, digests }
    }
}

/// The weights come last, and the files that they were made from after them.
pub fn pinned(card: &Scorecard) -> Vec<Pinned> {
    let Some(pins) = &card.pins else {
        return Vec::new();
    };
    let inputs = pins.inputs();
    let pinned = |title: String, input: &str, files: &Files| {
        Pinned::new(title, inputs.get(input).map(|pin| (input, pin)), files)
    };
    let model = &pins.model;
    let source = model.label()
        + &model
            .commit
            .as_ref()
            .map(|commit| format!(" at {commit}"))
            .unwrap_or_default();
    let mut parts = Vec::new();
    if card.uses_sandbox() {
        let title = format!("The sandbox: {}", pins.sandboxes().0);
        parts.push(pinned(title, "sandbox", &pins.images));
    }
    let title = format!("The server: {}", pins.runtime.engine.name());
    parts.push(pinned(title, "runtime", &pins.runtime.files));

    if let Some(prepared) = &pins.prepared {
        let title = "The weights that were served".to_owned();
        parts.push(pinned(title, "model", &prepared.files));
        parts.push(Pinned::new(
            format!("Prepared from {source}"),
            None,
            &model.files,
        ));
    } else {
        let title = if model.files.is_empty() {
            format!("The model: {source}, whose weights mmbt did not see")
        } else {
            format!("The weights: {source}")
        };
        parts.push(pinned(title, "model", &model.files));
    }
    parts
}

pub fn digest(name: Markup, value: impl ToString) -> Markup {
    html! { .digest { span { (name) } code { (value.to_string()) } } }
}

fn file(path: &str, value: Digest) -> Markup {
    digest(link(path, path), value)
}

pub fn step(title: &str, note: &str, digests: Markup) -> Markup {
    html! { li { p { b { (one_line(title)) } " " small { (note) } } (digests) } }
}

/// An output's key, and the inputs that `is_shown` picks.
pub fn made(title: &str, note: &str, stamp: &Stamp, is_shown: fn(&str) -> bool) -> Markup {
    let inputs: Vec<_> = stamp
        .inputs
        .iter()
        .filter(|(name, _)| is_shown(name))
        .collect();
    let digests = html! {
        (digest(html! { "key" }, stamp.key))
        @for (name, value) in inputs.iter().take(MAX_DIGESTS) {
            @if name.ends_with(".json") {
                (file(name, *value))
            } @else {
                (digest(html! { (one_line(name)) }, value))
            }
        }
        @if inputs.len() > MAX_DIGESTS {
            p.aside { "And " (count(inputs.len() - MAX_DIGESTS, "more input")) "." }
        }
    };
    step(title, note, digests)
}

pub fn imported<'a>(tables: impl IntoIterator<Item = (&'a String, &'a Digest)>) -> Markup {
    let digests = html! {
        @for (name, value) in tables { (digest(link(&record::path(*value, name), name), value)) }
    };
    step(
        "The imported tables",
        "are where the chain ends: mmbt saw no transcript and no weights.",
        digests,
    )
}

fn is_grade(input: &str) -> bool {
    input.contains('/') && !input.starts_with("rules/")
}

fn is_scores_of_items(input: &str) -> bool {
    is_grade(input) && input.ends_with(".jsonl")
}

fn first_files<'a>(files: impl Iterator<Item = (&'a str, Digest)>) -> Markup {
    let files: Vec<_> = files.collect();
    html! {
        @for (path, value) in files.iter().take(MAX_DIGESTS) { (file(path, *value)) }
        @if files.len() > MAX_DIGESTS {
            p.aside { "And " (count(files.len() - MAX_DIGESTS, "more file")) "." }
        }
    }
}

fn of_datasets(sources: &Sources) -> Markup {
    let inputs = sources.card.stamp.inputs.iter();
    let scores = first_files(inputs.filter(|(name, _)| is_scores_of_items(name)));
    let replies = sources.replies.iter();
    let replies = first_files(replies.map(|(path, value)| (path.as_str(), *value)));
    let rules = html! {
        @for (name, dataset) in &sources.plan.design.datasets {
            @let files =
                [(QUESTIONS_FILE, dataset.questions), (ANSWERS_FILE, dataset.grader.answers)];
            @for (file, value) in files {
                (digest(link(&record::path(value, file), &format!("{name}: {file}")), value))
            }
        }
    };
    html! {
        (step("The items' scores", "name the questions, the answers and the receipts.", scores))
        (step("The questions and the answers", "of each data set.", rules))
        (step("The replies", "each name their question by its digest.", replies))
    }
}

pub fn of_campaign(sources: &Sources) -> Markup {
    let Sources {
        card,
        plan,
        stamp,
        speed_receipts,
        ..
    } = sources;
    let grades = count(
        card.stamp
            .inputs
            .iter()
            .filter(|(name, _)| is_grade(name) && !is_scores_of_items(name))
            .count(),
        "grade",
    );
    let grades = format!(
        "{} holds the digests of {grades}. Open a cell for its own chain.",
        scorecard::FILE
    );
    let scorecard = made(
        "The scorecard",
        "has every score, and is counted from these and what follows.",
        &card.stamp,
        |name| !is_grade(name),
    );
    let grades = step(
        "Each grade",
        "names its grader, the workspace and the run's receipt.",
        html! { p.aside { (grades) } },
    );

    html! {
        ol.chain {
            (made("This page", "is made from these files.", stamp, |_| true))
            (scorecard)
            @if let Some(import) = &plan.design.import {
                (imported(&import.files))
            } @else {
                @if card.has_datasets() { (of_datasets(sources)) }
                @if !card.has_only_datasets() { (grades) }
                (step("Each receipt", "names its evidence and the pins below.", html! {
                    @for (path, value) in speed_receipts { (file(path, *value)) }
                }))
            }
            @for Pinned { title, digests } in pinned(card) {
                (step(&title, "", html! {
                    @for (name, value) in digests { (digest(html! { (one_line(&name)) }, value)) }
                }))
            }
        }
    }
}
