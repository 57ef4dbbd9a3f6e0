//! Finds the stretches of a reply that are JSON, or were meant to be.

use super::tree::Json;
use crate::scorers::pattern;
use regex::Regex;
use std::sync::LazyLock;

static BRACKET: LazyLock<Regex> = pattern!(r"[\[\]{}]");
static BRACKET_OR_SCALAR: LazyLock<Regex> =
    pattern!(r#"[\[\]{}]|"(?:[^"\\\n]|\\.)*"?|-?[[:word:]]+(?:[.,/+-]+[[:word:]]+)*"#);
/// How JSON starts, with the usual slips: single quotes, bare keys, comments and Python's words.
static OPENING: LazyLock<Regex> = pattern!(
    r#"(?x)^(?:
        \{\s*(?:["'“\\{}\[/\#]|\.\.|[[:word:]$-]+\s*[:=]|$)
      | \[\s*(?:["'“\\{\[\]/0-9-]|\.\.|[[:word:]]+\s*,|(?i-u:true|false|null|none)|$)
    )"#
);
static NEXT_FIELD: LazyLock<Regex> = pattern!(r#"^\s*,\s*"[^"\n]*"\s*:"#);
static FIELD_NAME: LazyLock<Regex> = pattern!(r#"(?:^|\n)[ \t]*"[^"\n]*"\s*:\s*$"#);
static LINE_START: LazyLock<Regex> = pattern!(r"^[ \t\u{feff}`*]*(?i-u:json|<[a-z_]+>)?[ \t]*$");
static LINE_END: LazyLock<Regex> = pattern!(r"^[ \t\r`*.,;]*(?:\n|$|</)");

pub struct Span<'a> {
    pub text: &'a str,
    pub value: Result<Json, String>,
    /// The reply from the span before this one up to this one.
    pub before: &'a str,
    /// The rest of the reply.
    pub after: &'a str,
    /// Whether it has lines of its own, rather than a place in a sentence.
    pub stands_alone: bool,
}

/// The outermost objects and lists of `reply`, and with `scalars` its other values too.
pub fn spans(reply: &str, scalars: bool) -> Vec<Span<'_>> {
    let token = if scalars {
        &BRACKET_OR_SCALAR
    } else {
        &BRACKET
    };
    let mut spans = Vec::new();
    let mut position = 0;
    let mut previous_end = 0;
    let mut open_in_prose = 0_usize;

    while let Some(found) = token.find_at(reply, position) {
        position = found.end();
        let before = &reply[previous_end..found.start()];
        let rest = &reply[found.start()..];
        let text = match found.as_str() {
            "]" | "}" => {
                open_in_prose = open_in_prose.saturating_sub(1);
                continue;
            }
            "[" | "{" if is_prose(before, rest) => {
                open_in_prose += 1;
                continue;
            }
            "[" | "{" => rest[..extent(rest)].trim_end(),
            scalar if Json::parse(scalar).is_ok() => scalar,
            _ => continue,
        };

        position = found.start() + text.len();
        let after = &reply[position..];
        let mut value = Json::parse(text);
        if value.is_ok() && open_in_prose == 0 && is_piece(before, after) {
            value = Err("its brackets do not match".to_owned());
        }

        let starts_line = match before.rsplit_once('\n') {
            Some((_, line)) => LINE_START.is_match(line),
            None => previous_end == 0 && LINE_START.is_match(before),
        };
        spans.push(Span {
            text,
            value,
            before,
            after,
            stands_alone: text.contains('\n') || (starts_line && LINE_END.is_match(after)),
        });
        previous_end = position;
    }
    spans
}

/// Whether the bracket that starts `rest` belongs to a sentence, to LaTeX or to an index.
fn is_prose(before: &str, rest: &str) -> bool {
    let follows_name = before.ends_with(|last: char| last.is_ascii_alphanumeric());
    let is_index = rest.starts_with('[') && follows_name && !before.ends_with("```json");
    let is_box = before.ends_with("\\boxed") && !rest.starts_with("{\"");
    is_index || is_box || before.ends_with('\\') || !OPENING.is_match(rest)
}

/// Whether a valid value is only a part of a larger one whose brackets are wrong.
fn is_piece(before: &str, after: &str) -> bool {
    after.trim_start().starts_with(['}', ']'])
        || NEXT_FIELD.is_match(after)
        || FIELD_NAME.is_match(before)
}

/// The length of the bracketed text that starts `text`. If its bracket never closes, it ends at
/// a fence or at the next paragraph of prose.
fn extent(text: &str) -> usize {
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut characters = text.char_indices();

    while let Some((index, character)) = characters.next() {
        match character {
            '\n' if starts_paragraph(&text[index + 1..]) => return index,
            '\n' => in_string = false,
            '"' => in_string = !in_string,
            '\\' if in_string => {
                characters.next();
            }
            _ if in_string => {}
            '`' if text[index..].starts_with("```") => return index,
            '{' | '[' => depth += 1,
            '}' | ']' if depth <= 1 => return index + 1,
            '}' | ']' => depth -= 1,
            ')' if is_interval(&text[..index]) => return index + 1,
            _ => {}
        }
    }
    text.len()
}

fn starts_paragraph(text: &str) -> bool {
    let next_line = text.strip_prefix('\n').or(text.strip_prefix("\r\n"));
    next_line.is_some_and(|line| line.starts_with(char::is_uppercase))
}

/// "[0, 1", before the parenthesis that closes it.
fn is_interval(text: &str) -> bool {
    text.len() < 30 && text.starts_with('[') && !text.contains(['(', '{', '"'])
}
