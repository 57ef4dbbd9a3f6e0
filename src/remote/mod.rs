//! Remotes: places that hold evidence by its digest, so that git need not. `docs/remotes.md` is the manual.
//!
//! A remote is never trusted. Nothing that it sends gets a name before it has the digest that was asked for.

mod download;
pub mod evidence;
mod image_archive;
pub mod images;
pub mod location;
mod partial;
mod s3;
pub mod settings;
pub mod transfers;
mod upload;
mod wire;

use crate::base::{Error, Result, console, error::with_causes, text};
use crate::engine::Digest;
use location::Location;
use object_store::path::Path as Key;
use object_store::{BackoffConfig, ObjectStore, ObjectStoreExt, RetryConfig};
use serde::Serialize;
use std::sync::Arc;
use std::time::Duration;
use transfers::Transfers;

/// The version of a remote's layout, and the first part of every name in it.
const LAYOUT: &str = "v1";
const OBJECTS_AT_ONCE: usize = 16;

pub struct Remote {
    pub location: Location,
    store: Arc<dyn ObjectStore>,
    /// The same store, for uploads in parts.
    bucket: Option<Arc<object_store::aws::AmazonS3>>,
    prefix: Key,
    transfers: Transfers,
    /// One for each part of a file that is in memory.
    buffers: tokio::sync::Semaphore,
    bar: indicatif::ProgressBar,
}

/// What a push or a pull came to. Files with the same bytes are one object.
#[derive(Default, Serialize)]
pub struct Tally {
    pub copied: usize,
    pub copied_bytes: u64,
    pub already_there: usize,
    /// The ids of those that were pushed or loaded.
    pub images: Vec<String>,
    pub problems: Vec<String>,
}

/// What became of one object. An `Err` beside it means that the remote cannot be used at all.
enum TransferOutcome {
    Copied(u64),
    AlreadyThere,
    Refused(Error),
}

impl Tally {
    fn add(&mut self, fate: TransferOutcome) {
        match fate {
            TransferOutcome::Copied(bytes) => {
                (self.copied, self.copied_bytes) = (self.copied + 1, self.copied_bytes + bytes)
            }
            TransferOutcome::AlreadyThere => self.already_there += 1,
            TransferOutcome::Refused(error) => self.problems.push(error.with_hint()),
        }
    }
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

impl Remote {
    /// Asks the remote nothing yet. With `instance_role`, a cloud's metadata service may give credentials.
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
            buffers: tokio::sync::Semaphore::new(upload::PARTS_IN_MEMORY),
            bar,
        })
    }

    fn key(&self, parts: &[&str]) -> Key {
        self.prefix
            .parts()
            .chain([LAYOUT].iter().chain(parts).map(|part| (*part).into()))
            .collect()
    }

    fn key_of(&self, digest: Digest) -> Key {
        let hex = digest.hex();
        self.key(&["sha256", &hex[..2], &hex])
    }

    async fn size_of(&self, key: &Key) -> Result<Option<u64>> {
        match self.store.head(key).await {
            Ok(meta) => Ok(Some(meta.size)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(self.failure(&error)),
        }
    }

    fn failure(&self, error: &object_store::Error) -> Error {
        use object_store::Error::{PermissionDenied, Unauthenticated};
        let whole = with_causes(error);
        let hint = match (error, &self.location) {
            (PermissionDenied { .. } | Unauthenticated { .. }, Location::Bucket { .. }) => {
                "check the credentials, AWS_REGION, and that they may list, read and write there"
            }
            _ if whole.contains("NoSuchBucket") => "make the bucket first, or check its name",
            _ => "run the same command again to go on where this one stopped",
        };
        // S3's XML may repeat the request, with a session's token in it.
        let between = |tag: &str| whole.split_once(&format!("<{tag}>"))?.1.split('<').next();
        let cause = match between("Code") {
            Some(code) => format!("{code}: {}", between("Message").unwrap_or_default()),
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
