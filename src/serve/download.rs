//! Downloads that resume, and that get their name only once their digest is right.

use crate::base::{Context, Error, Result, blocking, console, files};
use reqwest::StatusCode;
use sha1::Digest as _;
use std::io::{Seek, Write};
use std::path::Path;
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

    pub fn matches(
        &self,
        path: &Path,
        stats: &crate::engine::stat_cache::StatCache,
    ) -> Result<bool> {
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
    pub store: &'a std::sync::Arc<crate::engine::store::Store>,
}

enum DownloadError {
    Transient(Error),
    Permanent(Error),
}

impl Download<'_> {
    /// The caller holds the lock on the destination.
    pub async fn run(&self) -> Result<()> {
        let partial = self.destination.with_extension("incomplete");
        let mut file = files::open_lock(&partial)?;
        let mut may_start_over = file.metadata()?.len() > 0;
        loop {
            may_start_over |= self
                .fill(&mut file)
                .await
                .context(format_args!("cannot download {}", self.shown_as))?;
            file.sync_all()?;
            let (checksum, path, store) =
                (self.checksum.clone(), partial.clone(), self.store.clone());
            let (matches, digest) = blocking(move || {
                Ok((
                    checksum.matches(&path, &store.stats)?,
                    store.stats.digest(&path)?,
                ))
            })
            .await?;
            if matches {
                fs_err::rename(&partial, self.destination)?;
                return self.store.stats.remember(self.destination, digest);
            }
            file.set_len(0)?;
            // The fault may lie in the part that was resumed, so a whole download gets one chance.
            if !std::mem::take(&mut may_start_over) || self.fill(&mut file).await? {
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
        let (mut requests, mut fruitless, mut most) = (0, 0, 0);
        while file.metadata()?.len() != self.size {
            requests += 1;
            let setback = self.fetch_rest(file, &bar).await.err();
            let length = file.metadata()?.len();
            fruitless = if length > most { 0 } else { fruitless + 1 };
            most = most.max(length);
            match setback {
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
        let on_disk = |error: std::io::Error| DownloadError::Permanent(error.into());
        let on_wire = |error: reqwest::Error| DownloadError::Transient(error.without_url().into());
        let mut have = Some(file.metadata().map_err(on_disk)?.len())
            .filter(|have| *have < self.size)
            .unwrap_or(0);
        let request = (self.request)();
        let request = if have > 0 {
            request.header("range", format!("bytes={have}-"))
        } else {
            request
        };
        let mut response = request.send().await.map_err(on_wire)?;
        let range = response
            .headers()
            .get("content-range")
            .and_then(|range| range.to_str().ok());
        let start = range.and_then(|range| {
            range
                .strip_prefix("bytes ")?
                .split_once('-')?
                .0
                .parse::<u64>()
                .ok()
        });
        have = match (response.status(), start) {
            (StatusCode::OK, _) => 0,
            (StatusCode::PARTIAL_CONTENT, Some(start)) if start <= have => start,
            (status @ (StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE), _) => {
                file.set_len(0).map_err(on_disk)?;
                return Err(DownloadError::Transient(Error::failed(format!(
                    "the hub answered a range with {status}"
                ))));
            }
            (status, _) if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                return Err(DownloadError::Transient(super::hub::refusal(status)));
            }
            (status, _) => return Err(DownloadError::Permanent(super::hub::refusal(status))),
        };
        file.set_len(have)
            .and_then(|()| file.seek(std::io::SeekFrom::End(0)))
            .map_err(on_disk)?;
        bar.set_position(have);
        while let Some(chunk) = response.chunk().await.map_err(on_wire)? {
            if have + chunk.len() as u64 > self.size {
                file.set_len(0).map_err(on_disk)?;
                return Err(DownloadError::Permanent(Error::failed(format!(
                    "it is longer than the {} bytes that the hub gives",
                    self.size
                ))));
            }
            file.write_all(&chunk).map_err(on_disk)?;
            let tenth = |bytes: u64| bytes * 10 / self.size;
            let before = std::mem::replace(&mut have, bar.position() + chunk.len() as u64);
            bar.set_position(have);
            if !console::is_live() && self.size > 50 << 20 && tenth(have) > tenth(before) {
                console::say(format_args!("  {}: {}0%", self.shown_as, tenth(have)));
            }
        }
        match have == self.size {
            true => Ok(()),
            false => Err(DownloadError::Transient(Error::failed(format!(
                "it ended after {have} of {} bytes",
                self.size
            )))),
        }
    }
}
