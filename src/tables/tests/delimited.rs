//! CSV and TSV.

use super::{Request, request};
use serde_json::json;

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_file_as_people_save_it_gives_the_clean_rows() {
    let texts = [
        "q,a\n\"x, é\",1\ny,2\n",
        "q;a\nx, é;1\ny;2",
        "q\ta\r\nx, é\t1\r\ny\t2\r\n",
        "q|a\rx, é|1\ry|2\r",
        "sep=;\nq;a\nx, é;1\ny;2\n",
        "\"sep=^\"\nq^a\nx, é^1\ny^2\n",
        "\u{feff}\"Q\";\"A\"\n\"x, é\";\"1\"\n\"y\";\"2\"\n",
        "My questions, of May\n\nq;a\nx, é;1\ny;2\n",
        "Q;\n;\nq;a\nx, é;1\ny;2\n",
        "Saved;2024-05-01\nBy:;Ana\nq;a\nx, é;1\ny;2\n",
        ";q;;a;\n;;;;\n;x, é;;1;\n  \n;y;;2;\n;;;;\n",
        "q;a\nx, é;1;;\ny;2\n",
        "q;a;\nx, é;1;\ny;2;a note\n",
        " q , a \n \"x, é\" , 1\n\u{a0}y , \"2\"\n",
        "q;a\nx, é;1\n\u{feff}Q;A\ny;2\n",
        ",q,a\n0,\"x, é\",1\n1,y,2\n",
    ];
    let clean = json!([{"q": "x, é", "a": "1"}, {"q": "y", "a": "2"}]);
    for text in texts {
        assert_eq!(request("q.CSV", "q a").values(text), clean, "{text}");
        let (columns, rows) = request("q.csv", "").sample(text);
        assert_eq!(columns, ["q", "a"], "{text}");
        assert_eq!(rows, clean, "{text}");
    }
    let wide = utf16("\u{feff}q\ta\r\nx, é\t1\r\ny\t2\r\n");
    assert_eq!(request("q.csv", "q a").values(wide), clean);
}

#[test]
fn one_column_keeps_its_separators() {
    let texts = [
        "question\nWell, why?\nYes, you; me\n",
        "Question\n\"Well, why?\"\n\nYes, you; me\n",
        "Asked in May\n\nQuestion\nWell, why?\nYes, you; me\n",
    ];
    for text in texts {
        let values = request("q.csv", "question").column(text);
        assert_eq!(values, ["Well, why?", "Yes, you; me"]);
        assert_eq!(request("q.csv", "").sample(text).0, ["question"]);
    }
}

#[test]
fn quotes_and_lines_inside_cells_are_kept() {
    let cases = [
        ("q,a\r\n\"a\r\n\r\nb\",1\r\n", "a\n\nb"),
        ("q,a\n\"\n  if x:\n    y \n\",1\n", "  if x:\n    y"),
        ("q,a\n\"say \"\"hi\"\"\",1\n", "say \"hi\""),
        ("q,a\na 5\" nail,1\n", "a 5\" nail"),
        ("q,a\n\"Hi\" she said,1\n", "\"Hi\" she said"),
        ("q\ta\n\"to, fro\" or \"b\"\t1\n", "\"to, fro\" or \"b\""),
        ("q\ta\n\"f():\n\treturn\"\t1\n", "f():\n\treturn"),
    ];
    for (text, expected) in cases {
        assert_eq!(request("q.csv", "q").column(text), [expected]);
    }
}

#[test]
fn places_are_the_lines_of_an_editor() {
    let text = "Title\r\n\r\nq,a\r\n\"x\r\ny\",1\r\n\r\nz,2\r\n";
    assert_eq!(request("q.csv", "q").places(text), ["q.csv:4", "q.csv:7"]);
}

#[test]
fn characters_and_line_ends_may_straddle_what_is_read_at_once() {
    // Rows of five bytes put every offset of a row at the end of some chunk.
    let text = format!("q\r\n{}", "éx\r\n".repeat(70_000));
    let rows = request("q.csv", "q").rows(text).unwrap();
    assert!(rows.iter().all(|row| row.values["q"] == "éx"));
    assert_eq!(rows[69_999].place.to_string(), "q.csv:70001");
}

#[test]
fn a_row_that_could_be_misread_is_an_error_that_names_it() {
    let cases = [
        ("q,a\nx,1\n\"y,2\nz,3\n", "q.csv:3: a quote"),
        ("q,a\n\"x,1\n\"y\",2\n", "q.csv:2: a quote"),
        ("q\ta\n\"x\t1\ny\t2\n5\"\t3\n", "q.csv:2: a quote"),
        ("q,a\n\"say \"hi\" now\",1\n", "q.csv:2: a value in quotes"),
        ("q,a\nx,1\ny,z,2\n", "q.csv:3: this row has 3 fields"),
        ("q,a,\nx,1,\ny,z,2,\n", "q.csv:3: this row has 4 fields"),
        ("q,a,n\nx,1,\ny,z,2,\n", "q.csv:3: this row has 4 fields"),
        ("q,a\nx,1\ny\n", "q.csv:3: this row has 1 field,"),
        ("q,a\nx,1\na,q\n2,y\n", "q.csv:3: this row repeats"),
        ("n,q,a\n1,x,1\nTotal,,1\n", "q.csv:3: this looks like a row"),
        ("q,a\nx,1\nGrand total,1\n", "a row of totals"),
        (
            "q,a\n,(kg)\nx,1\n",
            "q.csv:2: this looks like a row of units",
        ),
        ("q,a\n,\n", "q.csv: it has no rows"),
        ("\n \n", "q.csv: it has no rows"),
        ("q;b\nx;1\n", "q.csv has no column `a`; use one of: q, b"),
    ];
    for (text, expected) in cases {
        request("q.csv", "q a").assert_refused(text, expected);
    }
}

#[test]
fn a_value_is_not_taken_for_a_missing_header() {
    let text = "text,kind\nhi,greeting\nwhy,question\nbye,greeting\n";
    request("q.csv", "question").assert_refused(text, "no column `question`");
}

#[test]
fn another_encoding_is_an_error_that_names_the_line() {
    let expected = "this is not UTF-8 text; save the file as UTF-8";
    let read = request("q.csv", "q a");
    read.assert_refused(b"q,a\nx,1\n\xe9,2\n", &format!("q.csv:3: {expected}"));
    read.assert_refused(b"Caf\xe9\nq,a\nx,1\n", &format!("q.csv:1: {expected}"));
    read.assert_refused(b"A title\nCaf\xe9\nq,a\n", &format!("q.csv:2: {expected}"));
    read.assert_refused(utf16("q,a\nx,1\n"), "q.csv:1: this line has a NUL");
}

fn numeric() -> Request<'static> {
    Request {
        numeric: "a",
        ..request("q.csv", "a")
    }
}

fn numbers(separator: char, typed: &[&str]) -> String {
    let mut text = format!("q{separator}a\n");
    for number in typed {
        text += &format!("x{separator}\"{number}\"\n");
    }
    text
}

#[test]
fn a_numeric_column_is_read_by_one_convention() {
    let cases: [(char, &[&str], &[&str]); 8] = [
        (';', &["1,234", "3,5"], &["1.234", "3.5"]),
        (';', &["1.234", "-1.234,5"], &["1234", "-1234.5"]),
        (';', &["1,234", "0.5"], &["1234", "0.5"]),
        (';', &["1\u{a0}234,5 €", "1,5E+3"], &["1234.5 €", "1.5E+3"]),
        (',', &["1,234", "3.142", "007"], &["1234", "3.142", "007"]),
        (',', &["$1,234,567.50", "1'000"], &["$1234567.50", "1000"]),
        ('\t', &["3.142", ".5", ""], &["3.142", ".5", ""]),
        (';', &["1, 2", "1.2.24", "3/4"], &["1, 2", "1.2.24", "3/4"]),
    ];
    for (separator, typed, plain) in cases {
        assert_eq!(numeric().column(numbers(separator, typed)), plain);
    }
    assert_eq!(request("q.csv", "a").column("q;a\nx;3,5\n"), ["3,5"]);
}

#[test]
fn a_number_in_doubt_is_an_error() {
    let expected = "q.csv:3: a is `1,234`, which could be 1234 or 1.234; write it as 1234 or";
    numeric().assert_refused(numbers(';', &["7", "1,234"]), expected);
    numeric().assert_refused(numbers('\t', &["7", "1,234"]), expected);
    numeric().assert_refused(numbers(',', &["0.5", "1,234", "0,5"]), expected);
}
