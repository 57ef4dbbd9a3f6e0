//! Which cells are exported, and the file that each gets.

use super::{item, task};
use crate::base::text::suggest;
use crate::base::{Error, Result};
use crate::engine::Digest;
use crate::export::items::{ItemReader, batch_of};
use crate::export::json::compact;
use crate::export::source::Campaign;
use crate::plan::compare::ScoreKind;
use crate::results::scorecard::CellScore;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::Write;
use std::rc::Rc;

/// Of an id, in its folder's name.
const MAX_NAME_CHARS: usize = 60;

/// A cell's result.
pub struct Trajectory<'a> {
    campaign: &'a Campaign,
    cell: &'a CellScore,
    items: Rc<RefCell<ItemReader<'a>>>,
}

/// The positions of the cells that `typed` names. An item's id may hold `/`, so only whole names
/// match, and a cell's comes before an item's.
fn named_by(cells: &[CellScore], typed: &str) -> Vec<usize> {
    let names: [fn(&CellScore) -> String; 3] = [
        CellScore::id,
        |cell| format!("{}/{}", cell.suite, cell.task),
        |cell| cell.suite.clone(),
    ];
    for typed in [typed, typed.trim_matches('/')] {
        for name_of in names {
            let positions = 0..cells.len();
            let found: Vec<_> = positions
                .filter(|position| name_of(&cells[*position]) == typed)
                .collect();
            if !found.is_empty() {
                return found;
            }
        }
    }
    Vec::new()
}

fn chosen<'a>(campaign: &'a Campaign, typed: &[String]) -> Result<Vec<&'a CellScore>> {
    let cells = &campaign.card.cells;
    if typed.is_empty() {
        return Ok(cells.iter().collect());
    }

    let mut positions = BTreeSet::new();
    for start in typed {
        let found = named_by(cells, start);
        if found.is_empty() {
            let name = &campaign.card.campaign;
            let ids: Vec<_> = cells.iter().map(CellScore::id).collect();
            return Err(
                Error::bad_input(format!("--cell: {name} has no result at {start}"))
                    .hint(suggest(start, ids.iter().map(String::as_str))),
            );
        }
        positions.extend(found);
    }
    Ok(positions.iter().map(|position| &cells[*position]).collect())
}

pub fn select<'a>(campaign: &'a Campaign, typed: &[String]) -> Result<Vec<Trajectory<'a>>> {
    let name = &campaign.card.campaign;
    if campaign.is_imported() {
        return Err(Error::bad_input(format!(
            "{name} is imported, and has no transcripts to make trajectories of"
        ))
        .hint("its verdicts export as csv, pr, junit, in-toto or eee"));
    }
    let mut cells = chosen(campaign, typed)?;
    if cells.is_empty() {
        return Err(
            Error::failed(format!("no cell of {name} has a result yet")).hint("build it first")
        );
    }

    cells.sort_by_key(|cell| batch_of(cell));
    let items = ItemReader::new(campaign, ScoreKind::Corrected)?;
    let items = Rc::new(RefCell::new(items));
    let trajectories = cells.into_iter().map(|cell| Trajectory {
        campaign,
        cell,
        items: items.clone(),
    });
    Ok(trajectories.collect())
}

/// A name that no other id has, also where the file system ignores case or normalises Unicode.
fn folder_of_item(id: &str) -> String {
    let mut name = String::new();
    for c in id.chars().take(MAX_NAME_CHARS) {
        let is_kept = c.is_ascii_alphanumeric() || (c == '-' && !name.is_empty());
        name.push(if is_kept { c } else { '_' });
    }
    if name == id && !id.is_empty() && !id.contains(|c: char| c.is_ascii_uppercase()) {
        return name;
    }
    format!("{name}~{}", hex::encode(&Digest::of(id).0[..8]))
}

impl Trajectory<'_> {
    /// Its path in a folder that `-o` names.
    pub fn file(&self) -> String {
        let cell = self.cell;
        let task = match cell.item {
            Some(_) => folder_of_item(&cell.task),
            None => cell.task.clone(),
        };
        format!(
            "{}/{}/{task}/{}/trajectory.json",
            self.campaign.card.campaign, cell.suite, cell.replicate
        )
    }

    /// On one line.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        if self.cell.item.is_none() {
            return task::write(self.campaign, self.cell, out);
        }
        let mut items = self.items.borrow_mut();
        let trajectory = item::trajectory(self.campaign, self.cell, &items.read(self.cell)?);
        Ok(writeln!(out, "{}", compact(&trajectory))?)
    }
}
