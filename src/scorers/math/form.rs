//! Tells a finished answer from one of the same value that leaves the work undone.

use super::expression::{Expression, Operator};

/// Whether `given` is worked out as far as the key. Without this, the problem's own words would
/// answer "Compute 2^{10}".
pub fn is_simplified(given: &Expression, key: &Expression) -> bool {
    let key = unsigned(key);
    let given = unsigned(given);
    if !is_number(key) {
        // Twice as many, because cot x is as good as cos x / sin x.
        return steps_left(given) <= 2 * steps_left(key);
    }

    let Some(given_denominator) = denominator(given) else {
        return is_number(given);
    };
    match denominator(key) {
        Some(key_denominator) => given_denominator <= key_denominator,
        None => !is_whole(key),
    }
}

fn unsigned(expression: &Expression) -> &Expression {
    match expression {
        Expression::Negative(inner) => inner,
        _ => expression,
    }
}

pub fn is_numeral(expression: &Expression) -> bool {
    matches!(unsigned(expression), Expression::Numeral(_))
}

fn is_whole(expression: &Expression) -> bool {
    matches!(expression, Expression::Numeral(digits) if !digits.contains('.'))
}

/// Whether this is one number: a decimal, a fraction, a mixed number or scientific notation.
fn is_number(expression: &Expression) -> bool {
    match unsigned(expression) {
        Expression::Numeral(_) | Expression::Binary(Operator::Mixed, ..) => true,
        Expression::Binary(Operator::Divide, top, bottom) => is_numeral(top) && is_numeral(bottom),
        Expression::Binary(Operator::Multiply, mantissa, scale) => {
            is_numeral(mantissa) && is_power_of_ten(scale)
        }
        _ => false,
    }
}

fn is_power_of_ten(expression: &Expression) -> bool {
    let Expression::Binary(Operator::Power, base, exponent) = expression else {
        return false;
    };
    matches!(&**base, Expression::Numeral(digits) if digits == "10") && is_numeral(exponent)
}

/// The denominator of a fraction of two numerals.
fn denominator(expression: &Expression) -> Option<f64> {
    match expression {
        Expression::Binary(Operator::Divide, _, bottom) if is_number(expression) => {
            Some(bottom.value(0).magnitude())
        }
        _ => None,
    }
}

/// The functions, powers of constants and products of complex numbers that are still to work out.
fn steps_left(expression: &Expression) -> usize {
    let imaginary_units = expression.count(|node| matches!(node, Expression::Imaginary));
    expression.count(is_step) + imaginary_units.saturating_sub(1)
}

fn is_step(node: &Expression) -> bool {
    match node {
        Expression::Call(..)
        | Expression::Absolute(_)
        | Expression::Factorial(_)
        | Expression::Binary(Operator::Choose | Operator::Logarithm, ..) => true,
        Expression::Binary(Operator::Power, base, exponent) => {
            let is_symbol = matches!(**base, Expression::Pi | Expression::Euler);
            !is_symbol && base.is_constant() && is_whole(unsigned(exponent))
        }
        _ => false,
    }
}
