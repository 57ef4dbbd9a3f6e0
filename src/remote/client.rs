//! An open remote: its store, the names of its objects, and its errors.

use super::location::Location;
use super::transfers::Transfers;
use super::{s3, wire};
use crate::base::{Error, Result, console, error::with_causes, text};
use crate::engine::Digest;
use object_store::path::Path as Key;
use object_store::{BackoffConfig, ObjectStore, ObjectStoreExt, RetryConfig};
use std::sync::Arc;
use std::time::Duration;

/// The version of a remote's layout, and the first part of every name in it.
pub(super) const LAYOUT: &str = "v1";
const PARTS_IN_MEMORY: usize = 8;

pub struct Remote {
    pub location: Location,
    pub(super) store: Arc<dyn ObjectStore>,
    /// The same store, for uploads in parts.
    pub(super) bucket: Option<Arc<object_store::aws::AmazonS3>>,
    prefix: Key,
    pub(super) transfers: Transfers,
    /// One for each part of a file that is in memory.
    pub(super) buffers: tokio::sync::Semaphore,
    pub(super) bar: indicatif::ProgressBar,
}

/// Some seconds in all: every transfer can be resumed, so a remote that is down is reported soon.
fn retries() -> RetryConfig {
    let backoff = BackoffConfig {
        init_backoff: Duration::from_millis(250),
        max_backoff: Duration::from_secs(4),
        base: 2.0,
    };
    RetryConfig {
        backoff,
        max_retries: 6,
        retry_timeout: Duration::from_secs(120),
    }
}

/// A field of the XML in which S3 explains an error.
fn xml_field<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    rest.split('<').next()
}

/// Whether a 403 may mean only that one object is absent, as it does where a bucket cannot be
/// listed. Keys that are unknown, wrong or expired get other codes.
pub(super) fn is_withheld(error: &object_store::Error) -> bool {
    matches!(error, object_store::Error::PermissionDenied { .. })
        && xml_field(&with_causes(error), "Code").is_none_or(|code| code == "AccessDenied")
}

impl Remote {
    /// Asks the remote nothing yet. With `instance_role`, a cloud's metadata service may give
    /// credentials.
    pub fn open(location: Location, transfers: Transfers, instance_role: bool) -> Result<Self> {
        let unusable = |error: object_store::Error| {
            Error::bad_input(format!("cannot use {location}: {error}"))
        };
        let (store, bucket, prefix): (Arc<dyn ObjectStore>, _, _) = match &location {
            Location::Folder(path) if !path.is_dir() => {
                return Err(
                    Error::bad_input(format!("the remote {location} is no folder"))
                        .hint("check the path, and that its disk is mounted"),
                );
            }
            Location::Folder(path) => {
                let store = object_store::local::LocalFileSystem::new_with_prefix(path)
                    .map_err(unusable)?;
                (Arc::new(store.with_fsync(true)), None, Key::default())
            }
            Location::Bucket { name, prefix } => {
                let builder = s3::from_environment(name, instance_role)?;
                let bucket = Arc::new(builder.with_retry(retries()).build().map_err(unusable)?);
                (bucket.clone(), Some(bucket), prefix.clone())
            }
            Location::Web(url) => {
                let builder = object_store::http::HttpBuilder::new()
                    .with_url(url.as_str())
                    .with_retry(retries());
                let store = builder
                    .with_http_connector(wire::Wire::to_web(url)?)
                    .build()
                    .map_err(unusable)?;
                (Arc::new(store), None, Key::default())
            }
        };
        let bar = console::bar(0, "{msg} {bytes} {bytes_per_sec}");
        Ok(Self {
            location,
            store,
            bucket,
            prefix,
            transfers,
            buffers: tokio::sync::Semaphore::new(PARTS_IN_MEMORY),
            bar,
        })
    }

    pub(super) fn key(&self, parts: &[&str]) -> Key {
        self.prefix
            .parts()
            .chain([LAYOUT].iter().chain(parts).map(|part| (*part).into()))
            .collect()
    }

    pub(super) fn key_of(&self, digest: Digest) -> Key {
        let hex = digest.hex();
        self.key(&["sha256", &hex[..2], &hex])
    }

    /// Nothing for an object that is absent or withheld.
    pub(super) async fn size_of(&self, key: &Key) -> Result<Option<u64>> {
        let answer = match self.store.head(key).await {
            // The answer to a HEAD has no body, and so gives no reason.
            Err(error) if is_withheld(&error) => self.store.get(key).await.map(|got| got.meta),
            answer => answer,
        };
        match answer {
            Ok(meta) => Ok(Some(meta.size)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) if is_withheld(&error) => Ok(None),
            Err(error) => Err(self.failure(&error)),
        }
    }

    pub(super) fn failure(&self, error: &object_store::Error) -> Error {
        use object_store::Error::{PermissionDenied, Unauthenticated};
        let whole = with_causes(error);
        let hint = match (error, &self.location) {
            (PermissionDenied { .. } | Unauthenticated { .. }, Location::Bucket { .. }) => {
                "check the credentials, AWS_REGION, and that they may read and write there"
            }
            _ if whole.contains("ExpiredToken") || whole.contains("InvalidToken") => {
                "check the credentials: AWS_SESSION_TOKEN is wrong, or has expired"
            }
            _ if whole.contains("NoSuchBucket") => "make the bucket first, or check its name",
            _ => "run the same command again to go on where this one stopped",
        };
        // S3's XML may repeat the request, with a session's token in it.
        let cause = match xml_field(&whole, "Code") {
            Some(code) => format!(
                "{code}: {}",
                xml_field(&whole, "Message").unwrap_or_default()
            ),
            None => whole
                .split_once(" - ")
                .map_or(&*whole, |(_, cause)| cause)
                .to_owned(),
        };
        let cause = text::one_line(&crate::base::secrets::redact(&cause));
        Error::failed(format!(
            "{}: {}",
            self.location,
            text::shorten(cause.trim_end_matches(':'), 400)
        ))
        .hint(hint)
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
