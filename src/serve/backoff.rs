//! Waiting for a server that is busy or away.

use super::http::header;
use reqwest::header::HeaderMap;
use std::time::{Duration, SystemTime};
use tokio::time::Instant;

pub const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(15);

/// Growing waits, until the patience is used up.
pub struct Backoff {
    patience: Duration,
    since: Option<Instant>,
    next: Duration,
}

impl Backoff {
    pub fn new(patience: Duration) -> Self {
        Self {
            patience,
            since: None,
            next: FIRST_WAIT,
        }
    }

    /// How long it has been since the first wait began.
    pub fn elapsed(&self) -> Duration {
        self.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Waits at least as long as the server asked. Returns false, at once, if that is past the
    /// patience.
    pub async fn wait(&mut self, asked: Option<Duration>) -> bool {
        let since = self.since.get_or_insert_with(Instant::now);
        let left = self.patience.saturating_sub(since.elapsed());
        let asked = asked.unwrap_or_default();
        if left <= asked {
            return false;
        }

        // Requests that were refused together must not all come back together.
        let jittered = self.next.mul_f64(0.75 + fastrand::f64() / 2.0);
        self.next = (self.next * 2).min(LONGEST_WAIT);
        tokio::time::sleep(jittered.max(asked).min(left)).await;
        true
    }
}

/// How long a response asks its client to wait: in milliseconds, in seconds, or until a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    if let Some(thousandfold) = header(headers, "retry-after-ms").and_then(parse_seconds) {
        return Some(thousandfold / 1000);
    }

    let text = header(headers, "retry-after")?;
    if let Some(wait) = parse_seconds(text) {
        return Some(wait);
    }
    let date = httpdate::parse_http_date(text.trim()).ok()?;
    date.duration_since(SystemTime::now()).ok()
}

fn parse_seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}
