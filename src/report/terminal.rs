//! A scorecard on the terminal.

use super::datasets::headline::{self, Headline};
use super::datasets::{Naming, Set, groups};
use super::table::Table;
use super::{caveats, operation, score_tables};
use crate::base::text::{count, one_line, shorten};
use crate::results::scorecard::Scorecard;
use std::collections::BTreeMap;
use std::fmt::Write;

const MAX_DEFECTS: usize = 24;
const MAX_DEFECTS_OF_A_CELL: usize = 3;
const MAX_REASONS: usize = 12;
const MAX_GROUPS_OF_A_SET: usize = 12;
const MIN_GROUPS_OF_A_SET: usize = 3;
const MAX_GROUP_CHARS: usize = 40;
/// The data sets of a campaign share these rows.
const MAX_GROUPS: usize = 24;

/// What goes above all the scorecards of a build. It is empty without data sets.
pub fn opening(headlines: Vec<Headline>) -> String {
    if headlines.is_empty() {
        return String::new();
    }
    headline::by_urgency(headlines).join("\n") + "\n\n"
}

/// Each set's largest complete cohort. The headline says the rest.
fn datasets(card: &Scorecard, naming: Naming) -> String {
    let sets = Set::all(card, naming);
    let cohorts = sets.iter().filter_map(Set::cohort);
    let grouped = cohorts.filter(|cohort| !cohort.groups.is_empty()).count();
    let most = (MAX_GROUPS / grouped.max(1)).clamp(MIN_GROUPS_OF_A_SET, MAX_GROUPS_OF_A_SET);

    let mut text = String::new();
    for set in &sets {
        let Some(cohort) = set.cohort() else { continue };
        let heading = one_line(&score_tables::heading(card, set.name, cohort));
        let rows = groups::table(cohort, most).with_texts_shortened(MAX_GROUP_CHARS);
        let _ = write!(text, "\n{heading}\n{}", rows.for_terminal());

        let mut notes = groups::footnotes(cohort, most, "scorecard.md");
        notes.extend(headline::other_cohorts(set));
        notes.extend(set.where_to_look());
        for note in notes {
            let _ = writeln!(text, "  {note}");
        }
    }
    text
}

/// For an arm whose comparison is printed too. That has the tables of its data sets.
pub fn render_arm(card: &Scorecard, naming: Naming) -> String {
    if !card.has_only_datasets() || !card.operation.speed.is_empty() {
        return render(card, naming);
    }
    let mut text = String::new();
    for caveat in caveats::of_measuring(card) {
        let _ = writeln!(text, "{}: {}", one_line(&card.campaign), one_line(&caveat));
    }
    text
}

pub fn render(card: &Scorecard, naming: Naming) -> String {
    let mut text = one_line(&card.campaign);
    if let Some(title) = card.title.as_ref().or(card.model.as_ref()) {
        let _ = write!(text, ": {}", one_line(title));
    }
    text.push('\n');

    text += &datasets(card, naming);
    for (suite, score) in &card.suites {
        if score.dataset.is_some() {
            continue;
        }
        for cohort in &score.cohorts {
            let heading = score_tables::heading(card, suite, cohort);
            let rows = score_tables::of_cohort(cohort).for_terminal();
            let _ = writeln!(
                text,
                "\n{heading}\n{rows}  {}",
                score_tables::footnotes(cohort).join("\n  ")
            );
            for table in score_tables::further(cohort) {
                let _ = write!(text, "\n{}", table.for_terminal());
            }
        }
        for pending in &score.pending {
            let _ = writeln!(
                text,
                "\n{suite}, n={}: pending, with {} of {} cells measured",
                pending.n, pending.measured, pending.cells
            );
        }
    }
    if let Some(extended) = &card.extended {
        let _ = write!(
            text,
            "\nextended (imported)\n{}  {}\n",
            score_tables::of_extended(extended).for_terminal(),
            score_tables::EXTENDED_FOOTNOTE
        );
    }

    for (heading, table) in operation::tables(&card.operation) {
        let _ = write!(text, "\n{heading}\n{}", table.for_terminal());
    }
    if !card.reviews.is_empty() {
        let reviews = score_tables::of_reviews(card).for_terminal();
        let _ = write!(text, "\n{}\n{reviews}", score_tables::REVIEWS_HEADING);
    }
    text += &defects(card);
    text += &reasons(card);

    text.push('\n');
    for caveat in caveats::of(card) {
        let _ = writeln!(text, "{}", one_line(&caveat));
    }
    text
}

/// The first few of each cell.
fn defects(card: &Scorecard) -> String {
    let rows = card.cells.iter().flat_map(|cell| {
        let first = cell.defects.iter().take(MAX_DEFECTS_OF_A_CELL);
        first.map(|defect| {
            vec![
                cell.id(),
                shorten(&defect.place, 50),
                shorten(&defect.what, 100),
            ]
        })
    });
    let rows: Vec<_> = rows.take(MAX_DEFECTS).collect();
    if rows.is_empty() {
        return String::new();
    }

    let all: usize = card.cells.iter().map(|cell| cell.defects.len()).sum();
    let others = all - rows.len();
    let table = Table::new(&["cell", "place", "defect"], rows);
    let mut text = format!("\nDefects\n{}", table.for_terminal());
    if others > 0 {
        let _ = writeln!(
            text,
            "  and {}, in scorecard.md",
            count(others, "more defect")
        );
    }
    text
}

/// Each different reason once, with the first cell that it was given for.
fn reasons(card: &Scorecard) -> String {
    let mut groups = BTreeMap::new();
    for cell in card.cells.iter().filter(|cell| cell.item.is_none()) {
        let Some(reason) = &cell.reason else { continue };
        let key = (&cell.suite, &cell.task, reason);
        let (_, cells) = groups.entry(key).or_insert((cell, 0));
        *cells += 1;
    }
    if groups.is_empty() {
        return String::new();
    }
    let mut text = "\nWhy cells did not pass (`mmbt show CELL` tells all)\n".to_owned();
    for ((_, _, reason), (first, cells)) in groups.iter().take(MAX_REASONS) {
        let others = if *cells > 1 {
            format!(" and {} more", cells - 1)
        } else {
            String::new()
        };
        let _ = writeln!(
            text,
            "  {}{others}: {}",
            first.id(),
            shorten(&one_line(reason), 140)
        );
    }
    if groups.len() > MAX_REASONS {
        let others = count(groups.len() - MAX_REASONS, "other reason");
        let _ = writeln!(text, "  and {others}");
    }
    text
}
