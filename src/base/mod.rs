//! Plumbing that knows nothing about graphs or models.

pub mod console;
pub mod container;
pub mod error;
pub mod files;
pub mod json;
pub mod keeper;
pub mod log;
pub mod memory;
pub mod privacy;
pub mod process;
pub mod secrets;
pub mod text;
pub mod yaml;

pub use error::{Context, Error, Result};
use tokio_util::sync::CancellationToken;

/// Runs blocking work without holding up the async threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Abandons `work` when `cancel` fires.
pub async fn unless_interrupted<T>(
    cancel: &CancellationToken,
    work: impl Future<Output = T>,
) -> Result<T> {
    cancel
        .run_until_cancelled(work)
        .await
        .ok_or_else(Error::interrupted)
}

/// Rounds a figure, so that outputs do not depend on the last bits of a float.
pub fn round(value: f64, decimals: i32) -> f64 {
    let scale = 10f64.powi(decimals);
    (value * scale).round() / scale
}

/// For `skip_serializing_if`: a setting enters a file or a key only when it is set.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub fn processors() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn now() -> String {
    let now = std::time::SystemTime::now().max(std::time::UNIX_EPOCH);
    humantime::format_rfc3339_millis(now).to_string()
}
