//! Items that ask for one fact from a list of similar facts.

use super::item::Item;
use super::random::Random;
use super::words::{ANIMALS, CITIES, COLOURS, FIRST_NAMES, LAST_NAMES};

/// Facts in a text. Most texts are short, for CPUs, and the longest fits 4,096 tokens of context.
const LENGTHS: [usize; 10] = [10, 10, 15, 15, 20, 30, 40, 60, 90, 130];

/// What a subject is, the two halves of its name, and three things to know about it. No name has
/// a digit, so the only number in a right reply is the answer.
#[rustfmt::skip]
const TOPICS: [(&str, &str, &str, [&str; 3]); 5] = [
    ("", FIRST_NAMES, LAST_NAMES, ["locker code", "badge number", "phone extension"]),
    ("Dr ", FIRST_NAMES, LAST_NAMES, ["pager number", "licence number", "parking permit"]),
    ("the ship ", COLOURS, ANIMALS, ["hull number", "radio code", "cargo number"]),
    ("the server ", COLOURS, ANIMALS, ["asset tag", "serial number", "unlock code"]),
    ("the ", CITIES, "depot|office|factory|clinic|hotel|garage|school|museum",
        ["gate code", "account number", "meter reading"]),
];

pub fn start(random: &mut Random, number: usize) -> Item {
    item(random, number, 0)
}

pub fn middle(random: &mut Random, number: usize) -> Item {
    item(random, number, 2)
}

pub fn end(random: &mut Random, number: usize) -> Item {
    item(random, number, 4)
}

/// The wanted fact lies in the given fifth of the text, counted from 0.
fn item(random: &mut Random, number: usize, fifth: usize) -> Item {
    let length = LENGTHS[number % LENGTHS.len()];
    let position = random.between(length * fifth / 5, length * (fifth + 1) / 5 - 1);
    let facts = facts(random, length);

    let lowest = random.pick(&[1000, 10_000, 100_000]);
    let answer = random.between(lowest, lowest * 10 - 1);
    let mut text = String::from("Read these records. A question follows them.\n\n");
    for (index, (subject, property)) in facts.iter().enumerate() {
        let mut value = answer;
        while index != position && value == answer {
            value = random.between(lowest, lowest * 10 - 1);
        }
        text += &match random.between(0, 2) {
            0 => format!("The {property} of {subject} is {value}.\n"),
            1 => format!("For {subject}, the {property} is {value}.\n"),
            _ => format!("We have {value} as the {property} of {subject}.\n"),
        };
    }

    let (subject, property) = &facts[position];
    text += &format!("\nWhat is the {property} of {subject}? Reply with the number only.");
    Item::number(text, answer)
}

/// Distinct pairs of a subject and a property, from so few words that many differ in only one.
fn facts(random: &mut Random, length: usize) -> Vec<(String, &'static str)> {
    let (prefix, firsts, seconds, properties) = random.pick(&TOPICS);
    let word_count = (length / properties.len()).isqrt() + 1;
    let seconds: Vec<_> = (0..word_count).map(|_| random.new_word(seconds)).collect();

    let mut facts = Vec::new();
    for _ in 0..word_count {
        let first = random.new_word(firsts);
        for second in &seconds {
            for property in properties {
                facts.push((format!("{prefix}{first} {second}"), property));
            }
        }
    }

    random.shuffle(&mut facts);
    facts.truncate(length);
    facts
}
