//! Finds the numbers in a text.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::quantity::Quantity;
use super::value::Value;
use super::words;
use crate::scorers::pattern;
use crate::scorers::plain::{near_end, near_start, word_count};

/// More digits than this come from a model that repeats itself.
const LONGEST_NUMERAL: usize = 1000;

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

static NUMERAL: LazyLock<Regex> = pattern!(
    r"(?x-u) ^ (?:
      (?: (?<whole>[0-9]+) \  (?:and\ )? )?
      (?<numerator>[0-9]+) \ ?/\ ? (?<denominator>[0-9]+) (?<uneven> [.,/][0-9]+ )?
    | (?<decimal> [0-9]{1,3} (?: \ [0-9]{3} )+ (?: [.,][0-9]+ )? \b | \.?[0-9]+ (?: [.,][0-9]+ )* )
      (?: [eE] (?<exponent> [-+]?[0-9]+ )
        | \ ? (?: [x*] | (?u:[×·]) ) \ ? 10\^ \(? (?<power> [-+]?[0-9]+ ) \)? )? )"
);

static GROUPED: LazyLock<Regex> =
    pattern!(r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:(?:[, .][0-9]{3})+|(?:,[0-9]{2})+,[0-9]{3}))$");

/// "One" is mostly a pronoun. These words before it make it a number.
static COUNTS_ONE: LazyLock<Regex> = pattern!(
    r"(?i-u)(?:\b(?:is|are|was|be|ha[sd]|have|only|just|exactly|needs?|takes?|or)|[=:])[ *]+$"
);

#[derive(Debug)]
pub struct Token {
    /// `None` for a part of something that is no number, such as `2π`, `10:30` or `1.2.3`.
    pub quantity: Option<Quantity>,
    pub range: Range<usize>,
}

/// The numbers in text of plain notation, in order.
pub fn tokens(text: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut resume = 0;
    for (start, character) in text.char_indices() {
        let before = &text[..start];
        if start < resume || !(character.is_ascii_alphanumeric() || character == '.') {
            continue;
        }
        let Some((value, length)) = number_at(before, &text[start..]) else {
            continue;
        };

        resume = start + length;
        if !is_in_name(before) {
            let previous_end = tokens.last().map(|token| token.range.end);
            let token = with_affixes(text, start..resume, value, previous_end);
            resume = token.range.end;
            tokens.push(token);
        }
    }
    tokens
}

/// The number that opens `rest`, and its length.
fn number_at(before: &str, rest: &str) -> Option<(Option<Value>, usize)> {
    if !rest.starts_with(|first: char| first.is_ascii_alphabetic()) {
        if rest.starts_with('.')
            && before.ends_with(|last: char| last.is_alphabetic() || last == '.')
        {
            return None;
        }
        let numeral = NUMERAL.captures(rest)?;
        return Some((numeral_value(&numeral), numeral.get_match().end()));
    }

    if before.ends_with(char::is_alphanumeric) {
        return None;
    }
    let (value, length) = words::leading(rest)?;
    let is_pronoun = rest[..length].eq_ignore_ascii_case("one")
        && !COUNTS_ONE.is_match(near_end(before))
        && word_count(near_end(before)) + word_count(near_start(rest)) > 2;
    if is_pronoun {
        return None;
    }
    Some((Some(value), length))
}

fn numeral_value(numeral: &Captures) -> Option<Value> {
    if numeral.get_match().len() > LONGEST_NUMERAL {
        return None;
    }
    if let Some(digits) = numeral.name("decimal") {
        let power = numeral.name("exponent").or(numeral.name("power"));
        let power = power.map_or("0", |power| power.as_str()).parse().ok()?;
        return Some(decimal(digits.as_str())?.scaled(power));
    }
    if numeral.name("uneven").is_some() {
        return None;
    }

    let integer = |name| {
        numeral
            .name(name)
            .map_or("0", |part| part.as_str())
            .parse::<u64>()
            .ok()
    };
    let denominator = integer("denominator")?;
    let numerator = integer("whole")?
        .checked_mul(denominator)?
        .checked_add(integer("numerator")?)?;
    Value::fraction(numerator, denominator)
}

/// Reads `1,234.5`, `1 234,5` and `3,5`. In `1,234` the comma separates thousands.
fn decimal(digits: &str) -> Option<Value> {
    let Some(last) = digits.rfind(['.', ',']) else {
        return Some(Value::decimal(digits, ""));
    };
    let whole = &digits[..last];
    let separator = &digits[last..=last];

    let repeats = whole.contains(separator);
    if repeats || separator == "," && !whole.contains('.') && GROUPED.is_match(digits) {
        return if GROUPED.is_match(digits) {
            Some(Value::decimal(digits, ""))
        } else {
            None
        };
    }
    if !GROUPED.is_match(whole) {
        return None;
    }
    Some(Value::decimal(whole, &digits[last + 1..]))
}

/// The digits of `H2O`, `GPT-4`, `x_1` and `cm^2` belong to a name.
fn is_in_name(before: &str) -> bool {
    let is_code = ["USD", "EUR", "GBP", "Rs"]
        .iter()
        .any(|code| before.ends_with(code));
    let is_letter = |last: char| last.is_ascii_alphabetic();
    let is_joined = before
        .strip_suffix('_')
        .is_some_and(|rest| rest.ends_with(is_letter))
        || before
            .strip_suffix('-')
            .is_some_and(|rest| rest.ends_with(char::is_uppercase));
    let is_exponent = before.ends_with('^') || before.ends_with("^-");
    let is_times = before
        .strip_suffix('x')
        .is_some_and(|rest| rest.ends_with(char::is_numeric));
    before.ends_with(is_letter) && !is_code && !is_times || is_joined || is_exponent
}

/// Adds the sign before a number, and the scale, percent sign or unit after it.
fn with_affixes(
    text: &str,
    mut range: Range<usize>,
    mut value: Option<Value>,
    previous_end: Option<usize>,
) -> Token {
    let before = &text[..range.start];
    let is_money = before.ends_with(CURRENCIES);
    if let Some(start) = sign_start(before, previous_end) {
        range.start = start;
        value = value.map(Value::negated);
    }
    while let Some((power, length)) = scale(&text[range.end..], is_money) {
        range.end += length;
        value = value.map(|value| value.scaled(power));
    }

    let after = &text[range.end..];
    let suffix = after.trim_start_matches([' ', '*', '$']);
    let mut unit = first_word(suffix)
        .trim_end_matches('s')
        .to_ascii_lowercase();
    let is_percent = suffix.starts_with('%') || unit == "percent" || suffix.starts_with("per cent");
    if before.ends_with('$') {
        unit = "dollar".to_owned();
    }
    if after.starts_with('%') {
        range.end += 1;
    }

    if is_in_expression(before, after) {
        value = None;
    }
    let quantity = value.map(|value| Quantity {
        value,
        is_percent,
        unit,
    });
    Token { quantity, range }
}

/// Where the minus sign is. After another number, a minus subtracts.
fn sign_start(before: &str, previous_end: Option<usize>) -> Option<usize> {
    let unpriced = before.strip_suffix(CURRENCIES).unwrap_or(before);
    let signs = ["-", "negative ", "Negative ", "minus ", "Minus "];
    let rest = signs.iter().find_map(|sign| unpriced.strip_suffix(sign))?;

    let follows_number = previous_end.is_some_and(|end| end >= rest.trim_end_matches(' ').len());
    if follows_number || rest.ends_with(|last: char| last.is_ascii_alphanumeric() || last == ')') {
        return None;
    }
    Some(rest.len())
}

/// The power of ten that opens the text, and its length. `5M` may be molar; `$5M` is not.
fn scale(after: &str, is_money: bool) -> Option<(i32, usize)> {
    let word = first_word(after);
    match word {
        "k" => return Some((3, 1)),
        "K" if is_money => return Some((3, 1)),
        "M" | "m" if is_money => return Some((6, 1)),
        "B" | "bn" if is_money => return Some((9, word.len())),
        _ => {}
    }
    let spaced = after.trim_start_matches([' ', '*']);
    let word = first_word(spaced);
    Some((
        words::power(word)? as i32,
        after.len() - spaced.len() + word.len(),
    ))
}

fn first_word(text: &str) -> &str {
    text.split(|next: char| !next.is_ascii_alphabetic())
        .next()
        .unwrap_or("")
}

fn last_word(text: &str) -> &str {
    text.rsplit(|last: char| !last.is_ascii_alphabetic())
        .next()
        .unwrap_or("")
}

fn is_in_expression(before: &str, after: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    let is_time = after
        .strip_prefix(':')
        .is_some_and(|rest| rest.starts_with(is_digit))
        || before
            .strip_suffix(':')
            .is_some_and(|rest| rest.ends_with(is_digit));
    let lead = before.trim_end_matches([' ', '(', '$']);

    is_time
        || lead.ends_with(['√', '±', '÷', '×'])
        || lead.ends_with("sqrt")
        || lead
            .strip_suffix('+')
            .is_some_and(|rest| rest.trim_end().ends_with(char::is_alphabetic))
        || after
            .strip_prefix(['-', '/', '*'])
            .is_some_and(|rest| is_variable(first_word(rest)))
        || before
            .strip_suffix(['-', '/', '*'])
            .is_some_and(|rest| is_variable(last_word(rest)))
        || after
            .trim_start_matches(' ')
            .starts_with(['^', 'π', '√', '+', '±', '÷', '×'])
        || is_variable(first_word(after))
}

fn is_variable(word: &str) -> bool {
    matches!(word, "x" | "y" | "n" | "i" | "pi")
}
