//! The small pieces that every page is made of.

use crate::base::text::{count, one_line, printable, shorten};
use crate::plan::Plan;
use crate::report::table::Table;
use maud::{Markup, html};

/// Of one table. The Markdown beside the page has them all.
const MAX_ROWS: usize = 100;
const MAX_CELL_CHARS: usize = 2000;
/// A column with a longer text than this is wrapped.
const UNWRAPPED_CHARS: usize = 36;

/// For an address, whatever the path holds.
fn encoded(path: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}

/// To a file below the page.
pub fn link(path: &str, text: &str) -> Markup {
    html! { a href={ "./" (encoded(path)) } { (one_line(text)) } }
}

/// To the page of a folder beside this one.
pub fn sibling(name: &str, text: &str) -> Markup {
    html! { a href={ "../" (encoded(name)) "/" (super::FILE) "#digests" } { (text) } }
}

pub fn notes(plan: &Plan) -> Markup {
    html! {
        @if let Some(notes) = &plan.notes {
            details.card open[notes.len() <= MAX_CELL_CHARS] { summary { "Write-up and limitations" } pre { (printable(notes)) } }
        }
    }
}

pub fn how_to_verify(json: &str, markdown: &str) -> Markup {
    html! {
        p {
            code { "mmbt verify" } " checks this folder offline, and makes this page again to compare. "
            "The same figures are in " (link(json, json)) " and " (link(markdown, markdown)) "."
        }
    }
}

/// It never rounds to all or nothing.
pub fn percent(passes: usize, cells: usize) -> String {
    match format!("{:.1}%", 100.0 * passes as f64 / cells.max(1) as f64) {
        text if text == "100.0%" && passes < cells => ">99.9%".to_owned(),
        text if text == "0.0%" && passes > 0 => "<0.1%".to_owned(),
        text => text.replace(".0%", "%"),
    }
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

/// A long one keeps its last row, which may be the total. `whole` is the file that has every row.
pub fn table(label: &str, table: &Table, whole: &str) -> Markup {
    let Some((last, rows)) = table.rows.split_last() else {
        return html! {};
    };
    let (columns, shown) = (
        table.filled_columns(),
        &rows[..rows.len().min(MAX_ROWS - 1)],
    );
    let class_of = |column: usize| {
        let texts = || shown.iter().chain([last]).map(|row| row[column].as_str());
        match () {
            () if column > 0 && texts().all(is_number) => Some("number"),
            () => texts()
                .any(|text| text.len() > UNWRAPPED_CHARS)
                .then_some("prose"),
        }
    };
    let columns: Vec<_> = columns
        .into_iter()
        .map(|column| (column, class_of(column)))
        .collect();
    let line = |row: &[String], is_total: bool| {
        html! {
            tr.total[is_total] {
                @for (column, class) in &columns {
                    @let text = shorten(&one_line(&row[*column]), MAX_CELL_CHARS);
                    @if *column > 0 {
                        td class=[class] { (text) }
                    } @else if table.header[0] == "cell" {
                        th scope="row" class=[class] { a href={ "#cell=" (encoded(&row[0])) } data-cell=(row[0]) { (text) } }
                    } @else {
                        th scope="row" class=[class] { (text) }
                    }
                }
            }
        }
    };
    html! {
        .scroll role="region" aria-label=(one_line(label)) tabindex="0" {
            table {
                thead { tr { @for (column, class) in &columns { th scope="col" class=[class] { (one_line(&table.header[*column])) } } } }
                tbody {
                    @for row in shown { (line(row, false)) }
                    @if shown.len() < rows.len() {
                        tr { td.aside colspan=(columns.len()) { (count(rows.len() - shown.len(), "more row")) ", in " (link(whole, whole)) } }
                    }
                    (line(last, last[0] == "all"))
                }
            }
        }
    }
}

/// Nothing if it has no rows.
pub fn table_card(heading: &str, rows: &Table, whole: &str) -> Markup {
    html! { @if !rows.is_empty() { .card { h3 { (one_line(heading)) } (table(heading, rows, whole)) } } }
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
