//! As much of Python's syntax as it takes to cut code into statements and to indent it.

use crate::scorers::pattern;
use regex::Regex;
use std::sync::LazyLock;

/// The width of one level of indentation, and of a tab.
pub const LEVEL: usize = 4;

const KEYWORDS: [&str; 32] = [
    "and", "as", "assert", "async", "await", "case", "class", "def", "del", "elif", "else",
    "except", "finally", "for", "from", "global", "if", "import", "in", "is", "lambda", "match",
    "nonlocal", "not", "or", "raise", "return", "try", "type", "while", "with", "yield",
];

static DEFINITION: LazyLock<Regex> = pattern!(r"^(?:async +def|def|class) +([^\s(:\[]+)\s*[(:\[]");
static ASSIGNMENT: LazyLock<Regex> = pattern!(r"^([[:word:], ]+?)(?::[^=\n]+)?=[^=]");
static STATEMENT: LazyLock<Regex> = pattern!(
    r#"(?xs)^(?:
        (?:async|def|class|if|elif|else|for|while|try|except|finally|with|match)(?-u:\b).*:
      | (?:return|yield|raise|assert|import|del|global|nonlocal|await)(?:[\ (\[]|$)
      | (?:pass|break|continue|\.\.\.|[rf]?"")$
      | from\ [[:word:].]+\ import
      | @[[:alpha:]_]
      | [(\[*]*[[:alpha:]_][[:word:].,*\ ()\[\]]*(?::[^=]+)?(?:[-+*/%&|^]|//|<<|>>)?=[^=]
      | [[:alpha:]_][[:word:].]*(?:\(.*\)$|\[.*(?:=|\)$))
    )"#
);

/// A logical line: one physical line, or several that brackets, a string or a backslash join.
#[derive(Clone)]
pub struct Line<'a> {
    /// The blank lines and comments above it.
    pub above: &'a str,
    pub indent: usize,
    pub text: &'a str,
    /// The text without its comments, and with every string as `""`.
    pub code: String,
}

impl Line<'_> {
    pub fn opens_block(&self) -> bool {
        self.code.ends_with(':')
    }

    pub fn starts_with(&self, keyword: &str) -> bool {
        self.code.starts_with(keyword) && words(&self.code).next() == Some(keyword)
    }

    pub fn is_docstring(&self) -> bool {
        self.code.trim_start_matches('r') == "\"\""
    }

    pub fn is_import(&self) -> bool {
        self.starts_with("import") || self.starts_with("from")
    }

    /// The name of the function or class that it opens.
    pub fn defined(&self) -> Option<&str> {
        Some(DEFINITION.captures(&self.code)?.get(1)?.as_str())
    }

    pub fn assigned(&self) -> Vec<&str> {
        let names = ASSIGNMENT
            .captures(&self.code)
            .and_then(|found| found.get(1));
        let names: Vec<_> = words(names.map_or("", |names| names.as_str())).collect();
        if names.iter().any(|name| KEYWORDS.contains(name)) {
            return Vec::new();
        }
        names
    }

    /// Tells code from prose, in which two words that are not keywords soon follow each other.
    pub fn looks_like_code(&self) -> bool {
        if !STATEMENT.is_match(&self.code) || self.code.contains(['`', '?', '$']) {
            return false;
        }
        let tokens: Vec<_> = self.code.split(' ').collect();
        !tokens.windows(2).any(|pair| {
            pair.iter().all(|token| {
                let is_word = !token.is_empty() && token.chars().all(char::is_alphabetic);
                is_word && !KEYWORDS.contains(token)
            })
        })
    }
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|word| !word.is_empty())
}

pub fn lines(mut text: &str) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    while let Some((line, rest)) = next_line(text) {
        lines.push(line);
        text = rest;
    }
    lines
}

/// The first logical line of `text`, and what follows it.
pub fn next_line(text: &str) -> Option<(Line<'_>, &str)> {
    let (above, rest) = split_comments(text);
    let unindented = rest.trim_start();
    if unindented.is_empty() {
        return None;
    }

    let (code, length) = read_code(unindented);
    let (text, after) = unindented.split_at(length);
    let line = Line {
        above,
        indent: indent(rest),
        text: text.trim_end(),
        code,
    };
    Some((line, after))
}

/// The blank lines and comments that start `text`, and the rest.
pub fn split_comments(text: &str) -> (&str, &str) {
    let above = text
        .split_inclusive('\n')
        .take_while(|line| line.trim().is_empty() || line.trim_start().starts_with('#'));
    text.split_at(above.map(str::len).sum())
}

pub fn indent(line: &str) -> usize {
    let blanks = line.chars().take_while(|blank| blank.is_whitespace());
    blanks
        .map(|blank| if blank == '\t' { LEVEL } else { 1 })
        .sum()
}

/// The `code` of the logical line that starts `text`, and that line's length.
fn read_code(text: &str) -> (String, usize) {
    let mut code = String::new();
    let mut depth = 0_usize;
    let mut rest = text;

    while let Some(character) = rest.chars().next() {
        let mut length = character.len_utf8();
        match character {
            '\n' if depth == 0 => {
                rest = &rest[1..];
                break;
            }
            '#' => length = rest.find('\n').unwrap_or(rest.len()),
            '\\' if rest.starts_with("\\\n") => length = 2,
            '"' | '\'' => {
                length = string_length(rest);
                code.push_str("\"\"");
            }
            _ => code.push(character),
        }
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        rest = &rest[length..];
    }
    (code.trim_end().to_owned(), text.len() - rest.len())
}

/// The length of the string literal that starts `text`.
fn string_length(text: &str) -> usize {
    let is_triple = text.starts_with("\"\"\"") || text.starts_with("'''");
    let (quote, inside) = text.split_at(if is_triple { 3 } else { 1 });

    let mut characters = inside.char_indices();
    while let Some((index, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character == '\n' && !is_triple {
            return quote.len() + index;
        } else if inside[index..].starts_with(quote) {
            return index + 2 * quote.len();
        }
    }
    text.len()
}

/// Cuts `lines` into top-level statements, each with its decorators and all its clauses.
pub fn statements<'a, 'b>(lines: &'b [Line<'a>]) -> impl Iterator<Item = &'b [Line<'a>]> {
    lines.chunk_by(|line, next| {
        let clauses = ["elif", "else", "except", "finally"];
        next.indent > 0
            || line.code.starts_with('@')
            || clauses.iter().any(|clause| next.starts_with(clause))
    })
}

/// The name of the function or class that a top-level statement defines.
pub fn definition<'a>(statement: &'a [Line]) -> Option<&'a str> {
    let header = statement.iter().find(|line| !line.code.starts_with('@'))?;
    if header.indent > 0 {
        return None;
    }
    header.defined()
}

/// Whether `lines` return from a function that they do not define themselves.
pub fn returns(lines: &[Line]) -> bool {
    let mut definition_indent = None;
    for line in lines {
        if definition_indent.is_some_and(|indent| line.indent > indent) {
            continue;
        }
        definition_indent = None;
        if line.defined().is_some() {
            definition_indent = Some(line.indent);
        } else if words(&line.code).any(|word| word == "return" || word == "yield") {
            return true;
        }
    }
    false
}
