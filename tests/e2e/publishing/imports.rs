//! Campaigns that were measured elsewhere, from tables as people save them.

use super::fixtures::*;
use super::forger::forge;
use crate::support::Lab;
use serde_json::json;

const CELLS: &str = "\
family,replicate,raw_verdict,corrected_verdict,finish_reason,wall_s,completion_tokens,model_call_tps
alpha,1,PASS,PASS,done_signal,1200.5,18475,47.6
alpha,2,FAIL,PASS,done_signal,10.5,100,50.4
beta,1,,STRUCTURAL_PASS,done_signal,20.5,200,40.0
beta,2,MISSING_OUTPUT,MISSING_OUTPUT,model_stopped,30.5,300,60.0
";

fn imported(cells: impl AsRef<[u8]>) -> Lab {
    let lab = Lab::empty();
    lab.write("cells.csv", cells);
    lab.write(
        PIPELINE,
        "model: {name: elsewhere}\nimport:\n  suite: own\n  cells: cells.csv\n  cohorts: [1, 2]\n",
    );
    lab
}

fn without(row: &str) -> String {
    CELLS
        .split_inclusive('\n')
        .filter(|line| !line.starts_with(row))
        .collect()
}

#[test]
fn tables_as_spreadsheets_save_them_give_the_same_figures() {
    let semicolons = CELLS.replace(',', ";").replace('.', ",");
    let utf16 = format!("\u{feff}{}", CELLS.replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let (header, rows) = CELLS.split_once('\n').unwrap();
    let forms: [(_, Vec<u8>); 10] = [
        ("plain", CELLS.into()),
        (
            "BOM and CRLF",
            format!("\u{feff}{}", CELLS.replace('\n', "\r\n")).into(),
        ),
        ("decimal commas", semicolons.clone().into()),
        (
            "German thousands",
            semicolons
                .replace("1200,5", "1.200,5")
                .replace("18475", "18.475")
                .into(),
        ),
        (
            "English thousands",
            CELLS
                .replace("1200.5", "\"1,200.5\"")
                .replace("18475", "\"18,475\"")
                .into(),
        ),
        (
            "other case",
            format!(
                "{}\n{}",
                header.to_uppercase().replace('_', " "),
                rows.to_lowercase()
            )
            .into(),
        ),
        ("blank rows", CELLS.replace('\n', "\n,,,,,,,\n\n").into()),
        ("title", format!("Results, May;;;\n\n{semicolons}").into()),
        ("UTF-16 with tabs", utf16),
        (
            "sorted otherwise",
            [header]
                .into_iter()
                .chain(rows.lines().rev())
                .collect::<Vec<_>>()
                .join("\n")
                .into(),
        ),
    ];
    for (form, bytes) in forms {
        let lab = imported(bytes);
        lab.build();
        let counts = fields(
            &lab.cohort(),
            &["cells", "raw", "corrected", "completed", "total_tokens"],
        );
        assert_eq!(counts, json!([4, 1, 3, 3, 19075]), "{form}");
        let speeds = fields(
            &lab.cohort(),
            &["median_wall_s", "total_wall_s", "median_tokens_per_s"],
        );
        assert_eq!(speeds, json!([25.5, 1262.0, 49.0]), "{form}");
        lab.mmbt(&["verify"]).exits(0).says("4 imported cells");
    }
}

#[test]
fn a_table_with_a_missing_repeated_or_unreadable_cell_publishes_nothing() {
    for (table, complaint) in [
        (without("beta,1"), "cells.csv: the cell beta/1 is missing"),
        (without("beta,2"), "cells.csv: the cell beta/2 is missing"),
        (
            format!("{CELLS}Alpha,1,PASS,PASS,,,,\n"),
            "cells.csv:6: the cell alpha/1 is repeated from line 2",
        ),
        (
            format!("{CELLS}alpha,3,PASS,PASS,,,,\n"),
            "cells.csv:6: the cell alpha/3 is outside the plan",
        ),
        (
            CELLS.replace("FAIL", "MAYBE"),
            "cells.csv:3: raw_verdict is `MAYBE`",
        ),
        (
            CELLS.replace("10.5", "10,5"),
            "cells.csv:3: this row has 9 fields",
        ),
        (CELLS.replace("10.5", "NaN"), "cells.csv:3: wall_s is `NaN`"),
        (
            CELLS.replace("raw_verdict", "verdict"),
            "lacks the columns raw_verdict",
        ),
        (CELLS[..CELLS.len() - 20].to_owned(), "cells.csv:5"),
        (CELLS.lines().next().unwrap().to_owned(), "has no rows"),
    ] {
        let lab = imported(table);
        lab.mmbt(&["build"]).exits(2).complains(complaint);
        assert!(!lab.path("benchmarks/demo").exists());
    }
}

#[test]
fn a_number_with_misplaced_marks_is_refused() {
    let lab = imported(CELLS.replace("10.5", "\"1,2,3.5\""));
    lab.mmbt(&["build"])
        .exits(2)
        .complains("cells.csv:3: wall_s is `1,2,3.5`");
}

#[test]
fn a_whole_family_is_missed_when_the_pipeline_lists_it() {
    let lab = imported(without("beta"));
    add(&lab, "  tasks: [alpha, beta]");
    lab.mmbt(&["build"]).exits(2).complains("beta/1 is missing");
}

#[test]
fn an_empty_field_is_not_zero() {
    let lab = imported(CELLS.replace("model_stopped,30.5", ","));
    lab.build();
    let found = fields(
        &lab.cohort(),
        &["median_wall_s", "completed", "median_tokens"],
    );
    assert_eq!(found, json!([null, null, 250.0]));
    assert_eq!(
        lab.scorecard()["suites"]["own"]["cohorts"][0]["median_wall_s"],
        610.5
    );
}

#[test]
fn the_table_of_corrections_must_match_the_cells() {
    let lab = imported(CELLS);
    add(&lab, "  corrections: corrections.csv");
    let table =
        "family,replicate,raw_verdict,corrected_verdict,reason\nalpha,2,FAIL,PASS,wording\n";
    for (row, complaint) in [
        ("", "beta/1 was corrected"),
        ("beta,1,FAIL,PASS,crash", "corrections.csv:3"),
    ] {
        lab.write("corrections.csv", format!("{table}{row}"));
        lab.mmbt(&["build"]).exits(2).complains(complaint);
    }
    lab.write(
        "corrections.csv",
        format!("{table}beta,1,,STRUCTURAL_PASS,crash"),
    );
    lab.build();
    assert_eq!(
        each(&lab.scorecard()["corrected_cells"], "reason"),
        json!(["wording", "crash"])
    );
}

#[test]
fn a_forged_row_no_longer_gives_the_published_figures() {
    let lab = imported(CELLS);
    lab.build();
    let table = files_in(&lab.root)
        .into_iter()
        .find(|path| path.ends_with("/cells.csv"))
        .unwrap();
    forge(&lab, || lab.edit(&table, "alpha,1,PASS", "alpha,1,FAIL"));
    lab.mmbt(&["verify"])
        .exits(1)
        .complains("not made from the published inputs");
}

#[test]
fn an_imported_campaign_has_nothing_to_run_again() {
    let lab = imported(CELLS);
    lab.build();
    lab.mmbt(&["reproduce", "demo"]).exits(0).says("imported");
    lab.mmbt(&["reproduce", "demo", "--rerun"])
        .exits(2)
        .complains("imported");
}

fn timed(separator: char, seconds: [&str; 2]) -> Lab {
    let rows = [
        [
            "family",
            "replicate",
            "raw_verdict",
            "corrected_verdict",
            "wall_s",
        ],
        ["alpha", "1", "PASS", "PASS", seconds[0]],
        ["alpha", "2", "FAIL", "FAIL", seconds[1]],
    ];
    let line = |row: [&str; 5]| {
        row.map(|field| format!("\"{field}\""))
            .join(&separator.to_string())
    };
    imported(rows.map(line).join("\n\n"))
}

#[test]
fn a_column_has_one_decimal_mark() {
    for separator in [',', ';', '\t'] {
        for (typed, meant) in [
            (["47,625", "45,7"], [47.625, 45.7]),
            (["708,7", "1.234"], [708.7, 1234.0]),
            (["1.234", "708.7"], [1.234, 708.7]),
            (["47,625", "45.7"], [47625.0, 45.7]),
            (["1.234", "1.234.567"], [1234.0, 1_234_567.0]),
            (["0,125", "2,000"], [0.125, 2.0]),
        ] {
            let lab = timed(separator, typed);
            lab.build();
            assert_eq!(
                each(&lab.scorecard()["cells"], "wall_s"),
                json!(meant),
                "{separator:?} {typed:?}"
            );
            lab.mmbt(&["verify", "--strict"]).exits(0);
        }
    }
}

#[test]
fn a_number_that_nothing_settles_is_named() {
    for (separator, typed) in [('\t', "47,625"), (',', "47,625"), (';', "1.234")] {
        let complaint = format!("wall_s is `{typed}`, which could be");
        timed(separator, [typed, "45"])
            .mmbt(&["build"])
            .exits(2)
            .complains("cells.csv:3")
            .complains(&complaint);
    }
    let mixed = CELLS
        .replace(',', "\t")
        .replace("10.5", "10,5")
        .replace("20.5", "20,500");
    imported(mixed)
        .mmbt(&["build"])
        .exits(2)
        .complains("cells.csv:4: wall_s is `20,500`");
}

#[test]
fn the_rest_of_the_table_settles_a_column_that_cannot() {
    let german = CELLS
        .replace(',', "\t")
        .replace('.', ",")
        .replace("18475", "18.475")
        .replace(",5\t", ",500\t");
    let lab = imported(german.replace("1200,500", "1,200"));
    lab.build();
    let cells = &lab.scorecard()["cells"];
    assert_eq!(each(cells, "wall_s"), json!([1.2, 10.5, 20.5, 30.5]));
    assert_eq!(cells[0]["completion_tokens"], 18475);
}

#[test]
fn a_row_of_totals_is_no_cell_and_a_task_may_be_called_sum() {
    for row in [
        "Total,,,,,1262,19075,",
        "Grand Total:,6,1,3,,1262,19075,",
        "AVERAGE,1,0.25,0.75,,,,",
        "Total,4",
        ",Total,,,,1262,,",
    ] {
        let lab = imported(format!("{}{row}", CELLS.replace("beta", "sum")));
        lab.build();
        assert_eq!(
            each(&lab.scorecard()["cells"], "task"),
            json!(["alpha", "alpha", "sum", "sum"]),
            "{row}"
        );
        lab.mmbt(&["verify", "--strict"]).exits(0);
    }
}
