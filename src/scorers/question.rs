//! Uses the question to tell a reply's answer from the other things that the reply names.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::mark::Mark;
use super::pattern;
use super::plain::{lowercase, sentences, shortened, without_markup};
use super::stated::statements;

const ANOTHER_NAME: &str = "the reply answers with another name";

static DESCRIPTION_FIRST: LazyLock<Regex> =
    pattern!(r"^The (?<description>[^,]+?) (?<verb>is|was) (?<subject>.+)$");

static SUBJECT_FIRST: LazyLock<Regex> =
    pattern!(r"^(?<subject>[^,]+?) (?<verb>is|was) the (?<description>[^,]+)");

/// Words that may make a later name the same thing as the first, or put it in the first's place.
static LINK: LazyLock<Regex> = pattern!(
    r"(?x-u) \b (?: known | called | [a-z]*name[ds]? | pseudonym | as | also | too | now | today
    | it's | (?:it|that|he|she)\ (?:is|was)\ [A-Z][a-z]* | actual[a-z]* | real[a-z]* | mean[a-z]*
    | correct[a-z]* | [Bb]ut | However | Actually | Wait | No | Sorry | So | Therefore ) \b"
);

/// What follows a price to say how much lower it is.
static SAVING: LazyLock<Regex> = pattern!(
    r"(?x-u) ([0-9]\** (?:\ [a-z]+)?) [,.!]
    \ (?: saving | (?:(?:[Tt]hat's|[Tt]hat\ is|for)\ )? a\ savings?\ of )
    \ [*\\$]* [0-9]+ (?:[,.][0-9]+)* \**"
);

static ASKS_PRICE: LazyLock<Regex> = pattern!(r"(?i-u)\b(?:pay|cost|price|spend)");

static ASKS_SAVING: LazyLock<Regex> =
    pattern!(r"(?i-u)\b(?:sav|less|more|differ|cheaper|reduc|discount\?|(?:is|was) the discount)");

/// What the sentence gives for the thing asked, if it uses the question's own words: the "Lyon"
/// of "Lyon is the capital." and of "The capital is Lyon."
pub fn subject<'a>(sentence: &'a str, prompt: &str) -> Option<&'a str> {
    let sentence = sentence.trim_end_matches(['.', '!']);
    let parts = DESCRIPTION_FIRST
        .captures(sentence)
        .or_else(|| SUBJECT_FIRST.captures(sentence))?;
    let description = lowercase(&parts["description"]);
    let opening = format!("{} the {}", &parts["verb"], words(&description).next()?);

    let prompt = lowercase(prompt);
    if !prompt.contains(&opening) || !words(&description).all(|word| prompt.contains(word)) {
        return None;
    }
    Some(parts.name("subject")?.as_str())
}

/// Fails a pass if the reply opens by answering with another name, and names the key only in
/// passing: "Lyon is the capital. Paris is big."
pub fn unless_another_name(mark: Mark, reply: &str, answer: &str, prompt: &str) -> Mark {
    if !mark.passed || !is_name(answer) {
        return mark;
    }
    match another_name(&without_markup(reply, ""), answer, prompt) {
        Some(name) => Mark::of(false, shortened(name)).because(ANOTHER_NAME),
        None => mark,
    }
}

fn another_name<'a>(reply: &'a str, answer: &str, prompt: &str) -> Option<&'a str> {
    let sentences = sentences(reply);
    let (first, later) = sentences.split_first()?;
    let name = subject(first, prompt)?;
    let key = lowercase(answer);
    let is_new = !prompt.contains(name) && !words(name).any(|word| key.contains(&lowercase(word)));
    if !is_name(name) || !is_new || lowercase(first).contains(&key) {
        return None;
    }

    let asked: BTreeSet<_> = words(prompt)
        .filter(|word| word.len() > 3 && word.starts_with(char::is_lowercase))
        .collect();
    let mut naming = later.to_vec();
    naming.retain(|sentence| lowercase(sentence).contains(&key));
    let may_answer = naming.iter().any(|sentence| {
        LINK.is_match(sentence) || words(sentence).any(|word| asked.contains(word))
    });
    let is_in_passing = naming.iter().all(|sentence| sentence.len() > key.len() + 4);
    if naming.is_empty() || may_answer || !is_in_passing || !statements(reply).is_empty() {
        return None;
    }
    Some(name)
}

/// Makes "He pays $64" of "He pays $64, saving $16", if the question asks only for the price.
pub fn without_saving<'a>(reply: &'a str, prompt: &str) -> Cow<'a, str> {
    if !reply.contains("saving") {
        return Cow::Borrowed(reply);
    }
    let question = sentences(prompt)
        .into_iter()
        .rfind(|one| one.ends_with('?'));
    if !question.is_some_and(|one| ASKS_PRICE.is_match(one) && !ASKS_SAVING.is_match(one)) {
        return Cow::Borrowed(reply);
    }
    SAVING.replace_all(reply, "$1")
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && words(text).all(|word| word.starts_with(char::is_uppercase))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use crate::scorers::{Builtin, Key};
    use serde_json::json;

    fn passes(scorer: Builtin, prompt: &str, answer: &str, reply: &str) -> bool {
        let key = Key {
            answer: &json!(answer),
            prompt,
            tools: &json!([]),
            labels: &[],
        };
        scorer.score(reply, &[], &key).passed
    }

    #[test]
    fn the_key_in_passing_does_not_outweigh_another_name() {
        let prompt = "What is the capital of France?";
        for (reply, is_right) in [
            ("Lyon is the capital. **Paris** is big.", false),
            (
                "The capital of France is Lyon. It is far from **Paris**.",
                false,
            ),
            (
                "Lyon is the oldest city. **Paris** has the government.",
                true,
            ),
            (
                "The capital is a large city. **Paris** is on the Seine.",
                true,
            ),
            ("The capital was Vichy. **Paris** took over in 1944.", true),
            (
                "The capital is Lutetia. We call it by the name **Paris**.",
                true,
            ),
            ("The capital is Lyon. Just kidding, it's **Paris**.", true),
            ("Lyon is the capital. Final answer: **Paris**", true),
        ] {
            for scorer in [Builtin::Contains, Builtin::Exact] {
                assert_eq!(passes(scorer, prompt, "Paris", reply), is_right, "{reply}");
            }
        }
    }

    #[test]
    fn a_saving_is_the_answer_only_if_it_is_asked_for() {
        for (prompt, answer, is_right) in [
            ("It is 20% off $80. What does he pay?", "64", true),
            ("It is 20% off $80. What does he pay?", "16", false),
            ("It costs $80, less 20%. What does he save?", "16", true),
            ("It is 20% off $80. How much less does he pay?", "16", true),
        ] {
            for reply in [
                "He pays $64, saving $16.",
                "He pays $64. That's a saving of $16!",
            ] {
                let passed = passes(Builtin::Number, prompt, answer, reply);
                assert_eq!(passed, is_right, "{prompt} {reply}");
            }
        }
    }
}
