//! Jinja templates over the columns of a row.

use crate::base::yaml::Document;
use crate::base::{Error, Result};
use crate::scorers::{bfcl, pattern};
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind, Expression, UndefinedBehavior, Value};
use regex::Regex;
use serde_json::{Map, Value as Json};
use std::collections::HashSet;
use std::sync::LazyLock;

static SETTINGS: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut settings = Environment::new();
    settings.set_undefined_behavior(UndefinedBehavior::Strict);
    settings.add_filter("bfcl_tools", |functions: Serde<Json>| {
        match bfcl::tools(&functions) {
            Ok(tools) => Ok(Value::from(Serde(tools))),
            Err(why) => Err(minijinja::Error::new(ErrorKind::InvalidOperation, why)),
        }
    });
    settings.add_filter("from_json", |text: &str| {
        match serde_json::from_str::<Json>(text) {
            Ok(value) => Ok(Value::from(Serde(value))),
            Err(why) => Err(minijinja::Error::new(
                ErrorKind::InvalidOperation,
                format!("it is no JSON: {why}"),
            )),
        }
    });
    settings.set_formatter(|output, _, value| {
        output.write_str(&text_of(json_of(value)?))?;
        Ok(())
    });
    settings
});

static SLICE: LazyLock<Regex> = pattern!(r"\[[^\[\]{}:]*:[^\[\]{}]*\]");

fn json_of(value: &Value) -> Result<Json, minijinja::Error> {
    if value.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    serde_json::to_value(value)
        .map_err(|error| minijinja::Error::new(ErrorKind::InvalidOperation, error.to_string()))
}

/// A value as a CSV file would hold it, so that every format gives the same items.
pub fn text_of(value: Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => text,
        Json::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    }
}

pub fn is_blank(value: &Json) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// A row, ready for any number of templates.
pub struct Columns<'a> {
    pub values: &'a Map<String, Json>,
    context: Value,
}

impl<'a> Columns<'a> {
    pub fn of(values: &'a Map<String, Json>) -> Self {
        Self {
            values,
            context: Value::from(Serde(values)),
        }
    }
}

enum Form {
    /// One `{{ ... }}` and nothing else. It keeps its value's type.
    Expression(Expression<'static, 'static>),
    Text(Box<Environment<'static>>),
}

pub struct Template {
    /// The key under which it was typed.
    key: &'static str,
    source: String,
    form: Form,
    pub columns: Vec<String>,
}

fn describe(error: &minijinja::Error) -> String {
    match error.detail() {
        Some(detail) => format!("{}: {detail}", error.kind()),
        None => error.kind().to_string(),
    }
}

fn as_expression(source: &str) -> Option<Expression<'static, 'static>> {
    let inside = source.trim_end().strip_prefix("{{")?.strip_suffix("}}")?;
    if inside.contains("{{") {
        return None;
    }
    SETTINGS.compile_expression_owned(inside.to_owned()).ok()
}

/// minijinja does not count `text` among the variables of `text[:80]`, as it does for `text[0]`.
fn variables_without_slices(source: &str) -> HashSet<String> {
    let indexed = SLICE.replace_all(source, "[0]");
    match SETTINGS.template_from_str(&indexed) {
        Ok(template) => template.undeclared_variables(false),
        Err(_) => HashSet::new(),
    }
}

impl Template {
    pub fn new(document: &Document, key: &'static str, source: &str) -> Result<Self> {
        let refusal = |error| {
            document
                .error_at(&[key], describe(&error))
                .hint("write a column as {{ name }}, with `_` for each space in its header")
        };
        let mut text = SETTINGS.clone();
        text.add_template_owned(key, source.to_owned())
            .map_err(refusal)?;

        let parsed = text.get_template(key).map_err(refusal)?;
        let mut variables = parsed.undeclared_variables(false);
        variables.extend(variables_without_slices(source));
        let mut columns = Vec::from_iter(variables);
        columns.retain(|name| SETTINGS.globals().all(|(global, _)| global != name));
        columns.sort();
        Ok(Self {
            key,
            source: source.to_owned(),
            form: as_expression(source).map_or(Form::Text(text.into()), Form::Expression),
            columns,
        })
    }

    /// For a key that takes a column's name, or else a template.
    pub fn of_column(document: &Document, key: &'static str, typed: &str) -> Result<Self> {
        if typed.contains("{{") || typed.contains("{%") {
            return Self::new(document, key, typed);
        }
        Self::new(
            document,
            key,
            &format!("{{{{ {} }}}}", crate::tables::identifier(typed)),
        )
    }

    /// The column that it gives unchanged, if it does no more.
    pub fn only_column(&self) -> Option<&String> {
        let inside = self.source.trim().trim_matches(['{', '}', ' ']);
        self.columns.iter().find(|column| *column == inside)
    }

    /// Whether it says what to do without this column.
    pub fn can_lack(&self, column: &str) -> bool {
        let compact = self.source.replace(' ', "");
        ["|default", "isdefined", "isnotdefined", "isundefined"]
            .iter()
            .any(|sign| compact.contains(&format!("{column}{sign}")))
    }

    pub fn value(&self, row: &Columns) -> Result<Json> {
        let context = row.context.clone();
        let value = match &self.form {
            Form::Expression(expression) => {
                expression.eval(context).and_then(|value| json_of(&value))
            }
            Form::Text(text) => text
                .get_template(self.key)
                .and_then(|template| template.render(context))
                .map(Json::String),
        };
        value.map_err(|error| self.failure(&error, row))
    }

    pub fn text(&self, row: &Columns) -> Result<String> {
        self.value(row).map(text_of)
    }

    fn failure(&self, error: &minijinja::Error, row: &Columns) -> Error {
        let key = self.key;
        let mut absent = self.columns.iter();
        let absent = absent.find(|name| !row.values.contains_key(*name) && !self.can_lack(name));
        if let Some(name) = absent {
            return Error::bad_input(format!("this row has no `{name}`, which `{key}` needs"))
                .hint(format!("add it, or write {{{{ {name} | default('') }}}}"));
        }

        let failure = Error::bad_input(format!("`{key}` cannot be filled in: {}", describe(error)));
        if error.kind() == ErrorKind::UnknownMethod {
            return failure
                .hint("use Jinja's filters, such as `answer | split(',') | last | trim`");
        }
        failure
    }
}
