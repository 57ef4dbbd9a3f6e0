//! YAML text to its syntax: each value with its position, and each alias sharing what it names.

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Tag};
use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

/// Aliases can make a small file into a huge tree.
const MAX_VALUES: usize = 500_000;

const MAX_DEPTH: usize = 128;

/// Words of the parser's errors, each with the way out.
const HINTS: [(&str, &str); 4] = [
    (
        "mapping values are not allowed",
        "check the indentation, and quote a value that holds `: `",
    ),
    (
        "invalid indentation",
        "close each quote and bracket, and indent a value's lines further than its key",
    ),
    ("cannot start with '-'", "put the `-` in quotes"),
    ("recursion limit", "nest less deeply"),
];

pub struct Fault {
    pub line: Option<usize>,
    pub message: String,
    pub hint: Option<&'static str>,
}

impl Fault {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            line: None,
            message: message.into(),
            hint: None,
        }
    }

    pub fn at(position: Marker, message: &str) -> Self {
        let line = position.line();
        let column = position.col() + 1;
        Self {
            line: Some(line),
            message: format!("{message} at line {line} column {column}"),
            hint: None,
        }
    }

    pub fn hint(mut self, hint: &'static str) -> Self {
        self.hint = Some(hint);
        self
    }
}

impl From<ScanError> for Fault {
    fn from(error: ScanError) -> Self {
        let fault = Self::at(*error.marker(), error.info());
        // The parser's errors have no kinds, only words.
        match HINTS.iter().find(|(words, _)| error.info().contains(words)) {
            Some((_, hint)) => fault.hint(hint),
            None => fault,
        }
    }
}

pub struct Syntax<'a> {
    pub start: Marker,
    /// In full, such as `tag:yaml.org,2002:str`.
    pub tag: Option<String>,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    Scalar(Cow<'a, str>, ScalarStyle),
    List(Vec<Rc<Syntax<'a>>>),
    Map(Vec<(Rc<Syntax<'a>>, Rc<Syntax<'a>>)>),
}

impl Syntax<'_> {
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(text, _) => Some(text),
            _ => None,
        }
    }
}

/// The root of each document. Expanded, they are within the limits on size and depth.
pub fn documents(text: &str) -> Result<Vec<Rc<Syntax<'_>>>, Fault> {
    refuse_many_marks(text)?;
    refuse_control_characters(text)?;

    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        unended_line: unended_line(text),
        anchors: HashMap::new(),
        spent: 0,
    };
    let (roots, _) = reader.values(0)?;
    Ok(roots)
}

/// The parser may hold all that is in a pair of brackets before it hands any of it over, so count
/// the marks that start a value first.
fn refuse_many_marks(text: &str) -> Result<(), Fault> {
    let is_mark =
        |pair: &&[u8]| b",[{?".contains(&pair[0]) || (b"-:".contains(&pair[0]) && pair[1] <= b' ');
    if text.as_bytes().windows(2).filter(is_mark).count() > MAX_VALUES {
        let message = format!("the file holds more than {MAX_VALUES} values");
        return Err(Fault::new(message).hint("shorten it"));
    }
    Ok(())
}

/// YAML allows them only as escapes, but the parser lets them through.
fn refuse_control_characters(text: &str) -> Result<(), Fault> {
    let is_refused = |c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\u{85}');
    let Some(offset) = text.find(is_refused) else {
        return Ok(());
    };
    Err(Fault {
        line: Some(text[..offset].matches('\n').count() + 1),
        message: format!("control characters are not allowed at position {offset}"),
        hint: None,
    })
}

/// The line and the column at which the text ends, if its last line is not blank.
fn unended_line(text: &str) -> Option<(usize, usize)> {
    let (_, last) = text.rsplit_once('\n')?;
    if last.trim_matches(' ').is_empty() {
        return None;
    }
    Some((text.matches('\n').count() + 1, last.chars().count()))
}

/// A value, and what it comes to with its aliases expanded.
#[derive(Clone)]
struct Measured<'a> {
    syntax: Rc<Syntax<'a>>,
    cost: usize,
    /// How many lists and maps lie within each other in it.
    height: usize,
}

struct Reader<'a> {
    parser: Parser<'a, saphyr_parser::StrInput<'a>>,
    unended_line: Option<(usize, usize)>,
    anchors: HashMap<usize, Measured<'a>>,
    spent: usize,
}

impl<'a> Reader<'a> {
    /// Reads to the end of a list, a map or the file. Gives the greatest height too.
    fn values(&mut self, depth: usize) -> Result<(Vec<Rc<Syntax<'a>>>, usize), Fault> {
        let mut values = Vec::new();
        let mut height = 0;
        while let Some(value) = self.next_value(depth)? {
            height = height.max(value.height);
            values.push(value.syntax);
        }
        Ok((values, height))
    }

    /// `depth` is how many lists and maps are open. Gives nothing at the end of the innermost.
    fn next_value(&mut self, depth: usize) -> Result<Option<Measured<'a>>, Fault> {
        let spent_before = self.spent;
        while let Some((event, span)) = self.parser.next_event().transpose()? {
            let start = span.start;
            let (content, height, anchor, tag) = match event {
                Event::Scalar(mut text, style, anchor, tag) => {
                    // The parser gives a block a last line end that the file lacks, which would
                    // change what a check looks for, and its key.
                    let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
                    let end = (span.end.line(), span.end.col());
                    if is_block && self.unended_line == Some(end) && text.ends_with('\n') {
                        text.to_mut().pop();
                    }
                    // A long text counts as many values, since each alias copies it.
                    self.spend(1 + text.len() / 128, start)?;
                    (Content::Scalar(text, style), 0, anchor, tag)
                }
                Event::SequenceStart(anchor, tag) => {
                    let (items, height) = self.children(depth, start)?;
                    (Content::List(items), height + 1, anchor, tag)
                }
                Event::MappingStart(anchor, tag) => {
                    let (items, height) = self.children(depth, start)?;
                    (Content::Map(in_pairs(items)), height + 1, anchor, tag)
                }
                Event::Alias(anchor) => return self.alias(anchor, depth, start).map(Some),
                Event::SequenceEnd | Event::MappingEnd | Event::StreamEnd => break,
                _ => continue,
            };

            let tag = tag.as_deref().map(full_name);
            let value = Measured {
                syntax: Rc::new(Syntax {
                    start,
                    tag,
                    content,
                }),
                cost: self.spent - spent_before,
                height,
            };
            // The parser numbers anchors from 1.
            if anchor > 0 {
                self.anchors.insert(anchor, value.clone());
            }
            return Ok(Some(value));
        }
        Ok(None)
    }

    fn children(
        &mut self,
        depth: usize,
        start: Marker,
    ) -> Result<(Vec<Rc<Syntax<'a>>>, usize), Fault> {
        if depth == MAX_DEPTH {
            return Err(too_deep(start));
        }
        self.spend(1, start)?;
        self.values(depth + 1)
    }

    fn alias(&mut self, anchor: usize, depth: usize, start: Marker) -> Result<Measured<'a>, Fault> {
        // The parser refuses an unknown anchor, so a missing one is of a value that holds itself.
        let value = match self.anchors.get(&anchor) {
            Some(value) if depth + value.height <= MAX_DEPTH => value.clone(),
            _ => return Err(too_deep(start)),
        };
        self.spend(value.cost, start)
            .map_err(|fault| fault.hint("the aliases exceed the repetition limit; use fewer"))?;
        Ok(value)
    }

    fn spend(&mut self, cost: usize, start: Marker) -> Result<(), Fault> {
        self.spent += cost;
        if self.spent > MAX_VALUES {
            let message = format!("the file expands to more than {MAX_VALUES} values");
            return Err(Fault::at(start, &message));
        }
        Ok(())
    }
}

fn too_deep(start: Marker) -> Fault {
    Fault::at(start, "recursion limit exceeded").hint("nest less deeply")
}

fn full_name(tag: &Tag) -> String {
    format!("{}{}", tag.handle, tag.suffix)
}

fn in_pairs<T>(items: Vec<T>) -> Vec<(T, T)> {
    let mut pairs = Vec::with_capacity(items.len() / 2);
    let mut items = items.into_iter();
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        pairs.push((key, value));
    }
    pairs
}
