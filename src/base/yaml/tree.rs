//! YAML text to a tree, with aliases and merge keys applied and each scalar's spelling kept.

use super::scalar;
use super::syntax::{self, Content, Fault, Syntax};
use saphyr_parser::ScalarStyle;
use serde_yaml::Value;
use std::collections::HashSet;
use std::fmt::{self, Display};
use std::rc::Rc;

#[derive(Clone, Debug)]
pub enum Node {
    Scalar { typed: String, value: Value },
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    pub(super) fn is_null(&self) -> bool {
        matches!(self, Node::Scalar { value, .. } if value.is_null())
    }
}

pub fn parse(text: &str) -> Result<Node, Fault> {
    only_document(text).map_err(|fault| blame_white_space(text, fault))
}

/// Empty documents are passed over.
fn only_document(text: &str) -> Result<Node, Fault> {
    let mut root = None;
    for document in syntax::documents(text)? {
        let node = expand(&document, Path::Root)?;
        if node.is_null() {
            continue;
        }
        if root.is_some() {
            return Err(Fault::new("the file holds more than one YAML document"));
        }
        root = Some(node);
    }
    Ok(root.unwrap_or(Node::Map(Vec::new())))
}

/// Names the cause where it is a character that the user cannot see.
fn blame_white_space(text: &str, fault: Fault) -> Fault {
    let Some(line) = fault.line else {
        return fault;
    };

    // After a key it looks like a space, and the parser trips only on the next line.
    let no_break = text
        .lines()
        .take(line)
        .position(|line| line.contains(":\u{a0}"));
    if let Some(index) = no_break {
        return Fault {
            line: Some(index + 1),
            message: "a no-break space follows a colon".to_owned(),
            hint: Some("type an ordinary space there"),
        };
    }

    let source = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let indent = &source[..source.len() - source.trim_start().len()];
    if indent.contains('\t') {
        return Fault {
            line: Some(line),
            message: "a tab is used for indentation".to_owned(),
            hint: Some("indent with spaces"),
        };
    }
    fault
}

/// The line of the key or item that `path` leads to.
pub fn line_of(text: &str, path: &[&str]) -> Option<usize> {
    let documents = syntax::documents(text).ok()?;
    let mut value = documents.first()?;
    let mut start = value.start;
    for step in path {
        match &value.content {
            Content::Map(entries) => {
                let (key, child) = entries.iter().find(|(key, _)| key.text() == Some(step))?;
                start = key.start;
                value = child;
            }
            Content::List(items) => {
                value = items.get(step.parse().unwrap_or(0))?;
                start = value.start;
            }
            Content::Scalar(..) => return None,
        }
    }
    Some(start.line())
}

/// The way to a value, for a message.
#[derive(Clone, Copy)]
enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Path::Root => f.write_str("."),
            Path::Key(Path::Root, key) => f.write_str(key),
            Path::Key(parent, key) => write!(f, "{parent}.{key}"),
            Path::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

fn fault_at(syntax: &Syntax, path: Path, message: &str) -> Fault {
    match path {
        Path::Root => Fault::at(syntax.start, message),
        _ => Fault::at(syntax.start, &format!("{path}: {message}")),
    }
}

fn expand(syntax: &Syntax, path: Path) -> Result<Node, Fault> {
    let tag = syntax.tag.as_deref();
    if tag.is_some_and(|tag| tag.starts_with('!')) {
        let message = format!("invalid type: enum, {}", scalar::EXPECTED_PLAIN);
        return Err(fault_at(syntax, path, &message));
    }

    match &syntax.content {
        Content::Scalar(text, style) => {
            let value = scalar::value_of(text, *style == ScalarStyle::Plain, tag)
                .map_err(|message| fault_at(syntax, path, &message))?;
            let typed = text.as_ref().to_owned();
            Ok(Node::Scalar { typed, value })
        }
        Content::List(items) => {
            let mut nodes = Vec::with_capacity(items.len());
            for (index, item) in items.iter().enumerate() {
                nodes.push(expand(item, Path::Item(&path, index))?);
            }
            Ok(Node::List(nodes))
        }
        Content::Map(entries) => expand_map(syntax, entries, path),
    }
}

/// A map's own keys come first, and win over merged ones. Of those, the earliest wins.
fn expand_map(
    map: &Syntax,
    written: &[(Rc<Syntax>, Rc<Syntax>)],
    path: Path,
) -> Result<Node, Fault> {
    let mut entries = Vec::with_capacity(written.len());
    let mut merged = Vec::new();
    let mut known = HashSet::new();
    for (key, value) in written {
        let name = name_of(key, path)?;
        if !known.insert(name.to_owned()) {
            let message = format!("duplicate key `{name}`");
            return Err(fault_at(key, path, &message).hint("keep one of the two"));
        }
        match (name, expand(value, Path::Key(&path, name))?) {
            ("<<", Node::List(maps)) => merged = maps,
            ("<<", one) => merged = vec![one],
            (_, node) => entries.push((name.to_owned(), node)),
        }
    }

    for source in merged {
        let Node::Map(source) = source else {
            return Err(fault_at(map, path, "`<<` takes a map or a list of maps"));
        };
        for (name, node) in source {
            if known.insert(name.clone()) {
                entries.push((name, node));
            }
        }
    }
    Ok(Node::Map(entries))
}

fn name_of<'a>(key: &'a Syntax, path: Path) -> Result<&'a str, Fault> {
    let found = match &key.content {
        Content::Scalar(name, _) => return Ok(name),
        Content::List(_) => "sequence",
        Content::Map(_) => "map",
    };
    let message = format!(
        "invalid type: {found}, expected a name as the key; \
         quote a value that starts with `{{` or `[`"
    );
    Err(fault_at(key, path, &message))
}
