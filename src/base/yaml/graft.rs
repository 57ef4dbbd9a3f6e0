//! Looking about in a document, and copying one part of it over another, as a sweep does for each
//! arm.

use super::document::Document;
use super::tree::Node;

/// What stands at a place.
pub enum Shape<'a> {
    /// As it was typed.
    Scalar(&'a str),
    List(usize),
    Map(Vec<&'a str>),
}

impl Node {
    pub(super) fn at(&self, place: &[String]) -> Option<&Node> {
        place.iter().try_fold(self, |node, step| match node {
            Node::Map(entries) => entries
                .iter()
                .find(|(key, _)| key == step)
                .map(|(_, node)| node),
            Node::List(items) => items.get(step.parse::<usize>().ok()?),
            Node::Scalar { .. } => None,
        })
    }

    /// Maps are made on the way, in place of anything else. Without a value, the key is removed.
    fn put(&mut self, place: &[String], value: Option<Node>) {
        let [step, rest @ ..] = place else {
            if let Some(value) = value {
                *self = value;
            }
            return;
        };
        if !matches!(self, Node::Map(_)) {
            *self = Node::Map(Vec::new());
        }
        let Node::Map(entries) = self else { return };
        if rest.is_empty() && value.is_none() {
            entries.retain(|(key, _)| key != step);
            return;
        }
        if !entries.iter().any(|(key, _)| key == step) {
            entries.push((step.clone(), Node::Map(Vec::new())));
        }
        if let Some((_, node)) = entries.iter_mut().find(|(key, _)| key == step) {
            node.put(rest, value);
        }
    }
}

impl Document {
    pub fn shape(&self, place: &[String]) -> Option<Shape<'_>> {
        Some(match self.root.at(place)? {
            Node::Scalar { typed, .. } => Shape::Scalar(typed),
            Node::List(items) => Shape::List(items.len()),
            Node::Map(entries) => Shape::Map(entries.iter().map(|(key, _)| key.as_str()).collect()),
        })
    }

    /// Lays the value at `from` over that at `to`. Maps are merged, a null removes its key, and
    /// anything else replaces. An error about the new value names the line that it came from.
    pub fn graft(&mut self, from: &[String], to: &[String]) {
        let Some(value) = self.root.at(from).cloned() else {
            return;
        };
        if let Node::Map(entries) = &value
            && let Some(Node::Map(_)) = self.root.at(to)
        {
            for key in entries.iter().map(|(key, _)| std::slice::from_ref(key)) {
                self.graft(&[from, key].concat(), &[to, key].concat());
            }
        } else {
            let value = if value.is_null() { None } else { Some(value) };
            self.root.put(to, value);
            self.grafts.push((to.to_vec(), from.to_vec()));
        }
    }
}
