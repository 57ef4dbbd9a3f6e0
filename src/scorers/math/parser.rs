//! Parses one expression in normalised notation, by recursive descent.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::expression::{Expression, FUNCTIONS, Function, Operator};
use crate::scorers::pattern;

const DEEPEST: usize = 48;

static NUMERAL: LazyLock<Regex> = pattern!(r"^(?:[0-9]*\.[0-9]+|[0-9]+)");
static REPEATING: LazyLock<Regex> =
    pattern!(r"^([0-9]*)\.([0-9]*) *\\overline *(?:\{([0-9]+)\}|([0-9]))");
/// `2e-1` is not among these: it is more often 2e minus 1.
static SCIENTIFIC: LazyLock<Regex> =
    pattern!(r"^(?:([0-9]*\.[0-9]+|1)[eE]([-+]?[0-9]+)|([0-9]+)[eE]([-+][0-9]{2,}|[0-9]+))");
/// The fraction of a mixed number.
static FRACTION: LazyLock<Regex> = pattern!(
    r"(?x)^(?: \ *\\frac \ *(?:\{\ *([0-9]+)\ *\}|([0-9])) \ *(?:\{\ *([0-9]+)\ *\}|([0-9]))
        | \ ([0-9]+)/([0-9]+) )"
);
static SUBSCRIPT: LazyLock<Regex> = pattern!(r"^_(?:\{([^{}]+)\}|([0-9A-Za-z]))");

pub fn parse(text: &str) -> Option<Expression> {
    let mut parser = Parser {
        rest: text,
        depth: 0,
        in_function: false,
        in_bars: false,
    };
    let expression = parser.sum()?;
    if !parser.rest.trim().is_empty() {
        return None;
    }
    Some(expression)
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    /// In a function's argument, degrees are turned into radians. Elsewhere they are a unit.
    in_function: bool,
    /// Within `|..|`, the next bar closes the absolute value.
    in_bars: bool,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<char> {
        self.rest.trim_start().chars().next()
    }

    fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(token) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Takes a pattern from the front, and gives the groups that took part in the match.
    fn take(&mut self, pattern: &Regex) -> Option<Vec<&'a str>> {
        let found: Captures<'a> = pattern.captures(self.rest)?;
        self.rest = &self.rest[found[0].len()..];
        Some(found.iter().flatten().map(|group| group.as_str()).collect())
    }

    fn sum(&mut self) -> Option<Expression> {
        let mut sum = self.product()?;
        while matches!(self.peek(), Some('+' | '-')) {
            sum = sum.join(Operator::Add, self.product()?);
        }
        Some(sum)
    }

    fn product(&mut self) -> Option<Expression> {
        let mut product = self.signed(Self::power)?;
        loop {
            if self.eat("*") {
                product = product.join(Operator::Multiply, self.signed(Self::power)?);
            } else if self.eat("/") {
                product = product.join(Operator::Divide, self.signed(Self::power)?);
            } else if self.at_factor() {
                product = product.join(Operator::Multiply, self.power()?);
            } else {
                return Some(product);
            }
        }
    }

    /// Whether a factor follows with no sign of multiplication.
    fn at_factor(&self) -> bool {
        self.peek().is_some_and(|next| {
            next.is_alphabetic() || r"([{\√⌊⌈".contains(next) || (next == '|' && !self.in_bars)
        })
    }

    fn signed(&mut self, operand: fn(&mut Self) -> Option<Expression>) -> Option<Expression> {
        self.eat("+");
        if self.eat("-") {
            return Some(operand(self)?.negated());
        }
        operand(self)
    }

    fn power(&mut self) -> Option<Expression> {
        let atom = self.atom()?;
        let mut base = self.mixed(atom);
        if self.eat("!") {
            base = Expression::Factorial(Box::new(base));
        }
        if self.eat("^") {
            base = base.join(Operator::Power, self.signed(Self::atom)?);
        }
        if self.eat("°") && self.in_function {
            let degree = Expression::Pi.join(Operator::Divide, Expression::numeral("180"));
            base = base.join(Operator::Multiply, degree);
        }
        Some(base)
    }

    /// Every recursion passes through here, so this is where its depth is bounded.
    fn atom(&mut self) -> Option<Expression> {
        if self.depth == DEEPEST {
            return None;
        }
        self.rest = self.rest.trim_start();

        self.depth += 1;
        let atom = match self.peek()? {
            '0'..='9' | '.' => self.number(),
            '(' | '[' | '{' | '|' | '⌊' | '⌈' => self.group(),
            '\\' | '√' => self.command(),
            _ => self.name(),
        };
        self.depth -= 1;
        atom
    }

    fn number(&mut self) -> Option<Expression> {
        if let Some(found) = self.take(&REPEATING) {
            let fixed = Expression::Numeral(format!("0{}.{}0", found[1], found[2]));
            let denominator = "9".repeat(found[3].len()) + &"0".repeat(found[2].len());
            return Some(fixed.join(Operator::Mixed, fraction(found[3], &denominator)));
        }
        if let Some(found) = self.take(&SCIENTIFIC) {
            let scale = Expression::numeral("10").join(Operator::Power, parse(found[2])?);
            return Some(Expression::numeral(found[1]).join(Operator::Multiply, scale));
        }
        Some(Expression::numeral(self.take(&NUMERAL)?[0]))
    }

    /// Adds the fraction that follows a whole number, if they make a mixed number.
    fn mixed(&mut self, whole: Expression) -> Expression {
        if matches!(&whole, Expression::Numeral(digits) if !digits.contains('.'))
            && let Some(found) = self.take(&FRACTION)
        {
            return whole.join(Operator::Mixed, fraction(found[1], found[2]));
        }
        whole
    }

    fn group(&mut self) -> Option<Expression> {
        let open = self.peek()?;
        self.rest = &self.rest[open.len_utf8()..];

        let was_in_bars = std::mem::replace(&mut self.in_bars, open == '|');
        let inner = self.sum()?;
        self.in_bars = was_in_bars;

        let (close, group) = match open {
            '(' => (")", inner),
            '[' => ("]", inner),
            '{' => ("}", inner),
            '|' => ("|", Expression::Absolute(Box::new(inner))),
            '⌊' => ("⌋", Expression::Call(f64::floor, Box::new(inner))),
            _ => ("⌉", Expression::Call(f64::ceil, Box::new(inner))),
        };
        if !self.eat(close) {
            return None;
        }
        Some(group)
    }

    fn command(&mut self) -> Option<Expression> {
        if self.eat("√") {
            return self.root();
        }
        for (name, operator) in [(r"\frac", Operator::Divide), (r"\binom", Operator::Choose)] {
            if self.eat(name) {
                return Some(self.argument()?.join(operator, self.argument()?));
            }
        }
        None
    }

    /// A command's argument. Without braces it is one digit, as in `\frac12`.
    fn argument(&mut self) -> Option<Expression> {
        let next = self.peek()?;
        if !next.is_ascii_digit() {
            return self.atom();
        }
        self.rest = &self.rest.trim_start()[1..];
        Some(Expression::Numeral(next.into()))
    }

    fn root(&mut self) -> Option<Expression> {
        let index = if self.peek()? == '[' {
            self.atom()?
        } else {
            Expression::numeral("2")
        };
        Some(self.atom()?.join(Operator::Root, index))
    }

    fn name(&mut self) -> Option<Expression> {
        if self.eat("sqrt") {
            return self.root();
        }
        if self.eat("exp") {
            return Some(Expression::Euler.join(Operator::Power, self.atom()?));
        }
        if self.eat("π") || self.eat("pi") {
            return Some(Expression::Pi);
        }
        for (name, function) in FUNCTIONS {
            if self.eat(name) {
                return self.call(name, *function);
            }
        }

        let letter = self.peek().filter(|next| next.is_alphabetic())?;
        self.rest = &self.rest[letter.len_utf8()..];
        if let Some(subscript) = self.take(&SUBSCRIPT) {
            return Some(Expression::Variable(format!("{letter}_{}", subscript[1])));
        }
        Some(match letter {
            'e' => Expression::Euler,
            'i' => Expression::Imaginary,
            _ => Expression::Variable(letter.into()),
        })
    }

    fn call(&mut self, name: &str, function: Function) -> Option<Expression> {
        if name == "log" && self.eat("_") {
            let base = self.argument()?;
            return Some(self.operand()?.join(Operator::Logarithm, base));
        }
        if self.eat("^{-1}") {
            let inverse = FUNCTIONS
                .iter()
                .find(|(it, _)| it.strip_prefix("arc") == Some(name))?;
            return Some(Expression::Call(inverse.1, Box::new(self.operand()?)));
        }
        if self.eat("^") {
            let exponent = self.argument()?;
            let call = Expression::Call(function, Box::new(self.operand()?));
            return Some(call.join(Operator::Power, exponent));
        }
        Some(Expression::Call(function, Box::new(self.operand()?)))
    }

    /// A function's argument: a bracket, or the factors up to the next function, as in `sin 2x`.
    fn operand(&mut self) -> Option<Expression> {
        let was_in_function = std::mem::replace(&mut self.in_function, true);
        let is_bracketed = self.peek()? == '(';

        let mut operand = if is_bracketed {
            self.atom()?
        } else {
            self.power()?
        };
        while !is_bracketed && self.at_factor() && !self.at_function() {
            operand = operand.join(Operator::Multiply, self.power()?);
        }
        self.in_function = was_in_function;
        Some(operand)
    }

    fn at_function(&self) -> bool {
        FUNCTIONS
            .iter()
            .any(|(name, _)| self.rest.trim_start().starts_with(name))
    }
}

fn fraction(numerator: &str, denominator: &str) -> Expression {
    Expression::numeral(numerator).join(Operator::Divide, Expression::numeral(denominator))
}
