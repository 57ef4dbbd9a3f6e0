//! A scorecard on the terminal.

use super::{caveats, table};
use crate::base::text::{count, one_line, shorten};
use crate::checks::Defect;
use crate::results::scorecard::Scorecard;
use std::collections::BTreeMap;
use std::fmt::Write;

const MAX_DEFECTS: usize = 24;
const MAX_DEFECTS_OF_A_CELL: usize = 3;
const MAX_REASONS: usize = 12;

pub fn render(card: &Scorecard) -> String {
    let mut text = one_line(&card.campaign);
    text.extend(
        card.title
            .as_ref()
            .or(card.model.as_ref())
            .map(|title| format!(": {}", one_line(title))),
    );
    text.push('\n');
    for (suite, score) in &card.suites {
        for cohort in &score.cohorts {
            let (heading, rows) = (
                table::heading(card, suite, cohort),
                table::of_cohort(cohort).for_terminal(),
            );
            let _ = writeln!(
                text,
                "\n{heading}\n{rows}  {}",
                table::footnotes(cohort).join("\n  ")
            );
            let further = [
                super::rewards::means_by_key(cohort),
                table::of_reliability(cohort),
                table::of_strictness(cohort),
            ];
            text.extend(
                further
                    .iter()
                    .filter(|it| !it.is_empty())
                    .map(|it| format!("\n{}", it.for_terminal())),
            );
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
            table::of_extended(extended).for_terminal(),
            table::EXTENDED_FOOTNOTE
        );
    }
    text.extend(
        card.operation
            .tables()
            .iter()
            .map(|(heading, table)| format!("\n{heading}\n{}", table.for_terminal())),
    );
    text.extend((!card.reviews.is_empty()).then(|| {
        format!(
            "\n{}\n{}",
            table::REVIEWS_HEADING,
            table::of_reviews(card).for_terminal()
        )
    }));
    text += &defects(card);
    text += &reasons(card);
    text.push('\n');
    text.extend(
        caveats::of(card)
            .iter()
            .map(|caveat| format!("{}\n", one_line(caveat))),
    );
    text
}

/// The first few of each cell.
fn defects(card: &Scorecard) -> String {
    let rows = card.cells.iter().flat_map(|cell| {
        let row = |defect: &Defect| {
            vec![
                cell.id(),
                shorten(&defect.place, 50),
                shorten(&defect.what, 100),
            ]
        };
        cell.defects.iter().take(MAX_DEFECTS_OF_A_CELL).map(row)
    });
    let rows: Vec<_> = rows.take(MAX_DEFECTS).collect();
    let others = card
        .cells
        .iter()
        .map(|cell| cell.defects.len())
        .sum::<usize>()
        - rows.len();
    if rows.is_empty() {
        return String::new();
    }
    let mut text = format!(
        "\nDefects\n{}",
        table::Table::new(&["cell", "place", "defect"], rows).for_terminal()
    );
    text.extend(
        (others > 0).then(|| format!("  and {}, in scorecard.md\n", count(others, "more defect"))),
    );
    text
}

/// Each different reason once, with the first cell that it was given for.
fn reasons(card: &Scorecard) -> String {
    let mut groups = BTreeMap::new();
    for (cell, reason) in card
        .cells
        .iter()
        .filter_map(|cell| Some((cell, cell.reason.as_ref()?)))
    {
        groups
            .entry((&cell.suite, &cell.task, reason))
            .or_insert((cell, 0))
            .1 += 1;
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
    text.extend((groups.len() > MAX_REASONS).then(|| {
        format!(
            "  and {}\n",
            count(groups.len() - MAX_REASONS, "other reason")
        )
    }));
    text
}
