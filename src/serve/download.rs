//! Downloads that resume, and that get their name only once their digest is right.

use super::http::header;
use super::retry::{FetchError, Refusal, Retries};
use crate::base::{Context, Error, Result, blocking, console, files};
use crate::engine::stat_cache::StatCache;
use crate::engine::store::Store;
use reqwest::StatusCode;
use sha1::Digest as _;
use std::io::{Seek, Write};
use std::path::Path;
use std::sync::Arc;

/// The most that one request asks for. The hub refuses to send a very large file whole.
const RANGE_BYTES: u64 = 1 << 30;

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
    pub refusal: Refusal<'a>,
    pub shown_as: &'a str,
    pub size: u64,
    pub checksum: &'a Checksum,
    pub destination: &'a Path,
    pub store: &'a Arc<Store>,
}

fn range_start(response: &reqwest::Response) -> Option<u64> {
    let range = header(response.headers(), "content-range")?;
    let (start, _) = range.strip_prefix("bytes ")?.split_once('-')?;
    start.parse().ok()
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

    /// Brings the file to its full size. Says whether any request failed on the way.
    async fn fill(&self, file: &mut std::fs::File) -> Result<bool> {
        let bar = console::bar(
            self.size,
            "{msg} [{bar:24}] {bytes}/{total_bytes} {bytes_per_sec} {eta} left",
        );
        bar.set_message(self.shown_as.to_owned());

        let mut retries = Retries::new();
        let mut was_resumed = false;
        let mut longest = 0;
        while file.metadata()?.len() != self.size {
            let before = file.metadata()?.len();
            let failure = self.fetch_next_range(file, &bar).await.err();
            was_resumed |= failure.is_some();
            let length = file.metadata()?.len();
            let has_grown = length > longest.max(before);
            if has_grown {
                longest = length;
                retries = Retries::new();
            }

            match failure {
                Some(FetchError::Permanent(error)) => return Err(error),
                Some(failure) if !has_grown => {
                    let waited = retries.wait_after(failure).await;
                    waited.map_err(|error| error.or_hint("build again to resume the download"))?;
                }
                _ => {}
            }
        }

        bar.finish_and_clear();
        Ok(was_resumed)
    }

    /// Asks for the bytes from `start` to just before `end`.
    async fn ask(&self, start: u64, end: u64) -> reqwest::Result<reqwest::Response> {
        if start == 0 && end == self.size {
            let whole = (self.request)().send().await?;
            // A mirror may want a range even for a file of this size.
            if whole.status() != StatusCode::BAD_REQUEST {
                return Ok(whole);
            }
        }

        let range = if end == self.size {
            format!("bytes={start}-")
        } else {
            format!("bytes={start}-{}", end - 1)
        };
        (self.request)().header("range", range).send().await
    }

    /// Where in the file a response's body belongs, when `have` bytes are there already.
    fn offset_of(
        &self,
        response: &reqwest::Response,
        file: &std::fs::File,
        have: u64,
    ) -> Result<u64, FetchError> {
        match (response.status(), range_start(response)) {
            (StatusCode::OK, _) => Ok(0),
            (StatusCode::PARTIAL_CONTENT, Some(start)) if start <= have => Ok(start),
            (status @ (StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE), _) => {
                file.set_len(0).map_err(FetchError::on_disk)?;
                let error = Error::failed(format!("the hub answered a range with {status}"));
                Err(FetchError::Broken(error))
            }
            _ => Err(FetchError::of_status(response, self.refusal)),
        }
    }

    async fn fetch_next_range(
        &self,
        file: &mut std::fs::File,
        bar: &indicatif::ProgressBar,
    ) -> Result<(), FetchError> {
        let length = file.metadata().map_err(FetchError::on_disk)?.len();
        let mut have = if length < self.size { length } else { 0 };
        let end = self.size.min(have.saturating_add(RANGE_BYTES));
        let mut response = self.ask(have, end).await.map_err(FetchError::on_wire)?;

        have = self.offset_of(&response, file, have)?;
        file.set_len(have).map_err(FetchError::on_disk)?;
        file.seek(std::io::SeekFrom::End(0))
            .map_err(FetchError::on_disk)?;
        bar.set_position(have);

        while let Some(chunk) = response.chunk().await.map_err(FetchError::on_wire)? {
            if have + chunk.len() as u64 > self.size {
                file.set_len(0).map_err(FetchError::on_disk)?;
                return Err(FetchError::Permanent(Error::failed(format!(
                    "it is longer than the {} bytes that the hub gives",
                    self.size
                ))));
            }
            file.write_all(&chunk).map_err(FetchError::on_disk)?;

            let before = have;
            have = bar.position() + chunk.len() as u64;
            bar.set_position(have);
            self.log_progress(before, have);
        }

        if have != end && have != self.size {
            let error = Error::failed(format!("it ended after {have} of {} bytes", self.size));
            return Err(FetchError::Broken(error));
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
