//! An expression's tree, and its value at a point.

use std::f64::consts::{E, PI};

use super::value::Value;

pub type Function = fn(f64) -> f64;

/// Where one name starts with another, the longer comes first.
pub const FUNCTIONS: &[(&str, Function)] = &[
    ("arcsin", f64::asin),
    ("arccos", f64::acos),
    ("arctan", f64::atan),
    ("sinh", f64::sinh),
    ("cosh", f64::cosh),
    ("tanh", f64::tanh),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("cot", |x| 1.0 / x.tan()),
    ("sec", |x| 1.0 / x.cos()),
    ("csc", |x| 1.0 / x.sin()),
    ("log", f64::log10),
    ("ln", f64::ln),
];

/// Whether a word is the name of a function or a constant.
pub fn is_name(word: &str) -> bool {
    ["sqrt", "exp", "pi", "infinity"].contains(&word)
        || FUNCTIONS.iter().any(|(name, _)| *name == word)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    /// The addition within one number: a mixed number, or a repeating decimal.
    Mixed,
    Multiply,
    Divide,
    Power,
    /// The right operand is the index.
    Root,
    Choose,
    /// The right operand is the base.
    Logarithm,
}

#[derive(Clone)]
pub enum Expression {
    /// Digits, with or without a decimal point.
    Numeral(String),
    Pi,
    Euler,
    Imaginary,
    Variable(String),
    Negative(Box<Self>),
    Absolute(Box<Self>),
    Factorial(Box<Self>),
    Call(Function, Box<Self>),
    Binary(Operator, Box<Self>, Box<Self>),
}

impl Expression {
    pub fn numeral(digits: &str) -> Self {
        Self::Numeral(digits.into())
    }

    pub fn join(self, operator: Operator, right: Self) -> Self {
        Self::Binary(operator, Box::new(self), Box::new(right))
    }

    pub fn negated(self) -> Self {
        Self::Negative(Box::new(self))
    }

    /// How many nodes of the tree pass a test.
    pub fn count(&self, test: fn(&Self) -> bool) -> usize {
        let below = match self {
            Self::Negative(inner)
            | Self::Absolute(inner)
            | Self::Factorial(inner)
            | Self::Call(_, inner) => inner.count(test),
            Self::Binary(_, left, right) => left.count(test) + right.count(test),
            _ => 0,
        };
        below + usize::from(test(self))
    }

    pub fn is_constant(&self) -> bool {
        self.count(|node| matches!(node, Self::Variable(_))) == 0
    }

    /// The value where each variable is about `point` hundredths, with that sign.
    pub fn value(&self, point: i64) -> Value {
        match self {
            Self::Numeral(digits) => Value::decimal(digits),
            Self::Pi => Value::real(PI),
            Self::Euler => Value::real(E),
            Self::Imaginary => Value::I,
            Self::Variable(name) => variable(name, point),
            Self::Negative(inner) => -inner.value(point),
            Self::Absolute(inner) => Value::real(inner.value(point).magnitude()),
            Self::Factorial(inner) => factorial(inner.value(point)),
            Self::Call(function, inner) => inner.value(point).map_real(*function),
            Self::Binary(operator, left, right) => {
                apply(*operator, left.value(point), right.value(point))
            }
        }
    }
}

fn apply(operator: Operator, left: Value, right: Value) -> Value {
    match operator {
        Operator::Add | Operator::Mixed => left + right,
        Operator::Multiply => left * right,
        Operator::Divide => left / right,
        Operator::Power => left.power(right),
        Operator::Root => left.root(right),
        Operator::Choose => left.falling_factorial(right) / factorial(right),
        Operator::Logarithm => left.map_real(f64::ln) / right.map_real(f64::ln),
    }
}

fn factorial(value: Value) -> Value {
    value.falling_factorial(value)
}

/// A rational number that depends on the name and the point, and has no simple tie to another's.
fn variable(name: &str, point: i64) -> Value {
    const MODULUS: i64 = 1_000_003;

    let mut hash = point;
    for byte in name.bytes() {
        hash = (hash * 7919 + i64::from(byte)).rem_euclid(MODULUS);
        hash = (hash * hash % MODULUS * hash + 104_729) % MODULUS;
    }
    Value::integer(point * (MODULUS / 2 + hash)) / Value::integer(100 * MODULUS)
}
