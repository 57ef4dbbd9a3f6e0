//! Values that must reach no file and no screen, even when a server echoes them.

use parking_lot::RwLock;
use std::borrow::Cow;

pub const MASK: &str = "[redacted]";

/// Masking anything shorter would garble ordinary words. Servers' dummy keys ("none") are such.
const MIN_LENGTH: usize = 6;

static SECRETS: RwLock<Vec<String>> = RwLock::new(Vec::new());

pub fn register(secret: &str) {
    let mut secrets = SECRETS.write();
    if secret.len() >= MIN_LENGTH && !secrets.iter().any(|known| known == secret) {
        let quoted = serde_json::Value::from(secret).to_string();
        secrets.push(quoted[1..quoted.len() - 1].to_owned());
        secrets.push(secret.to_owned());
    }
}

/// Reads a secret from the environment, and masks it from then on.
pub fn from_env(name: &str) -> Option<String> {
    let secret = std::env::var(name).ok()?.trim().to_owned();
    register(&secret);
    (!secret.is_empty()).then_some(secret)
}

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
    let endings = ["api-key", "hf-token", "-hft", "access-token", "password", "secret"];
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
