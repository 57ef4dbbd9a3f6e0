//! JSON: objects one after another, a list of objects, or an object that holds one such list.

use super::columns::{self, Column, Names};
use super::json_scanner::Scanner;
use super::row::{Place, Position, Sink, Wanted};
use super::table::Table;
use crate::base::Result;
use crate::base::text::{one_line, shorten};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use std::collections::HashSet;
use std::fmt;

/// The most keys that are remembered, to suggest one of them.
const MAX_KEYS: usize = 1000;

pub fn read(table: &Table, wanted: &Wanted, sink: &mut Sink) -> Result<Vec<String>> {
    let shape = shape_of(table, wanted.columns)?;
    require(table, &shape, wanted.columns)?;

    let mut objects = Objects::open(table, &shape)?;
    let mut keys = Keys::default();
    // Most rows have the keys of the row before.
    let mut last_keys = Vec::new();
    let mut columns = Vec::<Column>::new();
    while !sink.is_full()
        && let Some((place, object)) = objects.next_object()?
    {
        if object.keys != last_keys {
            columns = Names::of_keys(object.keys.clone()).select(wanted, &place)?;
            keys.extend(columns.iter().map(|column| &column.key));
            last_keys = object.keys;
        }
        sink.push(place, columns::pick(&columns, &object.values))?;
    }
    Ok(keys.in_order)
}

/// A row may lack a key, so this reads on until each has been seen.
fn require(table: &Table, shape: &Shape, columns: &[String]) -> Result<()> {
    let mut objects = Objects::open(table, shape)?;
    let mut missing = columns.to_vec();
    let mut keys = Keys::default();
    while !missing.is_empty()
        && let Some((_, object)) = objects.next_object()?
    {
        keys.extend(&object.keys);
        let names = Names::of_keys(object.keys);
        missing.retain(|column| !names.has(column));
    }

    if !missing.is_empty() && keys.in_order.is_empty() {
        return Err(table.no_rows());
    }
    Names::of_keys(keys.in_order).require(&missing, table.name)
}

#[derive(Default)]
struct Keys {
    in_order: Vec<String>,
    seen: HashSet<String>,
}

impl Keys {
    fn extend<'a>(&mut self, keys: impl IntoIterator<Item = &'a String>) {
        for key in keys {
            if self.seen.len() < MAX_KEYS && self.seen.insert(key.clone()) {
                self.in_order.push(key.clone());
            }
        }
    }
}

enum Shape {
    Lines,
    List,
    /// The list is this member of an object, counted from 0.
    Member(u64),
}

fn shape_of(table: &Table, columns: &[String]) -> Result<Shape> {
    let mut scanner = Scanner::open(table)?;
    if scanner.accept('[')? {
        return Ok(Shape::List);
    }
    if table.extension() != "json" || !scanner.accept('{')? {
        return Ok(Shape::Lines);
    }

    let mut keys = Vec::new();
    let mut lists = Vec::new();
    let mut has_scalar = false;
    while scanner.has_member(keys.len() as u64, '}')? {
        let key: String = scanner.value()?;
        scanner.expect(':')?;
        has_scalar |= !matches!(scanner.peek()?, Some('[' | '{'));
        if skip_member(&mut scanner)? {
            lists.push(keys.len());
        }
        keys.push(key);
    }

    let has_columns =
        !columns.is_empty() && Names::of_keys(keys.clone()).count_of(columns) == columns.len();
    let is_row = if lists.is_empty() {
        has_scalar
    } else {
        has_columns
    };
    if is_row || scanner.peek()?.is_some() {
        return Ok(Shape::Lines);
    }
    match lists[..] {
        [member] => Ok(Shape::Member(member as u64)),
        [] => Err(table
            .error("it has no list of objects")
            .hint("write an object for each row; in pandas, pass orient=\"records\"")),
        _ => {
            let names: Vec<_> = lists.iter().map(|&list| keys[list].as_str()).collect();
            let names = shorten(&one_line(&names.join(", ")), 200);
            let error = table.error(format_args!("it has several lists of objects: {names}"));
            Err(error.hint("save the one that you want as a file of its own"))
        }
    }
}

/// Passes over a value, and tells whether it was a list of objects. A list is never held whole.
fn skip_member(scanner: &mut Scanner) -> Result<bool> {
    if !scanner.accept('[')? {
        scanner.skip_value()?;
        return Ok(false);
    }
    let has_objects = scanner.peek()? == Some('{');
    let mut count = 0;
    while scanner.has_member(count, ']')? {
        scanner.skip_value()?;
        count += 1;
    }
    Ok(has_objects)
}

/// The objects that are rows.
struct Objects<'a> {
    scanner: Scanner,
    shape: &'a Shape,
    count: u64,
}

impl<'a> Objects<'a> {
    fn open(table: &Table, shape: &'a Shape) -> Result<Self> {
        let mut scanner = Scanner::open(table)?;
        if let Shape::Member(member) = *shape {
            scanner.expect('{')?;
            for index in 0..=member {
                scanner.skip_value()?;
                scanner.expect(':')?;
                if index < member {
                    skip_member(&mut scanner)?;
                    scanner.expect(',')?;
                }
            }
        }
        if !matches!(shape, Shape::Lines) {
            scanner.expect('[')?;
        }
        Ok(Self {
            scanner,
            shape,
            count: 0,
        })
    }

    fn next_object(&mut self) -> Result<Option<(Place, Object)>> {
        let is_in_list = !matches!(self.shape, Shape::Lines);
        let has_another = if is_in_list {
            self.scanner.has_member(self.count, ']')?
        } else {
            self.scanner.peek()?.is_some()
        };
        if !has_another {
            if matches!(self.shape, Shape::List) && self.scanner.peek()?.is_some() {
                return Err(self.scanner.unexpected("nothing after the list"));
            }
            return Ok(None);
        }

        self.count += 1;
        let is_object = self.scanner.peek()? == Some('{');
        let mut place = self.scanner.place();
        if is_in_list {
            place.position = Position::Item {
                line: place.number(),
                item: self.count,
            };
        }
        if !is_object {
            self.scanner.skip_value()?;
            let error = place.error("this row is not a JSON object");
            return Err(error.hint(r#"write each row as {"question": ..., "answer": ...}"#));
        }
        Ok(Some((place, self.scanner.value()?)))
    }
}

/// Unlike a map, it keeps the order of the keys, and a key that comes twice.
#[derive(Default)]
struct Object {
    keys: Vec<String>,
    values: Vec<Value>,
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry()? {
            self.keys.push(key);
            self.values.push(value);
        }
        Ok(self)
    }
}
