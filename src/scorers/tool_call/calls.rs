//! A reply's tool calls, and how they are paired with the expected ones in any order.

use crate::base::text::{count, shorten};
use crate::scorers::json::tree::{Fields, Json};
use crate::scorers::mark::Mark;

pub struct Call<'a> {
    pub name: &'a str,
    /// As the model wrote them. Empty means `{}`.
    pub arguments: &'a str,
}

/// A call that a reply should make.
pub trait Expected {
    fn name(&self) -> &str;

    fn is_named(&self, name: &str) -> bool {
        self.name() == name
    }

    /// What is wrong with these arguments, if anything.
    fn fault(&self, arguments: &Fields) -> Option<String>;
}

/// Passes if `calls` and `expected` pair off. If none is expected, any text passes.
pub fn judge(calls: &[Call], text: &str, expected: &[impl Expected]) -> Mark {
    if calls.is_empty() {
        if text.trim().is_empty() {
            return Mark::no_answer();
        }
        if expected.is_empty() {
            return Mark::of(true, "no call");
        }
        return Mark::no_answer().because("the reply is text, and calls no tool");
    }

    let shown: Vec<_> = calls
        .iter()
        .map(|call| format!("{}({})", call.name, call.arguments.trim()))
        .collect();
    match pair_off(calls, expected) {
        Ok(()) => Mark::of(true, shown.join("; ")),
        Err(reason) => Mark::of(false, shown.join("; ")).because(reason),
    }
}

pub fn parse_arguments(text: &str) -> Result<Fields, String> {
    if text.trim().is_empty() {
        return Ok(Fields::new());
    }
    match Json::parse(text) {
        Ok(Json::Object(fields)) => Ok(fields),
        Ok(other) => Err(format!(
            "the arguments are {}, not an object",
            other.describe()
        )),
        Err(error) => Err(format!("the arguments are invalid JSON: {error}")),
    }
}

fn pair_off(calls: &[Call], expected: &[impl Expected]) -> Result<(), String> {
    if calls.len() != expected.len() {
        let made = count(calls.len(), "call");
        return Err(format!("the reply makes {made}, not {}", expected.len()));
    }

    let mut arguments = Vec::new();
    for call in calls {
        let parsed = parse_arguments(call.arguments);
        arguments.push(parsed.map_err(|error| format!("{}: {error}", shorten(call.name, 80)))?);
    }

    let mut fitting = Vec::new();
    for wanted in expected {
        let fits = (0..calls.len()).filter(|&call| {
            wanted.is_named(calls[call].name) && wanted.fault(&arguments[call]).is_none()
        });
        fitting.push(fits.collect());
    }

    let mut partners = vec![None; calls.len()];
    let mut unpaired = None;
    for (index, wanted) in expected.iter().enumerate() {
        if !assign(
            index,
            &fitting,
            &mut partners,
            &mut vec![false; calls.len()],
        ) {
            unpaired.get_or_insert(wanted);
        }
    }
    let Some(wanted) = unpaired else {
        return Ok(());
    };

    let name = wanted.name();
    let fault = (0..calls.len())
        .filter(|&call| partners[call].is_none() && wanted.is_named(calls[call].name))
        .find_map(|call| wanted.fault(&arguments[call]));
    match fault {
        Some(fault) => Err(format!("{name}: {fault}")),
        None => Err(format!("a call of {name} is missing")),
    }
}

/// Gives expected call `wanted` one of the calls that fit it, and moves that call's partner to
/// another if need be (Kuhn's bipartite matching). It recurses once for each expected call at most.
fn assign(
    wanted: usize,
    fitting: &[Vec<usize>],
    partners: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    for &call in &fitting[wanted] {
        if tried[call] {
            continue;
        }
        tried[call] = true;
        if partners[call].is_none_or(|other| assign(other, fitting, partners, tried)) {
            partners[call] = Some(wanted);
            return true;
        }
    }
    false
}
