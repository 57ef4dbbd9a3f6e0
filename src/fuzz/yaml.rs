//! The layer between the YAML parser and typed settings.

use super::*;
use crate::base::Result;
use crate::base::error::Class;
use crate::base::yaml::{self, Document};
use crate::plan::lock::Lock;
use crate::plan::pipeline::Pipeline;
use std::collections::BTreeMap;

const PIPELINE: &str = "\
x-base: &base {n: 3, cohorts: [1, 3]}
title: |
  Two
  lines
model: {hf: org/repo, file: 'a b.gguf'}
serve:
  engine: llama.cpp
  context: 32_768
  args: [--top-p, 0.50, \"on\"]
  replicas:
    - gpus: [0]
sampling: {temperature: 0.6, extra: {deep: [1, null, {a: true}]}}
sandbox: {docker: image}
suites:
  one: {<<: *base, n: 4}
  two: *base
production: {stop: a, start: b, checks: [{run: c}]}
";

const WORDS: &str = "\n|\n  |\t|: |- |? |[|]|{|}|,|\"|'|#|&a |*a|*base|<<: |!|!!str |!!int |\
    !!null |---\n|...\n|%YAML 1.2\n|~|.inf|1e999|-1|0x|\u{a0}|\u{85}|\u{2028}|\u{feff}|\\0";

fn read<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    Document::from_text(text.to_owned(), "file.yaml")?.parse()
}

fn value(random: &mut Rng, depth: u8) -> Json {
    match random.u8(..if depth < 3 { 7 } else { 4 }) {
        0 => pick(
            random,
            json!([
                null,
                true,
                u64::MAX,
                i64::MIN,
                0.1,
                1e300,
                "1e3",
                "007",
                "no",
                "~"
            ])
            .as_array()
            .unwrap(),
        ),
        1 => random.i32(..).into(),
        2 | 3 => text(random, 6).into(),
        4 => (0..random.usize(..4))
            .map(|_| value(random, depth + 1))
            .collect(),
        _ => (0..random.usize(..4))
            .map(|_| (text(random, 3), value(random, depth + 1)))
            .collect(),
    }
}

#[test]
fn what_is_written_is_read_back() {
    for_each_seed(500, |random| {
        let written = json!({"top": value(random, 0)});
        let text = yaml::to_string(&written).unwrap();
        assert_eq!(read::<Json>(&text).unwrap(), written, "{text}");
    });
}

#[test]
fn a_scalar_keeps_its_spelling_through_aliases_and_merges() {
    for_each_seed(300, |random| {
        let pieces = ["0", "1", "9", ".", "e", "_", "x", "+", "true", "No"];
        let typed: String = (0..random.usize(1..5))
            .map(|_| pick(random, &pieces))
            .collect();
        let text = format!(
            "a: &map {{own: &one {typed}, replaced: old}}\nb: {{replaced: *one, <<: *map}}\n"
        );
        let maps: BTreeMap<String, BTreeMap<String, String>> = read(&text).unwrap();
        assert_eq!(json!(maps["b"]), json!({"own": typed, "replaced": typed}));
    });
}

#[test]
fn a_spoilt_file_is_read_or_refused_by_name() {
    let lock = yaml::to_string(&Lock::default()).unwrap();
    let words = Vec::from_iter(WORDS.split('|'));
    assert!(read::<Pipeline>(PIPELINE).is_ok() && read::<Lock>(&lock).is_ok());
    for_each_seed(500, |random| {
        let pipeline =
            String::from_utf8_lossy(&spoil(random, PIPELINE.as_bytes(), &words)).into_owned();
        let lock = String::from_utf8_lossy(&spoil(random, lock.as_bytes(), &words)).into_owned();
        for error in [read::<Pipeline>(&pipeline).err(), read::<Lock>(&lock).err()]
            .into_iter()
            .flatten()
        {
            assert!(
                error.class == Class::BadInput && error.message.starts_with("file.yaml:"),
                "{error}"
            );
        }
    });
}
