//! Complex arithmetic that stays exact for rational numbers of any size.

use std::ops::{Add, Div, Mul, Neg};

/// A prime that is near no power of 2 or 10, so that no two likely answers share a residue.
const PRIME: u128 = 7_318_349_394_477_137_959;
const TOLERANCE: f64 = 1e-12;
/// The most factors of a factorial or a binomial coefficient.
const MOST_FACTORS: i64 = 3000;

#[derive(Clone, Copy)]
pub struct Value {
    re: f64,
    im: f64,
    /// The value modulo `PRIME`, while it is known to be rational. This tells 2^100 from
    /// 2^100 + 1, which floating point cannot.
    residue: Option<u128>,
}

impl Value {
    pub const I: Self = Self::complex(0.0, 1.0);
    const UNDEFINED: Self = Self::real(f64::NAN);

    const fn complex(re: f64, im: f64) -> Self {
        Self {
            re,
            im,
            residue: None,
        }
    }

    pub const fn real(re: f64) -> Self {
        Self::complex(re, 0.0)
    }

    pub fn integer(integer: i64) -> Self {
        let residue = i128::from(integer).rem_euclid(PRIME as i128) as u128;
        Self {
            residue: Some(residue),
            ..Self::real(integer as f64)
        }
    }

    /// The value of digits with or without a decimal point.
    pub fn decimal(numeral: &str) -> Self {
        let mut digits = 0;
        for digit in numeral.chars().filter_map(|c| c.to_digit(10)) {
            digits = (digits * 10 + u128::from(digit)) % PRIME;
        }

        let places = numeral
            .split_once('.')
            .map_or(0, |(_, decimals)| decimals.len());
        let scale = inverse(modular_power(10, places as u128));
        Self {
            residue: scale.map(|scale| digits * scale % PRIME),
            ..Self::real(numeral.parse().unwrap_or(f64::NAN))
        }
    }

    pub fn is_exact(self) -> bool {
        self.residue.is_some()
    }

    pub fn equals(self, other: Self) -> bool {
        if let (Some(left), Some(right)) = (self.residue, other.residue) {
            return left == right;
        }

        let distance = (self + -other).magnitude();
        let is_zero = self.residue == Some(0) || other.residue == Some(0);
        let scale = if is_zero {
            1.0
        } else {
            self.magnitude().max(other.magnitude())
        };
        distance.is_finite() && distance <= TOLERANCE * scale
    }

    pub fn magnitude(self) -> f64 {
        self.re.hypot(self.im)
    }

    /// Applies a function that is defined here for real numbers only.
    pub fn map_real(self, function: fn(f64) -> f64) -> Self {
        if self.im != 0.0 {
            return Self::UNDEFINED;
        }
        Self::real(function(self.re))
    }

    pub fn power(self, exponent: Self) -> Self {
        let mut result = if self.im == 0.0 && exponent.im == 0.0 && self.re >= 0.0 {
            Self::real(self.re.powf(exponent.re))
        } else {
            // Adding zero turns -0 into 0, which puts a negative number at the angle +π.
            let logarithm = Self::complex(self.magnitude().ln(), (self.im + 0.0).atan2(self.re));
            let product = logarithm * exponent;
            let radius = product.re.exp();
            Self::complex(radius * product.im.cos(), radius * product.im.sin())
        };

        if let Some(integer) = exponent.as_integer() {
            if self.im == 0.0 {
                result = Self::real(self.re.powf(integer as f64));
            }
            let base = if integer < 0 {
                self.residue.and_then(inverse)
            } else {
                self.residue
            };
            result.residue = base.map(|base| modular_power(base, integer.unsigned_abs().into()));
        }
        result
    }

    pub fn root(self, index: Self) -> Self {
        let exponent = Self::integer(1) / index;
        let is_odd = index.as_integer().is_some_and(|index| index % 2 == 1);
        if is_odd && self.im == 0.0 && self.re < 0.0 {
            return -(-self).power(exponent);
        }
        self.power(exponent)
    }

    /// The product of `count` factors that fall by one from this value.
    pub fn falling_factorial(self, count: Self) -> Self {
        let Some(count @ 0..=MOST_FACTORS) = count.as_integer() else {
            return Self::UNDEFINED;
        };

        let mut product = Self::integer(1);
        for step in 0..count {
            product = product * (self + Self::integer(-step));
        }
        product
    }

    fn as_integer(self) -> Option<i64> {
        let integer = self.re.round() as i64;
        if self.residue != Self::integer(integer).residue {
            return None;
        }
        Some(integer)
    }
}

impl Neg for Value {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            re: -self.re,
            im: -self.im,
            residue: self.residue.map(|residue| (PRIME - residue) % PRIME),
        }
    }
}

impl Add for Value {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            re: self.re + other.re,
            im: self.im + other.im,
            residue: self
                .residue
                .zip(other.residue)
                .map(|(a, b)| (a + b) % PRIME),
        }
    }
}

impl Mul for Value {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self {
            re: self.re * other.re - self.im * other.im,
            im: self.re * other.im + self.im * other.re,
            residue: self.residue.zip(other.residue).map(|(a, b)| a * b % PRIME),
        }
    }
}

impl Div for Value {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let norm = other.re * other.re + other.im * other.im;
        let reciprocal = Self {
            re: other.re / norm,
            im: -other.im / norm,
            residue: other.residue.and_then(inverse),
        };
        self.mul(reciprocal)
    }
}

fn modular_power(mut base: u128, mut exponent: u128) -> u128 {
    let mut result = 1;
    while exponent > 0 {
        if exponent % 2 == 1 {
            result = result * base % PRIME;
        }
        base = base * base % PRIME;
        exponent /= 2;
    }
    result
}

/// The inverse modulo `PRIME`, by Fermat's little theorem.
fn inverse(residue: u128) -> Option<u128> {
    match residue {
        0 => None,
        1 => Some(1),
        _ => Some(modular_power(residue, PRIME - 2)),
    }
}
