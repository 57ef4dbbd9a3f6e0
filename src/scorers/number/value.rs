//! Decimal numbers of any size, compared without floating point.

/// Two fractions of 64-bit integers that differ do so within this many digits.
const QUOTIENT_DIGITS: usize = 60;

/// `digits` times ten to the `exponent`. Equal numbers have equal fields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    is_negative: bool,
    /// Each from 0 to 9, with no zero at either end. Zero itself has none.
    digits: Vec<u8>,
    exponent: i64,
}

impl Value {
    fn new(is_negative: bool, mut digits: Vec<u8>, mut exponent: i64) -> Self {
        while digits.last() == Some(&0) {
            digits.pop();
            exponent += 1;
        }
        let Some(first) = digits.iter().position(|digit| *digit != 0) else {
            return Self::default();
        };
        digits.drain(..first);
        Self {
            is_negative,
            digits,
            exponent,
        }
    }

    /// From the digits before and after the point. Separators are skipped.
    pub fn decimal(whole: &str, decimals: &str) -> Self {
        let characters = whole.bytes().chain(decimals.bytes());
        let digits = characters
            .filter(u8::is_ascii_digit)
            .map(|digit| digit - b'0');
        Self::new(false, digits.collect(), -(decimals.len() as i64))
    }

    pub fn fraction(numerator: u64, denominator: u64) -> Option<Self> {
        let mut digits: Vec<_> = numerator.checked_div(denominator)?.to_string().into_bytes();
        for digit in &mut digits {
            *digit -= b'0';
        }

        let denominator = u128::from(denominator);
        let mut remainder = u128::from(numerator) % denominator;
        for _ in 0..QUOTIENT_DIGITS {
            digits.push((remainder * 10 / denominator) as u8);
            remainder = remainder * 10 % denominator;
        }
        Some(Self::new(false, digits, -(QUOTIENT_DIGITS as i64)))
    }

    pub fn negated(self) -> Self {
        Self::new(!self.is_negative, self.digits, self.exponent)
    }

    /// Times ten to the `power`.
    pub fn scaled(self, power: i32) -> Self {
        Self::new(
            self.is_negative,
            self.digits,
            self.exponent + i64::from(power),
        )
    }

    /// The number of digits after the point.
    pub fn places(&self) -> i64 {
        (-self.exponent).max(0)
    }

    pub fn significant_digits(&self) -> usize {
        self.digits.len()
    }

    /// Whether it came from a fraction such as 1/3, whose digits never end.
    pub fn is_recurring(&self) -> bool {
        self.places() > QUOTIENT_DIGITS as i64 - 20
    }

    /// Rounds half away from zero.
    pub fn rounded(&self, places: i64) -> Self {
        let dropped = usize::try_from(self.places() - places).unwrap_or(0);
        if dropped == 0 {
            return self.clone();
        }
        let Some(kept) = self.digits.len().checked_sub(dropped) else {
            return Self::default();
        };

        // The leading zero takes the carry of 0.999.
        let mut digits = [&[0], &self.digits[..kept]].concat();
        if self.digits[kept] >= 5 {
            for digit in digits.iter_mut().rev() {
                *digit = (*digit + 1) % 10;
                if *digit != 0 {
                    break;
                }
            }
        }
        Self::new(self.is_negative, digits, -places)
    }

    /// A spreadsheet stores 0.1 + 0.2 as 0.30000000000000004, of which 15 digits are meant.
    pub fn without_float_noise(&self) -> Self {
        match self.digits.len() {
            length @ 16..=17 if self.places() > 6 => {
                self.rounded(self.places() + 15 - length as i64)
            }
            _ => self.clone(),
        }
    }

    pub fn approximately(&self) -> f64 {
        let digits = self
            .digits
            .iter()
            .fold(0.0, |sum, digit| sum * 10.0 + f64::from(*digit));
        let size = digits * 10_f64.powf(self.exponent as f64);
        if self.is_negative { -size } else { size }
    }
}
