//! One check, as `grade.yaml` gives it.

use crate::base::is_default;
use crate::sandbox::WORKSPACE;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use std::path::Path;

/// Each kind of check, with the keys that go with it.
const KINDS: [(&str, &[&str]); 8] = [
    ("file", &["contains", "equals", "matches", "max_words"]),
    ("each", &["count", "has"]),
    ("workbook", &["min_formulas"]),
    ("deck", &["min_slides", "max_slides"]),
    ("pdf", &["min_pages", "max_pages"]),
    ("completion_tag", &["timeout_s"]),
    ("run", &["timeout_s", "shares_key"]),
    ("grader", &["timeout_s", "shares_key"]),
];

/// Exactly one of the keys in `KINDS` is set. A key enters a digest only when it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(
    description = "One check. It has one kind, such as `file` or `run`, and the keys that go \
        with it."
)]
#[schemars(transform = one_kind)]
pub struct Check {
    /// A file that must exist, and not be empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Text that `file` must hold. Case counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contains: Option<String>,
    /// The whole text of `file`, apart from white space at its ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub equals: Option<String>,
    /// A regular expression that must be found in `file`. `^` and `$` are the ends of the whole
    /// text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matches: Option<String>,
    /// The most words that `file` may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_words: Option<u64>,
    /// A pattern for folders, such as `prs/pr-*`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub each: Option<String>,
    /// Exactly how many folders `each` must match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    /// Files that each of those folders must have, none empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub has: Option<Vec<String>>,
    /// An XLSX file that must be readable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workbook: Option<String>,
    /// The fewest formulas that `workbook` may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_formulas: Option<u64>,
    /// A PPTX file that must be readable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deck: Option<String>,
    /// The fewest slides that `deck` may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_slides: Option<u64>,
    /// The most slides that `deck` may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_slides: Option<u64>,
    /// A PDF file that must be readable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pdf: Option<String>,
    /// The fewest pages that `pdf` may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_pages: Option<u64>,
    /// The most pages that `pdf` may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_pages: Option<u64>,
    /// A git repository that must be clean, with an annotated tag at its HEAD.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion_tag: Option<String>,
    /// A command that passes by exiting 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// A command that prints its verdict as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grader: Option<String>,
    /// Seconds that the command may take. Default 600.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_s: Option<u32>,
    /// Lets every program of the command read the key, the model's too, unless `$MMBT_RUN` starts
    /// it.
    #[serde(skip_serializing_if = "is_default")]
    pub shares_key: bool,
    /// It is one of `shipped:`, and so asks only that an artifact exists.
    #[serde(skip_serializing_if = "is_default")]
    pub shipped: bool,
}

/// The kinds of check that `key` goes with.
fn kinds_with(key: &str) -> impl Iterator<Item = &'static str> {
    KINDS
        .iter()
        .filter(move |(_, keys)| keys.contains(&key))
        .map(|(kind, _)| *kind)
}

/// A schema for each of `kinds`, which asks for its key.
fn requiring(kinds: impl IntoIterator<Item = &'static str>) -> Json {
    kinds
        .into_iter()
        .map(|kind| json!({"required": [kind]}))
        .collect()
}

/// Tells an editor what `Check::validation_error` asks of the keys.
fn one_kind(schema: &mut schemars::Schema) {
    let companions = KINDS
        .iter()
        .flat_map(|(_, keys)| *keys)
        .map(|key| (*key, json!({"anyOf": requiring(kinds_with(key))})));
    schema.insert("oneOf".to_owned(), requiring(KINDS.map(|(kind, _)| kind)));
    schema.insert("dependencies".to_owned(), companions.collect());
    crate::base::yaml::schema::forbid_nulls(schema);
}

fn leaves_workspace(path: &str) -> bool {
    path.split('/').any(|part| part == "..")
        || (path.starts_with('/') && !Path::new(path).starts_with(WORKSPACE))
}

fn is_empty_range(least: Option<u64>, most: Option<u64>) -> bool {
    most.is_some_and(|most| least.unwrap_or(1) > most)
}

fn pattern_error(pattern: &str) -> Option<String> {
    if pattern.is_empty() {
        return Some("`matches` is empty, so it would always hold".to_owned());
    }
    if pattern.contains('\u{8}') {
        return Some(
            "in double quotes `\\b` is a backspace; put the pattern in single quotes".to_owned(),
        );
    }
    let error = regex::Regex::new(pattern).err()?.to_string();
    let cause = error
        .lines()
        .last()
        .unwrap_or_default()
        .trim_start_matches("error: ");
    Some(format!("`matches` is no regular expression: {cause}"))
}

impl Check {
    pub fn is_program(&self) -> bool {
        self.run.is_some() || self.grader.is_some() || self.completion_tag.is_some()
    }

    /// The one file that it reads.
    pub fn named_file(&self) -> Option<&String> {
        [&self.file, &self.workbook, &self.deck, &self.pdf]
            .into_iter()
            .flatten()
            .next()
    }

    pub fn validation_error(&self) -> Option<String> {
        let Json::Object(set) = serde_json::to_value(self).ok()? else {
            return None;
        };
        let [(kind, companions)] = KINDS
            .iter()
            .filter(|(kind, _)| set.contains_key(*kind))
            .collect::<Vec<_>>()[..]
        else {
            return Some(format!(
                "a check needs exactly one of {}",
                KINDS.map(|(kind, _)| format!("`{kind}`")).join(", ")
            ));
        };

        if set[*kind]
            .as_str()
            .is_some_and(|subject| subject.trim().is_empty())
        {
            return Some("this check names nothing".to_owned());
        }

        let stray = set
            .keys()
            .find(|key| key != kind && *key != "shipped" && !companions.contains(&key.as_str()));
        if let Some(key) = stray {
            let kinds: Vec<_> = kinds_with(key).map(|kind| format!("`{kind}`")).collect();
            return Some(format!("`{key}` goes with {}", kinds.join(" or ")));
        }

        let mut paths = self
            .named_file()
            .into_iter()
            .chain(&self.each)
            .chain(&self.completion_tag)
            .chain(self.has.iter().flatten());
        if paths.any(|path| leaves_workspace(path)) {
            return Some(format!("`{kind}` must lie inside the workspace"));
        }
        self.value_error()
    }

    /// What is wrong with the value of one key.
    fn value_error(&self) -> Option<String> {
        if let Some(flaw) = self.run.as_deref().and_then(super::script::folded::flaw) {
            return Some(flaw);
        }

        let mut required_files = self.has.iter().flatten();
        if required_files.any(|name| name.is_empty() || name.starts_with('/')) {
            return Some("`has` names files from each folder, such as review.md".to_owned());
        }
        if self.contains.as_deref() == Some("") {
            return Some("`contains` is empty, so it would always hold".to_owned());
        }
        if let Some(text) = &self.equals
            && text.trim().is_empty()
        {
            return Some("`equals` is empty, and an empty file always fails".to_owned());
        }
        if let Some(error) = self.matches.as_deref().and_then(pattern_error) {
            return Some(error);
        }
        if self.timeout_s == Some(0) {
            return Some("`timeout_s` must be at least 1".to_owned());
        }
        if is_empty_range(self.min_slides, self.max_slides)
            || is_empty_range(self.min_pages, self.max_pages)
        {
            return Some("its least is over its most, so it could never hold".to_owned());
        }

        let error = globset::Glob::new(self.each.as_ref()?).err()?;
        Some(error.to_string())
    }
}
