//! What all of mmbt's HTTP requests share.

use crate::base::{Error, Result};
use reqwest::RequestBuilder;
use std::net::IpAddr;
use std::time::Duration;

/// Proxies are honoured, but never for this machine's own addresses.
pub fn http_client(url: &str) -> Result<reqwest::ClientBuilder> {
    let parsed = reqwest::Url::parse(url)
        .map_err(|error| Error::bad_input(format!("`{url}` is no URL: {error}")))?;
    let host = parsed
        .host_str()
        .unwrap_or_default()
        .trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());

    let builder = reqwest::Client::builder()
        .user_agent(concat!("mmbt/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(30));
    if !is_local {
        return Ok(builder);
    }

    // Loading the system's roots takes longer than a whole short cell.
    let needs_roots = parsed.scheme() == "https";
    Ok(builder.no_proxy().tls_built_in_root_certs(needs_roots))
}

pub fn with_bearer(request: RequestBuilder, token: Option<&str>) -> RequestBuilder {
    match token {
        Some(token) => request.bearer_auth(token),
        None => request,
    }
}

pub fn header<'a>(headers: &'a reqwest::header::HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Reads a body, but no more than `max_bytes` of it.
pub async fn body_of(mut response: reqwest::Response, max_bytes: usize) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() < max_bytes
        && let Some(chunk) = response
            .chunk()
            .await
            .map_err(reqwest::Error::without_url)?
    {
        body.extend(chunk);
    }
    Ok(body)
}

/// The status with which a URL answers a GET.
pub async fn status_of(url: &str, api_key: Option<String>) -> Result<u16> {
    let client = http_client(url)?.build()?;
    let request = with_bearer(client.get(url), api_key.as_deref());
    let response = request.timeout(Duration::from_secs(20)).send().await?;
    Ok(response.status().as_u16())
}
