//! Finds the answer that a reply puts in `\boxed{}`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::scorers::pattern;

/// The most bytes between two boxes that belong to one statement.
const LONGEST_GAP: usize = 100;

/// A box command with its brace or its bare argument, an escaped character, or a brace.
static TOKEN: LazyLock<Regex> = pattern!(
    r"\\(?:boxed|fbox|framebox)(?:[ \n]*\{| +-?[0-9]+(?:\.[0-9]+)?| +[A-Za-z]\$|[0-9]+)|\\.|[{}]"
);
/// What a prompt puts in a box to show the format.
static PLACEHOLDER: LazyLock<Regex> = pattern!(
    r"(?ix)^(?: [\ \t\n{}<>\[\]_.…?~] | \\[\ ,;] | \\(?:text|[lc]?dots|cdot|q?quad)
        | your | final | answer | here )*$"
);
static CORRECTION: LazyLock<Regex> = pattern!(
    r"(?ix-u)\b(?: wait | actually | correct(?:ion|ed)? | mistake | wrong | incorrect | sorry
        | oops | rather | instead | no | final | so | thus | therefore | hence )\b"
);
static HEDGE: LazyLock<Regex> =
    pattern!(r"(?i-u)\b(?:or|alternatively|otherwise|maybe|perhaps|possibly|could|might)\b");
static APPROXIMATION: LazyLock<Regex> = pattern!(r"approx|about|roughly|≈");
/// Nothing but punctuation, spacing, "and" and a variable's name.
static LIST_GAP: LazyLock<Regex> = pattern!(
    r"(?x)^(?: [\ \t\r\n$,;*{}-] | \\[()\[\]\ ,;\\] | \\q?quad | \\text | and
        | [a-z](?:_\{?[0-9]\}?)?\ *= )*$"
);
static FURTHER_PART: LazyLock<Regex> = pattern!(r"(?-u)\b(?:and|also|other|another|second)\b");
/// A second guess outside the box: `\boxed{3} or maybe 4.`
static UNBOXED_GUESS: LazyLock<Regex> = pattern!(
    r"(?x)^(?: [\ $,(*] | \\\) )* or \ (?:(?:maybe|perhaps|possibly)\ )? (?: \$ | \\\( )?
        (-?[0-9]+) (?: [$)] | \\\) )* (?: \.?[\ \n]*$ | \.[\ \n] )"
);

pub struct Boxed<'a> {
    /// The last box, with the boxes that are listed beside it.
    pub text: String,
    /// Also the boxes of a sentence such as "one root is .. and the other is ..".
    pub with_earlier_parts: Option<String>,
    /// The reply after its last box.
    pub after: &'a str,
}

struct Span {
    whole: Range<usize>,
    content: Range<usize>,
}

pub fn find(reply: &str) -> Option<Boxed<'_>> {
    let boxes = boxes(reply);
    let after = &reply[boxes.last()?.whole.end..];

    let mut text = joined(reply, &boxes, separator);
    let with_parts = joined(reply, &boxes, separator_of_parts);
    if let Some(guess) = UNBOXED_GUESS.captures(after) {
        text = format!("{text}, {}", &guess[1]);
    }

    let mut with_earlier_parts = None;
    if with_parts.len() > text.len() {
        with_earlier_parts = Some(with_parts);
    }
    Some(Boxed {
        text,
        with_earlier_parts,
        after,
    })
}

/// The outermost boxes that are closed and hold something, in order.
fn boxes(reply: &str) -> Vec<Span> {
    let mut found: Vec<Span> = Vec::new();
    let mut open = Vec::new();

    for token in TOKEN.find_iter(reply) {
        match token.as_str() {
            "{" => open.push(None),
            "}" => {
                let Some(Some(Range { start, end })) = open.pop() else {
                    continue;
                };
                while found.last().is_some_and(|inner| inner.whole.start > start) {
                    found.pop();
                }
                found.push(Span {
                    whole: start..token.end(),
                    content: end..token.start(),
                });
            }
            escaped if escaped.chars().count() == 2 => {}
            command if command.ends_with('{') => open.push(Some(token.range())),
            command => {
                let name_end = command.find(|c: char| c == ' ' || c.is_ascii_digit());
                let start = token.start() + name_end.unwrap_or(0);
                let end = token.start() + command.trim_end_matches('$').len();
                found.push(Span {
                    whole: token.start()..end,
                    content: start..end,
                });
            }
        }
    }

    found.retain(|span| !PLACEHOLDER.is_match(&reply[span.content.clone()]));
    found
}

/// Joins the last box to those before it, for as long as `separator` accepts the text between.
fn joined(reply: &str, boxes: &[Span], separator: fn(&str) -> Option<&'static str>) -> String {
    let mut pieces = Vec::new();
    let mut later: Option<&Span> = None;

    for span in boxes.iter().rev() {
        let content = reply[span.content.clone()].trim();
        if let Some(later) = later {
            let Some(between) = separator(&reply[span.whole.end..later.whole.start]) else {
                break;
            };
            if pieces.last() != Some(&content) {
                pieces.extend([between, content]);
            }
        } else {
            pieces.push(content);
        }
        later = Some(span);
    }

    pieces.reverse();
    pieces.concat()
}

/// How two boxes join into one answer. `None` if the later one takes the earlier one's place.
fn separator(gap: &str) -> Option<&'static str> {
    if gap.len() > LONGEST_GAP || CORRECTION.is_match(gap) {
        return None;
    }

    let is_hedge = HEDGE.is_match(gap);
    let is_one_sentence = !gap.contains(['.', '\n']);
    if APPROXIMATION.is_match(gap) && is_one_sentence {
        return Some(" ≈ ");
    }
    if is_hedge || LIST_GAP.is_match(gap) {
        return Some(", ");
    }
    None
}

fn separator_of_parts(gap: &str) -> Option<&'static str> {
    if gap.len() <= LONGEST_GAP && FURTHER_PART.is_match(gap) && !CORRECTION.is_match(gap) {
        return Some(", ");
    }
    separator(gap)
}
