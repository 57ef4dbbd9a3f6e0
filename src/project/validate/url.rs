//! The URLs that a pipeline names.

use crate::base::{Error, Result, secrets};

/// The base of a chat API, in one spelling.
pub fn base_url(typed: &str) -> Result<String> {
    let url = reqwest::Url::parse(typed.trim())
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()) && url.has_host());
    let url = url.ok_or_else(|| {
        Error::bad_input(format!("`{typed}` is not an http or https URL"))
            .hint("write it like http://127.0.0.1:8000/v1")
    })?;

    if url.password().is_some() || !url.username().is_empty() || url.query().is_some() {
        if let Some(password) = url.password() {
            secrets::register(password);
        }
        if let Some(query) = url.query() {
            secrets::register(query);
        }
        return Err(Error::bad_input(
            "a pipeline is committed, so its URLs may hold no login or query",
        )
        .hint("name the key's variable with `serve.api_key_env`"));
    }

    let path = url
        .path()
        .trim_end_matches('/')
        .trim_end_matches("/chat/completions");
    Ok(format!(
        "{}{}",
        url.origin().ascii_serialization(),
        if path.is_empty() { "/v1" } else { path }
    ))
}
