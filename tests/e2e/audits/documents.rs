//! `workbook`, `deck` and `pdf`, on files as real programs write them.

use super::kit::*;
use crate::support::Lab;
use std::io::{Cursor, Read, Write};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

const KINDS: [(&str, &str); 3] = [
    ("workbook", "openpyxl.xlsx"),
    ("deck", "python-pptx.pptx"),
    ("pdf", "libreoffice.pdf"),
];

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!(
        "{}/tests/e2e/audits/files/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

fn lab_with(document: impl AsRef<[u8]>) -> Lab {
    let lab = Lab::new();
    lab.write("work/it", document);
    lab
}

/// A sound zip file in which one part is changed or, given nothing, left out.
fn repacked(name: &str, part: &str, change: impl Fn(String) -> Option<String>) -> Vec<u8> {
    let mut source = ZipArchive::new(Cursor::new(fixture(name))).unwrap();
    let (mut packed, changed) = (
        ZipWriter::new(Cursor::new(Vec::new())),
        source.index_for_name(part).unwrap(),
    );
    for index in (0..source.len()).filter(|index| *index != changed) {
        packed
            .raw_copy_file(source.by_index(index).unwrap())
            .unwrap();
    }
    let mut text = String::new();
    source
        .by_index(changed)
        .unwrap()
        .read_to_string(&mut text)
        .unwrap();
    if let Some(text) = change(text) {
        packed
            .start_file(part, SimpleFileOptions::default())
            .unwrap();
        packed.write_all(text.as_bytes()).unwrap();
    }
    packed.finish().unwrap().into_inner()
}

#[track_caller]
fn assert_unreadable(kind: &str, document: impl AsRef<[u8]>) {
    let reasons = reasons(&lab_with(document), &format!("{{{kind}: it}}")).concat();
    let why = reasons.strip_prefix(&format!("it: it is not a readable {kind}: "));
    assert!(
        why.is_some_and(|why| !why.is_empty() && !why.contains("gave up")),
        "{kind}: {reasons:?}"
    );
}

#[test]
fn formulas_count_whether_shared_cached_or_never_calculated() {
    for name in ["openpyxl.xlsx", "libreoffice.xlsx", "shared.xlsx"] {
        let checks = "{workbook: it, min_formulas: 3}, {workbook: it, min_formulas: 4}";
        assert_eq!(
            reasons(&lab_with(fixture(name)), checks),
            ["it: it has 3 formulas, under the least of 4"],
            "{name}"
        );
    }
}

#[test]
fn typed_in_numbers_are_no_formulas_even_after_an_equals_sign() {
    let checks = "{workbook: it}, {workbook: it, min_formulas: 1}";
    assert_eq!(
        reasons(&lab_with(fixture("typed.xlsx")), checks),
        ["it: it has 0 formulas, under the least of 1"]
    );
}

#[test]
fn slides_and_pages_must_lie_within_their_bounds() {
    let documents = [
        ("deck", "slides", "python-pptx.pptx"),
        ("deck", "slides", "libreoffice.pptx"),
        ("pdf", "pages", KINDS[2].1),
    ];
    for (kind, unit, name) in documents {
        let bounds = [(3, 3), (4, 9), (1, 2)];
        let checks = bounds.map(|(least, most)| {
            format!("{{{kind}: it, min_{unit}: {least}, max_{unit}: {most}}}")
        });
        let expected = ["under the least of 4", "over the limit of 2"]
            .map(|how| format!("it: it has 3 {unit}, {how}"));
        assert_eq!(
            reasons(&lab_with(fixture(name)), &checks.join(", ")),
            expected,
            "{name}"
        );
    }
}

#[test]
fn a_slide_that_lingers_in_the_package_after_its_removal_does_not_count() {
    let deck = repacked("python-pptx.pptx", "ppt/presentation.xml", |text| {
        Some(
            regex::Regex::new("<p:sldId [^>]*>")
                .unwrap()
                .replace(&text, "")
                .into_owned(),
        )
    });
    assert_eq!(
        reasons(&lab_with(deck), "{deck: it, min_slides: 3}"),
        ["it: it has 2 slides, under the least of 3"]
    );
}

#[test]
fn a_missing_document_fails() {
    assert_eq!(
        reasons(&Lab::new(), "{workbook: it}, {deck: it}, {pdf: it}"),
        ["it: it is missing"; 3]
    );
}

#[test]
fn an_empty_truncated_or_mislabelled_document_fails_with_a_reason() {
    for (index, (kind, name)) in KINDS.into_iter().enumerate() {
        let whole = fixture(name);
        assert_unreadable(kind, "");
        assert_unreadable(kind, "# A memo in Markdown\n");
        assert_unreadable(kind, &whole[..whole.len() / 2]);
        assert_unreadable(kind, fixture(KINDS[(index + 2) % 3].1));
    }
}

#[test]
fn damaged_bytes_in_any_part_of_a_package_fail() {
    for (kind, name) in &KINDS[..2] {
        let mut bytes = fixture(name);
        bytes[100..110].fill(0);
        assert_unreadable(kind, bytes);
    }
}

#[test]
fn a_sound_package_with_a_part_absent_or_cut_short_fails() {
    for ((kind, name), part) in KINDS
        .into_iter()
        .zip(["xl/worksheets/sheet1.xml", "ppt/slides/slide2.xml"])
    {
        assert_unreadable(kind, repacked(name, part, |_| None));
        assert_unreadable(
            kind,
            repacked(name, part, |text| {
                Some(text[..text.len() * 2 / 3].to_owned())
            }),
        );
    }
}

#[test]
fn a_zip_bomb_fails_with_its_size() {
    let mut zeros = ZipWriter::new(Cursor::new(Vec::new()));
    zeros
        .start_file("zeros", SimpleFileOptions::default())
        .unwrap();
    zeros.write_all(&vec![0; 8 << 20]).unwrap();
    let mut zeros = zeros.finish_into_readable().unwrap();
    let mut bomb = ZipWriter::new_append(Cursor::new(fixture("openpyxl.xlsx"))).unwrap();
    for number in 0..256 {
        bomb.raw_copy_file_rename(zeros.by_index(0).unwrap(), format!("zeros{number}"))
            .unwrap();
    }
    let reasons = reasons(
        &lab_with(bomb.finish().unwrap().into_inner()),
        "{workbook: it}",
    );
    assert_eq!(
        reasons,
        ["it: it is not a readable workbook: it unpacks to more than 512 MiB"]
    );
}

#[test]
fn an_oversized_document_fails_unread() {
    let lab = lab_with(fixture("libreoffice.pdf"));
    std::fs::File::options()
        .write(true)
        .open(lab.path("work/it"))
        .unwrap()
        .set_len(101 << 20)
        .unwrap();
    assert_eq!(
        reasons(&lab, "{pdf: it}"),
        ["it: it is not a readable pdf: it is over the limit of 100 MiB"]
    );
}
