//! Finds the places where a reply states its answer by a marker, such as "Answer:" or a box.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::pattern;
use super::plain::{first_sentence, near_end, near_start, sentences, word_count};

/// How firmly an answer is stated, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Kind {
    /// "If the tax counts, the answer is 20."
    Conditional,
    /// "Answer:" before several sentences, which may be the working.
    Heading,
    /// "The answer is 18."
    Plain,
    /// "Final answer: 18", a box, a tag or a JSON field.
    Final,
}

#[derive(Debug)]
pub struct Statement<'a> {
    pub kind: Kind,
    /// What the marker encloses, or else the rest of its line.
    pub text: Cow<'a, str>,
    /// Where the text is in the reply.
    pub range: Range<usize>,
}

static MARKER: LazyLock<Regex> = pattern!(
    r#"(?xim-u)
    \\(?:boxed|fbox) \s* \{
    | <(?:final[_\ ]?)?answer> | <\|begin_of_box\|>
    | ["'] (?: (?:final[_\ ]?)?answer | result | label | choice ) ["'] \s* :
    | \#\#\#\#[\ \t]*
    | ^ (?-i:A):
    | ^ [\#*\ ]* (?:final\ )? answer [*\ \r]* $
    | \b (?: (?:final[\ _])? answer (?:\ (?:choice|option|letter))?
           | final\ (?:result|choice|verdict)
           | (?:correct|right|best|closest|my)\ (?:option|choice|letter|label) )
      (?: \ here | \ to\ (?:the|this|that|your)\ [a-z]+ )? \**
      (?: ,?\ (?:therefore|then),? )?
      (?: \ (?: is | remains | (?:would|should|must|will|(?:has|seems|appears)\ to)\ be ) \b
        | \ ?[:=] | \ -\  | (?u:：) )
    | \b I (?:'d|'ll|\ would|\ will)?\ (?: go\ with | choose | pick | select ) \b
    | \b I (?:'d|\ would)\ say \b
    | \b (?: respuesta | resposta | r(?u:é)ponse | antwort ) (?: \ correc?t[ae] )?
      (?: \ (?:es|est|ist|lautet)\b | \ (?u:é)\x20 | \ ?: )
    | (?u: ответ: | 答案[是为為：:] | 答え[は：:] )"#
);

/// What may stand between a marker and the answer, on the same line or the next.
static GAP: LazyLock<Regex> =
    pattern!(r"(?x-u) ^ (?: \**: | (?u:：) | \*\*\s | \.\.\. | \s | \\\[ | \$\$ | ```[a-z]*\n )*");

/// Words before a marker that make it speak of some other answer.
static OTHER_ANSWER: LazyLock<Regex> = pattern!(
    r"(?xi-u) \b (?: wrong | incorrect | common | tempting | naive | intuitive | previous | initial
    | earlier | original | your | whose | each | not
    | (?: hope | whether | (?:check|see|verify|know|sure)\ (?:if|that) | get | find | calculate
        | compute | determine | check | verify | (?: people | many | some | might | may )
          (?: \ would )? \ (?:think|say) )
      \ (?:the|this|my|our) ) [\ $*]* $"
);

static CONDITION: LazyLock<Regex> =
    pattern!(r"(?i-u)\b(?:if|unless|otherwise|had\s(?:she|he|they|it|we))\b(?u:[^.!?\n])*$");

/// Words after a marker that describe the answer and do not give it.
static REMARK: LazyLock<Regex> = pattern!(
    r"(?xi-u) ^ (?: not | based | obtained | found | calculated | computed | derived | determined
    | given | as\ follows | below | above | simple | easy | clear | straightforward | correct
    | consistent | reasonable | verified | confirmed | supported | rounded | expressed | because
    | let | surprising | an?\ (?:bit|little|surprise) | in\ the ) \b"
);

static LIST_START: LazyLock<Regex> = pattern!(r"^1[.)] +\S");

static FIELD_END: LazyLock<Regex> = pattern!(r#"[}\n]|, ?["']"#);

static SECOND_OPTION: LazyLock<Regex> = pattern!(r"(?m)^B:");

impl Statement<'_> {
    /// Whether it is like "the answer is based on the second table".
    pub fn is_remark(&self) -> bool {
        REMARK.is_match(&self.text)
    }
}

/// The reply's statements, in order.
pub fn statements(reply: &str) -> Vec<Statement<'_>> {
    let lists_options = reply.contains("A:") && SECOND_OPTION.is_match(reply);
    let mut markers: Vec<_> = MARKER.find_iter(reply).collect();
    markers.retain(|marker| !(lists_options && marker.as_str() == "A:"));

    let mut statements = Vec::new();
    for (index, marker) in markers.iter().enumerate() {
        let limit = markers
            .get(index + 1)
            .map_or(reply.len(), |next| next.start());
        let before = near_end(&reply[..marker.start()]);
        let name = marker.as_str().to_ascii_lowercase();
        if is_other_answer(before) {
            continue;
        }

        let span = marker.end()..limit;
        let found = match name.chars().next() {
            Some('\\') => Some(enclosed(reply, span, closing_brace)),
            Some('<') => Some(enclosed(reply, span, closing_tag)),
            Some('"' | '\'') => Some(json_field(reply, span)),
            Some('#') if !name.contains("answer") => after_hashes(reply, span),
            _ => Some(after_words(reply, span, &name, before)),
        };
        if let Some(statement) = found.filter(|statement| !statement.text.is_empty()) {
            statements.push(statement);
        }
    }
    statements
}

/// Whether the marker that follows these words is like "a common wrong answer is".
pub fn is_other_answer(before: &str) -> bool {
    OTHER_ANSWER.is_match(before)
}

/// Whether the marker that follows these words is in a sentence with an "if".
pub fn is_conditional(before: &str) -> bool {
    CONDITION.is_match(before)
}

fn statement(reply: &str, range: Range<usize>, kind: Kind) -> Statement<'_> {
    let text = Cow::Borrowed(reply[range.clone()].trim());
    Statement { kind, text, range }
}

fn enclosed(reply: &str, span: Range<usize>, closing: fn(&str) -> Option<usize>) -> Statement<'_> {
    let length = closing(&reply[span.clone()]).unwrap_or(span.len());
    statement(reply, span.start..span.start + length, Kind::Final)
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' if depth == 0 => return Some(offset),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn closing_tag(text: &str) -> Option<usize> {
    text.find("</").or_else(|| text.find("<|"))
}

fn json_field(reply: &str, span: Range<usize>) -> Statement<'_> {
    let mut values = serde_json::Deserializer::from_str(&reply[span.clone()]).into_iter();
    let text = match values.next() {
        Some(Ok(Value::String(text))) => text,
        Some(Ok(Value::Array(items))) => {
            let texts = items.iter().map(|item| item.to_string().replace('"', ""));
            texts.collect::<Vec<_>>().join(", ")
        }
        // A number is kept as it is written, since parsing could round it.
        _ => return enclosed(reply, span, end_of_field),
    };
    Statement {
        kind: Kind::Final,
        text: Cow::Owned(text),
        range: span.start..span.start + values.byte_offset(),
    }
}

fn end_of_field(text: &str) -> Option<usize> {
    FIELD_END.find(text).map(|end| end.start())
}

/// `####` also opens a Markdown heading, which has words and is not the last line.
fn after_hashes(reply: &str, span: Range<usize>) -> Option<Statement<'_>> {
    let line = first_line(reply, span);
    let is_last = reply[line.end..].trim_start().is_empty();
    if !is_last && reply[line.clone()].contains(char::is_alphabetic) {
        return None;
    }
    Some(statement(reply, line, Kind::Final))
}

fn after_words<'a>(reply: &'a str, span: Range<usize>, name: &str, before: &str) -> Statement<'a> {
    let line = first_line(reply, span);
    let text = &reply[line.clone()];
    let is_label =
        name.trim_end_matches(['*', ' ', '\r']).ends_with("answer") || name.ends_with(':');
    let opening = first_sentence(text);
    let is_wordy = word_count(opening) > 4 || opening.contains('=') || LIST_START.is_match(text);
    let goes_on = sentences(text).len() > 1 || word_count(near_start(&reply[line.end..])) > 0;

    let kind = if name.contains("final") {
        Kind::Final
    } else if is_conditional(before) {
        Kind::Conditional
    } else if is_label && is_wordy && goes_on {
        Kind::Heading
    } else {
        Kind::Plain
    };
    statement(reply, line, kind)
}

/// The first line with something on it. A list of short items counts as one line.
fn first_line(reply: &str, span: Range<usize>) -> Range<usize> {
    let gap = GAP.find(&reply[span.clone()]).map_or(0, |gap| gap.end());
    let start = span.start + gap;

    let mut end = start;
    for line in reply[start..span.end].split_inclusive('\n') {
        let is_item = line.starts_with("- ") || line.starts_with("* ");
        let continues_list = is_item && reply[start..].starts_with(&line[..2]);
        let continues_numbers =
            has_only_digits(line) && has_only_digits(near_end(&reply[start..end]));
        if end > start && !continues_list && !continues_numbers {
            break;
        }
        end += line.len();
    }
    start..end
}

fn has_only_digits(lines: &str) -> bool {
    let mut characters = lines.trim().chars().peekable();
    characters.peek().is_some() && characters.all(|next| next.is_ascii_digit() || next == '\n')
}
