//! Decides whether two answers are the same.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::answer::{Answer, Quantity};
use super::expression::Expression;
use super::form;
use super::value::Value;
use crate::scorers::pattern;

/// Where variables are tried, in hundredths. They are positive, so that ln x² is 2 ln x.
const POINTS: [i64; 3] = [43, 127, 291];
/// These tell |x| from x.
const FAR_POINTS: [i64; 3] = [-71, -1900, 1700];
/// A longer decimal can be within rounding error of an irrational number that it only approaches.
const LONGEST_DECIMAL: usize = 9;
/// As a share of the value. Two numbers that are further apart are two answers.
const LARGEST_ROUNDING: f64 = 0.1;

/// What can be the name of a result: `x`, `a_n`, `AB`, `f(2)`, `(x, y)`.
static NAME: LazyLock<Regex> = pattern!(
    r"^(?:[^-+*/^0-9(_]+(?:_\{?[0-9a-z]+\}?)?(?:\^\{-1\})? *(?:\([^()]*\))?|\([^0-9]*\))$"
);
static NEEDLESS_BRACES: LazyLock<Regex> = pattern!(r"\{(.)\}");
static SPACED_DIGITS: LazyLock<Regex> = pattern!("([0-9]) ([0-9])");

/// From worst to best, so that `min` means "and", and `max` means "or".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Different,
    /// The right answer is one among others.
    Several,
    Unsimplified,
    Same,
}

impl Verdict {
    fn same_if(is_same: bool) -> Self {
        if is_same { Self::Same } else { Self::Different }
    }
}

pub fn answers(given: &Answer, key: &Answer) -> Verdict {
    use Answer::{Approximation, Equation, List, Matrix, Tuple, Union};

    match (given, key) {
        (Approximation(sides), _) => approximation(sides, key),
        (_, Approximation(sides)) => best(sides.iter().map(|side| answers(given, side))),

        (List(given) | Union(given), Union(key)) | (List(given), List(key)) => sets(given, key),
        (List(given), Tuple(['(', ')'], key)) if names_each_coordinate(given) => tuples(given, key),
        (List(given), _) => repetitions(given, key),
        (_, List(key)) => sets(std::slice::from_ref(given), key),

        (Equation(left, right), Equation(key_left, key_right)) => {
            equations((left, right), (key_left, key_right))
        }
        (Equation(left, right), _) if states_result(left) || is_identity(left, right) => {
            answers(right, key)
        }
        (_, Equation(left, right)) if NAME.is_match(&left.text) => answers(given, right),

        (Tuple(brackets, given), Tuple(key_brackets, key)) if brackets == key_brackets => {
            tuples(given, key)
        }
        (Matrix(given), Matrix(key)) if !is_vector(given) && given.len() == key.len() => {
            worst(given.iter().zip(key).map(|(given, key)| tuples(given, key)))
        }
        (Matrix(_), Matrix(_) | Tuple(..)) | (Tuple(..), Matrix(_)) => vectors(given, key),

        (Answer::Quantity(given), Answer::Quantity(key)) => quantities(given, key),
        _ => Verdict::Different,
    }
}

/// Whether the equation only rewrites its left side, as `(x+1)^2 = x^2+2x+1` does.
fn is_identity(left: &Quantity, right: &Answer) -> bool {
    matches!(right, Answer::Quantity(right) if quantities(left, right) >= Verdict::Unsimplified)
}

fn best(verdicts: impl Iterator<Item = Verdict>) -> Verdict {
    verdicts.max().unwrap_or(Verdict::Different)
}

fn worst(verdicts: impl Iterator<Item = Verdict>) -> Verdict {
    verdicts.min().unwrap_or(Verdict::Same)
}

/// In `1/3 ≈ 0.33`, the rounded side counts only for a key that may itself be rounded.
fn approximation(sides: &[Answer], key: &Answer) -> Verdict {
    let [first, .., rounded] = sides else {
        return Verdict::Different;
    };
    let exact = match first {
        Answer::Equation(_, right) => right.expression(),
        _ => first.expression(),
    };

    let mut may_round = true;
    if let Some(exact) = exact.filter(|exact| exact.is_constant()) {
        may_round = key.expression().is_some_and(|key| {
            let error = (exact.value(0) + -key.value(0)).magnitude();
            form::is_numeral(key) && error < LARGEST_ROUNDING * key.value(0).magnitude()
        });
    }
    if !may_round {
        return answers(first, key);
    }
    answers(first, key).max(answers(rounded, key))
}

fn sets(given: &[Answer], key: &[Answer]) -> Verdict {
    if given.len() < key.len() {
        return Verdict::Different;
    }

    let mut best_for_key = vec![Verdict::Different; key.len()];
    for item in given {
        let mut is_in_key = false;
        for (wanted, best) in key.iter().zip(&mut best_for_key) {
            let verdict = answers(item, wanted);
            is_in_key |= verdict >= Verdict::Unsimplified;
            *best = verdict.max(*best);
        }
        if !is_in_key {
            return Verdict::Different;
        }
    }
    worst(best_for_key.into_iter())
}

/// Several answers for one key are right only if each is a way to write it.
fn repetitions(given: &[Answer], key: &Answer) -> Verdict {
    let verdicts: Vec<Verdict> = given.iter().map(|item| answers(item, key)).collect();
    let best = best(verdicts.iter().copied());
    if verdicts
        .iter()
        .any(|verdict| *verdict < Verdict::Unsimplified)
    {
        return best.min(Verdict::Several);
    }
    best
}

/// Whether a list is like `x = 1, y = 2`.
fn names_each_coordinate(items: &[Answer]) -> bool {
    let mut names = BTreeSet::new();
    for item in items {
        if let Answer::Equation(name, _) = item {
            names.insert(&name.text);
        }
    }
    items.len() > 1 && names.len() == items.len()
}

fn tuples(given: &[Answer], key: &[Answer]) -> Verdict {
    if given.len() != key.len() {
        return Verdict::Different;
    }
    worst(
        given
            .iter()
            .zip(key)
            .map(|(given, key)| answers(given, key)),
    )
}

fn is_vector(rows: &[Vec<Answer>]) -> bool {
    rows.len() == 1 || rows.iter().all(|row| row.len() == 1)
}

/// A vector may be written as a column, a row or a tuple.
fn vectors(given: &Answer, key: &Answer) -> Verdict {
    match (components(given), components(key)) {
        (Some(given), Some(key)) if given.len() == key.len() => worst(
            given
                .iter()
                .zip(key)
                .map(|(given, key)| answers(given, key)),
        ),
        _ => Verdict::Different,
    }
}

fn components(vector: &Answer) -> Option<Vec<&Answer>> {
    match vector {
        Answer::Matrix(rows) if is_vector(rows) => Some(rows.iter().flatten().collect()),
        Answer::Tuple(['(', ')'] | ['[', ']'], items) => Some(items.iter().collect()),
        _ => None,
    }
}

/// Whether an equation with this left side gives a result, as `a + b = 5` does. `2x = 5` does not.
fn states_result(left: &Quantity) -> bool {
    let Some(expression) = &left.expression else {
        return true;
    };
    let has_numbers = expression.count(|node| matches!(node, Expression::Numeral(_))) > 0;
    !has_numbers || expression.is_constant() || NAME.is_match(&left.text)
}

fn equations(given: (&Quantity, &Answer), key: (&Quantity, &Answer)) -> Verdict {
    let (left, right) = given;
    let (key_left, key_right) = key;

    let is_same_side = quantities(left, key_left) == Verdict::Same;
    let are_names = NAME.is_match(&left.text) && NAME.is_match(&key_left.text);
    let are_letters = left.text.chars().count() == 1 && key_left.text.chars().count() == 1;
    let mut verdict = Verdict::Different;
    if is_same_side || (are_names && !are_letters) {
        verdict = answers(right, key_right);
    }

    // Where the key is `x = 5`, the reply `2x = 10` is still to be solved.
    let is_solved =
        key_left.is_variable() && key_right.expression().is_some_and(|it| it.is_constant());
    if !is_solved
        && let Some(given) = residuals(left, right)
        && let Some(key) = residuals(key_left, key_right)
    {
        verdict = verdict.max(Verdict::same_if(are_proportional(given, key)));
    }
    verdict
}

/// The left side less the right side, at each point.
fn residuals(left: &Quantity, right: &Answer) -> Option<[Value; 3]> {
    let left = left.expression.as_ref()?;
    let right = right.expression()?;
    Some(POINTS.map(|point| left.value(point) + -right.value(point)))
}

/// Whether one is a multiple of the other. Division by zero equals nothing, so `0 = 0` fails.
fn are_proportional(given: [Value; 3], key: [Value; 3]) -> bool {
    let ratio = key[0] / given[0];
    let is_zero = ratio.equals(Value::integer(0));
    !is_zero && (1..3).all(|index| ratio.equals(key[index] / given[index]))
}

fn quantities(given: &Quantity, key: &Quantity) -> Verdict {
    if given.unit.is_some() && key.unit.is_some() && given.unit != key.unit {
        return Verdict::Different;
    }
    if !given.text.is_empty() && spelling(given) == spelling(key) {
        return Verdict::Same;
    }

    let (Some(given), Some(key)) = (&given.expression, &key.expression) else {
        return Verdict::Different;
    };
    if !are_equal(given, key) {
        return Verdict::Different;
    }
    if !form::is_simplified(given, key) {
        return Verdict::Unsimplified;
    }
    Verdict::Same
}

/// The text without what cannot matter: spaces, and the case and the article of words.
fn spelling(quantity: &Quantity) -> String {
    if !quantity.is_in_words() {
        let text = SPACED_DIGITS
            .replace_all(&quantity.text, "$1~$2")
            .replace(' ', "");
        return NEEDLESS_BRACES.replace_all(&text, "$1").into_owned();
    }

    let text = quantity.text.to_lowercase();
    let words = match text.split_once(' ') {
        Some(("a" | "an" | "the", rest)) if rest.len() > 2 => rest,
        _ => &text,
    };
    words.replace([' ', '-'], "")
}

fn are_equal(given: &Expression, key: &Expression) -> bool {
    if given.is_constant() && key.is_constant() {
        let given_value = given.value(0);
        let key_value = key.value(0);
        let is_exact = given_value.is_exact() && key_value.is_exact();
        let is_rounded = given.count(is_long_decimal) != key.count(is_long_decimal);
        return (is_exact || !is_rounded) && given_value.equals(key_value);
    }

    let mut points = POINTS.to_vec();
    if given.count(is_absolute) + key.count(is_absolute) > 0 {
        points.extend(FAR_POINTS);
    }
    points
        .iter()
        .all(|point| given.value(*point).equals(key.value(*point)))
}

fn is_long_decimal(node: &Expression) -> bool {
    matches!(node, Expression::Numeral(it) if it.contains('.') && it.len() > LONGEST_DECIMAL)
}

fn is_absolute(node: &Expression) -> bool {
    matches!(node, Expression::Absolute(_))
}
