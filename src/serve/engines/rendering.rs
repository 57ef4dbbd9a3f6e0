//! Pins a chat template that a server does not show, by how it renders a fixed chat.

use super::values::digest_of;
use crate::serve::routes::Routes;
use serde_json::{Value as Json, json};

/// Months and weekdays, in full or by their first three letters.
const DATE_WORDS: &str = "January February March April May June July August September October \
    November December Monday Tuesday Wednesday Thursday Friday Saturday Sunday";

/// Locks hold what this gives, so it must never change.
fn fixed_chat(model: &str) -> Json {
    json!({
        "model": model,
        "messages": [
            {"role": "user", "content": "Which colour is grass?"},
            {"role": "assistant", "content": "Green."},
            {"role": "user", "content": "And snow?"},
        ],
    })
}

fn fixed_tools() -> Json {
    let parameters = json!({"type": "object", "properties": {"thing": {"type": "string"}}});
    let function = json!({"name": "look", "description": "Looks.", "parameters": parameters});
    json!([{"type": "function", "function": function}])
}

/// Many templates put today's date in the prompt.
fn without_dates(text: &str) -> String {
    let mut kept = String::new();
    for piece in text.split_inclusive(|c: char| !c.is_ascii_alphabetic()) {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
        let is_date = word.len() >= 3 && DATE_WORDS.split(' ').any(|full| full.starts_with(word));
        let rest = if is_date {
            piece.trim_start_matches(word)
        } else {
            piece
        };
        kept.extend(rest.chars().filter(|c| !c.is_ascii_digit()));
    }
    kept
}

/// Null if the server does not tokenise chats, or did not answer.
pub async fn digest(routes: &Routes<'_>, model: &str) -> Json {
    let mut with_tools = fixed_chat(model);
    with_tools["tools"] = fixed_tools();
    let mut answer = routes.post("tokenize", &with_tools).await;
    if answer.is_null() && !routes.has_failed("tokenize") {
        answer = routes.post("tokenize", &fixed_chat(model)).await;
    }
    let tokens = &answer["tokens"];
    if !tokens.is_array() {
        return Json::Null;
    }

    let question = json!({"model": model, "tokens": tokens});
    let decoded = routes.post("detokenize", &question).await;
    match decoded["prompt"].as_str().or(decoded["text"].as_str()) {
        Some(text) => digest_of(&without_dates(text).into()),
        None if routes.has_failed("detokenize") => Json::Null,
        None => digest_of(&tokens.to_string().into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_day_makes_no_difference_and_other_words_do() {
        for (one, other, are_alike) in [
            (
                "Today Date: 31 Dec 2026\n",
                "Today Date: 1 Jan 2027\n",
                true,
            ),
            (
                "It is Friday, May 8.",
                "It is Wednesday, September 30.",
                true,
            ),
            ("date: 2026-12-31T09:10", "date: 2027-01-01T23:59", true),
            ("You are helpful. é", "You are terse. é", false),
            ("<|user|>\n", "<|user|> ", false),
        ] {
            assert_eq!(without_dates(one) == without_dates(other), are_alike);
        }
    }
}
