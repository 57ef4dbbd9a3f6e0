//! Judges one argument by the rules of BFCL's AST checker, which are those of Python's types.

use crate::scorers::json::tree::Json;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
enum Type {
    None,
    Bool,
    Int,
    Float,
    Str,
    List,
    Dict,
}

impl Type {
    fn of(value: &Json) -> Self {
        match value {
            Json::Null => Self::None,
            Json::Bool(_) => Self::Bool,
            Json::Number(number) if number.is_written_as_integer() => Self::Int,
            Json::Number(_) => Self::Float,
            Json::Text(_) => Self::Str,
            Json::List(_) => Self::List,
            Json::Object(_) => Self::Dict,
        }
    }

    fn declared(schema: &Value) -> Option<Self> {
        match schema["type"].as_str()? {
            "boolean" => Some(Self::Bool),
            "integer" => Some(Self::Int),
            "float" => Some(Self::Float),
            "string" | "any" => Some(Self::Str),
            "array" | "tuple" => Some(Self::List),
            "dict" => Some(Self::Dict),
            _ => None,
        }
    }

    /// The ground truth may use another type than the schema, such as a variable's name for a list.
    fn in_ground_truth(allowed: &[Json]) -> Option<Self> {
        allowed
            .iter()
            .find(|option| !is_omission(option))
            .map(Self::of)
    }
}

/// Among the allowed values, `""` says that the argument may be left out.
pub fn is_omission(option: &Json) -> bool {
    matches!(option, Json::Text(text) if text.is_empty())
}

pub fn items(value: &Json) -> &[Json] {
    match value {
        Json::List(items) => items,
        _ => &[],
    }
}

/// What is wrong with `value`, if anything.
pub fn fault(value: &Json, allowed: &[Json], schema: &Value) -> Option<&'static str> {
    let declared = Type::declared(schema).unwrap_or(Type::Str);
    let item_type = Type::declared(&schema["items"]);
    let truth_type = Type::in_ground_truth(allowed);
    let mut given = Type::of(value);
    if given == Type::Int && declared == Type::Float {
        given = Type::Float;
    }

    if given != declared && Some(given) != truth_type {
        return Some("has the wrong type");
    }
    if given == declared
        && let Some(item_type) = item_type
        && !allowed
            .iter()
            .any(|option| items_have_type(value, item_type, option))
    {
        return Some("has an item of the wrong type");
    }

    let is_literal = truth_type.is_some_and(|truth_type| truth_type != declared);
    let is_allowed = allowed.iter().any(|option| match declared {
        _ if is_literal => equal(value, option),
        Type::Dict => dict_fits(value, option),
        Type::List if item_type == Some(Type::Dict) => list_fits(value, option, dict_fits),
        Type::List => list_fits(value, option, loosely_equal),
        _ => loosely_equal(value, option),
    });
    if !is_allowed {
        return Some("is not an allowed value");
    }
    None
}

/// Unlike a whole argument, an item may not be an integer where a float is wanted.
fn items_have_type(list: &Json, declared: Type, option: &Json) -> bool {
    let Json::List(allowed) = option else {
        return true;
    };
    let truth_type = Type::in_ground_truth(allowed);
    let mut types = items(list).iter().map(Type::of);
    types.all(|given| given == declared || Some(given) == truth_type)
}

/// An empty list stands for one that is left out.
fn list_fits(list: &Json, option: &Json, fits: fn(&Json, &Json) -> bool) -> bool {
    let given = items(list);
    let Json::List(wanted) = option else {
        return given.is_empty() && is_omission(option);
    };
    given.len() == wanted.len()
        && given
            .iter()
            .zip(wanted)
            .all(|(item, other)| fits(item, other))
}

/// `option` lists the allowed values of each key.
fn dict_fits(dict: &Json, option: &Json) -> bool {
    let (Json::Object(given), Json::Object(wanted)) = (dict, option) else {
        return false;
    };
    given.keys().all(|key| wanted.contains_key(key))
        && wanted.iter().all(|(key, allowed)| match given.get(key) {
            Some(value) => items(allowed)
                .iter()
                .any(|other| loosely_equal(value, other)),
            None => items(allowed).iter().any(is_omission),
        })
}

/// Strings are compared without case, spaces and some punctuation.
fn loosely_equal(value: &Json, option: &Json) -> bool {
    match (value, option) {
        (Json::Text(text), Json::Text(other)) => standardise(text) == standardise(other),
        _ => equal(value, option),
    }
}

fn standardise(text: &str) -> String {
    let bare = text.replace([' ', ',', '.', '/', '-', '_', '*', '^'], "");
    bare.to_lowercase().replace('\'', "\"")
}

/// Python's `==`, by which `True` is 1 and a float has 53 bits.
fn equal(value: &Json, option: &Json) -> bool {
    match (value, option) {
        _ if Type::of(value) == Type::Int && Type::of(option) == Type::Int => value == option,
        (Json::Number(number), Json::Number(other)) => number.to_f64() == other.to_f64(),
        (Json::Bool(flag), Json::Number(number)) | (Json::Number(number), Json::Bool(flag)) => {
            number.to_f64() == f64::from(*flag)
        }
        (Json::List(_), Json::List(_)) => list_fits(value, option, equal),
        (Json::Object(given), Json::Object(wanted)) => {
            let mut values = given.values().zip(wanted.values());
            given.keys().eq(wanted.keys()) && values.all(|(field, other)| equal(field, other))
        }
        _ => value == option,
    }
}
