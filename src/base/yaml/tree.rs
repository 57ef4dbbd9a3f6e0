//! YAML text to a tree, with merge keys applied and each scalar's spelling kept.

use serde::de::{self, Deserialize, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_yaml::{Deserializer, Value};
use std::collections::HashSet;
use std::fmt;

/// Aliases can make a small file into a huge tree.
const MAX_NODES: usize = 500_000;

#[derive(Clone, Debug)]
pub enum Node {
    Scalar { typed: String, value: Value },
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

pub struct Fault {
    pub line: Option<usize>,
    pub message: String,
    pub hint: Option<&'static str>,
}

/// The parser takes quadratic time in the depth of brackets before it applies its own limit of 128.
/// This count does not know quotes, so it leaves a wide margin.
fn refuse_deep_brackets(text: &str) -> Result<(), Fault> {
    const MAX_OPEN: usize = 1000;
    let mut open = 0usize;
    for (index, line) in text.lines().enumerate() {
        for byte in line.bytes() {
            match byte {
                b'[' | b'{' => open += 1,
                b']' | b'}' => open = open.saturating_sub(1),
                _ => {}
            }
            if open > MAX_OPEN {
                let message =
                    format!("recursion limit exceeded: more than {MAX_OPEN} brackets are open");
                return Err(Fault {
                    line: Some(index + 1),
                    message,
                    hint: Some("nest less deeply"),
                });
            }
        }
    }
    Ok(())
}

/// The parser holds a whole document before anything can count it, so count the marks that start a
/// value.
fn refuse_many_marks(text: &str) -> Result<(), Fault> {
    let is_mark =
        |pair: &&[u8]| b",[{?".contains(&pair[0]) || (b"-:".contains(&pair[0]) && pair[1] <= b' ');
    if text.as_bytes().windows(2).filter(is_mark).count() <= MAX_NODES {
        return Ok(());
    }
    Err(Fault {
        line: None,
        message: format!("the file holds more than {MAX_NODES} values"),
        hint: Some("shorten it"),
    })
}

pub fn parse(text: &str) -> Result<Node, Fault> {
    refuse_deep_brackets(text)?;
    refuse_many_marks(text)?;
    refuse_expansion(text).map_err(|error| explain(text, &error))?;
    read_tree(text).map_err(|error| explain(text, &error))
}

/// Also refuses duplicate keys.
fn refuse_expansion(text: &str) -> serde_yaml::Result<()> {
    let longest_number = text
        .split(|c: char| !c.is_ascii_hexdigit())
        .map(str::len)
        .max()
        .unwrap_or_default();
    let mut budget = Budget {
        left: MAX_NODES,
        per_number: cost_of(longest_number),
    };
    for document in Deserializer::from_str(text) {
        Counter(&mut budget).deserialize(document)?;
    }
    Ok(())
}

fn read_tree(text: &str) -> serde_yaml::Result<Node> {
    let mut root = None;
    // The parser tells a scalar's type or its spelling, but not both, so it reads twice.
    for (first, second) in Deserializer::from_str(text).zip(Deserializer::from_str(text)) {
        let shape = Value::deserialize(first)?;
        if shape.is_null() {
            continue;
        }
        let node = Spelling(&shape).deserialize(second)?;
        if root.is_some() {
            return Err(de::Error::custom(
                "the file holds more than one YAML document",
            ));
        }
        root = Some(node);
    }
    Ok(root.unwrap_or(Node::Map(Vec::new())))
}

fn explain(text: &str, error: &serde_yaml::Error) -> Fault {
    let line = error.location().map(|location| location.line());
    let message = error.to_string();
    let source = line
        .and_then(|line| text.lines().nth(line - 1))
        .unwrap_or_default();
    let indent = &source[..source.len() - source.trim_start().len()];

    // After a key it looks like a space, and the parser trips only on the next line.
    let no_break = text
        .lines()
        .position(|line| line.contains(":\u{a0}"))
        .map(|index| index + 1)
        .filter(|at| Some(*at) <= line);
    if no_break.is_some() {
        return Fault {
            line: no_break,
            message: "a no-break space follows a colon".to_owned(),
            hint: Some("type an ordinary space there"),
        };
    }
    if indent.contains('\t') {
        return Fault {
            line,
            message: "a tab is used for indentation".to_owned(),
            hint: Some("indent with spaces"),
        };
    }

    // The parser's errors differ only in their words.
    let hint = if message.contains("duplicate key") {
        Some("keep one of the two")
    } else if message.contains("mapping values are not allowed") {
        Some("check the indentation, and quote a value that holds `: `")
    } else {
        None
    };
    Fault {
        line,
        message,
        hint,
    }
}

/// The line of the key or item that `path` leads to.
pub fn line_of(text: &str, path: &[&str]) -> Option<usize> {
    // The parser gives positions only in errors, so raise one at the place.
    let error = Seeker(path)
        .deserialize(Deserializer::from_str(text).next()?)
        .err()?;
    if !error.to_string().contains(FOUND) {
        return None;
    }
    Some(error.location()?.line())
}

const FOUND: &str = "the place that was sought";

/// Reads a map's key, and fails at its position if `objection` has one.
struct Key<F>(F);

impl<'de, F: FnOnce(&str) -> Option<String>> DeserializeSeed<'de> for Key<F> {
    type Value = String;

    fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> Result<String, D::Error> {
        reader.deserialize_str(self)
    }
}

impl<F: FnOnce(&str) -> Option<String>> Visitor<'_> for Key<F> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a name as the key; quote a value that starts with `{` or `[`")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<String, E> {
        match self.0(key) {
            Some(objection) => Err(E::custom(objection)),
            None => Ok(key.to_owned()),
        }
    }
}

macro_rules! visits_itself {
    ($visitor:ty) => {
        impl<'de> DeserializeSeed<'de> for $visitor {
            type Value = ();

            fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> Result<(), D::Error> {
                reader.deserialize_any(self)
            }
        }
    };
}

struct Seeker<'a>(&'a [&'a str]);
visits_itself!(Seeker<'_>);

impl<'de> Visitor<'de> for Seeker<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.0.is_empty() {
            FOUND
        } else {
            "a map or a list"
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let [step, rest @ ..] = self.0 else {
            return Err(de::Error::custom(FOUND));
        };
        let is_end = |key: &str| {
            if key == *step && rest.is_empty() {
                Some(FOUND.to_owned())
            } else {
                None
            }
        };
        while let Some(key) = map.next_key_seed(Key(is_end))? {
            if key == *step {
                map.next_value_seed(Seeker(rest))?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let [step, rest @ ..] = self.0 else {
            return Err(de::Error::custom(FOUND));
        };
        for _ in 0..step.parse().unwrap_or(0) {
            list.next_element::<IgnoredAny>()?;
        }
        list.next_element_seed(Seeker(rest)).map(drop)
    }
}

struct Budget {
    left: usize,
    /// The parser hides how a number was spelt, so each costs what the longest could.
    per_number: usize,
}

/// A long text counts as many values, since each alias copies it.
fn cost_of(bytes: usize) -> usize {
    1 + bytes / 128
}

/// Walks a document without keeping it, to refuse duplicate keys and explosions of aliases.
struct Counter<'a>(&'a mut Budget);
visits_itself!(Counter<'_>);

impl Counter<'_> {
    fn spend<E: de::Error>(&mut self, nodes: usize) -> Result<(), E> {
        let too_many = || E::custom(format!("the file expands to more than {MAX_NODES} values"));
        self.0.left = self.0.left.checked_sub(nodes).ok_or_else(too_many)?;
        Ok(())
    }
}

fn object_if_seen(seen: &mut HashSet<String>, key: &str) -> Option<String> {
    if seen.insert(key.to_owned()) {
        return None;
    }
    Some(format!("duplicate key `{key}`"))
}

macro_rules! counts_as_a_number {
    ($($method:ident($($kind:ty)?)),*) => {$(
        fn $method<E: de::Error>(mut self $(, _: $kind)?) -> Result<(), E> {
            self.spend(self.0.per_number)
        }
    )*};
}

impl<'de> Visitor<'de> for Counter<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a plain value; quote one that starts with `!` or is a very long number")
    }

    counts_as_a_number!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64)
    );

    fn visit_str<E: de::Error>(mut self, text: &str) -> Result<(), E> {
        self.spend(cost_of(text.len()))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<(), A::Error> {
        while list.next_element_seed(Counter(self.0))?.is_some() {}
        self.spend(1)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        let mut seen = HashSet::new();
        while let Some(key) = map.next_key_seed(Key(|key: &str| object_if_seen(&mut seen, key)))? {
            self.spend(cost_of(key.len()))?;
            map.next_value_seed(Counter(self.0))?;
        }
        self.spend(1)
    }
}

/// Reads a document of a known shape, asking for every scalar as text.
struct Spelling<'a>(&'a Value);

impl<'de> DeserializeSeed<'de> for Spelling<'_> {
    type Value = Node;

    fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> Result<Node, D::Error> {
        match self.0 {
            Value::Sequence(_) | Value::Mapping(_) => reader.deserialize_any(self),
            value => Ok(Node::Scalar {
                typed: String::deserialize(reader)?,
                value: value.clone(),
            }),
        }
    }
}

impl<'de> Visitor<'de> for Spelling<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map or a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        for shape in self.0.as_sequence().into_iter().flatten() {
            if let Some(item) = list.next_element_seed(Spelling(shape))? {
                items.push(item);
            }
        }
        Ok(Node::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut entries = Vec::new();
        let mut merged = Vec::new();
        for (_, shape) in self.0.as_mapping().into_iter().flatten() {
            let key: String = map.next_key()?.unwrap_or_default();
            match (key.as_str(), map.next_value_seed(Spelling(shape))?) {
                ("<<", Node::List(maps)) => merged = maps,
                ("<<", one) => merged = vec![one],
                (_, node) => entries.push((key, node)),
            }
        }

        let mut known: HashSet<_> = entries.iter().map(|(key, _)| key.clone()).collect();
        for source in merged {
            let Node::Map(source) = source else {
                return Err(de::Error::custom("`<<` takes a map or a list of maps"));
            };
            for (key, node) in source {
                if known.insert(key.clone()) {
                    entries.push((key, node));
                }
            }
        }
        Ok(Node::Map(entries))
    }
}
