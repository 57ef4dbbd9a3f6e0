//! Charts as inline SVG.
//! Their x is in percent, so they fit any width and their text keeps its size.
//!
//! Every figure is printed beside its mark, so a chart needs no colour and no sight.

use crate::base::round;
use crate::base::text::{count, one_line};
use crate::stats::Spread;
use maud::{Markup, html};

const MAX_ROWS: usize = 40;
/// A longer label goes above its line.
const MAX_CHARS_BESIDE: usize = 32;
/// More points than this leave no room for their figures on a phone.
const MAX_CURVE_POINTS: usize = 7;

pub struct Axis {
    low: f64,
    high: f64,
    steps: u32,
    label: fn(f64) -> String,
}

/// A point, and the range around it.
pub struct Row {
    pub label: String,
    pub point: f64,
    pub range: Option<[f64; 2]>,
    /// Drawn as a ring.
    pub other_point: Option<f64>,
    pub text: String,
}

/// To three digits, or to the unit.
pub fn number(value: f64) -> String {
    let digits = if value == 0.0 {
        0
    } else {
        value.abs().log10().floor() as i32
    };
    round(value, (2 - digits).clamp(0, 6)).to_string()
}

impl Axis {
    pub const SHARE: Self = Self {
        low: 0.0,
        high: 1.0,
        steps: 4,
        label: |share| format!("{:.0}%", share * 100.0),
    };

    /// From zero to a round number.
    fn up_to(most: f64) -> Self {
        let least_step = if most > 0.0 { most / 4.0 } else { 1.0 };
        let unit = 10f64.powf(least_step.log10().floor());
        let step = [1.0, 2.0, 2.5, 5.0]
            .map(|times| times * unit)
            .into_iter()
            .find(|step| *step >= least_step);
        let step = step.unwrap_or(10.0 * unit);
        let steps = (most / step).ceil().clamp(1.0, 4.0);
        Self {
            low: 0.0,
            high: step * steps,
            steps: steps as u32,
            label: number,
        }
    }

    /// For differences of shares, in points.
    pub fn around_zero(rows: &[Row]) -> Self {
        let most = rows
            .iter()
            .flat_map(Row::marks)
            .map(f64::abs)
            .fold(0.0, f64::max);
        let high = (most * 5.0).ceil().max(1.0) / 5.0;
        Self {
            low: -high,
            high,
            steps: 4,
            label: |share| format!("{:.0}", share * 100.0),
        }
    }

    fn share_of(&self, value: f64) -> f64 {
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    fn x(&self, value: f64) -> String {
        format!("{}%", round(100.0 * self.share_of(value), 1))
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (0..=self.steps).map(|step| {
            self.low + (self.high - self.low) * (f64::from(step) / f64::from(self.steps))
        })
    }
}

impl Row {
    fn marks(&self) -> impl Iterator<Item = f64> + use<> {
        self.range
            .into_iter()
            .flatten()
            .chain(self.other_point)
            .chain([self.point])
    }

    pub fn of_spread(label: String, Spread { median, min, max }: Spread) -> Self {
        Self {
            label,
            point: median,
            range: Some([min, max]),
            other_point: None,
            text: number(median),
        }
    }
}

pub fn figure(title: &str, note: &str, chart: Markup) -> Markup {
    html! {
        @if !chart.0.is_empty() {
            figure { figcaption { b { (one_line(title)) } small { (note) } } (chart) }
        }
    }
}

/// One line for each row. Empty without rows.
pub fn ranges(rows: &[Row], axis: &Axis) -> Markup {
    html! {
        @if !rows.is_empty() {
            .ranges.stacked[rows.iter().any(|row| row.label.len() > MAX_CHARS_BESIDE)] {
                @for row in rows.iter().take(MAX_ROWS) {
                    span { (one_line(&row.label)) }
                    svg width="100%" height="26" aria-hidden="true" {
                        @for tick in axis.ticks() {
                            line.zero[tick == 0.0 && axis.low < 0.0] x1=(axis.x(tick))
                                x2=(axis.x(tick)) y2="26" {}
                        }
                        @if let Some([low, high]) = row.range {
                            line.range x1=(axis.x(low)) x2=(axis.x(high)) y1="13" y2="13" {}
                        }
                        @if let Some(other) = row.other_point {
                            circle.hollow cx=(axis.x(other)) cy="13" r="4.5" {}
                        }
                        circle cx=(axis.x(row.point)) cy="13" r="5.5" {}
                    }
                    span { (one_line(&row.text)) }
                }
                span {}
                svg width="100%" height="18" aria-hidden="true" {
                    @for tick in axis.ticks() {
                        text x=(axis.x(tick)) y="14" { ((axis.label)(tick)) }
                    }
                }
            }
            @if rows.len() > MAX_ROWS {
                p.aside { "And " (count(rows.len() - MAX_ROWS, "more row")) ", not drawn." }
            }
        }
    }
}

/// Ranges on an axis from zero.
pub fn amounts(rows: &[Row]) -> Markup {
    ranges(
        rows,
        &Axis::up_to(
            rows.iter()
                .take(MAX_ROWS)
                .flat_map(Row::marks)
                .fold(0.0, f64::max),
        ),
    )
}

/// A figure at each level of something, such as concurrency. The levels are evenly spaced.
pub fn curve(levels: &str, points: &[(u32, Spread)]) -> Markup {
    if !(2..=MAX_CURVE_POINTS).contains(&points.len()) {
        let row =
            |(level, spread): &(u32, Spread)| Row::of_spread(format!("{levels}: {level}"), *spread);
        return amounts(&points.iter().map(row).collect::<Vec<_>>());
    }
    let axis = Axis::up_to(
        points
            .iter()
            .map(|(_, spread)| spread.max)
            .fold(0.0, f64::max),
    );
    let x = |index: usize| {
        format!(
            "{}%",
            round(100.0 * (index as f64 + 0.5) / points.len() as f64, 1)
        )
    };
    let y = |value: f64| round(150.0 - 128.0 * axis.share_of(value), 1);
    let said: Vec<_> = points
        .iter()
        .map(|(level, spread)| format!("{} at {level}", number(spread.median)))
        .collect();
    html! {
        .curve {
            svg width="100%" height="188" role="img"
                aria-label={ "By " (levels) ": " (said.join(", ")) } {
                @for tick in axis.ticks() {
                    line x2="100%" y1=(y(tick)) y2=(y(tick)) {}
                    text.tick x="-8" y=(y(tick)) dy="4" { ((axis.label)(tick)) }
                }
                @for (index, pair) in points.windows(2).enumerate() {
                    line.trend x1=(x(index)) x2=(x(index + 1)) y1=(y(pair[0].1.median))
                        y2=(y(pair[1].1.median)) {}
                }
                @for (index, (level, spread)) in points.iter().enumerate() {
                    line.range x1=(x(index)) x2=(x(index)) y1=(y(spread.min)) y2=(y(spread.max)) {}
                    circle cx=(x(index)) cy=(y(spread.median)) r="5" {}
                    text.value x=(x(index)) y=(y(spread.max)) dy="-11" { (number(spread.median)) }
                    text x=(x(index)) y="167" { (level) }
                }
                text x="50%" y="185" { (levels) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_ends_at_a_round_number_beyond_its_data() {
        let ticks = |most| {
            Axis::up_to(most)
                .ticks()
                .map(number)
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!(ticks(19.6), "0 5 10 15 20");
        assert_eq!(ticks(1336.5), "0 500 1000 1500");
        assert_eq!(ticks(0.07), "0 0.02 0.04 0.06 0.08");
        assert_eq!(ticks(0.0), "0 1");
    }
}
