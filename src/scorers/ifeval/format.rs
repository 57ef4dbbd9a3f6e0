//! Finds the markup that instructions ask for: bullets, highlights, sections, titles and JSON.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

use crate::scorers::pattern;

/// Any line that starts with a dash counts, even `---`. So does one that starts in italics.
pub fn count_bullets(text: &str) -> usize {
    static STAR: LazyLock<Regex> = pattern!(r"(?m)^\s*\*[^*].*$");
    static DASH: LazyLock<Regex> = pattern!(r"(?m)^\s*-.*$");

    STAR.find_iter(text).count() + DASH.find_iter(text).count()
}

/// Italic and bold spans are counted apart, so `***both***` can count twice.
pub fn count_highlights(text: &str) -> usize {
    static ITALIC: LazyLock<Regex> = pattern!(r"\*[^\n*]*\*");
    static BOLD: LazyLock<Regex> = pattern!(r"\*\*[^\n*]*\*\*");

    let spans = ITALIC.find_iter(text).chain(BOLD.find_iter(text));
    spans
        .filter(|span| !span.as_str().trim_matches('*').trim().is_empty())
        .count()
}

pub fn count_placeholders(text: &str) -> usize {
    static PLACEHOLDER: LazyLock<Regex> = pattern!(r"\[.*?\]");

    PLACEHOLDER.find_iter(text).count()
}

/// Counts `heading`, in its exact case, wherever a number follows it.
pub fn count_sections(text: &str, heading: &str) -> usize {
    static NUMBER: LazyLock<Regex> = pattern!(r"^\s?\d");

    text.split(heading)
        .skip(1)
        .filter(|rest| NUMBER.is_match(rest))
        .count()
}

/// The trimmed parts between dividers. A divider may also open or close the text.
pub fn split_parts<'a>(text: &'a str, divider: &str) -> Result<Vec<&'a str>, String> {
    let mut parts: Vec<&str> = text.split(divider).map(str::trim).collect();
    if let [_, inner @ .., _] = parts.as_slice()
        && inner.contains(&"")
    {
        return Err(format!("nothing between two {divider} dividers"));
    }

    parts.retain(|part| !part.is_empty());
    Ok(parts)
}

pub fn has_title(text: &str) -> bool {
    static TITLE: LazyLock<Regex> = pattern!(r"<<.+>>");

    TITLE.find_iter(text).any(|title| {
        let inside = title.as_str().trim_start_matches('<').trim_end_matches('>');
        !inside.trim().is_empty()
    })
}

/// The marker may be anywhere, in any case.
pub fn has_postscript(text: &str, marker: &str) -> bool {
    static PS: LazyLock<Regex> = pattern!(r"p\.\s?s\.");
    static PPS: LazyLock<Regex> = pattern!(r"p\.\s?p\.\s?s");

    let text = text.to_lowercase();
    match marker {
        "P.S." => PS.is_match(&text),
        "P.P.S" => PPS.is_match(&text),
        _ => text.contains(&marker.to_lowercase()),
    }
}

pub fn is_quoted(text: &str) -> bool {
    text.trim()
        .strip_prefix('"')
        .is_some_and(|rest| rest.ends_with('"'))
}

/// Whether the whole text is one JSON value, with or without a code fence.
pub fn is_json(text: &str) -> bool {
    static PYTHON_NUMBER: LazyLock<Regex> = pattern!("NaN|-?Infinity");

    let mut body = text.trim();
    for fence in ["```json", "```Json", "```JSON", "```"] {
        body = body.strip_prefix(fence).unwrap_or(body);
    }
    body = body.strip_suffix("```").unwrap_or(body).trim();

    // Python's parser accepts these as values. `[]` is valid in the same places, even in a string.
    let body = PYTHON_NUMBER.replace_all(body, "[]");
    serde_json::from_str::<IgnoredAny>(&body).is_ok()
}
