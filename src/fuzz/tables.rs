//! Imported tables, as spreadsheets in any country save them.

use super::*;
use crate::base::Result;
use crate::base::error::Class;
use crate::plan::import::Tables;

fn read(text: &str) -> Result<Json> {
    let tables = Tables::parse(&(text.to_owned(), "cells.csv".to_owned()), None, None)?;
    let cells = tables.cells.iter();
    Ok(cells
        .map(|(place, cell)| json!([place, cell.raw, cell.wall_s, cell.completion_tokens]))
        .collect())
}

fn grouped(number: u32, mark: &str) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{}{mark}{:03}", grouped(thousands, mark), number % 1000),
    }
}

fn quoted(field: &str, separator: &str) -> String {
    if field.contains(['"', '\n']) || field.contains(separator) {
        format!("\"{}\"", field.replace('"', "\"\""))
    } else {
        field.to_owned()
    }
}

/// The cells as `read` must give them, and their table, whose last column is free text.
fn table(random: &mut Rng) -> (Json, String) {
    let separator = pick(random, &[",", ";", "\t"]);
    let (point, marks) = if separator == ";" {
        (",", ["", ".", " ", "'"])
    } else {
        (".", ["", ",", "\u{a0}", "'"])
    };
    let header = [
        "Family",
        "replicate",
        "Raw verdict",
        "corrected-verdict",
        "wall_s",
        " completion_tokens",
        "note",
    ];
    let mut rows = vec![header.map(str::to_owned)];
    let mut cells = Vec::new();
    for replicate in 1..random.u32(2..6) {
        let seconds = u32::MAX >> random.u8(..32) & random.u32(..);
        let tokens = u32::MAX >> random.u8(..32) & random.u32(..);
        let verdict = pick(random, &["pass", "fail"]);
        let mark = pick(random, &marks);
        cells.push(json!([
            ["one", replicate],
            verdict,
            f64::from(seconds) + 0.25,
            tokens
        ]));
        let wall = format!("{}{point}25", grouped(seconds, mark));
        let count = grouped(tokens, mark);
        rows.push([
            "One".into(),
            replicate.to_string(),
            verdict.to_uppercase(),
            "".into(),
            wall,
            count,
            text(random, 5),
        ]);
    }
    let mut order = [0, 1, 2, 3, 4, 5, 6];
    random.shuffle(&mut order[..6]);
    let mut text = pick(random, &["", "Results\n\n"]).to_owned();
    for row in rows {
        text += &order
            .map(|column| quoted(&row[column], separator))
            .join(separator);
        text += pick(random, &["\n", "\n\n"]);
    }
    (cells.into(), text)
}

#[test]
fn a_table_gives_its_figures_however_they_are_spelt() {
    for_each_seed(500, |random| {
        let (cells, text) = table(random);
        assert_eq!(read(&text).unwrap(), cells, "{text}");
    });
}

#[test]
fn a_quote_that_is_never_closed_is_refused_and_swallows_no_rows() {
    let text = "family,replicate,raw_verdict,corrected_verdict,note\n\
                a,1,pass,pass,\"5 inches\nb,1,fail,fail,\n";
    assert_eq!(
        read(text).unwrap_err().message,
        "cells.csv:2: a quote in this row is never closed"
    );
}

#[test]
fn a_spoilt_table_is_refused_by_name_or_holds_only_possible_figures() {
    for_each_seed(2000, |random| {
        let (_, sound) = table(random);
        let words = [
            "\"",
            ",",
            ";",
            "\t",
            "\n",
            ".",
            "-",
            "e999",
            "NaN",
            "inf",
            "99999999999999999999",
            "\u{feff}",
        ];
        match read(&String::from_utf8_lossy(&spoil(
            random,
            sound.as_bytes(),
            &words,
        ))) {
            Ok(cells) => {
                let mut figures = cells
                    .as_array()
                    .unwrap()
                    .iter()
                    .flat_map(|cell| [&cell[2], &cell[3]]);
                assert!(
                    figures.all(|figure| figure
                        .as_f64()
                        .is_none_or(|number| (0.0..1e15).contains(&number))),
                    "{cells}"
                );
            }
            Err(error) => assert!(
                error.class == Class::BadInput && error.message.starts_with("cells.csv:"),
                "{error}"
            ),
        }
    });
}
