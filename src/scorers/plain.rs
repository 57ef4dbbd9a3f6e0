//! Plain text from a reply: characters that look alike, Markdown, and sentences.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

/// A combining mark, the letters that take it, and those letters with it.
const ACCENTS: [(char, &str, &str); 8] = [
    ('\u{300}', "aeiouAEIOU", "àèìòùÀÈÌÒÙ"),
    ('\u{301}', "aeiouycnszAEIOUYCNSZ", "áéíóúýćńśźÁÉÍÓÚÝĆŃŚŹ"),
    ('\u{302}', "aeiouAEIOU", "âêîôûÂÊÎÔÛ"),
    ('\u{303}', "anoANO", "ãñõÃÑÕ"),
    ('\u{308}', "aeiouyеAEIOUЕ", "äëïöüÿёÄËÏÖÜЁ"),
    ('\u{30a}', "auAU", "åůÅŮ"),
    ('\u{30c}', "cenrszCENRSZ", "čěňřšžČĚŇŘŠŽ"),
    ('\u{327}', "csCS", "çşÇŞ"),
];

const ABBREVIATIONS: [&str; 10] = [
    "approx", "dr", "jr", "mr", "mrs", "ms", "mt", "rs", "st", "vs",
];

static SENTENCE_END: LazyLock<Regex> = pattern!(r#"\n|。|[.!?]+[*_"'”)]*[ \t]+"#);

static BOLD: LazyLock<Regex> = pattern!(r"\*\*([^*\n]+)\*\*");

static LATEX_MARKUP: LazyLock<Regex> =
    pattern!(r"\\(?:text[a-z]*|math[a-z]+|mbox)\s*\{([^{}]*)\}|\\[()\[\]]");

static CONCLUSION: LazyLock<Regex> = pattern!(
    r"(?xi-u) ^ [\s*\#>-]* (?: so | therefore | thus | hence | overall | altogether | finally
    | in\ (?:total|all|conclusion|summary|short) | on\ balance | th(?:at|is)\ leaves ) \b"
);

/// Gives one form to characters that look the same, and to each run of spaces.
pub fn normalized(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for character in text.chars() {
        let character = match character {
            '\r' | '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{fe0f}' | '\u{feff}' => {
                continue;
            }
            '‘' | '’' | 'ʼ' => '\'',
            '“' | '”' | '„' | '«' | '»' | '「' | '」' => '"',
            '\u{2010}'..='\u{2015}' | '−' => '-',
            '\u{b5}' => 'μ',
            '\u{2126}' => 'Ω',
            '⁄' => '/',
            // Full-width forms of ASCII.
            '！'..='～' => char::from_u32(u32::from(character) - 0xfee0).unwrap_or(character),
            _ if character != '\n' && character.is_whitespace() => ' ',
            _ => character,
        };

        if let Some(accented) = with_accent(&result, character) {
            result.pop();
            result.push(accented);
        } else if character != ' ' || !result.ends_with(' ') {
            result.push(character);
        }
    }
    result
}

fn with_accent(before: &str, mark: char) -> Option<char> {
    let (_, letters, accented) = ACCENTS.iter().find(|accent| accent.0 == mark)?;
    let letter = before.chars().next_back()?;
    accented
        .chars()
        .nth(letters.chars().position(|other| other == letter)?)
}

pub fn without_accent(character: char) -> char {
    for (_, letters, accented) in ACCENTS {
        if let Some(index) = accented.chars().position(|other| other == character) {
            return letters.chars().nth(index).unwrap_or(character);
        }
    }
    character
}

/// Lower case in which every character keeps its offset.
pub fn lowercase(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for character in text.chars() {
        let lower = match character {
            'ς' => 'σ',
            _ => character.to_lowercase().next().unwrap_or(character),
        };
        result.push(if lower.len_utf8() == character.len_utf8() {
            lower
        } else {
            character
        });
    }
    result
}

/// The normalized text without Markdown's emphasis and LaTeX's text commands. A character that
/// occurs in `kept` stays.
pub fn without_markup(text: &str, kept: &str) -> String {
    let mut text = normalized(text);
    if text.contains('\\') && !kept.contains('\\') {
        text = LATEX_MARKUP.replace_all(&text, "$1").into_owned();
    }

    let mut result = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let is_inside_word = result.ends_with(char::is_alphanumeric)
            && characters.peek().is_some_and(|next| next.is_alphanumeric());
        let is_markup = matches!(character, '*' | '`' | '_') && !is_inside_word;
        if !is_markup || kept.contains(character) {
            result.push(character);
        }
    }
    result
}

/// The phrases in bold, apart from labels such as `**Note:**`.
pub fn bold_phrases(text: &str) -> Vec<&str> {
    let mut phrases = Vec::new();
    for found in BOLD.find_iter(text) {
        let phrase = found.as_str().trim_matches('*').trim();
        if !phrase.ends_with(':') && !text[found.end()..].starts_with(':') {
            phrases.push(phrase);
        }
    }
    phrases
}

/// Where each sentence is. A line break ends one too.
pub fn sentence_ranges(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    for end in SENTENCE_END.find_iter(text) {
        if end.as_str() == ". " && ends_in_abbreviation(&text[start..end.start()]) {
            continue;
        }
        ranges.push(start..end.end());
        start = end.end();
    }
    ranges.push(start..text.len());

    ranges.retain(|range| !text[range.clone()].trim().is_empty());
    ranges
}

fn ends_in_abbreviation(text: &str) -> bool {
    let word = text.rsplit([' ', '(', '*']).next().unwrap_or(text);
    matches!(word, "i.e" | "e.g")
        || ABBREVIATIONS
            .iter()
            .any(|one| word.eq_ignore_ascii_case(one))
}

pub fn sentences(text: &str) -> Vec<&str> {
    sentence_ranges(text)
        .into_iter()
        .map(|range| text[range].trim())
        .collect()
}

pub fn first_sentence(text: &str) -> &str {
    sentences(text).first().copied().unwrap_or("")
}

/// Whether the sentence opens with a word such as "therefore".
pub fn is_conclusion(sentence: &str) -> bool {
    CONCLUSION.is_match(sentence)
}

pub fn word_count(text: &str) -> usize {
    text.split_whitespace()
        .filter(|word| word.contains(char::is_alphanumeric))
        .count()
}

/// The end of the text. Looking no further back keeps the time linear in a long reply.
pub fn near_end(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(100))..]
}

/// The start of the text, as `near_end` gives its end.
pub fn near_start(text: &str) -> &str {
    &text[..text.floor_char_boundary(100)]
}

/// The text on one short line, for a report.
pub fn shortened(text: &str) -> String {
    let text = text.trim();
    let start = near_start(text);
    let ellipsis = if start.len() < text.len() { "…" } else { "" };
    start.replace('\n', " ") + ellipsis
}
