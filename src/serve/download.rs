//! Downloads that resume, and that get their name only once their digest is right.

use super::http::header;
use crate::base::{Context, Error, Result, blocking, console, files};
use crate::engine::stat_cache::StatCache;
use crate::engine::store::Store;
use reqwest::StatusCode;
use sha1::Digest as _;
use std::io::{Seek, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// Tries in a row that bring no new byte.
const MAX_FRUITLESS_TRIES: u32 = 4;

/// How a hub names a file's content.
#[derive(Clone, Debug, PartialEq)]
pub enum Checksum {
    Sha256(String),
    /// Of a small file, which the hub keeps in git itself.
    GitBlob(String),
}

impl Checksum {
    pub fn hex(&self) -> &str {
        match self {
            Self::Sha256(hex) | Self::GitBlob(hex) => hex,
        }
    }

    pub fn matches(&self, path: &Path, stats: &StatCache) -> Result<bool> {
        let found = match self {
            Self::Sha256(_) => stats.digest(path)?.hex(),
            Self::GitBlob(_) => {
                let mut file = fs_err::File::open(path)?;
                let mut hasher =
                    sha1::Sha1::new_with_prefix(format!("blob {}\0", file.metadata()?.len()));
                std::io::copy(&mut file, &mut hasher)?;
                hex::encode(hasher.finalize())
            }
        };
        Ok(found == self.hex())
    }
}

pub struct Download<'a> {
    pub request: &'a (dyn Fn() -> reqwest::RequestBuilder + Sync),
    pub shown_as: &'a str,
    pub size: u64,
    pub checksum: &'a Checksum,
    pub destination: &'a Path,
    pub store: &'a Arc<Store>,
}

enum DownloadError {
    Transient(Error),
    Permanent(Error),
}

impl DownloadError {
    fn on_disk(error: std::io::Error) -> Self {
        Self::Permanent(error.into())
    }

    fn on_wire(error: reqwest::Error) -> Self {
        Self::Transient(error.without_url().into())
    }
}

/// A hub's status as an error for the user.
pub fn refusal(status: StatusCode) -> Error {
    let error = Error::failed(format!("the hub answered {status}"));
    match status.as_u16() {
        401 | 403 => error.hint(
            "check the repository's name; if it is gated or private, accept its terms and set \
             HF_TOKEN",
        ),
        404 => error.hint("check `model.hf`, `model.file` and `model.revision`"),
        _ => error,
    }
}

fn range_start(response: &reqwest::Response) -> Option<u64> {
    let range = header(response.headers(), "content-range")?;
    let (start, _) = range.strip_prefix("bytes ")?.split_once('-')?;
    start.parse().ok()
}

/// Where in the file a response's body belongs, when `have` bytes are there already.
fn offset_of(
    response: &reqwest::Response,
    file: &std::fs::File,
    have: u64,
) -> Result<u64, DownloadError> {
    match (response.status(), range_start(response)) {
        (StatusCode::OK, _) => Ok(0),
        (StatusCode::PARTIAL_CONTENT, Some(start)) if start <= have => Ok(start),
        (status @ (StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE), _) => {
            file.set_len(0).map_err(DownloadError::on_disk)?;
            let error = Error::failed(format!("the hub answered a range with {status}"));
            Err(DownloadError::Transient(error))
        }
        (status, _) if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
            Err(DownloadError::Transient(refusal(status)))
        }
        (status, _) => Err(DownloadError::Permanent(refusal(status))),
    }
}

impl Download<'_> {
    /// The caller holds the lock on the destination.
    pub async fn run(&self) -> Result<()> {
        let partial = self.destination.with_extension("incomplete");
        let mut file = files::open_lock(&partial)?;
        let mut was_resumed = file.metadata()?.len() > 0;
        // The fault may lie in a part that was resumed, so such a download starts over once.
        for _ in 0..2 {
            was_resumed |= self
                .fill(&mut file)
                .await
                .context(format_args!("cannot download {}", self.shown_as))?;
            file.sync_all()?;

            let checksum = self.checksum.clone();
            let path = partial.clone();
            let store = self.store.clone();
            let (matches, digest) = blocking(move || {
                let matches = checksum.matches(&path, &store.stats)?;
                Ok((matches, store.stats.digest(&path)?))
            })
            .await?;
            if matches {
                fs_err::rename(&partial, self.destination)?;
                return self.store.stats.remember(self.destination, digest);
            }

            file.set_len(0)?;
            if !was_resumed {
                break;
            }
        }

        fs_err::remove_file(&partial)?;
        Err(Error::failed(format!(
            "the download of {} does not have the digest {} that the hub gives",
            self.shown_as,
            self.checksum.hex()
        ))
        .hint("nothing was kept; try again, and check any mirror or proxy in between"))
    }

    /// Brings the file to its full size. Says whether that took more than one request.
    async fn fill(&self, file: &mut std::fs::File) -> Result<bool> {
        let bar = console::bar(
            self.size,
            "{msg} [{bar:24}] {bytes}/{total_bytes} {bytes_per_sec} {eta} left",
        );
        bar.set_message(self.shown_as.to_owned());

        let mut requests = 0;
        let mut fruitless = 0;
        let mut longest = 0;
        while file.metadata()?.len() != self.size {
            requests += 1;
            let failure = self.fetch_rest(file, &bar).await.err();
            let length = file.metadata()?.len();
            fruitless = if length > longest { 0 } else { fruitless + 1 };
            longest = longest.max(length);

            match failure {
                Some(DownloadError::Permanent(error)) => return Err(error),
                Some(DownloadError::Transient(error)) if fruitless >= MAX_FRUITLESS_TRIES => {
                    return Err(error.hint("build again to resume the download"));
                }
                Some(DownloadError::Transient(_)) => {
                    tokio::time::sleep(Duration::from_millis(500) * fruitless).await
                }
                None => {}
            }
        }

        bar.finish_and_clear();
        Ok(requests > 1)
    }

    async fn fetch_rest(
        &self,
        file: &mut std::fs::File,
        bar: &indicatif::ProgressBar,
    ) -> Result<(), DownloadError> {
        let length = file.metadata().map_err(DownloadError::on_disk)?.len();
        let mut have = if length < self.size { length } else { 0 };
        let mut request = (self.request)();
        if have > 0 {
            request = request.header("range", format!("bytes={have}-"));
        }
        let mut response = request.send().await.map_err(DownloadError::on_wire)?;

        have = offset_of(&response, file, have)?;
        file.set_len(have).map_err(DownloadError::on_disk)?;
        file.seek(std::io::SeekFrom::End(0))
            .map_err(DownloadError::on_disk)?;
        bar.set_position(have);

        while let Some(chunk) = response.chunk().await.map_err(DownloadError::on_wire)? {
            if have + chunk.len() as u64 > self.size {
                file.set_len(0).map_err(DownloadError::on_disk)?;
                return Err(DownloadError::Permanent(Error::failed(format!(
                    "it is longer than the {} bytes that the hub gives",
                    self.size
                ))));
            }
            file.write_all(&chunk).map_err(DownloadError::on_disk)?;

            let before = have;
            have = bar.position() + chunk.len() as u64;
            bar.set_position(have);
            self.log_progress(before, have);
        }

        if have != self.size {
            let error = Error::failed(format!("it ended after {have} of {} bytes", self.size));
            return Err(DownloadError::Transient(error));
        }
        Ok(())
    }

    /// Where no bar is shown, a large file gets a line for each tenth.
    fn log_progress(&self, before: u64, now: u64) {
        let tenth = |bytes: u64| bytes * 10 / self.size;
        if !console::is_live() && self.size > 50 << 20 && tenth(now) > tenth(before) {
            console::say(format_args!("  {}: {}0%", self.shown_as, tenth(now)));
        }
    }
}
