//! Restores the indentation that a block needs in its place in the program.

use super::python::{self, LEVEL, Line};

/// Moves a block of definitions to the left margin.
pub fn as_module<'a>(lines: &[Line<'a>]) -> Vec<Line<'a>> {
    let mut lines = lines.to_vec();
    let margin = match lines.first() {
        Some(first) if first.defined().is_some() => first.indent,
        _ => lines.iter().map(|line| line.indent).min().unwrap_or(0),
    };
    for line in &mut lines {
        line.indent = line.indent.saturating_sub(margin);
    }
    lines
}

/// If `start` ends in a class's method and `module` defines that method, moves it into the class.
pub fn as_method<'a>(module: &[Line<'a>], start: &[Line]) -> Option<Vec<Line<'a>>> {
    let class = python::statements(start).last()?;
    let method = class.iter().rfind(|line| line.defined().is_some())?;
    let is_in_class = method.indent > 0 && class.iter().any(|line| line.starts_with("class"));
    let mut names = python::statements(module).map(python::definition);
    if !is_in_class || !names.any(|name| name == method.defined()) {
        return None;
    }

    let mut methods = Vec::new();
    let mut others = Vec::new();
    for statement in python::statements(module) {
        if python::definition(statement).is_some() {
            methods.extend_from_slice(statement);
        } else {
            others.extend_from_slice(statement);
        }
    }
    for line in &mut methods {
        line.indent += method.indent;
    }
    methods.append(&mut others);
    Some(methods)
}

/// Indents a block as the rest of the function that `start` ends in.
pub fn as_body<'a>(lines: &[Line<'a>], start: &[Line]) -> Vec<Line<'a>> {
    let mut lines = lines.to_vec();
    let (Some(last), Some(first)) = (start.last(), lines.first()) else {
        return lines;
    };
    // After code of the prompt's, an indented reply says itself which block it continues.
    if first.indent > 0 && !last.is_docstring() {
        return lines;
    }
    let wanted = last.indent + if last.opens_block() { LEVEL } else { 0 };

    let mut margin = first.indent;
    if margin < wanted {
        margin = untrimmed_indent(&lines, wanted).unwrap_or(margin);
        lines[0].indent = margin;
    }

    let length = body_length(&lines, margin);
    for line in &mut lines[..length] {
        line.indent = line.indent - margin + wanted;
    }
    lines
}

/// The first line's indentation, if the lines after it show that a server trimmed it.
fn untrimmed_indent(lines: &[Line], wanted: usize) -> Option<usize> {
    let (first, rest) = lines.split_first()?;
    let indents = rest.iter().map(|line| line.indent);
    let least = indents.take_while(|&indent| indent > first.indent).min()?;
    if !first.opens_block() || least < rest.first()?.indent {
        return Some(least);
    }
    if least == wanted + LEVEL {
        let mut at_margin = rest.iter().filter(|line| line.indent == first.indent);
        if !at_margin.any(|line| line.starts_with("return") || line.starts_with("else")) {
            return Some(wanted);
        }
    }
    None
}

/// How many lines belong to the function. Helpers and examples may follow at the top level.
fn body_length(lines: &[Line], margin: usize) -> usize {
    if margin > 0 {
        return lines
            .iter()
            .take_while(|line| line.indent >= margin)
            .count();
    }

    let mut length = lines.len();
    let mut end = 0;
    for statement in python::statements(lines) {
        end += statement.len();
        let yields = statement.iter().any(|line| line.starts_with("yield"));
        if python::returns(statement) && !yields {
            length = end;
        }
    }
    // A body that returns early and ends by raising goes on after its last `return`.
    match lines[length..]
        .iter()
        .rposition(|line| line.indent == 0 && line.starts_with("raise"))
    {
        Some(last) => length + last + 1,
        None => length,
    }
}
