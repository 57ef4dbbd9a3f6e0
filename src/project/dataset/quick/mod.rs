//! `quick`, mmbt's own data set: 1,000 items generated from a seed.
//!
//! The rows of a seed must never change, or an upgrade would ask every model again. Any edit to a
//! wording, a word list or the order of the draws changes them, and a test holds their digest.

mod arithmetic;
mod calls;
mod item;
mod json;
mod kind;
mod random;
mod recall;
#[cfg(test)]
mod tests;
mod tools;
mod words;

use std::collections::HashSet;

use serde_json::Value;

use item::Item;
use random::Random;

/// Makes an item from its number, which sets how hard it is, so every seed has the same mix.
type Generator = fn(&mut Random, usize) -> Item;

const GROUPS: [(&str, usize, Generator); 10] = [
    ("tools-single", 120, calls::single),
    ("tools-parallel", 120, calls::parallel),
    ("tools-nested", 100, calls::nested),
    ("tools-unicode", 100, calls::unicode),
    ("tools-none", 80, calls::none),
    ("json", 150, json::item),
    ("arithmetic", 150, arithmetic::item),
    ("recall-start", 60, recall::start),
    ("recall-middle", 60, recall::middle),
    ("recall-end", 60, recall::end),
];

/// The rows of a seed, each with `id`, `group`, `prompt`, `tools`, `scorer` and `answer`.
pub fn rows(seed: u64) -> Vec<Value> {
    let mut rows = Vec::new();
    let mut prompts = HashSet::new();
    for (group, count, generate) in GROUPS {
        for number in 1..=count {
            let id = format!("{group}-{number:03}");
            let mut random = Random::new(seed, &id);
            let mut item = generate(&mut random, number);
            while !prompts.insert(item.prompt.clone()) {
                item = generate(&mut random, number);
            }
            rows.push(item.into_row(id, group));
        }
    }
    rows
}
