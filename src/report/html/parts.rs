//! The small pieces that every page is made of.

use crate::base::text::percent_encoded;
use crate::base::text::{count, one_line, printable, shorten};
use crate::plan::Plan;
use crate::report::table::{Table, share};
use maud::{Markup, html};

/// The page of each folder.
pub const FILE: &str = "report.html";

/// Of one table. The Markdown beside the page has them all.
pub const MAX_ROWS: usize = 100;
const MAX_CELL_CHARS: usize = 2000;
/// A column with a longer text than this is wrapped.
const UNWRAPPED_CHARS: usize = 36;

/// To a file below the page.
pub fn link(path: &str, text: &str) -> Markup {
    html! { a href={ "./" (percent_encoded(path)) } { (one_line(text)) } }
}

/// To the page of a folder beside this one.
pub fn sibling(name: &str, text: &str) -> Markup {
    html! { a href={ "../" (percent_encoded(name)) "/" (FILE) "#digests" } { (text) } }
}

pub fn notes(plan: &Plan) -> Markup {
    html! {
        @if let Some(notes) = &plan.notes {
            details.card open[notes.len() <= MAX_CELL_CHARS] {
                summary { "Write-up and limitations" }
                pre { (printable(notes)) }
            }
        }
    }
}

pub fn how_to_verify(json: &str, markdown: &str) -> Markup {
    html! {
        p {
            code { "mmbt verify" }
            " checks this folder offline, and makes this page again to compare. "
            "The same figures are in " (link(json, json)) " and " (link(markdown, markdown)) "."
        }
    }
}

/// It never rounds to all or nothing.
pub fn percent(passes: usize, cells: usize) -> String {
    share(passes, cells).replace(".0%", "%")
}

/// Those that are known.
pub fn facts(facts: &[(&str, Option<String>)]) -> Markup {
    html! {
        dl.facts {
            @for (name, value) in facts {
                @if let Some(value) = value { div { dt { (name) } dd { (one_line(value)) } } }
            }
        }
    }
}

pub fn caveats(caveats: &[String], links: Markup) -> Markup {
    html! {
        .card.caveats {
            h2.label { "Before you rely on this" }
            ul { @for caveat in caveats { li { (one_line(caveat)) } } }
            p.links { (links) }
        }
    }
}

/// Empty if all its parts are.
pub fn titled(title: &str, parts: &[Markup]) -> Markup {
    html! {
        @if parts.iter().any(|part| !part.0.is_empty()) {
            h2 { (title) }
            @for part in parts { (part) }
        }
    }
}

/// Charts side by side, or nothing if all are empty.
pub fn side_by_side(figures: &[Markup]) -> Markup {
    let drawn: Vec<_> = figures
        .iter()
        .filter(|figure| !figure.0.is_empty())
        .collect();
    html! { @if !drawn.is_empty() { .pair { @for figure in drawn { .card { (figure) } } } } }
}

fn is_number(text: &str) -> bool {
    text.split(' ')
        .all(|word| ["to", "of", "none"].contains(&word) || !word.contains(char::is_alphabetic))
}

/// Numbers are aligned, and long texts wrapped.
fn column_class(rows: &[&Vec<String>], column: usize) -> Option<&'static str> {
    if column > 0 && rows.iter().all(|row| is_number(&row[column])) {
        Some("number")
    } else if rows.iter().any(|row| row[column].len() > UNWRAPPED_CHARS) {
        Some("prose")
    } else {
        None
    }
}

/// `columns` are those that are shown, each with its class.
fn table_row(
    table: &Table,
    columns: &[(usize, Option<&str>)],
    row: &[String],
    is_total: bool,
) -> Markup {
    html! {
        tr.total[is_total] {
            @for (column, class) in columns {
                @let text = shorten(&one_line(&row[*column]), MAX_CELL_CHARS);
                @if *column > 0 {
                    td class=[class] { (text) }
                } @else if table.header[0] == "cell" && !row[0].is_empty() {
                    th scope="row" class=[class] {
                        a href={ "#cell=" (percent_encoded(&row[0])) } data-cell=(row[0]) { (text) }
                    }
                } @else {
                    th scope="row" class=[class] { (text) }
                }
            }
        }
    }
}

/// A long one keeps its last row, which may be the total. `whole` is the file that has every row.
pub fn table(label: &str, table: &Table, whole: &str) -> Markup {
    let Some((last, rows)) = table.rows.split_last() else {
        return html! {};
    };
    let shown = &rows[..rows.len().min(MAX_ROWS - 1)];
    let visible: Vec<_> = shown.iter().chain([last]).collect();
    let columns: Vec<_> = table
        .filled_columns()
        .into_iter()
        .map(|column| (column, column_class(&visible, column)))
        .collect();

    html! {
        .scroll role="region" aria-label=(one_line(label)) tabindex="0" {
            table {
                thead {
                    tr {
                        @for (column, class) in &columns {
                            th scope="col" class=[class] { (one_line(&table.header[*column])) }
                        }
                    }
                }
                tbody {
                    @for row in shown { (table_row(table, &columns, row, false)) }
                    @if shown.len() < rows.len() {
                        tr {
                            td.aside colspan=(columns.len()) {
                                (count(rows.len() - shown.len(), "more row")) ", in "
                                    (link(whole, whole))
                            }
                        }
                    }
                    (table_row(table, &columns, last, last[0] == "all"))
                }
            }
        }
    }
}

/// Nothing if it has no rows.
pub fn table_card(heading: &str, rows: &Table, whole: &str) -> Markup {
    html! {
        @if !rows.is_empty() { .card { h3 { (one_line(heading)) } (table(heading, rows, whole)) } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_all_or_nothing_only_when_it_is() {
        let shares = [
            (12_000, 12_000),
            (11_999, 12_000),
            (99, 120),
            (3, 15),
            (1, 12_000),
            (0, 3),
        ];
        assert_eq!(
            shares.map(|(passes, cells)| percent(passes, cells)),
            ["100%", ">99.9%", "82.5%", "20%", "<0.1%", "0%"]
        );
    }
}
