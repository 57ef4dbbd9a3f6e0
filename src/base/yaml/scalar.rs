//! What a scalar means. These are serde_yaml's rules, which write the locks, and keys depend on
//! them: `no`, `010` and `1_000` are text.

use serde_yaml::{Number, Value};

const CORE_TAGS: &str = "tag:yaml.org,2002:";

pub const EXPECTED_PLAIN: &str =
    "expected a plain value; quote one that starts with `!` or is a very long number";

/// The error is a message.
pub fn value_of(text: &str, is_plain: bool, tag: Option<&str>) -> Result<Value, String> {
    let Some(tag) = tag else {
        if !is_plain {
            return Ok(text.into());
        }
        if text.is_empty() {
            return Ok(Value::Null);
        }
        let value = null(text).or(boolean(text)).or(integer(text)?);
        return Ok(match value {
            Some(value) => value,
            None if has_leading_zero(text) => text.into(),
            None => float(text).unwrap_or_else(|| text.into()),
        });
    };

    let (value, expected) = match tag.strip_prefix(CORE_TAGS) {
        Some("null") => (null(text), "null"),
        Some("bool") => (boolean(text), "a boolean"),
        Some("int") => (integer(text)?, "an integer"),
        Some("float") => (float(text), "a float"),
        _ => return Ok(text.into()),
    };
    value.ok_or_else(|| format!("invalid value: string {text:?}, expected {expected}"))
}

fn null(text: &str) -> Option<Value> {
    match text {
        "null" | "Null" | "NULL" | "~" => Some(Value::Null),
        _ => None,
    }
}

fn boolean(text: &str) -> Option<Value> {
    match text {
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        _ => None,
    }
}

fn without_sign(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn has_leading_zero(text: &str) -> bool {
    let digits = without_sign(text);
    digits.len() > 1 && digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// A whole number that needs more than 64 bits, and at most 128, is an error.
fn integer(text: &str) -> Result<Option<Value>, String> {
    let unsigned = without_sign(text);
    let (digits, radix) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0o", digits)) => (digits, 8),
        Some(("0b", digits)) => (digits, 2),
        _ => (unsigned, 10),
    };
    if digits.starts_with('+') || has_leading_zero(text) {
        return Ok(None);
    }
    let Ok(size) = u128::from_str_radix(digits, radix) else {
        return Ok(None);
    };

    let too_long = if text.starts_with('-') {
        let Some(number) = 0i128.checked_sub_unsigned(size) else {
            return Ok(None);
        };
        match i64::try_from(number) {
            Ok(number) => return Ok(Some(number.into())),
            Err(_) => format!("`{number}` as i128"),
        }
    } else {
        match u64::try_from(size) {
            Ok(number) => return Ok(Some(number.into())),
            Err(_) => format!("`{size}` as u128"),
        }
    };
    Err(format!(
        "invalid type: integer {too_long}, {EXPECTED_PLAIN}"
    ))
}

fn float(text: &str) -> Option<Value> {
    let number = match (text, without_sign(text)) {
        (".nan" | ".NaN" | ".NAN", _) => f64::NAN,
        ("-.inf" | "-.Inf" | "-.INF", _) => f64::NEG_INFINITY,
        (_, ".inf" | ".Inf" | ".INF") => f64::INFINITY,
        _ => text
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())?,
    };
    Some(Value::Number(Number::from(number)))
}
