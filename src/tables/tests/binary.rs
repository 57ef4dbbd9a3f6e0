//! xlsx and Parquet.

use super::{Request, fixture, request};
use serde_json::json;

#[test]
fn stored_values_become_the_text_of_a_clean_file() {
    let read = Request {
        numeric: "value",
        ..request("q.xlsx", "value")
    };
    let expected = [
        "42",
        "0.8",
        "1234.567",
        "0.0000001",
        "7.5%",
        "00501",
        "TRUE",
        "2024-03-14",
        "2024-03-14T12:30:00",
        "09:05:00",
        "26:00:00",
        "3.5",
    ];
    assert_eq!(read.column(fixture("stored.xlsx")), expected);
}

#[test]
fn a_merged_cell_belongs_to_each_of_its_rows() {
    let topics = request("q.xlsx", "topic").column(fixture("stored.xlsx"));
    assert_eq!(topics[..3], ["merged", "merged", ""]);
}

#[test]
fn a_formula_is_its_stored_value_and_an_error_only_where_wanted() {
    let stored = fixture("stored.xlsx");
    assert_eq!(request("q.xlsx", "sum").column(&stored)[0], "43");
    let expected = "q.xlsx, row 3: broken is the error `#N/A`";
    request("q.xlsx", "broken").assert_refused(&stored, expected);

    for name in ["formula-empty.xlsx", "formula-zero.xlsx"] {
        let expected = "q.xlsx, row 2: answer is a formula that was never calculated";
        request("q.xlsx", "answer").assert_refused(fixture(name), expected);
        let questions = request("q.xlsx", "question").column(fixture(name));
        assert_eq!(questions, ["One and one?"]);
    }
}

#[test]
fn the_sheet_is_the_one_that_has_the_columns() {
    let book = fixture("sheets.xlsx");
    let places = request("q.xlsx", "answer level").places(&book);
    assert_eq!(places, ["q.xlsx, sheet Hard, row 2"]);
    request("q.xlsx", "answer").assert_refused(&book, "Easy, Hard; set `sheet`");

    let on = |name, sheet| Request {
        sheet: Some(sheet),
        ..request(name, "answer")
    };
    assert_eq!(on("q.xlsx", "easy").column(&book), ["2", "4"]);
    on("q.xlsx", "Eazy").assert_refused(&book, "did you mean `Easy`?");
    on("q.xlsx", "Notes").assert_refused(&book, "sheet Notes has no column `answer`");
    on("q.csv", "Easy").assert_refused("answer\n1\n", "remove `sheet`");
}

#[test]
fn parquet_keeps_its_types() {
    let (_, rows) = request("q.parquet", "").sample(fixture("nested.parquet"));
    let first = json!({
        "text": " a \r\n",
        "options": ["x", "y"],
        "calls": [{"name": "f", "arguments": {"n": 1, "unit": null}}],
        "ratio": 0.1,
        "big": u64::MAX,
        "huge": "10000000000000000000000001",
        "day": "2024-03-14",
        "time": "2024-03-14T12:30:00",
        "truth": true,
    });
    assert_eq!(rows[0], first);

    let values = request("q.parquet", "ratio text Text options").values(fixture("nested.parquet"));
    let second = json!({"text": "", "Text": "", "options": [], "ratio": ""});
    assert_eq!(values[1], second);
}

#[test]
fn parquet_is_read_with_gzip_and_refused_with_brotli() {
    let read = request("q.parquet", "question");
    assert_eq!(read.column(fixture("gzip.parquet")), ["Why?"]);
    read.assert_refused(fixture("brotli.parquet"), "write it with snappy");
}

#[test]
fn a_damaged_file_is_an_error_and_never_a_panic() {
    for name in ["capitals.parquet", "nested.parquet", "capitals.xlsx"] {
        let whole = fixture(name);
        let read = Request {
            keep_others: true,
            ..request(name, "")
        };
        read.assert_refused(&whole[..whole.len() / 2], "damaged or cut short");

        let mut refused = 0;
        for offset in (0..whole.len()).step_by(whole.len() / 100) {
            let mut bytes = whole.clone();
            bytes[offset] ^= 0x55;
            refused += usize::from(read.rows(bytes).is_err());
        }
        assert!(refused > 10, "{name}: {refused}");
    }
}
