//! Model servers: fetching weights, starting servers, and talking to them.

mod backoff;
pub mod client;
pub mod deployment;
pub mod download;
pub mod environment;
pub mod fault;
pub mod filler;
mod history;
pub mod hub;
pub mod identity;
pub mod launch;
pub mod port;
pub mod relay;
pub mod replica;
pub mod reply;
pub mod sampling;
pub mod session;
pub mod speed;
mod sse;
pub mod stream;
mod traffic;
pub mod unparsed;

use crate::base::Result;
use std::time::Duration;

/// Proxies are honoured, but never for this machine's own addresses.
pub fn http_client(url: &str) -> Result<reqwest::ClientBuilder> {
    let parsed = reqwest::Url::parse(url)
        .map_err(|error| crate::base::Error::bad_input(format!("`{url}` is no URL: {error}")))?;
    let host = parsed
        .host_str()
        .unwrap_or_default()
        .trim_matches(['[', ']']);
    let is_local = host == "localhost"
        || host
            .parse::<std::net::IpAddr>()
            .is_ok_and(|ip| ip.is_loopback());
    let builder = reqwest::Client::builder()
        .user_agent(concat!("mmbt/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(30));
    // Loading the system's roots takes longer than a whole short cell.
    Ok(if is_local {
        builder
            .no_proxy()
            .tls_built_in_root_certs(parsed.scheme() == "https")
    } else {
        builder
    })
}

/// Reads a body, but no more than `max_bytes` of it.
async fn body_of(mut response: reqwest::Response, max_bytes: usize) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() < max_bytes
        && let Some(chunk) = response.chunk().await?
    {
        body.extend(chunk);
    }
    Ok(body)
}

/// The status with which a URL answers a GET.
pub async fn status_of(url: &str, api_key: Option<String>) -> Result<u16> {
    let request = api_key
        .iter()
        .fold(http_client(url)?.build()?.get(url), |request, key| {
            request.bearer_auth(key)
        });
    Ok(request
        .timeout(Duration::from_secs(20))
        .send()
        .await?
        .status()
        .as_u16())
}
