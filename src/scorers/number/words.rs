//! Numbers in English words.

use super::value::Value;

const SMALL: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];

const TENS: [&str; 8] = [
    "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety",
];

const PARTS: [(&str, u64); 8] = [
    ("half", 2),
    ("third", 3),
    ("quarter", 4),
    ("fourth", 4),
    ("fifth", 5),
    ("sixth", 6),
    ("eighth", 8),
    ("tenth", 10),
];

/// No number that is read here has more words.
const MOST_WORDS: usize = 24;

/// The power of ten that a word such as "million" stands for.
pub fn power(word: &str) -> Option<u32> {
    let powers = [
        ("hundred", 2),
        ("thousand", 3),
        ("million", 6),
        ("billion", 9),
        ("trillion", 12),
    ];
    powers
        .iter()
        .find(|pair| word.eq_ignore_ascii_case(pair.0))
        .map(|pair| pair.1)
}

fn below_hundred(word: &str) -> Option<u64> {
    let small = SMALL.iter().zip(0..);
    let tens = TENS.iter().zip((20..).step_by(10));
    small
        .chain(tens)
        .find(|pair| word.eq_ignore_ascii_case(pair.0))
        .map(|pair| pair.1)
}

/// The number that opens the text, and its length in bytes.
pub fn leading(text: &str) -> Option<(Value, usize)> {
    let opening = text.split(|next: char| !next.is_alphabetic()).next()?;
    if below_hundred(opening).is_none() && !opening.eq_ignore_ascii_case("a") {
        return None;
    }

    let words = split(text);
    let (whole, count) = integer(&words)?;
    let rest: Vec<_> = words[count..].iter().map(|word| word.0).collect();
    let (value, more) = with_fraction(whole, &rest)?;
    Some((value, words[count + more - 1].1))
}

/// The words that spaces and hyphens join, each with the offset of its end.
fn split(text: &str) -> Vec<(&str, usize)> {
    let mut words = Vec::new();
    let mut start = 0;
    while words.len() < MOST_WORDS {
        let rest = &text[start..];
        let length = rest
            .find(|next: char| !next.is_alphabetic())
            .unwrap_or(rest.len());
        words.push((&rest[..length], start + length));
        if length == 0 || !rest[length..].starts_with([' ', '-']) {
            break;
        }
        start += length + 1;
    }
    words
}

/// The integer that opens the words, and how many of them it takes.
fn integer(words: &[(&str, usize)]) -> Option<(u64, usize)> {
    let mut total = 0_u64;
    let mut group = 0_u64;
    let mut count = 0;
    // After "twenty" only a digit may follow, and after "two" none: "two three" is two numbers.
    let mut room = 100;

    for (index, (word, _)) in words.iter().enumerate() {
        if index == 0 && word.eq_ignore_ascii_case("a") {
            group = 1;
            room = 0;
            continue;
        }
        if *word == "and" && room == 100 {
            continue;
        }

        if let Some(number) = below_hundred(word).filter(|number| *number < room) {
            group = group.checked_add(number)?;
            room = if number >= 20 { 10 } else { 0 };
        } else if let Some(power) = power(word) {
            group = group.checked_mul(10_u64.pow(power))?;
            if power > 2 {
                total = total.checked_add(std::mem::take(&mut group))?;
            }
            room = 100;
        } else {
            break;
        }
        count = index + 1;
    }

    if count == 0 {
        return None;
    }
    Some((total.checked_add(group)?, count))
}

/// The value with the words of a fraction that follow it, and how many those are.
fn with_fraction(whole: u64, rest: &[&str]) -> Option<(Value, usize)> {
    if let ["and", "a", "half", ..] = rest {
        return Some((
            Value::fraction(whole.checked_mul(2)?.checked_add(1)?, 2)?,
            3,
        ));
    }
    if let ["point", digits @ ..] = rest {
        let digits = digits
            .iter()
            .map_while(|word| below_hundred(word).filter(|digit| *digit < 10));
        let decimals: String = digits.map(|digit| digit.to_string()).collect();
        if !decimals.is_empty() {
            return Some((
                Value::decimal(&whole.to_string(), &decimals),
                1 + decimals.len(),
            ));
        }
    }

    let next = rest.first().map_or("", |word| word.trim_end_matches('s'));
    match PARTS.iter().find(|part| part.0 == next && whole < part.1) {
        Some((_, parts)) => Some((Value::fraction(whole, *parts)?, 1)),
        None => Some((Value::fraction(whole, 1)?, 0)),
    }
}
