//! Tells whether a text is in a language: by its script, then by common words and spellings.

mod script;
mod table;

use script::{Script, is_letter, main_script};
use table::LANGUAGES;
pub use table::{ENGLISH, Language};

/// The authors' detector reads no further either.
const CHARACTERS_READ: usize = 10_000;

/// Names and titles have few common words. Latin text is English until a language has this many
/// points.
const LEAST_POINTS: usize = 4;

/// Prose earns about a point a word. Latin text far below that is in none of the languages.
const MOST_WORDS_PER_POINT: usize = 4;

pub fn by_code(code: &str) -> Result<&'static Language, String> {
    if let Some(language) = LANGUAGES.iter().find(|language| language.code == code) {
        return Ok(language);
    }

    let mut codes: Vec<&str> = LANGUAGES.iter().map(|language| language.code).collect();
    codes.sort_unstable();
    Err(format!(
        "`language` must be one of {}, not {code:?}",
        codes.join(", ")
    ))
}

/// The name of the text's language, if that is not `wanted`. Text without letters is in every
/// language, as it is for the authors.
pub fn other_than(text: &str, wanted: &Language) -> Option<&'static str> {
    let text: String = text.chars().take(CHARACTERS_READ).collect();
    let script = main_script(&text)?;

    match detect(&text, script, wanted) {
        Some(found) if found.code == wanted.code => None,
        Some(found) => Some(found.name),
        None => Some("another language"),
    }
}

/// The script's language with the most points. A tie goes to `wanted`.
fn detect(text: &str, script: Script, wanted: &Language) -> Option<&'static Language> {
    let text = text.to_lowercase();
    let words: Vec<&str> = text
        .split(|character| !is_letter(character))
        .filter(|word| !word.is_empty())
        .collect();
    let delimited = format!("_{}_", words.join("__"));

    let (points, best) = LANGUAGES
        .iter()
        .filter(|language| language.script == script)
        .map(|language| (count_points(language, &delimited), language))
        .max_by_key(|(points, language)| (*points, language.code == wanted.code))?;
    if script != Script::Latin {
        return Some(best);
    }

    if words.len() > MOST_WORDS_PER_POINT * points.max(LEAST_POINTS) {
        return None;
    }
    if points < LEAST_POINTS {
        return Some(&ENGLISH);
    }
    Some(best)
}

/// `text` is in lower case, with each word between two underscores of its own.
fn count_points(language: &Language, text: &str) -> usize {
    let mut points = 0;
    for word in language.words.split_whitespace() {
        points += 2 * text.matches(&format!("_{word}_")).count();
    }
    for part in language.parts.split_whitespace() {
        points += text.matches(part).count();
    }
    points
}
