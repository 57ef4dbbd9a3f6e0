//! Values that must reach no file and no screen, even when a server echoes them.

use parking_lot::RwLock;
use std::borrow::Cow;

pub const MASK: &str = "[redacted]";

/// Masking anything shorter would garble ordinary words.
const MIN_LENGTH: usize = 6;

/// The words of which people make a key for a server that wants none, such as `sk-no-key-required`.
const PLACEHOLDER_WORDS: &str = "\
    a ai any anything api blank change changeme cpp default does doesnt dummy empty example fake \
    foo foobar bar here ignore ignored is key kobold koboldcpp litellm llama llamacpp llamafile \
    llm lm lmstudio local localai localhost matter me mlx mock na need needed no nokey none not \
    nothing notneeded null ollama open openai optional placeholder required server sglang sk \
    something studio test testing tgi token unset unused use used vllm whatever your";

static SECRETS: RwLock<Vec<String>> = RwLock::new(Vec::new());

fn is_placeholder(key: &str) -> bool {
    let key = key.to_lowercase();
    let is_filler = |word: &str| {
        word.bytes().all(|letter| letter == b'x')
            || PLACEHOLDER_WORDS.split(' ').any(|known| known == word)
    };
    key.split(['-', '_', '.', '/', ' ']).all(is_filler)
}

pub fn register(secret: &str) {
    if secret.len() < MIN_LENGTH || is_placeholder(secret) {
        return;
    }

    let mut secrets = SECRETS.write();
    if !secrets.iter().any(|known| known == secret) {
        let quoted = serde_json::Value::from(secret).to_string();
        secrets.push(quoted[1..quoted.len() - 1].to_owned());
        secrets.push(secret.to_owned());
        // Where one secret holds another, the longer must be masked first.
        secrets.sort_by_key(|known| std::cmp::Reverse(known.len()));
    }
}

/// Reads a secret from the environment, and masks it from then on.
pub fn from_env(name: &str) -> Option<String> {
    let secret = std::env::var(name).ok()?.trim().to_owned();
    register(&secret);
    if secret.is_empty() {
        None
    } else {
        Some(secret)
    }
}

/// For free text alone. In a whole record it would also change names, paths and digests.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for secret in SECRETS.read().iter() {
        if text.contains(secret.as_str()) {
            text = text.replace(secret.as_str(), MASK).into();
        }
    }
    text
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase().replace('_', "-");
    let endings = [
        "api-key",
        "hf-token",
        "-hft",
        "access-token",
        "password",
        "secret",
    ];
    endings.iter().any(|ending| name.ends_with(ending))
}

/// The secret flags and variables in a command line, as (name, value).
pub fn in_arguments(arguments: &[String]) -> Vec<(&str, &str)> {
    let mut found = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        match (argument.split_once('='), arguments.get(index + 1)) {
            (Some((name, value)), _) if is_secret_name(name) => found.push((name, value)),
            (None, Some(value)) if argument.starts_with('-') && is_secret_name(argument) => {
                found.push((argument.as_str(), value.as_str()));
            }
            _ => {}
        }
    }
    // `$NAME` only points at a secret.
    found.retain(|(_, value)| !value.is_empty() && !value.starts_with('$'));
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_key_of_filler_words_is_a_placeholder() {
        for key in [
            "ollama",
            "lm-studio",
            "not-needed",
            "sk-no-key-required",
            "YOUR_API_KEY",
            "sk-xxxxxxxx",
        ] {
            assert!(is_placeholder(key), "{key}");
        }
        for key in [
            "hunter2",
            "swordfish",
            "ollama-4f9a1c",
            "sk-live-key",
            "test-key-7",
        ] {
            assert!(!is_placeholder(key), "{key}");
        }
    }
}
