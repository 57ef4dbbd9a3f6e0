//! The charts of how a comparison's arms stand on one suite.

use super::chart::{self, Axis, Row};
use super::parts::percent;
use crate::report::findings::points;
use crate::results::comparison::{Label, Pair, Standing, SuiteComparison};
use maud::Markup;

fn comparable(suite: &SuiteComparison) -> impl Iterator<Item = &Pair> {
    suite
        .pairs
        .iter()
        .filter(|pair| pair.label != Label::NotComparable)
}

/// An arm that can be compared with no other is not drawn on their axis.
pub fn passes(suite: &SuiteComparison) -> Markup {
    let mut rows = Vec::new();
    for Standing { arm, tally, .. } in &suite.standings {
        let Some(tally) = tally else { continue };
        if !comparable(suite).any(|pair| pair.has_arm(arm)) {
            continue;
        }
        let share = percent(tally.passes, tally.cells);
        rows.push(Row {
            label: arm.clone(),
            point: tally.passes as f64 / tally.cells.max(1) as f64,
            range: Some(tally.ci95),
            other_point: None,
            text: format!("{}/{}, {share}", tally.passes, tally.cells),
        });
    }

    let note = "The bar is the 95% interval over cells (Wilson). The verdict rests on the \
        paired differences.";
    chart::figure("Passes", note, chart::ranges(&rows, &Axis::SHARE))
}

fn difference_row(pair: &Pair, difference: f64, range: Option<[f64; 2]>) -> Row {
    let mut text = points(difference);
    if let Some([low, high]) = range {
        text += &format!(" ({} to {})", points(low), points(high));
    }
    Row {
        label: format!("{} less {}", pair.first, pair.second),
        point: difference,
        range,
        other_point: None,
        text,
    }
}

fn difference_chart(title: &str, suite: &SuiteComparison, rows: &[Row]) -> Markup {
    let note = format!(
        "The bar is the 95% interval, paired by {}. The dashed line is no difference.",
        suite.unit()
    );
    chart::figure(title, &note, chart::ranges(rows, &Axis::around_zero(rows)))
}

pub fn differences(suite: &SuiteComparison) -> Markup {
    let mut rows = Vec::new();
    for pair in comparable(suite) {
        if let Some(paired) = &pair.paired {
            rows.push(difference_row(pair, paired.difference, paired.ci95));
        }
    }
    difference_chart("Differences in passes, in points", suite, &rows)
}

pub fn score_differences(suite: &SuiteComparison) -> Markup {
    let mut rows = Vec::new();
    for pair in &suite.pairs {
        if let Some(test) = &pair.scores {
            rows.push(difference_row(
                pair,
                test.paired.difference,
                test.paired.ci95,
            ));
        }
    }
    difference_chart("Differences in mean score, in hundredths", suite, &rows)
}
