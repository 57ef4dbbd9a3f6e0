//! Reads whole files, as a caller does.

mod binary;
mod delimited;
mod json;

use super::{Row, Table, Wanted};
use crate::base::Result;
use serde_json::{Value, json};
use std::path::Path;

/// What to read from a file. Lists of columns are separated by spaces.
#[derive(Clone, Copy, Default)]
struct Request<'a> {
    name: &'a str,
    sheet: Option<&'a str>,
    columns: &'a str,
    optional: &'a str,
    numeric: &'a str,
    keep_others: bool,
}

fn request<'a>(name: &'a str, columns: &'a str) -> Request<'a> {
    Request {
        name,
        columns,
        ..Request::default()
    }
}

fn list(columns: &str) -> Vec<String> {
    columns.split_whitespace().map(String::from).collect()
}

impl Request<'_> {
    fn with_table<T>(self, bytes: impl AsRef<[u8]>, read: impl FnOnce(Table) -> T) -> T {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read(Table {
            path: file.path(),
            name: self.name,
            sheet: self.sheet,
        })
    }

    fn rows(self, bytes: impl AsRef<[u8]>) -> Result<Vec<Row>> {
        let wanted = Wanted {
            columns: &list(self.columns),
            optional: &list(self.optional),
            numeric: &list(self.numeric),
            keep_others: self.keep_others,
        };
        let mut rows = Vec::new();
        let mut keep = |row| {
            rows.push(row);
            Ok(())
        };
        self.with_table(bytes, |table| table.read(&wanted, &mut keep))?;
        Ok(rows)
    }

    fn values(self, bytes: impl AsRef<[u8]>) -> Value {
        let rows = self.rows(bytes).unwrap();
        rows.into_iter().map(|row| row.values).collect()
    }

    /// The values of the one wanted column.
    fn column(self, bytes: impl AsRef<[u8]>) -> Vec<Value> {
        let rows = self.rows(bytes).unwrap();
        let values = rows.iter().map(|row| row.values[self.columns].clone());
        values.collect()
    }

    fn places(self, bytes: impl AsRef<[u8]>) -> Vec<String> {
        let rows = self.rows(bytes).unwrap();
        rows.iter().map(|row| row.place.to_string()).collect()
    }

    fn sample(self, bytes: impl AsRef<[u8]>) -> (Vec<String>, Value) {
        let (columns, rows) = self.with_table(bytes, |table| table.sample(2)).unwrap();
        (columns, rows.into_iter().map(|row| row.values).collect())
    }

    #[track_caller]
    fn assert_refused(self, bytes: impl AsRef<[u8]>, expected: &str) {
        let error = self.rows(bytes).expect_err(expected);
        let message = error.with_hint();
        assert!(message.contains(expected), "{message} lacks {expected}");
        assert_eq!(error.exit_status(), 2);
    }
}

fn fixture(name: &str) -> Vec<u8> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/datasets/files");
    std::fs::read(folder.join(name)).unwrap()
}

#[test]
fn three_formats_give_the_same_rows() {
    let columns = "question answer topic";
    let clean = request("capitals.csv", columns).values(fixture("capitals.csv"));
    assert_eq!(clean[4]["answer"], "Bangkok");
    for name in ["capitals.xlsx", "capitals.parquet"] {
        assert_eq!(request(name, columns).values(fixture(name)), clean);
        let (found, rows) = request(name, "").sample(fixture(name));
        assert_eq!(found, ["id", "question", "answer", "topic"]);
        assert_eq!(rows[1]["answer"], "Tokyo");
        request(name, "anser").assert_refused(fixture(name), "did you mean `answer`?");
    }
}

#[test]
fn a_file_that_is_something_else_is_refused_with_the_way_out() {
    let pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n";
    let cases: [(&str, &[u8], &str); 10] = [
        ("q.txt", b"q\na\n", "must end in .csv"),
        ("q.xls", b"q\na\n", "save it as .xlsx"),
        ("q.xlsx", b"\xd0\xcf\x11\xe0", "no password"),
        ("q.xlsx", b"q\na\n", "not an xlsx workbook"),
        ("q.parquet", pointer, "git lfs pull"),
        ("q.jsonl", b"\n<!DOCTYPE html>\n<html>", "an HTML page"),
        ("q.csv", &fixture("capitals.xlsx"), "end its name in .xlsx"),
        ("q.csv", &fixture("capitals.parquet"), "in .parquet"),
        ("q.jsonl", b"\x1f\x8b\x08", "unpack it first"),
        ("q.parquet", b"", "no rows"),
    ];
    for (name, bytes, expected) in cases {
        request(name, "q").assert_refused(bytes, expected);
    }
}

#[test]
fn names_match_loosely_and_an_exact_one_wins() {
    for name in ["Expected  Answer", " expected-answer ", "EXPECTED.ANSWER?"] {
        let text = format!("q,{name}\na,b\n");
        assert_eq!(request("q.csv", "expected_answer").column(text), ["b"]);
    }
    assert_eq!(request("q.csv", "a").column("A,a\n1,2\n"), ["2"]);
    assert_eq!(request("q.csv", "a").column("A #,A\n1,2\n"), ["2"]);
    request("q.csv", "a_b").assert_refused("A b,a-b\n1,2\n", "q.csv:1: two columns match `a_b`");
}

#[test]
fn optional_and_other_columns_are_given_if_present() {
    let text = "Q,Group,My Notes\na,,c\n";
    let optional = Request {
        optional: "group system",
        ..request("q.csv", "q")
    };
    assert_eq!(optional.values(text), json!([{"q": "a", "group": ""}]));

    let others = Request {
        keep_others: true,
        ..request("q.csv", "Q")
    };
    let expected = json!([{"Q": "a", "group": "", "my_notes": "c"}]);
    assert_eq!(others.values(text), expected);
}

#[test]
fn a_sample_names_columns_as_a_template_can_and_they_are_read_back() {
    let text = "#,Expected Answer,2nd try,In,Größe (m)\n1,a,b,c,d\n";
    let (columns, rows) = request("q.csv", "").sample(text);
    assert_eq!(columns, ["expected_answer", "_2nd_try", "_in", "größe_m"]);
    assert_eq!(request("q.csv", &columns.join(" ")).values(text), rows);
}
