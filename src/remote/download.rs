//! Fetches one object, from where an earlier try stopped.

use super::Remote;
use super::partial::Partial;
use crate::base::{Error, Result};
use crate::engine::Digest;
use crate::engine::digest::Hashing;
use futures_util::TryStreamExt;
use object_store::path::Path as Key;
use object_store::{GetOptions, GetRange, ObjectStoreExt};
use std::io::Write;

pub(super) enum Fetched {
    Whole(Partial),
    Absent,
    Wrong,
}

impl Fetched {
    /// `shown_as` is what the object was wanted for, and `mend` the push that puts it right.
    pub fn or_refusal(self, remote: &Remote, shown_as: &str, mend: &str) -> Result<Partial> {
        let remote = &remote.location;
        match self {
            Self::Whole(partial) => Ok(partial),
            Self::Absent => Err(Error::failed(format!("{shown_as} is not on {remote}"))
                .hint(format!("whoever has it must run `{mend}`"))),
            Self::Wrong => Err(Error::failed(format!(
                "{remote} holds a wrong object for {shown_as}, which was refused"
            ))
            .hint(format!(
                "whoever has the right one can replace it with `{mend} --check`"
            ))),
        }
    }
}

enum End {
    Reached,
    Absent,
    OtherSize,
}

impl Remote {
    /// `size` is known of evidence that is kept out of git.
    pub(super) async fn fetch(&self, digest: Digest, size: Option<u64>) -> Result<Fetched> {
        let (key, mut partial) = (
            self.key_of(digest),
            Partial::open(self.transfers.path(digest, "part"))?,
        );
        if partial.length > 0 && partial.has(digest).await? {
            return Ok(Fetched::Whole(partial));
        }
        // What a cut left may itself be at fault, so the remote is blamed only for bytes that it sent from the start.
        for is_resumed in [true, false]
            .into_iter()
            .skip(usize::from(partial.length == 0))
        {
            match self.fill(&key, &mut partial, size).await? {
                End::Reached if partial.has(digest).await? => return Ok(Fetched::Whole(partial)),
                End::Absent => return Ok(Fetched::Absent),
                End::Reached if is_resumed => partial.clear()?,
                End::Reached | End::OtherSize => break,
            }
        }
        partial.clear().map(|()| Fetched::Wrong)
    }

    async fn fill(&self, key: &Key, partial: &mut Partial, size: Option<u64>) -> Result<End> {
        let (mut most, mut knows_ranges) = (partial.length, true);
        loop {
            // A range that starts at the end is an error.
            if partial.length > 0
                && self
                    .size_of(key)
                    .await?
                    .is_some_and(|size| size <= partial.length)
            {
                return Ok(End::Reached);
            }
            let range = (partial.length > 0).then_some(GetRange::Offset(partial.length));
            let answer = match self
                .store
                .get_opts(key, GetOptions::new().with_range(range))
                .await
            {
                Err(object_store::Error::NotFound { .. }) => return Ok(End::Absent),
                Err(object_store::Error::NotSupported { .. }) if partial.length > 0 => {
                    knows_ranges = false;
                    partial.clear()?;
                    continue;
                }
                answer => answer.map_err(|error| self.failure(&error))?,
            };
            let told = answer.meta.size;
            if size.is_some_and(|size| size != told) {
                return Ok(End::OtherSize);
            }
            confirm_room(partial, told)?;
            let mut chunks = answer.into_stream();
            let cut = loop {
                match chunks.try_next().await {
                    Ok(Some(chunk)) if partial.length + chunk.len() as u64 > told => {
                        return Ok(End::OtherSize);
                    }
                    Ok(Some(chunk)) => partial
                        .append(&chunk)
                        .map(|()| self.bar.inc(chunk.len() as u64))?,
                    Ok(None) => return Ok(End::Reached),
                    Err(error) => break error,
                }
            };
            if partial.length <= most || !knows_ranges {
                return Err(self.failure(&cut));
            }
            most = partial.length;
        }
    }

    /// Reads an object through, and keeps none of it.
    pub(super) async fn holds(&self, digest: Digest) -> Result<bool> {
        let mut hasher = Hashing::new(std::io::sink());
        let mut chunks = self
            .store
            .get(&self.key_of(digest))
            .await
            .map_err(|it| self.failure(&it))?
            .into_stream();
        while let Some(chunk) = chunks
            .try_next()
            .await
            .map_err(|error| self.failure(&error))?
        {
            hasher.write_all(&chunk)?;
            self.bar.inc(chunk.len() as u64);
        }
        Ok(hasher.digest() == digest)
    }
}

fn confirm_room(partial: &Partial, size: u64) -> Result<()> {
    let disk = nix::sys::statvfs::statvfs(&partial.path)?;
    let free = disk.blocks_available().saturating_mul(disk.fragment_size());
    match disk.blocks() > 0 && size.saturating_sub(partial.length) > free {
        true => Err(Error::failed(format!(
            "there is no space for {} of {}",
            indicatif::HumanBytes(size),
            partial.path.display()
        ))
        .hint("free some, and pull again")),
        false => Ok(()),
    }
}
