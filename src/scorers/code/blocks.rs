//! Cuts a reply into its blocks of Python, fenced or not.

use super::python::{self, Line};
use crate::scorers::pattern;
use regex::Regex;
use std::sync::LazyLock;

/// A reply with more blocks is repeating itself, and comparing them all would be slow.
const MAX_BLOCKS: usize = 100;

/// A fence at the end of a line, and its language.
static FENCE: LazyLock<Regex> =
    pattern!(r"(?:^\s*(?:`{3,}|~{3,}) *([[:word:]+#-]*)[^`]*|`{3,}([[:word:]]*)\s*)$");
/// Code between backticks that is all of its line, or follows a colon.
static SPAN: LazyLock<Regex> = pattern!(r"(?:^\s*|: +)`+(?:python )?([^`]+)`+\.?\s*$");

/// A line that introduces code as the wrong way to do it.
static WARNING: LazyLock<Regex> = pattern!(
    r"(?xi-u) ^ [*\#\ ]* (?: (?:a\ )?common\ (?:mistake|pitfall) (?:\ is|\ would\ be)?
    | (?:incorrect|wrong|buggy) (?:\ (?:version|approach|way))? | (?:don't|do\ not)\ do\ this )
    [*:\ ]* $"
);

pub struct Block<'a> {
    pub lines: Vec<Line<'a>>,
    pub is_fenced: bool,
}

struct Fence<'a> {
    language: &'a str,
    indent: usize,
}

pub fn blocks(reply: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut open: Option<Fence> = None;
    let mut section_start = 0;
    let mut line_end = 0;
    let mut follows_warning = false;

    for line in reply.split_inclusive('\n') {
        let line_start = line_end;
        line_end += line.len();
        let Some(found) = FENCE.captures(line) else {
            continue;
        };
        let marker_start = found.get(0).map_or(0, |marker| marker.start());
        let language = found
            .get(1)
            .or(found.get(2))
            .map_or("", |name| name.as_str());
        let is_span = line[..marker_start].contains("```");
        let indent = python::indent(line);
        let is_in_docstring = marker_start == 0
            && open
                .as_ref()
                .is_some_and(|fence| indent >= fence.indent + python::LEVEL);
        if is_span || is_in_docstring {
            continue;
        }

        let section = &reply[section_start..line_start + marker_start];
        section_start = line_end;
        match open.take() {
            Some(fence) if language.is_empty() => {
                if !follows_warning || blocks.is_empty() {
                    blocks.extend(fenced(section, &fence));
                }
                continue;
            }
            unclosed => blocks.extend(among_prose(section, unclosed.is_some())),
        }
        let introduction = section.trim_end().lines().next_back();
        follows_warning = introduction.is_some_and(|line| WARNING.is_match(line));
        open = Some(Fence { language, indent });
    }

    blocks.extend(among_prose(&reply[section_start..], open.is_some()));
    blocks.truncate(MAX_BLOCKS);
    blocks
}

fn fenced<'a>(text: &'a str, fence: &Fence) -> Option<Block<'a>> {
    let mut lines = python::lines(text);
    let language = fence.language.to_lowercase();
    let may_be_python = language.is_empty() || language.starts_with("py");
    let is_python = lines
        .iter()
        .any(|line| line.looks_like_code() && (may_be_python || line.starts_with("def")));
    if !is_python {
        return None;
    }

    // A fence in a list item is indented with it.
    if lines.iter().all(|line| line.indent >= fence.indent) {
        for line in &mut lines {
            line.indent -= fence.indent;
        }
    }
    Some(Block {
        lines,
        is_fenced: true,
    })
}

/// The runs of code in `text`. If it follows a fence that is never closed, the first is fenced.
fn among_prose(mut text: &str, mut is_fenced: bool) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut lines = Vec::new();

    while blocks.len() < MAX_BLOCKS {
        let (_, rest) = python::split_comments(text);
        let continues = !lines.is_empty() && python::indent(rest) > 0;
        if (continues || starts_with_code(rest))
            && let Some((line, after)) = python::next_line(text)
        {
            lines.push(line);
            text = after;
            continue;
        }

        if !lines.is_empty() {
            let lines = std::mem::take(&mut lines);
            blocks.push(Block { lines, is_fenced });
        }
        if rest.is_empty() {
            break;
        }
        let (prose, after) = rest.split_once('\n').unwrap_or((rest, ""));
        blocks.extend(code_span(prose));
        is_fenced = false;
        text = after;
    }
    blocks
}

/// Reads one physical line, since a bracket that prose leaves open would join all that follow.
fn starts_with_code(text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default();
    let Some((mut line, _)) = python::next_line(first) else {
        return false;
    };
    let opened = line.code.matches(['(', '[', '{']).count();
    if opened <= line.code.matches([')', ']', '}']).count() && !first.ends_with('\\') {
        return line.looks_like_code();
    }

    // It goes on below, and may end as a call or as a header.
    line.code.push(')');
    let is_call = line.looks_like_code();
    line.code.push(':');
    is_call || line.looks_like_code()
}

fn code_span(prose: &str) -> Option<Block<'_>> {
    let lines = python::lines(SPAN.captures(prose)?.get(1)?.as_str());
    let line = lines.first()?;
    if !line.starts_with("return") && !line.starts_with("def") {
        return None;
    }
    Some(Block {
        lines,
        is_fenced: false,
    })
}
