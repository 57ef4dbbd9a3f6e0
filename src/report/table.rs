//! A table of text, and its forms for the terminal and for Markdown.

use super::escape::escape;
use crate::base::round;
use crate::base::text::{one_line, shorten};
use unicode_width::UnicodeWidthStr;

pub struct Table {
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self {
            header: header.iter().map(|name| (*name).to_owned()).collect(),
            rows: rows.into_iter().collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Those that are empty in every row are never shown.
    pub(super) fn filled_columns(&self) -> Vec<usize> {
        (0..self.header.len())
            .filter(|column| self.rows.iter().any(|row| !row[*column].is_empty()))
            .collect()
    }

    fn lines(&self, clean: fn(&str) -> String) -> Vec<Vec<String>> {
        let kept = self.filled_columns();
        std::iter::once(&self.header)
            .chain(&self.rows)
            .map(|row| kept.iter().map(|column| clean(&row[*column])).collect())
            .collect()
    }

    pub fn for_terminal(&self) -> String {
        let lines = self.lines(one_line);
        let mut widths = vec![0; lines[0].len()];
        for line in &lines {
            for (width, text) in widths.iter_mut().zip(line) {
                *width = text.width().max(*width);
            }
        }

        let mut table = String::new();
        for line in &lines {
            let mut padded = String::new();
            for (text, width) in line.iter().zip(&widths) {
                padded += text;
                padded += &" ".repeat(width + 2 - text.width());
            }
            table += &format!("  {}\n", padded.trim_end());
        }
        table
    }

    pub fn with_texts_shortened(mut self, max_chars: usize) -> Self {
        for text in self.rows.iter_mut().flatten() {
            *text = shorten(text, max_chars);
        }
        self
    }

    /// Its first rows, and how many others there were.
    pub fn first(mut self, rows: usize) -> (Self, usize) {
        let others = self.rows.len().saturating_sub(rows);
        self.rows.truncate(rows);
        (self, others)
    }

    pub fn for_markdown(&self) -> String {
        self.for_markdown_with(escape)
    }

    pub fn for_markdown_with(&self, escape: fn(&str) -> String) -> String {
        let mut lines = self.lines(escape);
        lines.insert(1, vec!["---".to_owned(); lines[0].len()]);
        lines
            .iter()
            .map(|line| format!("| {} |\n", line.join(" | ")))
            .collect()
    }
}

pub fn figure(value: Option<f64>, decimals: usize) -> String {
    value.map_or(String::new(), |value| format!("{value:.decimals$}"))
}

pub fn interval([low, high]: [f64; 2]) -> String {
    format!("{:.0}% to {:.0}%", low * 100.0, high * 100.0)
}

/// As "72 to 81%". One that is too narrow for whole numbers is rounded outwards, to tenths.
pub fn close_interval([low, high]: [f64; 2]) -> String {
    if high - low >= 0.05 {
        return format!("{:.0} to {:.0}%", low * 100.0, high * 100.0);
    }
    let low = round(low * 1000.0, 6).floor() / 10.0;
    let high = round(high * 1000.0, 6).ceil() / 10.0;
    format!("{low:.1} to {high:.1}%")
}

/// As "77.0%". It never rounds to all or nothing.
pub fn share(passes: usize, cells: usize) -> String {
    match format!("{:.1}%", 100.0 * passes as f64 / cells.max(1) as f64) {
        text if text == "100.0%" && passes < cells => ">99.9%".to_owned(),
        text if text == "0.0%" && passes > 0 => "<0.1%".to_owned(),
        text => text,
    }
}

pub fn unless_zero(number: usize) -> String {
    if number > 0 {
        number.to_string()
    } else {
        String::new()
    }
}
