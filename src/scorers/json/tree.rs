//! A JSON value that keeps every digit of its numbers and refuses a repeated key.

use crate::base::text::{count, shorten};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::fmt;

const MAX_DEPTH: usize = 64;

pub type Fields = BTreeMap<String, Json>;

#[derive(Clone, Debug, PartialEq)]
pub enum Json {
    Null,
    Bool(bool),
    Number(Number),
    Text(String),
    List(Vec<Json>),
    Object(Fields),
}

impl Json {
    pub fn parse(text: &str) -> Result<Self, String> {
        let raw = serde_json::from_str(text).map_err(|error| syntax_error(text, &error))?;
        Self::from_raw(raw, 0)
    }

    /// Fails on a number that lost digits when `value` was read.
    pub fn from_value(value: &Value) -> Result<Self, String> {
        if let Some(number) = rounded_integer(value) {
            return Err(format!(
                "{number} has lost digits: give the JSON as a string, which keeps them"
            ));
        }
        Self::parse(&value.to_string())
    }

    fn from_raw(raw: &RawValue, depth: usize) -> Result<Self, String> {
        if depth > MAX_DEPTH {
            return Err(format!("it is nested more than {MAX_DEPTH} deep"));
        }

        let text = raw.get();
        let mut reader = serde_json::Deserializer::from_str(text);
        match text.chars().next() {
            Some('n') => Ok(Self::Null),
            Some('t' | 'f') => Ok(Self::Bool(text == "true")),
            Some('"') => serde_json::from_str(text).map(Self::Text).map_err(message),
            Some('[') => {
                let items: Vec<&RawValue> = serde_json::from_str(text).map_err(message)?;
                let items = items.iter().map(|item| Self::from_raw(item, depth + 1));
                items.collect::<Result<_, _>>().map(Self::List)
            }
            Some('{') => {
                let mut fields = Fields::new();
                for (name, value) in reader.deserialize_map(Entries).map_err(message)? {
                    if fields.contains_key(&name) {
                        return Err(format!("the key {:?} is repeated", shorten(&name, 60)));
                    }
                    fields.insert(name, Self::from_raw(value, depth + 1)?);
                }
                Ok(Self::Object(fields))
            }
            _ => Ok(Self::Number(Number(text.to_owned()))),
        }
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        match self {
            Self::Object(fields) => fields.get(name),
            _ => None,
        }
    }

    /// The value in a few words, for a message.
    pub fn describe(&self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            Self::Bool(value) => value.to_string(),
            Self::Number(number) => shorten(&number.0, 60),
            Self::Text(text) => Value::from(shorten(text, 60)).to_string(),
            Self::List(items) => format!("a list of {}", count(items.len(), "item")),
            Self::Object(_) => "an object".to_owned(),
        }
    }

    /// The first place where this value is not `expected`, as a path that starts with `path`.
    pub fn difference(&self, expected: &Self, path: &str) -> Option<String> {
        match (self, expected) {
            _ if self == expected => None,
            (Self::Object(fields), Self::Object(expected)) => {
                for (name, expected) in expected {
                    let path = format!("{path}.{name}");
                    let Some(value) = fields.get(name) else {
                        return Some(format!("{path} is missing"));
                    };
                    if value != expected {
                        return value.difference(expected, &path);
                    }
                }
                let extra = fields.keys().find(|name| !expected.contains_key(*name))?;
                Some(format!("{path}.{} is not expected", shorten(extra, 60)))
            }
            (Self::List(items), Self::List(expected)) if items.len() == expected.len() => {
                let mut pairs = items.iter().zip(expected).enumerate();
                pairs.find_map(|(index, (item, expected))| {
                    item.difference(expected, &format!("{path}[{index}]"))
                })
            }
            _ => Some(format!(
                "{path} is {}, not {}",
                self.describe(),
                expected.describe()
            )),
        }
    }
}

/// A number as it was written. Two are equal if their decimal values are.
#[derive(Clone, Debug)]
pub struct Number(String);

impl Number {
    pub fn is_written_as_integer(&self) -> bool {
        !self.0.contains(['.', 'e', 'E'])
    }

    pub fn to_f64(&self) -> f64 {
        self.0.parse().unwrap_or(f64::NAN)
    }

    /// The significant digits, and the power of ten that they are multiplied by.
    fn scientific(&self) -> Option<(String, i128)> {
        let unsigned = self.0.trim_start_matches('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = format!("{whole}{fraction}");
        let significant = digits.trim_matches('0');
        if significant.is_empty() {
            return Some((String::new(), 0));
        }

        let shift = whole.len() as i128 - digits.trim_end_matches('0').len() as i128;
        let exponent = i128::from(exponent.parse::<i64>().ok()?);
        Some((significant.to_owned(), exponent + shift))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (self.scientific(), other.scientific()) else {
            return self.0 == other.0;
        };
        let is_zero = ours.0.is_empty();
        ours == theirs && (is_zero || self.0.starts_with('-') == other.0.starts_with('-'))
    }
}

/// `Value` holds an integer beyond 64 bits as the nearest float, which shows in its many digits.
fn rounded_integer(value: &Value) -> Option<&Value> {
    match value {
        Value::Array(items) => items.iter().find_map(rounded_integer),
        Value::Object(fields) => fields.values().find_map(rounded_integer),
        Value::Number(number) if number.is_f64() => {
            let (digits, _) = Number(number.to_string()).scientific()?;
            if number.as_f64()?.abs() >= i64::MAX as f64 && digits.len() > 15 {
                return Some(value);
            }
            None
        }
        _ => None,
    }
}

/// A full parse words an error better than a raw one: "trailing comma", for example.
fn syntax_error(text: &str, raw_error: &serde_json::Error) -> String {
    match serde_json::from_str::<Value>(text) {
        Ok(_) => raw_error.to_string(),
        Err(error) => error.to_string(),
    }
}

fn message(error: serde_json::Error) -> String {
    error.to_string()
}

/// Reads an object's entries, repeated ones included.
struct Entries;

impl<'a> Visitor<'a> for Entries {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = map.next_entry()? {
            entries.push(entry);
        }
        Ok(entries)
    }
}
