//! What a hosted API says of its limits: how long to wait, or that no wait will help.

use super::http::header;
use regex::Regex;
use reqwest::header::HeaderMap;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

struct Wordings {
    /// In a body: Gemini's field, or OpenAI's and Groq's sentence.
    wait: Regex,
    /// One part of a duration such as `6m0.5s`.
    part: Regex,
    no_credit: Regex,
    /// Gemini's names for a quota that is gone for the day, or was never given.
    no_quota: Regex,
}

#[allow(
    clippy::unwrap_used,
    reason = "the patterns are constants, and the tests compile them"
)]
static WORDINGS: LazyLock<Wordings> = LazyLock::new(|| Wordings {
    wait: Regex::new(r#"(?i-u)(?:retryDelay[\\": ]+|(?:try again|retry) in )([0-9][0-9.hms]*)"#)
        .unwrap(),
    part: Regex::new(r"([0-9]+(?:\.[0-9]+)?)(ms|h|m|s)").unwrap(),
    no_credit: Regex::new(concat!(
        "(?i-u)insufficient[_ ](quota|balance|credit|funds)|credit balance is too low|",
        "billing[_ ](hard[_ ]limit|not[_ ]active)|(spending|spend) (limit|cap)|",
        "credits are depleted|budget has been exceeded",
    ))
    .unwrap(),
    no_quota: Regex::new(r#"quotaId[\\": ]+[A-Za-z]*PerDay|limit: 0(?-u:\b)"#).unwrap(),
});

fn seconds(number: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number).ok()
}

/// A number of seconds, or such as `20ms` and `6m0s`.
fn parse_duration(text: &str) -> Option<Duration> {
    if let Ok(number) = text.trim().parse() {
        return seconds(number);
    }

    let mut total = None;
    for part in WORDINGS.part.captures_iter(text) {
        let unit = match &part[2] {
            "ms" => 0.001,
            "m" => 60.0,
            "h" => 3600.0,
            _ => 1.0,
        };
        *total.get_or_insert(0.0) += part[1].parse::<f64>().ok()? * unit;
    }
    seconds(total?)
}

/// A duration, or a moment in seconds or milliseconds since 1970.
fn parse_reset(text: &str) -> Option<Duration> {
    const YEAR_2001: Duration = Duration::from_secs(1_000_000_000);
    let mut moment = parse_duration(text)?;
    if moment < YEAR_2001 {
        return Some(moment);
    }
    if moment > YEAR_2001 * 1000 {
        moment /= 1000;
    }
    moment.checked_sub(SystemTime::now().duration_since(UNIX_EPOCH).ok()?)
}

/// When the limits that are used up are reset. If none is, the first reset may leave enough.
pub fn reset(headers: &HeaderMap) -> Option<Duration> {
    let mut of_used_up = Vec::new();
    let mut of_others = Vec::new();
    for name in headers.keys() {
        let Some(limit) = name.as_str().strip_prefix("x-ratelimit-reset") else {
            continue;
        };
        let wait = header(headers, name.as_str()).and_then(parse_reset);
        if header(headers, &format!("x-ratelimit-remaining{limit}")) == Some("0") {
            of_used_up.extend(wait);
        } else {
            of_others.extend(wait);
        }
    }
    of_used_up.into_iter().max().or(of_others.into_iter().min())
}

pub fn wait_in(body: &str) -> Option<Duration> {
    let waits = WORDINGS.wait.captures_iter(body);
    waits.filter_map(|found| parse_duration(&found[1])).max()
}

/// Whether the account has no credit or quota left. `said` is the error's own words and its code.
pub fn is_exhausted(status: Option<u16>, said: &str, body: &str) -> bool {
    let wordings = &*WORDINGS;
    if status == Some(402) || wordings.no_credit.is_match(said) {
        return true;
    }

    // Gemini has these words for its limits of a minute too, and then names the limit or a wait.
    let is_out_of_quota = said.contains("exceeded your current quota")
        && wait_in(body).is_none()
        && !body.contains("PerMinute");
    is_out_of_quota || (status == Some(429) && wordings.no_quota.is_match(body))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_is_for_the_limit_that_is_used_up() {
        let cases = [
            ("0", "5", 360.5),
            ("5", "0", 0.02),
            ("0", "0", 360.5),
            ("5", "5", 0.02),
        ];
        for (requests_left, tokens_left, expected) in cases {
            let mut headers = HeaderMap::new();
            for (name, value) in [
                ("x-ratelimit-remaining-requests", requests_left),
                ("x-ratelimit-remaining-tokens", tokens_left),
                ("x-ratelimit-reset-requests", "6m0.5s"),
                ("x-ratelimit-reset-tokens", "20ms"),
            ] {
                headers.insert(name, value.parse().unwrap());
            }
            assert_eq!(reset(&headers), seconds(expected));
        }
    }

    #[test]
    fn a_limit_of_a_minute_is_told_from_a_quota_that_is_gone() {
        let quota = "You exceeded your current quota";
        let cases = [
            (r#""retryDelay": "7s""#, seconds(7.0), false),
            ("Please try again in 1m2s.", seconds(62.0), false),
            (r#""quotaId": "RequestsPerMinute""#, None, false),
            (
                r#""quotaId": "RequestsPerDay", "retryDelay": "7s""#,
                seconds(7.0),
                true,
            ),
            (
                "limit: 0, model: m. Please retry in 9.5s.",
                seconds(9.5),
                true,
            ),
            ("", None, true),
        ];
        for (body, wait, is_gone) in cases {
            assert_eq!(wait_in(body), wait, "{body}");
            assert_eq!(is_exhausted(Some(429), quota, body), is_gone, "{body}");
        }
    }
}
