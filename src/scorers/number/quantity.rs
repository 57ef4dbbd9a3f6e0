//! A number with its unit, and when two of them are the same.

use super::value::Value;

/// A decimal with this many digits after the point is taken to be rounded from a longer one.
const ROUNDED_DIGITS: usize = 6;

/// Units in which a reply may repeat its answer, each as a multiple of its kind's smallest.
const UNITS: [(&[&str], &str, f64); 18] = [
    (&["second", "sec"], "time", 1.0),
    (&["minute", "min"], "time", 60.0),
    (&["hour", "hr", "h"], "time", 3600.0),
    (&["day"], "time", 86_400.0),
    (&["week"], "time", 604_800.0),
    (&["month"], "calendar", 1.0),
    (&["year"], "calendar", 12.0),
    (&["cent"], "money", 1.0),
    (&["dollar"], "money", 100.0),
    (&["inch", "inche"], "imperial", 1.0),
    (&["foot", "feet", "ft"], "imperial", 12.0),
    (&["centimeter", "centimetre", "cm"], "length", 1.0),
    (&["meter", "metre", "m"], "length", 100.0),
    (&["kilometer", "kilometre", "km"], "length", 100_000.0),
    (&["gram", "g"], "mass", 1.0),
    (&["kilogram", "kg"], "mass", 1000.0),
    (&["milliliter", "ml"], "volume", 1.0),
    (&["liter", "litre", "l"], "volume", 1000.0),
];

#[derive(Clone, Debug)]
pub struct Quantity {
    pub value: Value,
    pub is_percent: bool,
    /// The word after the number, in the singular and in lower case.
    pub unit: String,
}

impl Quantity {
    /// Whether a reply's number is the key.
    pub fn meets(&self, key: &Self) -> bool {
        let wanted = key.value.without_float_noise();
        if self.value == key.value || is_same(&self.value, &wanted) {
            return true;
        }
        // 50% is 0.5, but 200% does not answer a question whose key is 2.
        match (self.is_percent, key.is_percent) {
            (true, false) => {
                wanted.places() > 0 && is_same(&self.value.clone().scaled(-2), &wanted)
            }
            (false, true) => self.value.places() > 0 && is_same(&self.value, &wanted.scaled(-2)),
            _ => false,
        }
    }

    /// Whether the two say one thing in two ways, as "1/3 or 0.33" and "90 minutes or 1.5 hours".
    pub fn restates(&self, other: &Self) -> bool {
        if self.meets(other) || self.abbreviates(other) || other.abbreviates(self) {
            return true;
        }
        let (Some(first), Some(second)) = (self.measure(), other.measure()) else {
            return false;
        };
        self.unit != other.unit && first.0 == second.0 && (first.1 / second.1 - 1.0).abs() < 1e-9
    }

    /// Whether it is the 2 of "to 2 decimal places".
    pub fn is_precision(&self) -> bool {
        matches!(self.unit.as_str(), "decimal" | "significant" | "dp")
    }

    fn abbreviates(&self, fraction: &Self) -> bool {
        let shift = if self.is_percent && !fraction.is_percent {
            -2
        } else {
            0
        };
        let value = self.value.clone().scaled(shift);
        let places = value.places();
        fraction.value.is_recurring() && places >= 2 && fraction.value.rounded(places) == value
    }

    fn measure(&self) -> Option<(&str, f64)> {
        let (_, kind, size) = UNITS
            .iter()
            .find(|unit| unit.0.contains(&self.unit.as_str()))?;
        Some((kind, self.value.approximately() * size))
    }
}

fn is_same(first: &Value, second: &Value) -> bool {
    first == second || is_rounded_from(first, second) || is_rounded_from(second, first)
}

fn is_rounded_from(short: &Value, long: &Value) -> bool {
    short.places() >= ROUNDED_DIGITS as i64
        && short.significant_digits() >= ROUNDED_DIGITS
        && long.rounded(short.places()) == *short
}
