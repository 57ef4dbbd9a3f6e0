//! The `contains` scorer: the reply affirms the key, in whole words.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::final_answer::{Reader, hedge, judge};
use super::mark::Mark;
use super::mentions::{self, Choice, Mention};
use super::pattern;
use super::plain::{
    bold_phrases, first_sentence, lowercase, sentences, shortened, without_accent, without_markup,
    word_count,
};
use super::stated::{Kind, Statement};

const DENIED: &str = "the reply names the answer, but does not affirm it";

const OPPOSITES: [(&str, &str); 4] = [
    ("yes", "no"),
    ("no", "yes"),
    ("true", "false"),
    ("false", "true"),
];

/// A number with commas between its thousands.
static GROUPED: LazyLock<Regex> = pattern!(r"(?-u)\b[0-9]{1,3}(?:,[0-9]{3})+\b");

/// "One" is left out, as it is more often no number.
const NUMBERS: [&str; 11] = [
    "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
];

/// One of `NUMBERS`, with any words that make it a part of another number.
static SPELLED: LazyLock<Regex> = pattern!(
    r"(?x-u) \b (?: (?:twen|thir|for|fif|six|seven|eigh|nine)ty[-\ ] | hundred\ (?:and\ )? )?
    (?: two | three | four | five | six | seven | eight | nine | ten | eleven | twelve )
    (?: [-\ ] (?: hundred | thousand | [mb]illion | dozen | thirds | quarters
        | and\ a\ half ) )? \b"
);

/// The 2 of H₂O, in Unicode or in LaTeX.
static SUBSCRIPT: LazyLock<Regex> = pattern!(r"[₀-₉]|_\{[0-9]+\}|_[0-9]");

/// `rivals` are the other labels of a classification, or else empty.
pub fn score(reply: &str, answer: &str, rivals: &[&str]) -> Mark {
    let labels = Labels::new(answer.trim(), rivals);
    if labels.folded(reply).trim() == labels.key() {
        return Mark::of(true, shortened(reply));
    }
    judge(reply, &labels)
}

/// The key, followed by its rivals.
struct Labels<'a> {
    written: Vec<&'a str>,
    folded: Vec<String>,
    /// All labels in one text: their characters are not markup.
    characters: String,
}

impl<'a> Labels<'a> {
    fn new(answer: &'a str, rivals: &[&'a str]) -> Self {
        let mut written = vec![answer];
        written.extend(rivals);
        for (word, opposite) in OPPOSITES {
            if answer.eq_ignore_ascii_case(word) {
                written.push(opposite);
            }
        }

        let mut labels = Self {
            characters: written.concat(),
            written,
            folded: Vec::new(),
        };
        for label in &labels.written {
            let folded = labels.folded(label.trim());
            let without_stop = folded.strip_suffix('.').filter(|rest| word_count(rest) > 0);
            labels
                .folded
                .push(without_stop.unwrap_or(&folded).to_owned());
        }
        labels
    }

    fn key(&self) -> &str {
        &self.folded[0]
    }

    fn folded(&self, text: &str) -> String {
        let mut text = lowercase(&without_markup(text, &self.characters));
        if !self.characters.contains('_') {
            text = SUBSCRIPT.replace_all(&text, lowered_digits).into_owned();
        }
        // A name is the same without its accents. A word such as "año" is not.
        if self.characters.starts_with(char::is_uppercase) && !text.is_ascii() {
            text = text.chars().map(without_accent).collect();
        }

        let text = SPELLED.replace_all(&text, in_digits);
        GROUPED
            .replace_all(&text, |number: &Captures| number[0].replace(',', ""))
            .into_owned()
    }

    fn mentions(&self, folded: &str) -> Vec<Mention> {
        let mut found = mentions::find(folded, &self.folded);
        found.retain(|mention| !is_function_word(folded, mention));
        found
    }

    /// `None` if the text names no label.
    fn read(&self, text: &str) -> Option<Mark> {
        let folded = self.folded(text);
        let found = self.mentions(&folded);
        match mentions::settled(&folded, &found) {
            Some(Choice::One(0)) if mentions::is_listed(&folded, self.key()) => Some(hedge(text)),
            Some(Choice::One(label)) => Some(Mark::of(label == 0, shortened(self.written[label]))),
            Some(Choice::Several) => Some(hedge(text)),
            None if found.iter().any(|mention| mention.label == 0) => {
                Some(Mark::of(false, shortened(text)).because(DENIED))
            }
            None => None,
        }
    }

    /// The label of a classification, if the text puts exactly one in bold.
    fn in_bold(&self, text: &str) -> Option<Mark> {
        let [phrase] = bold_phrases(text)[..] else {
            return None;
        };
        let phrase = self.folded(phrase);
        let label = self
            .folded
            .iter()
            .position(|label| label == phrase.trim_end_matches('.'))?;

        let sentence = sentences(text)
            .into_iter()
            .find(|sentence| sentence.contains("**"))?;
        let folded = self.folded(sentence);
        let mut found = self.mentions(&folded);
        found.retain(|mention| mention.label == label);
        if mentions::settled(&folded, &found) != Some(Choice::One(label)) {
            return None;
        }
        Some(Mark::of(label == 0, shortened(self.written[label])))
    }
}

fn lowered_digits(subscript: &Captures) -> String {
    let digit = |character: char| match character {
        '₀'..='₉' => char::from_digit(u32::from(character) - u32::from('₀'), 10),
        '0'..='9' => Some(character),
        _ => None,
    };
    subscript[0].chars().filter_map(digit).collect()
}

fn in_digits(spelled: &Captures) -> String {
    match NUMBERS.iter().position(|word| *word == &spelled[0]) {
        Some(index) => (index + 2).to_string(),
        None => spelled[0].to_owned(),
    }
}

/// The "no" of "no doubt" and the "a" of "a cat" are not answers.
fn is_function_word(text: &str, mention: &Mention) -> bool {
    if !matches!(&text[mention.range.clone()], "no" | "a" | "i") {
        return false;
    }
    let Some(rest) = text[mention.range.end..].strip_prefix(' ') else {
        return false;
    };
    let word = rest
        .split(|next: char| !next.is_alphabetic())
        .next()
        .unwrap_or("");
    ![
        "", "or", "and", "because", "since", "as", "it", "is", "i", "the",
    ]
    .contains(&word)
}

impl Reader for Labels<'_> {
    fn statement(&self, statement: &Statement) -> Option<Mark> {
        let text = &statement.text;
        let is_enclosed_list = statement.kind == Kind::Final && text.contains('\n');
        let spans_sentences = sentences(self.key()).len() > 1;
        let text = if is_enclosed_list || spans_sentences {
            text
        } else {
            first_sentence(text)
        };

        let mark = self.read(text);
        if mark.as_ref().is_some_and(|mark| mark.passed) {
            return mark;
        }
        if statement.kind == Kind::Heading || statement.is_remark() || word_count(text) == 0 {
            return None;
        }
        Some(mark.unwrap_or_else(|| Mark::of(false, shortened(text))))
    }

    fn prose(&self, text: &str) -> Option<Mark> {
        if text.trim().is_empty() {
            return None;
        }
        if self.folded.len() > 1 {
            return self.in_bold(text).or_else(|| self.read(text));
        }
        Some(
            self.read(text)
                .unwrap_or_else(|| Mark::of(false, shortened(text))),
        )
    }
}

#[cfg(test)]
mod tests;
