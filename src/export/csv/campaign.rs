//! A row for each cell of a campaign.

use super::table::{Column, table};
use crate::base::Result;
use crate::base::text::shorten;
use crate::export::items::{self, ItemReader};
use crate::export::source::{Campaign, evidence_name};
use crate::plan::compare::ScoreKind;
use crate::results::scorecard::CellScore;
use serde_json::{Value as Json, json};
use std::collections::HashMap;

const MAX_ANSWER_CHARS: usize = 500;
/// Of a long prompt's start, and of its end. Either may be the same for every item.
const PROMPT_CHARS: [usize; 2] = [150, 100];

/// All are absent for a task's cell.
#[derive(Clone, Default)]
struct ItemTexts {
    extracted: Option<String>,
    answer: Option<String>,
    prompt: Option<String>,
}

struct CellRow<'a> {
    cell: &'a CellScore,
    texts: ItemTexts,
}

fn without_its_middle(prompt: &str) -> String {
    let [first, last] = PROMPT_CHARS;
    let length = prompt.chars().count();
    if length <= first + last {
        return prompt.to_owned();
    }
    let end: String = prompt.chars().skip(length - last).collect();
    shorten(prompt, first) + &end
}

/// In the order of the scorecard's cells.
fn item_texts(campaign: &Campaign) -> Result<Vec<ItemTexts>> {
    let mut texts = vec![ItemTexts::default(); campaign.card.cells.len()];
    let mut reader = ItemReader::new(campaign, ScoreKind::Corrected)?;
    for (position, cell) in items::by_batch(campaign) {
        let item = reader.read(cell)?;
        let answer = item.answer_text();
        texts[position] = ItemTexts {
            answer: answer.map(|answer| shorten(&answer, MAX_ANSWER_CHARS)),
            prompt: Some(without_its_middle(item.case.question.prompt())),
            extracted: item.grade.extracted,
        };
    }
    Ok(texts)
}

pub fn of_campaign(campaign: &Campaign) -> Result<String> {
    let card = &campaign.card;
    let corrections: HashMap<_, _> = card
        .corrected_cells
        .iter()
        .map(|change| (&change.cell, &change.reason))
        .collect();
    let is_amended = card.cells.iter().any(|cell| cell.frozen.is_some());
    let columns: &[Column<CellRow>] = &[
        ("campaign", &|_| json!(card.campaign)),
        ("evidence", &|_| json!(evidence_name(card.evidence))),
        ("model", &|_| json!(card.model)),
        ("suite", &|row| json!(row.cell.suite)),
        ("task", &|row| json!(row.cell.task)),
        ("replicate", &|row| json!(row.cell.replicate)),
        ("raw", &|row| json!(row.cell.raw)),
        ("corrected", &|row| json!(row.cell.corrected)),
        ("frozen", &|row| {
            if is_amended {
                json!(row.cell.frozen.unwrap_or(row.cell.raw))
            } else {
                Json::Null
            }
        }),
        ("structural", &|row| json!(row.cell.structural)),
        ("finish", &|row| json!(row.cell.finish)),
        ("shipped", &|row| json!(row.cell.shipped)),
        ("evidence_intact", &|row| json!(row.cell.evidence_intact)),
        ("class", &|row| json!(row.cell.class)),
        ("wall_s", &|row| json!(row.cell.wall_s)),
        ("completion_tokens", &|row| {
            json!(row.cell.completion_tokens)
        }),
        ("tokens_estimated", &|row| {
            json!(
                row.cell
                    .provenance
                    .attempt
                    .as_ref()
                    .map(|_| row.cell.provenance.tokens_estimated)
            )
        }),
        ("tokens_per_s", &|row| json!(row.cell.tokens_per_s)),
        ("joules", &|row| {
            json!(row.cell.energy.as_ref().and_then(|energy| energy.joules))
        }),
        ("same_as", &|row| json!(row.cell.same_as)),
        ("reason", &|row| json!(row.cell.reason)),
        ("correction", &|row| {
            if row.cell.raw == row.cell.corrected {
                Json::Null
            } else {
                json!(corrections.get(&row.cell.id()))
            }
        }),
        ("attempt", &|row| json!(row.cell.provenance.attempt)),
        ("tested", &|row| json!(row.cell.provenance.tested)),
        ("score", &|row| json!(row.cell.numeric.score)),
        ("group", &|row| {
            json!(row.cell.item.as_ref().map(|item| &item.group))
        }),
        ("no_answer", &|row| {
            json!(row.cell.item.as_ref().map(|item| item.no_answer))
        }),
        ("extracted", &|row| json!(row.texts.extracted)),
        ("answer", &|row| json!(row.texts.answer)),
        ("prompt", &|row| json!(row.texts.prompt)),
    ];
    let rows = card.cells.iter().zip(item_texts(campaign)?);
    let rows = rows.map(|(cell, texts)| CellRow { cell, texts });
    table(columns, rows, |row| row.cell.item.is_some())
}
