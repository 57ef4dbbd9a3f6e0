//! Seeded fuzzers for the parsers. Each makes a sound input whose meaning it knows, and then spoils
//! it.
//!
//! `MMBT_FUZZ_SEEDS` sets how many seeds each test tries, and `MMBT_FIRST_SEED` where it starts.

mod archives;
mod ledger;
mod seals;
mod streams;
mod tables;
mod yaml;

use fastrand::Rng;
use serde_json::{Value as Json, json};

fn for_each_seed(usual_count: u64, test: impl Fn(&mut Rng) + std::panic::RefUnwindSafe) {
    let setting = |name| {
        std::env::var(name)
            .ok()
            .map(|number| number.parse::<u64>().unwrap())
    };
    let first = setting("MMBT_FIRST_SEED").unwrap_or(0);
    for seed in first..first + setting("MMBT_FUZZ_SEEDS").unwrap_or(usual_count) {
        let held = std::panic::catch_unwind(|| test(&mut Rng::with_seed(seed))).is_ok();
        assert!(
            held,
            "seed {seed} failed; repeat it with MMBT_FIRST_SEED={seed} MMBT_FUZZ_SEEDS=1"
        );
    }
}

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

/// Up to `most` pieces, many of which mean something to one parser or another.
fn text(random: &mut Rng, most: usize) -> String {
    const PIECES: &str = "a|b|word|7|0.5| |\n|\t|\"|'|\\|,|;|:|: |#|-|{|}|[|]|*|&|/|\
                          ..|\u{e9}|\u{1f600}|\u{2028}|data: |[DONE]|null";
    let pieces: Vec<_> = PIECES.split('|').collect();
    (0..random.usize(..=most))
        .map(|_| pick(random, &pieces))
        .collect()
}

/// A few flips, cuts, copies and insertions of `words`.
fn spoil(random: &mut Rng, sound: &[u8], words: &[&str]) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    for _ in 0..random.usize(1..=3) {
        let start = random.usize(..=bytes.len());
        let to = random.usize(..=bytes.len());
        let longest = pick(random, &[1, 8, 300]);
        let end = bytes.len().min(start + random.usize(1..=longest));
        match random.u8(..8) {
            0 => bytes.truncate(start),
            1 => drop(bytes.drain(start..end)),
            2 => drop(bytes.splice(to..to, bytes[start..end].to_vec())),
            3 => {
                if let Some(byte) = bytes[start..end].first_mut() {
                    *byte ^= 1 << random.u8(..8);
                }
            }
            4 => bytes[start..end].fill_with(|| random.u8(..)),
            5 => drop(bytes.splice(start..end, pick(random, words).bytes())),
            _ => drop(bytes.splice(to..to, pick(random, words).bytes())),
        }
    }
    bytes
}

/// Drops one value somewhere in a document, or gives it another type or an extreme size.
fn spoil_json(random: &mut Rng, value: &mut Json) {
    match value {
        Json::Object(fields) if !fields.is_empty() && random.u8(..8) > 0 => {
            let name = fields
                .keys()
                .nth(random.usize(..fields.len()))
                .unwrap()
                .clone();
            if random.u8(..6) == 0 {
                fields.remove(&name);
            } else {
                spoil_json(random, &mut fields[&name]);
            }
        }
        Json::Array(items) if !items.is_empty() && random.u8(..8) > 0 => {
            let index = random.usize(..items.len());
            spoil_json(random, &mut items[index]);
        }
        _ => {
            let odd = json!([
                null,
                true,
                0,
                -1,
                u64::MAX,
                1e308,
                "",
                "../..",
                [],
                {},
                [value],
                text(random, 6)
            ]);
            *value = pick(random, odd.as_array().unwrap());
        }
    }
}

fn split<'a>(random: &mut Rng, mut bytes: &'a [u8]) -> Vec<&'a [u8]> {
    let mut pieces = Vec::new();
    let longest = pick(random, &[1, 5, 200]);
    while !bytes.is_empty() {
        let (piece, rest) = bytes.split_at(random.usize(1..=longest.min(bytes.len())));
        pieces.push(piece);
        bytes = rest;
    }
    pieces
}
