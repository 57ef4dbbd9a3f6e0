//! What each instruction asks of a reply, and what is said of a reply that does not follow it.

use super::instruction::{Bound, Instruction};
use super::language::{self, ENGLISH, Language};
use super::{format, sentences, words};

const CONSTRAINED_RESPONSES: [&str; 3] = [
    "My answer is yes.",
    "My answer is no.",
    "My answer is maybe.",
];

/// The error says what was found in a reply that does not follow the instruction.
pub fn apply(instruction: &Instruction, reply: &str) -> Result<(), String> {
    use Instruction::*;

    match *instruction {
        Bullets(bound) => within(format::count_bullets(reply), bound),
        CapitalWords(bound) => within(words::count_capital(reply), bound),
        ConstrainedResponse => require(
            CONSTRAINED_RESPONSES
                .iter()
                .any(|response| reply.contains(response)),
            r#"no "My answer is yes.", "no." or "maybe.""#,
        ),
        EndPhrase(phrase) => ends_with(reply, phrase),
        EnglishCapital => english_in_case(reply, char::is_uppercase, char::is_lowercase),
        EnglishLowercase => english_in_case(reply, char::is_lowercase, char::is_uppercase),
        FirstWord {
            paragraphs,
            nth,
            word,
        } => first_word(reply, paragraphs, nth, word),
        ForbiddenWords(ref forbidden) => lacks_words(reply, forbidden),
        Frequency(text, bound) => {
            let count = reply.to_lowercase().matches(&text.to_lowercase()).count();
            within(count, bound).map_err(|found| format!("{found} of {text:?}"))
        }
        Highlights(bound) => within(format::count_highlights(reply), bound),
        Json => require(format::is_json(reply), "not JSON"),
        Keywords(ref keywords) => has_keywords(reply, keywords),
        Language(wanted) => written_in(reply, wanted),
        NoComma => within(reply.matches(',').count(), Bound::Exactly(0)),
        Paragraphs(bound) => within(format::split_parts(reply, "***")?.len(), bound),
        Placeholders(bound) => within(format::count_placeholders(reply), bound),
        Postscript(marker) => require(
            format::has_postscript(reply, marker),
            format!("no {marker:?}"),
        ),
        Quotation => require(format::is_quoted(reply), "not wrapped in double quotes"),
        RepeatPrompt(prompt) => require(
            reply
                .trim()
                .to_lowercase()
                .starts_with(&prompt.to_lowercase()),
            "does not start with the request",
        ),
        Sections(heading, bound) => within(format::count_sections(reply, heading), bound),
        Sentences(bound) => within(sentences::count(reply), bound),
        Title => require(format::has_title(reply), "no <<title>>"),
        TwoResponses => two_responses(reply),
        Words(bound) => within(words::count(reply), bound),
    }
}

fn require(is_followed: bool, found: impl Into<String>) -> Result<(), String> {
    if is_followed {
        Ok(())
    } else {
        Err(found.into())
    }
}

fn within(count: usize, bound: Bound) -> Result<(), String> {
    require(bound.allows(count), format!("{count}, wanted {bound}"))
}

fn ends_with(reply: &str, phrase: &str) -> Result<(), String> {
    let text = reply.trim().trim_matches('"').to_lowercase();
    require(
        text.ends_with(&phrase.to_lowercase()),
        format!("does not end with {phrase:?}"),
    )
}

fn english_in_case(
    reply: &str,
    is_right: fn(char) -> bool,
    is_wrong: fn(char) -> bool,
) -> Result<(), String> {
    let wrong = reply.matches(is_wrong).count();
    require(
        wrong == 0,
        format!("{wrong} of the letters in the wrong case"),
    )?;
    require(reply.contains(is_right), "no letter in that case")?;
    written_in(reply, &ENGLISH)
}

fn written_in(reply: &str, wanted: &Language) -> Result<(), String> {
    match language::other_than(reply, wanted) {
        Some(found) => Err(format!("{found}, wanted {}", wanted.name)),
        None => Ok(()),
    }
}

fn first_word(reply: &str, paragraphs: Bound, nth: usize, wanted: &str) -> Result<(), String> {
    let count = reply
        .split("\n\n")
        .filter(|part| !part.trim().is_empty())
        .count();
    within(count, paragraphs).map_err(|found| format!("{found} paragraphs"))?;

    // The authors leave blank parts out of the count, but not out of the numbering.
    let paragraph = reply.split("\n\n").nth(nth - 1).unwrap_or_default();
    let found = words::first(paragraph).to_lowercase();
    require(
        found == wanted.to_lowercase(),
        format!(r#"paragraph {nth} starts with "{found:.40}", wanted {wanted:?}"#),
    )
}

/// A keyword counts inside a longer word too.
fn has_keywords(reply: &str, keywords: &[&str]) -> Result<(), String> {
    let text = reply.to_lowercase();
    let mut missing = keywords.to_vec();
    missing.retain(|keyword| !text.contains(&keyword.to_lowercase()));
    require(missing.is_empty(), format!("lacks {}", missing.join(", ")))
}

/// A forbidden word counts only as a whole word.
fn lacks_words(reply: &str, forbidden: &[&str]) -> Result<(), String> {
    let text = reply.to_lowercase();
    let mut used = forbidden.to_vec();
    used.retain(|word| words::contains_whole(&text, &word.to_lowercase()));
    require(used.is_empty(), format!("uses {}", used.join(", ")))
}

fn two_responses(reply: &str) -> Result<(), String> {
    let responses = format::split_parts(reply, "******")?;
    within(responses.len(), Bound::Exactly(2))?;
    require(responses.first() != responses.last(), "both are the same")
}
