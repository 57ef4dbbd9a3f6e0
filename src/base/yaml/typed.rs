//! A tree to typed settings, remembering the way to whatever is wrong.

use super::tree::Node;
use crate::base::text::suggest;
use serde::de::{self, DeserializeSeed, IntoDeserializer, Visitor};
use serde_yaml::Value;
use std::fmt::{self, Display};

#[derive(Debug)]
pub struct Fault {
    /// Innermost step first.
    pub path: Vec<String>,
    pub message: String,
    pub hint: Option<String>,
}

impl Fault {
    fn within(mut self, step: impl Display) -> Self {
        self.path.push(step.to_string());
        self
    }

    fn unknown(what: &str, typed: &str, known: &[&str]) -> Self {
        let hint = Some(suggest(typed, known.iter().copied()));
        Self {
            hint,
            ..de::Error::custom(format!("unknown {what} `{typed}`"))
        }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    fn custom<T: Display>(message: T) -> Self {
        Self {
            path: Vec::new(),
            message: message.to_string(),
            hint: None,
        }
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("key", key, known)
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("name", name, known)
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format!("the key `{key}` is missing"))
    }
}

impl Node {
    pub(super) fn is_null(&self) -> bool {
        matches!(
            self,
            Node::Scalar {
                value: Value::Null,
                ..
            }
        )
    }

    fn mismatch(&self, expected: &str) -> Fault {
        let found = match self {
            Node::Scalar { typed, .. } if typed.is_empty() => "nothing".to_owned(),
            Node::Scalar { typed, .. } => format!("`{typed}`"),
            Node::List(_) => "a list".to_owned(),
            Node::Map(_) => "a map".to_owned(),
        };
        de::Error::custom(format!("expected {expected}, found {found}"))
    }

    /// A number, also in quotes or with `_` between its digits.
    fn number<T: std::str::FromStr>(&self, expected: &str) -> Result<T, Fault> {
        let digits = match self {
            Node::Scalar {
                value: Value::Number(number),
                ..
            } => number.to_string(),
            Node::Scalar { typed, .. } => typed.trim().replace('_', ""),
            _ => String::new(),
        };
        digits
            .strip_suffix(".0")
            .unwrap_or(&digits)
            .parse()
            .map_err(|_| self.mismatch(expected))
    }
}

macro_rules! whole_numbers {
    ($($method:ident $visit:ident $kind:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            visitor.$visit(self.number(&format!("a whole number from 0 to {}", <$kind>::MAX))?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &Node {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self {
            Node::Scalar {
                value: Value::Number(number),
                ..
            } if !number.is_finite() => Err(self.mismatch("a finite number")),
            Node::Scalar { value, .. } => value
                .clone()
                .deserialize_any(visitor)
                .map_err(de::Error::custom),
            Node::List(_) => self.deserialize_seq(visitor),
            Node::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self {
            Node::Scalar { typed, .. } if typed.contains('\0') => {
                Err(self.mismatch("text without NUL"))
            }
            Node::Scalar { typed, .. } if !(self.is_null() && typed.is_empty()) => {
                visitor.visit_str(typed)
            }
            _ => Err(self.mismatch("text")),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let Node::Scalar { typed, .. } = self else {
            return Err(self.mismatch("true or false"));
        };
        match typed.to_lowercase().as_str() {
            "true" | "yes" | "on" => visitor.visit_bool(true),
            "false" | "no" | "off" => visitor.visit_bool(false),
            _ => Err(self.mismatch("true or false")),
        }
    }

    whole_numbers!(deserialize_u32 visit_u32 u32, deserialize_u64 visit_u64 u64);

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.number::<f64>("a number")? {
            number if number.is_finite() => visitor.visit_f64(number),
            _ => Err(self.mismatch("a finite number")),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let items = match self {
            Node::List(items) => items.as_slice(),
            _ if self.is_null() => &[],
            _ => return Err(self.mismatch("a list, such as [a, b]")),
        };
        visitor.visit_seq(Items(items.iter().enumerate()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self {
            Node::Map(entries) => visitor.visit_map(Entries(entries)),
            _ if self.is_null() => visitor.visit_map(Entries(&[])),
            _ => Err(self.mismatch("a map of keys and values")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        // Keys that start with `x-` or `.` only hold anchors, as in Compose and GitLab files.
        let Node::Map(entries) = self else {
            return self.deserialize_map(visitor);
        };
        let settings: Vec<_> = entries
            .iter()
            .filter(|(key, _)| !key.starts_with("x-") && !key.starts_with('.'))
            .cloned()
            .collect();
        visitor.visit_map(Entries(&settings))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self {
            Node::Scalar { typed, .. } => visitor.visit_enum(typed.as_str().into_deserializer()),
            Node::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(de::value::MapAccessDeserializer::new(Entries(entries)))
            }
            _ => Err(self.mismatch(&format!("one of {}", names.join(", ")))),
        }
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 f32 char bytes byte_buf unit unit_struct
        tuple tuple_struct identifier ignored_any
    }
}

struct Items<'a>(std::iter::Enumerate<std::slice::Iter<'a, Node>>);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Fault;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Fault> {
        let Some((index, item)) = self.0.next() else {
            return Ok(None);
        };
        seed.deserialize(item)
            .map(Some)
            .map_err(|fault| fault.within(index))
    }
}

struct Entries<'a>(&'a [(String, Node)]);

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Fault;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Fault> {
        let Some((key, _)) = self.0.first() else {
            return Ok(None);
        };
        seed.deserialize(key.as_str().into_deserializer())
            .map(Some)
            .map_err(|fault: Fault| fault.within(key))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Fault> {
        let [(key, node), rest @ ..] = self.0 else {
            return Err(de::Error::custom("a value is missing"));
        };
        self.0 = rest;
        seed.deserialize(node).map_err(|fault| fault.within(key))
    }
}
