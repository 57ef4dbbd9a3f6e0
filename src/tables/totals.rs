//! Recognises a row that sums up the others.

use super::record::{Cell, Record};

/// What spreadsheets and people call a row that sums up others.
const SUMMARY_WORDS: [&str; 27] = [
    "total",
    "totals",
    "subtotal",
    "subtotals",
    "sum",
    "summary",
    "all",
    "overall",
    "average",
    "averages",
    "avg",
    "mean",
    "median",
    "min",
    "max",
    "count",
    "gesamt",
    "gesamtergebnis",
    "summe",
    "mittelwert",
    "totale",
    "totaal",
    "totalt",
    "suma",
    "moyenne",
    "итого",
    "合計",
];

/// As in `Total`, `Grand total:` or `Average (3 arms)`, but not in `total-recall`.
pub fn is_summary_label(text: &str) -> bool {
    let text = text.to_lowercase();
    let mut words = text.split(|c: char| c.is_whitespace() || ":()*.=".contains(c));
    words.any(|word| SUMMARY_WORDS.contains(&word))
}

/// A short label with only figures beside it. A word such as `mean` may be an item, so it also
/// needs a gap where the row above has a value.
pub(super) fn looks_like_totals(record: &Record, above: &Record) -> bool {
    let mut filled = record.filled();
    let label = filled.next().map_or("", |cell| &cell.text);
    let is_short = label.split_whitespace().nth(2).is_none();
    if !is_short || !is_summary_label(label) || !filled.all(Cell::is_figure) {
        return false;
    }

    let mut columns = 0..above.cells.len();
    let has_gap = columns.any(|index| above.is_filled_at(index) && !record.is_filled_at(index));
    has_gap || (record.fills_several() && label.to_lowercase().contains("total"))
}
