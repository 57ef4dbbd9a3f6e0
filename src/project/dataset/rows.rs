//! The rows of a data set's tables, with those of a joined table added.

use super::quick;
use super::source::Source;
use super::template::{Template, text_of};
use crate::base::{Error, Result};
use crate::project::root::Project;
use crate::tables::{self, Table, Wanted};
use serde_json::{Map, Value as Json};
use std::collections::{BTreeSet, HashMap};

pub struct Row {
    /// Its file and line, as the user's editor counts.
    pub place: String,
    pub values: Map<String, Json>,
}

/// The columns that are read.
#[derive(Clone, Default)]
pub struct Needs {
    pub columns: Vec<String>,
    pub optional: Vec<String>,
    pub numeric: Vec<String>,
    pub keep_others: bool,
}

impl Needs {
    pub fn add(&mut self, template: &Template) {
        for column in &template.columns {
            let list = if template.can_lack(column) {
                &mut self.optional
            } else {
                &mut self.columns
            };
            if !list.contains(column) {
                list.push(column.clone());
            }
        }
        self.optional.retain(|name| !self.columns.contains(name));
    }
}

pub struct Tables<'a> {
    pub project: &'a Project,
    pub sheet: Option<&'a str>,
    pub seed: u32,
}

type Each<'a> = dyn FnMut(Row) -> Result<()> + 'a;

fn key_of(row: &Row, column: &str) -> String {
    text_of(row.values.get(column).cloned().unwrap_or_default())
}

impl Tables<'_> {
    pub fn read(&self, sources: &[Source], needs: &Needs, each: &mut Each) -> Result<()> {
        let wanted = Wanted {
            columns: &needs.columns,
            optional: &needs.optional,
            numeric: &needs.numeric,
            keep_others: needs.keep_others,
        };
        for source in sources {
            let Some(pin) = &source.pin else {
                self.generate(each)?;
                continue;
            };
            let table = Table {
                path: &source.obtain(self.project, pin)?,
                name: &source.name,
                sheet: self.sheet,
            };
            table.read(&wanted, &mut |row| {
                each(Row {
                    place: row.place.to_string(),
                    values: row.values,
                })
            })?;
        }
        Ok(())
    }

    fn generate(&self, each: &mut Each) -> Result<()> {
        for (number, row) in (1..).zip(quick::rows(self.seed.into())) {
            each(Row {
                place: format!("generated row {number}"),
                values: serde_json::from_value(row)?,
            })?;
        }
        Ok(())
    }

    /// Like `read`, with the columns of the row of `second` that has the same value in `by`.
    pub fn read_joined(
        &self,
        [first, second]: [&[Source]; 2],
        by: &str,
        needs: &Needs,
        each: &mut Each,
    ) -> Result<()> {
        let by = tables::identifier(by);
        let mut of_second = needs.clone();
        of_second.optional.append(&mut of_second.columns);
        of_second.optional.retain(|name| *name != by);
        of_second.columns.push(by.clone());

        let mut matches = HashMap::<String, Row>::new();
        let mut added = BTreeSet::new();
        self.read(second, &of_second, &mut |row| {
            added.extend(row.values.keys().cloned());
            let key = key_of(&row, &by);
            if let Some(earlier) = matches.get(&key) {
                let message = format!("{}: `{by}` is `{key}`, as at {}", row.place, earlier.place);
                return Err(Error::bad_input(message).hint("a joined table has one row for each"));
            }
            matches.insert(key, row);
            Ok(())
        })?;

        let mut of_first = needs.clone();
        for names in [&mut of_first.columns, &mut of_first.optional] {
            names.retain(|name| !added.contains(name));
        }
        of_first.columns.push(by.clone());
        self.read(first, &of_first, &mut |mut row| {
            if let Some(found) = matches.get(&key_of(&row, &by)) {
                row.values.extend(found.values.clone());
            }
            each(row)
        })
    }
}
