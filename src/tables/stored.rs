//! The text of a value that a workbook stores as a number, a date or a truth value.

use super::record::{Cell, CellKind};
use calamine::{DataRef, ExcelDateTime};

/// Below this, a float holds every whole number exactly.
const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;

/// `format` is the cell's number format, such as `0.00%`.
pub fn cell_of(value: &DataRef, format: &str) -> Cell {
    let text = match value {
        DataRef::Empty => return Cell::default(),
        DataRef::String(text) => return typed(text),
        DataRef::SharedString(text) => return typed(text),
        DataRef::Error(error) => {
            return Cell {
                text: error.to_string(),
                kind: CellKind::Error,
            };
        }
        DataRef::Int(number) => formatted(*number as f64, format),
        DataRef::Float(number) => formatted(*number, format),
        DataRef::Bool(truth) => truth.to_string().to_uppercase(),
        DataRef::DateTime(time) => iso_time(time),
        DataRef::DateTimeIso(text) => text.trim_end_matches("T00:00:00").to_owned(),
        DataRef::DurationIso(text) => text.clone(),
    };
    Cell {
        text,
        kind: CellKind::Stored,
    }
}

fn typed(text: &str) -> Cell {
    Cell::typed(&text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Only two formats change what a number says: a percentage, and the leading zeros of a code.
fn formatted(number: f64, format: &str) -> String {
    // A sign in quotes or after a backslash is only shown, and scales nothing.
    let mut unquoted = format.split('"').step_by(2);
    if unquoted.any(|part| part.replace("\\%", "").contains('%')) {
        return plain(number * 100.0) + "%";
    }

    let is_code = format.bytes().all(|byte| byte == b'0') && number >= 0.0 && number.fract() == 0.0;
    let width = if is_code { format.len().min(255) } else { 0 };
    format!("{:0>width$}", plain(number))
}

/// To 15 digits, as Excel shows it, so that 0.1 + 0.2 is 0.3.
fn plain(number: f64) -> String {
    if number.fract() == 0.0 && number.abs() < EXACT_INTEGERS {
        return (number as i64).to_string();
    }
    let rounded: f64 = format!("{number:.14e}").parse().unwrap_or(number);
    rounded.to_string()
}

fn iso_time(time: &ExcelDateTime) -> String {
    let days = time.as_f64();
    // A time of day is a number below 1.
    if time.is_duration() || days < 1.0 {
        let sign = if days < 0.0 { "-" } else { "" };
        let millis = (days.abs() * 86_400_000.0).round() as u64;
        return sign.to_owned() + &clock(millis);
    }

    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    let seconds = (u64::from(hour) * 60 + u64::from(minute)) * 60 + u64::from(second);
    match seconds * 1000 + u64::from(milli) {
        0 => date,
        millis => format!("{date}T{}", clock(millis)),
    }
}

fn clock(millis: u64) -> String {
    let hours = millis / 3_600_000;
    let minutes = millis / 60_000 % 60;
    let seconds = millis / 1000 % 60;
    match millis % 1000 {
        0 => format!("{hours:02}:{minutes:02}:{seconds:02}"),
        fraction => format!("{hours:02}:{minutes:02}:{seconds:02}.{fraction:03}"),
    }
}
