//! One check, as `grade.yaml` gives it.

use crate::base::is_default;
use crate::sandbox::WORKSPACE;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// Each kind of check, with the keys that go with it.
const KINDS: [(&str, &[&str]); 8] = [
    ("file", &["contains", "max_words"]),
    ("each", &["count", "has"]),
    ("workbook", &["min_formulas"]),
    ("deck", &["min_slides", "max_slides"]),
    ("pdf", &["min_pages", "max_pages"]),
    ("completion_tag", &["timeout_s"]),
    ("run", &["timeout_s"]),
    ("grader", &["timeout_s"]),
];

/// Exactly one of the keys in `KINDS` is set. A key enters a digest only when it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contains: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_words: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub each: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub has: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workbook: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_formulas: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deck: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_slides: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_slides: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pdf: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_pages: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_pages: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion_tag: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grader: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_s: Option<u32>,
    /// It is one of `shipped:`, and so asks only that an artifact exists.
    #[serde(skip_serializing_if = "is_default")]
    pub shipped: bool,
}

impl Check {
    pub fn is_program(&self) -> bool {
        self.run.is_some() || self.grader.is_some() || self.completion_tag.is_some()
    }

    /// The one file that it reads.
    pub fn named_file(&self) -> Option<&String> {
        [&self.file, &self.workbook, &self.deck, &self.pdf].into_iter().flatten().next()
    }

    pub fn flaw(&self) -> Option<String> {
        let serde_json::Value::Object(set) = serde_json::to_value(self).ok()? else { return None };
        let [(kind, companions)] = KINDS.iter().filter(|(kind, _)| set.contains_key(*kind)).collect::<Vec<_>>()[..]
        else {
            return Some(format!(
                "a check needs exactly one of {}",
                KINDS.map(|(kind, _)| format!("`{kind}`")).join(", ")
            ));
        };
        let stray = set.keys().find(|key| key != kind && *key != "shipped" && !companions.contains(&key.as_str()));
        let homes = |key: &str| {
            KINDS
                .iter()
                .filter(|(_, keys)| keys.contains(&key))
                .map(|(kind, _)| format!("`{kind}`"))
                .collect::<Vec<_>>()
        };
        let escapes = |path: &&String| {
            path.split('/').any(|part| part == "..")
                || (path.starts_with('/') && !Path::new(path).starts_with(WORKSPACE))
        };
        let mut paths = self
            .named_file()
            .into_iter()
            .chain(&self.each)
            .chain(&self.completion_tag)
            .chain(self.has.iter().flatten());
        let is_empty_range = [(self.min_slides, self.max_slides), (self.min_pages, self.max_pages)]
            .iter()
            .any(|(least, most)| most.is_some_and(|most| least.unwrap_or(1) > most));
        match () {
            () if set[*kind].as_str().is_some_and(|subject| subject.trim().is_empty()) => {
                Some("this check names nothing".to_owned())
            }
            () if stray.is_some() => stray.map(|key| format!("`{key}` goes with {}", homes(key).join(" or "))),
            () if paths.any(|path| escapes(&path)) => Some(format!("`{kind}` must lie inside the workspace")),
            () if self.has.iter().flatten().any(|name| name.is_empty() || name.starts_with('/')) => {
                Some("`has` names files from each folder, such as review.md".to_owned())
            }
            () if self.contains.as_deref() == Some("") => {
                Some("`contains` is empty, so it would always hold".to_owned())
            }
            () if self.timeout_s == Some(0) => Some("`timeout_s` must be at least 1".to_owned()),
            () if is_empty_range => Some("its least is over its most, so it could never hold".to_owned()),
            () => {
                self.each.as_ref().and_then(|pattern| globset::Glob::new(pattern).err()).map(|error| error.to_string())
            }
        }
    }
}
