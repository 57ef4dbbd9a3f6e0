//! Parts a quantity from its unit, its currency or its base.

use std::sync::LazyLock;

use regex::Regex;

use super::expression;
use super::notation::{self, TEXT_MARK};
use crate::scorers::pattern;

/// Words at the end, with the powers that a unit can have: `cm^2`, `miles per hour`.
static TRAILING_WORDS: LazyLock<Regex> =
    pattern!(r#"["A-Za-z](?:["A-Za-z ./'()]|[a-z]-[a-z]|\^[23]|\^\{-?[123]\})*$"#);
static WORD: LazyLock<Regex> = pattern!(r#""?\(?[A-Za-z][A-Za-z.]*|""#);
static BASE: LazyLock<Regex> =
    pattern!(r"^\(?([0-9][0-9A-F.]*)\)? *(?:_ *\{? *([0-9]+|[a-z]+) *\}?|\(?base ([0-9]+)\)?)$");
static ORDINAL: LazyLock<Regex> = pattern!(r"^([0-9]+)[ ^{]*(?:st|nd|rd|th)[ }]*$");

/// The spellings of each unit, without a plural's `s`. An answer in another unit is wrong.
const UNITS: &[&str] = &[
    "mm millimeter millimetre",
    "cm centimeter centimetre",
    "m meter metre",
    "km kilometer kilometre kph",
    "in inch inches",
    "ft foot feet",
    "yd yard",
    "mi mile mph",
    "g gram",
    "kg kilogram",
    "lb pound",
    "oz ounce",
    "ml milliliter millilitre",
    "l liter litre",
    "gal gallon",
    "s second",
    "min minute",
    "h hr hour",
    "day",
    "week",
    "month",
    "yr year",
    "dollar usd euro",
    "cent",
    "percent",
    "deg degree",
    "rad radian",
    "am",
    "pm",
    "north",
    "south",
    "east",
    "west",
];

const MULTIPLIERS: &[(&str, u8)] = &[
    ("hundred", 2),
    ("thousand", 3),
    ("million", 6),
    ("billion", 9),
    ("trillion", 12),
];

/// After a number, these change its meaning, so they are no units.
const QUALIFIERS: &[&str] = &[
    "not",
    "than",
    "least",
    "most",
    "factorial",
    "dozen",
    "half",
    "halves",
    "thirds",
    "fourths",
    "fifths",
    "tenths",
    "hundredths",
    "wrong",
    "incorrect",
];

const NUMBER_WORDS: &[&str] = &[
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// An entry of `UNITS`.
    Measure(&'static str),
    Base(usize),
}

/// Whether a word in lower case is a unit, or another word that belongs to the number before it.
pub fn is_known(word: &str) -> bool {
    unit(word).is_some()
        || MULTIPLIERS.iter().any(|(name, _)| *name == word)
        || ["squared", "cubed", "factorial", "dozen"].contains(&word)
}

/// The quantity alone, and its unit if that is a known one.
pub fn split(text: &str) -> (String, Option<Unit>) {
    let bare = notation::without_text_marks(text);
    if let Some(number) = number_word(&bare) {
        return (number.to_string(), None);
    }
    if let Some(ordinal) = ORDINAL.captures(&bare) {
        return (ordinal[1].into(), None);
    }
    if let Some(found) = BASE.captures(&bare)
        && let Some(base) = found.get(2).or(found.get(3))
        && let Some(base) = base.as_str().parse().ok().or(number_word(base.as_str()))
    {
        return (found[1].into(), Some(Unit::Base(base)));
    }

    let (quantity, words) = text.split_at(start_of_unit(text).unwrap_or(text.len()));
    let mut quantity = notation::without_text_marks(quantity);
    let mut found = None;
    for (sign, name) in [("¤", "dollar"), ("%", "percent"), ("¢", "cent")] {
        if quantity.contains(sign) {
            quantity = quantity.replace(sign, "");
            found = unit(name);
        }
    }
    if quantity.contains('°') {
        found = unit("degree");
    }

    for word in words_of(words) {
        if let Some((_, zeros)) = MULTIPLIERS.iter().find(|(name, _)| *name == word) {
            quantity = format!("{quantity}*10^{zeros}");
        }
        found = found.or(unit(&word));
    }
    (quantity.trim().into(), found)
}

fn number_word(text: &str) -> Option<usize> {
    NUMBER_WORDS
        .iter()
        .position(|word| word.eq_ignore_ascii_case(text))
}

fn unit(word: &str) -> Option<Unit> {
    let word = word.replace('.', "");
    let singular = word
        .strip_suffix('s')
        .filter(|singular| singular.len() > 1)
        .unwrap_or(&word);
    let is_spelling = |spelling| spelling == word || spelling == singular;
    let entry = UNITS
        .iter()
        .find(|entry| entry.split(' ').any(is_spelling))?;
    Some(Unit::Measure(entry))
}

fn words_of(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for word in WORD.find_iter(text) {
        words.push(
            word.as_str()
                .trim_start_matches([TEXT_MARK, '('])
                .to_lowercase(),
        );
    }
    words
}

/// Where the words after a quantity start. Letters that may be variables are left with it.
fn start_of_unit(text: &str) -> Option<usize> {
    let trailing = TRAILING_WORDS.find(text)?;
    if !text[..trailing.start()].contains(|c: char| c.is_ascii_digit() || c == 'π') {
        return None;
    }

    for word in WORD.find_iter(trailing.as_str()) {
        let start = trailing.start() + word.start();
        let (before, after) = text.split_at(start);
        if !opens_unit(before, word.as_str()) {
            continue;
        }

        let words = words_of(after);
        let is_power = words.len() == 1 && ["squared", "cubed"].contains(&words[0].as_str());
        if is_power || words.iter().any(|word| QUALIFIERS.contains(&word.as_str())) {
            return None;
        }
        return Some(start);
    }
    None
}

fn opens_unit(before: &str, word: &str) -> bool {
    let letters = word.trim_start_matches([TEXT_MARK, '(']).to_lowercase();
    let follows_operator = before
        .trim_end()
        .ends_with(['+', '-', '*', '/', '^', '\\', '{']);
    if follows_operator || expression::is_name(&letters) {
        return false;
    }
    if word.starts_with(TEXT_MARK) || before.trim_end().ends_with('°') {
        return true;
    }

    if letters.len() == 1 {
        return word == "m" && before.ends_with(' ') && before.trim().parse::<f64>().is_ok();
    }
    let is_word = before.ends_with(' ') && (letters.len() > 3 || letters.starts_with("sq"));
    is_word || unit(&letters).is_some()
}
