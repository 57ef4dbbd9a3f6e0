//! The digests that lead from a figure down to the weights.

use super::campaign::Sources;
use super::parts::link;
use crate::base::text::{count, one_line};
use crate::engine::{Digest, Stamp};
use crate::plan::pins::{Files, Pins};
use crate::plan::record;
use crate::results::scorecard;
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

/// The weights come last, and the files that they were made from after them.
pub fn pinned(pins: &Pins) -> Vec<Pinned> {
    let inputs = pins.inputs();
    let part = |title: String, input: &str, pin: Option<Digest>, files: &Files| {
        let pin = pin.map(|pin| (format!("\"{input}\" among the inputs"), pin.to_string()));
        let shown = files
            .iter()
            .take(MAX_DIGESTS)
            .map(|(name, digest)| (name.clone(), digest.to_string()));
        let rest = (files.len() > MAX_DIGESTS).then(|| {
            (
                count(files.len() - MAX_DIGESTS, "more file"),
                format!("in {}", record::PLAN_FILE),
            )
        });
        Pinned {
            title,
            digests: pin.into_iter().chain(shown).chain(rest).collect(),
        }
    };
    let pinned =
        |title: String, input: &str, files: &Files| part(title, input, inputs.get(input), files);
    let model = &pins.model;
    let source = model.label()
        + &model
            .commit
            .as_ref()
            .map(|commit| format!(" at {commit}"))
            .unwrap_or_default();
    let mut parts = vec![
        pinned(
            format!("The sandbox: {}", pins.sandboxes().0),
            "sandbox",
            &pins.images,
        ),
        pinned(
            format!("The server: {}", pins.runtime.engine.name()),
            "runtime",
            &pins.runtime.files,
        ),
    ];
    parts.extend(match &pins.prepared {
        Some(prepared) => vec![
            pinned(
                "The weights that were served".to_owned(),
                "model",
                &prepared.files,
            ),
            part(
                format!("Prepared from {source}"),
                "model",
                None,
                &model.files,
            ),
        ],
        None if model.files.is_empty() => {
            vec![pinned(
                format!("The model: {source}, whose weights mmbt did not see"),
                "model",
                &model.files,
            )]
        }
        None => vec![pinned(
            format!("The weights: {source}"),
            "model",
            &model.files,
        )],
    });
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
            @if name.ends_with(".json") { (file(name, *value)) } @else { (digest(html! { (one_line(name)) }, value)) }
        }
        @if inputs.len() > MAX_DIGESTS { p.aside { "And " (count(inputs.len() - MAX_DIGESTS, "more input")) "." } }
    };
    step(title, note, digests)
}

pub fn imported<'a>(tables: impl IntoIterator<Item = (&'a String, &'a Digest)>) -> Markup {
    let digests = html! { @for (name, value) in tables { (digest(link(&record::path(*value, name), name), value)) } };
    step(
        "The imported tables",
        "are where the chain ends: mmbt saw no transcript and no weights.",
        digests,
    )
}

fn is_grade(input: &str) -> bool {
    input.contains('/') && !input.starts_with("rules/")
}

pub fn of_campaign(
    Sources {
        card,
        plan,
        stamp,
        speed_receipts,
        ..
    }: &Sources,
) -> Markup {
    let grades = count(
        card.stamp
            .inputs
            .iter()
            .filter(|(name, _)| is_grade(name))
            .count(),
        "grade",
    );
    let grades = format!(
        "{} holds the digests of {grades}. Open a cell for its own chain.",
        scorecard::FILE
    );
    html! {
        ol.chain {
            (made("This page", "is made from these files.", stamp, |_| true))
            (made("The scorecard", "has every score, and is counted from these and what follows.", &card.stamp, |name| !is_grade(name)))
            @if let Some(import) = &plan.design.import {
                (imported(&import.files))
            } @else {
                (step("Each grade", "names its grader, the workspace and the run's receipt.", html! { p.aside { (grades) } }))
                (step("Each receipt", "names its evidence and the pins below.", html! {
                    @for (path, value) in speed_receipts { (file(path, *value)) }
                }))
            }
            @for Pinned { title, digests } in card.pins.iter().flat_map(pinned) {
                (step(&title, "", html! { @for (name, value) in digests { (digest(html! { (one_line(&name)) }, value)) } }))
            }
        }
    }
}
