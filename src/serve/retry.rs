//! Tries a download again while its server is busy or its connection breaks.

use super::backoff::{Backoff, retry_after};
use super::http::{body_of, header};
use crate::base::{Error, Result, console};
use reqwest::header::HeaderMap;
use reqwest::{RequestBuilder, Response, StatusCode};
use std::time::Duration;

/// The hub counts requests in windows of five minutes, so this outlasts two of them.
const PATIENCE: Duration = Duration::from_secs(11 * 60);
/// About 16 seconds, unless the server names its own waits.
const TRIES_WHILE_BUSY: u32 = 7;
/// Few, so that a machine with no network soon says so.
const TRIES_WHILE_BROKEN: u32 = 4;

/// Words a status that is no success for the user.
pub type Refusal<'a> = &'a (dyn Fn(&Response) -> Error + Sync);

pub enum FetchError {
    /// With the wait that the server asked for.
    Busy(Error, Option<Duration>),
    /// The answer did not come, or not whole.
    Broken(Error),
    Permanent(Error),
}

impl FetchError {
    pub fn on_disk(error: std::io::Error) -> Self {
        Self::Permanent(error.into())
    }

    /// A URL may hold a token, so it is left out.
    pub fn on_wire(error: reqwest::Error) -> Self {
        Self::Broken(error.without_url().into())
    }

    pub fn of_status(response: &Response, refusal: Refusal) -> Self {
        let status = response.status();
        let is_busy = status.is_server_error()
            || status == StatusCode::TOO_MANY_REQUESTS
            || status == StatusCode::REQUEST_TIMEOUT;
        if !is_busy {
            return Self::Permanent(refusal(response));
        }

        let headers = response.headers();
        let wait = retry_after(headers).max(header(headers, "ratelimit").and_then(until_reset));
        Self::Busy(refusal(response), wait)
    }
}

/// How long until every quota that is used up starts anew, by a `RateLimit` header such as
/// `"api";r=0;t=55`.
fn until_reset(quotas: &str) -> Option<Duration> {
    let mut longest = None;
    for quota in quotas.split(',') {
        if parameter(quota, "r") == Some(0) {
            longest = longest.max(parameter(quota, "t"));
        }
    }
    // The header gives whole seconds, so the window may last a little longer.
    Some(Duration::from_secs(longest?.saturating_add(1)))
}

fn parameter(quota: &str, name: &str) -> Option<u64> {
    let mut parameters = quota.split(';').filter_map(|part| part.split_once('='));
    let (_, value) = parameters.find(|(key, _)| key.trim() == name)?;
    value.trim().parse().ok()
}

/// The tries in a row that have failed.
pub struct Retries {
    backoff: Backoff,
    failures: u32,
}

impl Retries {
    pub fn new() -> Self {
        Self {
            backoff: Backoff::new(PATIENCE),
            failures: 0,
        }
    }

    /// Waits until the next try is due. Returns the failure if there is to be none.
    pub async fn wait_after(&mut self, failure: FetchError) -> Result<()> {
        let (mut error, asked, max_tries) = match failure {
            FetchError::Busy(error, asked) => (error, asked, TRIES_WHILE_BUSY),
            FetchError::Broken(error) => (error, None, TRIES_WHILE_BROKEN),
            FetchError::Permanent(error) => return Err(error),
        };
        self.failures += 1;
        if self.failures >= max_tries {
            return Err(error);
        }

        if let Some(seconds @ 1..) = asked.map(|wait| wait.as_secs()) {
            error.message += &format!(", and asks for a wait of {seconds} s");
            if asked < Some(PATIENCE) {
                console::say(&error);
            }
        }
        if !self.backoff.wait(asked).await {
            return Err(error);
        }
        Ok(())
    }
}

/// The headers of a successful answer, and about `max_bytes` of its body at most.
pub async fn get(
    request: impl Fn() -> RequestBuilder,
    max_bytes: usize,
    refusal: Refusal<'_>,
) -> Result<(HeaderMap, Vec<u8>)> {
    let mut retries = Retries::new();
    loop {
        match get_once(request(), max_bytes, refusal).await {
            Ok(answer) => return Ok(answer),
            Err(failure) => retries.wait_after(failure).await?,
        }
    }
}

async fn get_once(
    request: RequestBuilder,
    max_bytes: usize,
    refusal: Refusal<'_>,
) -> Result<(HeaderMap, Vec<u8>), FetchError> {
    let response = request.send().await.map_err(FetchError::on_wire)?;
    if !response.status().is_success() {
        return Err(FetchError::of_status(&response, refusal));
    }

    let headers = response.headers().clone();
    let body = body_of(response, max_bytes).await;
    Ok((headers, body.map_err(FetchError::Broken)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_is_that_of_the_longest_quota_that_is_used_up() {
        let cases = [
            (r#""api";r=0;t=55"#, Some(56)),
            (r#""api"; t = 5 ; r = 0"#, Some(6)),
            (r#""a";r=0;t=5, "b";r=0;t=9, "c";r=3;t=99"#, Some(10)),
            (r#""api";r=499;t=55"#, None),
            (r#""api";r=0;t=-1"#, None),
            (r#""api";r=0;t=18446744073709551615"#, Some(u64::MAX)),
            ("", None),
        ];
        for (quotas, seconds) in cases {
            let expected = seconds.map(Duration::from_secs);
            assert_eq!(until_reset(quotas), expected, "{quotas}");
        }
    }
}
