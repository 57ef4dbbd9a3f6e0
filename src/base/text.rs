//! Text as people save it, and text that must stay text wherever it is shown.

use super::{Error, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::io::Read;
use std::path::Path;

/// The largest file that a person is expected to have typed or saved from a spreadsheet.
const MAX_TYPED_BYTES: u64 = 16 << 20;

/// A path as part of an address, whatever it holds.
pub fn percent_encoded(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'_')
        .remove(b'-');
    utf8_percent_encode(path, ESCAPED).to_string()
}

/// Reads a file that a user wrote: UTF-8, or UTF-16 with a byte order mark, with any line ends.
pub fn read(path: &Path, shown_as: &str) -> Result<String> {
    let bytes = read_bytes(path, shown_as)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let first_bad = text.find(|c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER));
    if let Some(offset) = first_bad {
        let line = text[..offset].matches('\n').count() + 1;
        return Err(
            Error::bad_input(format!("{shown_as}:{line}: this is not UTF-8 text"))
                .hint("save the file as UTF-8"),
        );
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn read_bytes(path: &Path, shown_as: &str) -> Result<Vec<u8>> {
    let unreadable = |error| Error::bad_input(format!("cannot read {shown_as}: {error}"));
    let mut bytes = Vec::new();
    let file = super::files::open_regular(path).map_err(unreadable)?;
    file.take(MAX_TYPED_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    if bytes.len() as u64 > MAX_TYPED_BYTES {
        return Err(Error::bad_input(format!(
            "{shown_as} is larger than the limit of 16 MiB"
        )));
    }
    Ok(bytes)
}

/// Makes control characters visible, so that a model's output cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (c.is_control() && c != '\n' && c != '\t') || reorders {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

pub fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub fn shorten(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

pub fn last_lines(text: &str, count: usize) -> String {
    let mut lines: Vec<_> = text.trim_end().lines().rev().take(count).collect();
    lines.reverse();
    lines
        .iter()
        .map(|line| shorten(line, 400))
        .collect::<Vec<_>>()
        .join("\n")
}

/// "1 cell", "2 cells".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A hint for a name that is not among `known`.
pub fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let typed = typed.to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&typed, &name.to_lowercase());
    let nearest = known
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest {
        Some(name) if likeness(name) > 0.75 => format!("did you mean `{name}`?"),
        Some(_) => format!("use one of: {}", shorten(&known.join(", "), 400)),
        None => "there are none to choose from".to_owned(),
    }
}

/// One word for `sh`, whatever it holds.
pub fn shell_word(word: &str) -> String {
    let word = word.replace('\0', "");
    shlex::try_quote(&word)
        .map(String::from)
        .unwrap_or_default()
}
