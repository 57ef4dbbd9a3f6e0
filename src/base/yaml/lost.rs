//! Values that YAML swallows or cuts short without a word: `#0000ff`, `NULL`, `~` and `colour #1`.

use super::document::{Document, Place};
use super::tree::{self, Node};
use crate::base::Result;
use serde_yaml::Value;

/// Each costs a reading of the whole file.
const MAX_SUSPECT_COMMENTS: usize = 200;

/// Keys whose value is text even where it looks like a number.
const TEXT_KEYS: [&str; 4] = ["contains", "equals", "matches", "because"];

/// Every scalar at or below `node`.
fn scalars<'a>(node: &'a Node, place: &mut Place, found: &mut Vec<(Place, &'a Node)>) {
    let children: Vec<(String, &Node)> = match node {
        Node::Scalar { .. } => {
            found.push((place.clone(), node));
            return;
        }
        Node::List(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| (index.to_string(), item))
            .collect(),
        Node::Map(entries) => entries
            .iter()
            .map(|(key, value)| (key.clone(), value))
            .collect(),
    };
    for (step, child) in children {
        if step.starts_with("x-") || step.starts_with('.') {
            continue;
        }
        place.push(step);
        scalars(child, place, found);
        place.pop();
    }
}

/// Where a `#` follows other text on its line, and has no space after it as a comment's has.
fn suspect_comments(text: &str) -> Vec<usize> {
    let mut places = Vec::new();
    for (at, _) in text.match_indices('#') {
        let before = text[..at].trim_end_matches([' ', '\t']);
        let follows_text = before.len() < at && !before.is_empty() && !before.ends_with('\n');
        if follows_text && text[at + 1..].starts_with(|c: char| !c.is_whitespace()) {
            places.push(at);
        }
    }
    places.truncate(MAX_SUSPECT_COMMENTS);
    places
}

impl Document {
    /// Refuses a null or a cut value below `path`, where a key that is left unset would change a
    /// verdict.
    pub fn refuse_lost_values(&self, path: &[&str]) -> Result<()> {
        for (place, node) in &self.scalars_below(path) {
            let Node::Scalar {
                typed,
                value: Value::Null,
            } = node
            else {
                continue;
            };
            if typed.is_empty() {
                let message = "it has no value, and a `#` after a space starts a comment";
                return self.refuse(
                    place,
                    message,
                    "give it a value, in quotes if that starts with `#`, or remove the key",
                );
            }
            let message = format!("YAML reads `{typed}` as no value");
            return self.refuse(
                place,
                &message,
                &format!("write \"{typed}\" if you mean that text, or remove the key"),
            );
        }
        self.refuse_cut_values(path)
    }

    /// Refuses a value below `path` that a comment has cut short, or swallowed whole.
    pub fn refuse_cut_values(&self, path: &[&str]) -> Result<()> {
        let found = self.scalars_below(path);
        if found.is_empty() {
            return Ok(());
        }
        for at in suspect_comments(&self.text) {
            // If the `#` started a comment that cut a value, the value grows once the `#` is
            // something else.
            let Ok(uncut) = tree::parse(&format!("{}_{}", &self.text[..at], &self.text[at + 1..]))
            else {
                continue;
            };
            for (place, node) in &found {
                let Node::Scalar { typed, value } = node else {
                    continue;
                };
                let Some(Node::Scalar { typed: whole, .. }) = uncut.at(place) else {
                    continue;
                };
                let is_text = value.is_string()
                    || place
                        .last()
                        .is_some_and(|key| TEXT_KEYS.contains(&key.as_str()));
                if (is_text || typed.is_empty()) && whole.len() > typed.len() {
                    let message = format!(
                        "a `#` after a space starts a comment, so the value is only `{typed}`"
                    );
                    return self.refuse(
                        place,
                        &message,
                        "put the whole value in quotes, or a space after a comment's `#`",
                    );
                }
            }
        }
        Ok(())
    }

    fn scalars_below(&self, path: &[&str]) -> Vec<(Place, &Node)> {
        let mut place: Place = path.iter().map(|step| (*step).to_owned()).collect();
        let mut found = Vec::new();
        if let Some(top) = self.root.at(&place).filter(|top| !top.is_null()) {
            scalars(top, &mut place, &mut found);
        }
        found
    }

    fn refuse(&self, place: &Place, message: &str, hint: &str) -> Result<()> {
        let path: Vec<_> = place.iter().map(String::as_str).collect();
        Err(self.error_at(&path, message).hint(hint))
    }
}
