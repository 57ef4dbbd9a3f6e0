//! `--format csv`.

use super::kit::*;
use calamine::Reader;
use std::process::{Command, Stdio};

pub fn column(table: &str, name: &str) -> Vec<String> {
    let mut reader = ::csv::Reader::from_reader(table.as_bytes());
    let index = reader
        .headers()
        .unwrap()
        .iter()
        .position(|header| header == name)
        .unwrap();
    reader
        .records()
        .map(|row| row.unwrap()[index].to_owned())
        .collect()
}

#[test]
fn a_row_holds_both_verdicts_and_the_scorecards_figures() {
    let lab = flipped();
    let table = export(&lab, "csv", &[]).exits(0).stdout;
    assert_eq!(column(&table, "raw"), ["pass", "fail"]);
    assert_eq!(column(&table, "corrected"), ["fail", "pass"]);
    assert_eq!(column(&table, "correction"), ["why navy", "why navy"]);
    assert_eq!(column(&table, "evidence"), ["measured", "measured"]);
    assert_eq!(column(&table, "completion_tokens"), ["20", "20"]);
    assert_eq!(column(&table, "joules"), ["", ""]);
    assert_eq!(
        column(&table, "wall_s")[1],
        lab.scorecard()["cells"][1]["wall_s"].to_string()
    );
}

#[test]
fn an_imported_row_says_so_and_leaves_the_unknown_empty() {
    let table = export(&imported(), "csv", &[]).exits(0).stdout;
    let passes = |name| {
        column(&table, name)
            .iter()
            .filter(|verdict| *verdict == "pass")
            .count()
    };
    assert_eq!((passes("raw"), passes("corrected")), (20, 29));
    assert_eq!(column(&table, "evidence"), ["imported"; 36]);
    assert_eq!(column(&table, "wall_s"), [""; 36]);
}

#[test]
fn no_text_becomes_a_formula_whichever_way_a_spreadsheet_splits_it() {
    let lab = quoting("\t=1+1;=2+2; \"=3+3\"\n=4+4,=5+5");
    for task in ["=6+6", "+7", "-8", "@SUM(9)"] {
        lab.task(&format!("own/{task}"), "say no", "{file: absent}");
    }
    lab.build();
    export(&lab, "csv", &["-o", "cells.csv"]).exits(0);
    let table = lab.read("cells.csv");
    assert_eq!(
        column(&table, "reason")[9],
        "'=1+1;'=2+2;' \"=3+3\" =4+4,=5+5"
    );
    assert_eq!(
        column(&table, "task")
            .into_iter()
            .step_by(2)
            .collect::<Vec<_>>(),
        ["'+7", "'-8", "'=6+6", "'@SUM(9)", "hello"]
    );

    // Without the quotes that guard them they are formulas, so this check can fail.
    lab.write("unguarded.csv", table.replace('\'', ""));
    for separator in [b',', b';'] {
        let mut office = Command::new("soffice");
        office.args([
            "--headless",
            &format!("--infilter=CSV:{separator},34,76"),
            "--convert-to",
            "xlsx",
        ]);
        office
            .args(["cells.csv", "unguarded.csv"])
            .current_dir(&lab.root)
            .env("HOME", lab.outer.path());
        let Ok(office) = office.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() else {
            return skip("the spreadsheet, since soffice is not on PATH; scripts/test installs it");
        };
        Ran::wait(office).exits(0);
        let formulas = |name: &str| {
            let mut book: calamine::Xlsx<_> =
                calamine::open_workbook(lab.path(&format!("{name}.xlsx"))).unwrap();
            book.worksheet_formula(name).unwrap().used_cells().count()
        };
        assert!(
            formulas("cells") == 0 && formulas("unguarded") > 0,
            "split at {}",
            separator as char
        );
    }
}
