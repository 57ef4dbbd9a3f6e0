//! Waiting for a server that is busy or away.

use reqwest::header::HeaderMap;
use std::time::{Duration, SystemTime};
use tokio::time::Instant;

const FIRST_WAIT: Duration = Duration::from_millis(250);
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

    /// Waits at least as long as the server asked. Returns false, at once, if that is past the patience.
    pub async fn wait(&mut self, asked: Option<Duration>) -> bool {
        let left = self
            .patience
            .saturating_sub(self.since.get_or_insert_with(Instant::now).elapsed());
        let asked = asked.unwrap_or_default();
        if left <= asked {
            return false;
        }

        // Requests that were refused together must not all come back together.
        let own = self.next.mul_f64(0.75 + fastrand::f64() / 2.0);
        self.next = (self.next * 2).min(LONGEST_WAIT);
        tokio::time::sleep(own.max(asked).min(left)).await;
        true
    }
}

/// How long a response asks its client to wait: in milliseconds, in seconds, or until a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    if let Some(thousandfold) = header("retry-after-ms").and_then(seconds) {
        return Some(thousandfold / 1000);
    }
    let text = header("retry-after")?;
    seconds(text).or_else(|| {
        httpdate::parse_http_date(text)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    })
}
