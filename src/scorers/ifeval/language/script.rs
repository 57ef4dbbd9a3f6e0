//! Finds the writing system that most of a text is in.

use std::collections::BTreeMap;

use Script::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Script {
    Arabic,
    Bengali,
    Cyrillic,
    Devanagari,
    Gujarati,
    Gurmukhi,
    Han,
    Hangul,
    Hebrew,
    Kana,
    Kannada,
    Latin,
    Malayalam,
    Other,
    Tamil,
    Telugu,
    Thai,
}

/// Unicode does not call Devanagari's nukta and virama alphabetic, but words contain them.
pub fn is_letter(character: char) -> bool {
    character.is_alphabetic() || matches!(character, '\u{93c}' | '\u{94d}')
}

pub fn main_script(text: &str) -> Option<Script> {
    let mut weights = BTreeMap::new();
    for letter in text.chars().filter(|character| is_letter(*character)) {
        let script = script_of(letter);
        // One character of these scripts is a whole syllable.
        let weight = if matches!(script, Han | Hangul | Kana) {
            2
        } else {
            1
        };
        *weights.entry(script).or_insert(0) += weight;
    }

    // Japanese mixes kana with Han characters.
    if weights.contains_key(&Kana) {
        let han = weights.remove(&Han).unwrap_or(0);
        *weights.entry(Kana).or_insert(0) += han;
    }

    let (script, _) = weights.into_iter().max_by_key(|(_, weight)| *weight)?;
    Some(script)
}

fn script_of(letter: char) -> Script {
    match u32::from(letter) {
        0..=0x024F | 0x1E00..=0x1EFF => Latin,
        0x0400..=0x052F => Cyrillic,
        0x0590..=0x05FF => Hebrew,
        0x0600..=0x06FF => Arabic,
        0x0900..=0x097F => Devanagari,
        0x0980..=0x09FF => Bengali,
        0x0A00..=0x0A7F => Gurmukhi,
        0x0A80..=0x0AFF => Gujarati,
        0x0B80..=0x0BFF => Tamil,
        0x0C00..=0x0C7F => Telugu,
        0x0C80..=0x0CFF => Kannada,
        0x0D00..=0x0D7F => Malayalam,
        0x0E00..=0x0E7F => Thai,
        0x3040..=0x30FF => Kana,
        0x4E00..=0x9FFF => Han,
        0xAC00..=0xD7AF => Hangul,
        _ => Other,
    }
}
