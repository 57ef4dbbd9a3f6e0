//! Finds and counts words. The authors' scorer splits them in a different way for each purpose.

use std::sync::LazyLock;

use regex::Regex;

use crate::scorers::pattern;

/// Counts runs of letters, digits and underscores, so "don't" and "well-known" are two words each.
pub fn count(text: &str) -> usize {
    static WORD: LazyLock<Regex> = pattern!(r"[\p{L}\p{N}_]+");

    WORD.find_iter(text).count()
}

/// Counts words in capitals, split as in the Penn Treebank: "WELL-KNOWN" is one, "DON'T" is two.
pub fn count_capital(text: &str) -> usize {
    static SEPARATOR: LazyLock<Regex> =
        pattern!(r#"[\s,:;@#$%&?!*()\[\]{}<>"`«»“”„‘’‒–—―]|--|''|\.\.+"#);

    let mut count = 0;
    for word in SEPARATOR.split(text) {
        let (stem, ending) = split_contraction(word.trim_end_matches(['.', '\'']));
        count += usize::from(is_capital(stem)) + usize::from(is_capital(ending));
    }
    count
}

fn split_contraction(word: &str) -> (&str, &str) {
    const ENDINGS: [&str; 14] = [
        "'s", "'S", "'m", "'M", "'d", "'D", "'ll", "'LL", "'re", "'RE", "'ve", "'VE", "n't", "N'T",
    ];

    match word {
        "CANNOT" | "GIMME" | "GONNA" | "GOTTA" | "LEMME" | "WANNA" => word.split_at(3),
        _ => ENDINGS
            .into_iter()
            .find_map(|ending| Some((word.strip_suffix(ending)?, ending)))
            .unwrap_or((word, "")),
    }
}

fn is_capital(word: &str) -> bool {
    word.contains(char::is_uppercase) && !word.contains(char::is_lowercase)
}

/// The first word, without opening quotes and cut at punctuation. Markdown stays part of it.
pub fn first(text: &str) -> &str {
    let word = text.split_whitespace().next().unwrap_or_default();
    let word = word.trim_start_matches('\'').trim_start_matches('"');
    word.split(['.', ',', '?', '!', '\'', '"'])
        .next()
        .unwrap_or_default()
}

pub fn contains_whole(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(start, _)| {
        let before = &text[..start];
        let after = &text[start + word.len()..];
        !before.ends_with(is_word_character) && !after.starts_with(is_word_character)
    })
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
