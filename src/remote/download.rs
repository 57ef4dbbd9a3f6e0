//! Fetches one object, from where an earlier try stopped.

use super::client::{Remote, is_withheld};
use super::partial::Partial;
use super::tally::TransferOutcome;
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
    /// It is absent, or may not be read.
    Withheld,
    Wrong,
}

impl Fetched {
    /// `shown_as` is what the object was wanted for, and `push_command` the push that puts it
    /// right.
    pub fn or_refusal(
        self,
        remote: &Remote,
        shown_as: &str,
        push_command: &str,
    ) -> Result<Partial, TransferOutcome> {
        let remote = &remote.location;
        match self {
            Self::Whole(partial) => Ok(partial),
            Self::Absent => Err(TransferOutcome::Refused(
                Error::failed(format!("{shown_as} is not on {remote}"))
                    .hint(format!("whoever has it must run `{push_command}`")),
            )),
            Self::Withheld => Err(TransferOutcome::Withheld(
                Error::failed(format!(
                    "{shown_as} is not on {remote}, or may not be read there (403)"
                ))
                .hint(format!(
                    "whoever has it must run `{push_command}`; if they did, check the credentials"
                )),
            )),
            Self::Wrong => Err(TransferOutcome::Refused(
                Error::failed(format!(
                    "{remote} holds a wrong object for {shown_as}, which was refused"
                ))
                .hint(format!(
                    "whoever has the right one can replace it with `{push_command} --check`"
                )),
            )),
        }
    }
}

enum FillOutcome {
    Reached,
    Absent,
    Withheld,
    OtherSize,
}

impl Remote {
    /// `size` is known of evidence that is kept out of git.
    pub(super) async fn fetch(&self, digest: Digest, size: Option<u64>) -> Result<Fetched> {
        let key = self.key_of(digest);
        let mut partial = Partial::open(self.transfers.path(digest, "part"))?;
        if partial.length > 0 && partial.has(digest).await? {
            return Ok(Fetched::Whole(partial));
        }
        // What a cut left may itself be at fault, so the remote is blamed only for bytes that it
        // sent from the start.
        let mut is_resumed = partial.length > 0;
        loop {
            match self.fill(&key, &mut partial, size).await? {
                FillOutcome::Reached if partial.has(digest).await? => {
                    return Ok(Fetched::Whole(partial));
                }
                FillOutcome::Absent => return Ok(Fetched::Absent),
                FillOutcome::Withheld => return Ok(Fetched::Withheld),
                FillOutcome::Reached if is_resumed => partial.clear()?,
                FillOutcome::Reached | FillOutcome::OtherSize => break,
            }
            is_resumed = false;
        }
        partial.clear()?;
        Ok(Fetched::Wrong)
    }

    async fn fill(
        &self,
        key: &Key,
        partial: &mut Partial,
        size: Option<u64>,
    ) -> Result<FillOutcome> {
        let mut furthest = partial.length;
        let mut knows_ranges = true;
        loop {
            // A range that starts at the end is an error.
            if partial.length > 0
                && self
                    .size_of(key)
                    .await?
                    .is_some_and(|size| size <= partial.length)
            {
                return Ok(FillOutcome::Reached);
            }

            let range = if partial.length > 0 {
                Some(GetRange::Offset(partial.length))
            } else {
                None
            };
            let options = GetOptions::new().with_range(range);
            let answer = match self.store.get_opts(key, options).await {
                Err(object_store::Error::NotFound { .. }) => return Ok(FillOutcome::Absent),
                Err(error) if is_withheld(&error) => return Ok(FillOutcome::Withheld),
                Err(object_store::Error::NotSupported { .. }) if partial.length > 0 => {
                    knows_ranges = false;
                    partial.clear()?;
                    continue;
                }
                answer => answer.map_err(|error| self.failure(&error))?,
            };
            let announced = answer.meta.size;
            if size.is_some_and(|size| size != announced) {
                return Ok(FillOutcome::OtherSize);
            }
            confirm_room(partial, announced)?;

            let mut chunks = answer.into_stream();
            let cut = loop {
                match chunks.try_next().await {
                    Ok(Some(chunk)) if partial.length + chunk.len() as u64 > announced => {
                        return Ok(FillOutcome::OtherSize);
                    }
                    Ok(Some(chunk)) => {
                        partial.append(&chunk)?;
                        self.bar.inc(chunk.len() as u64);
                    }
                    Ok(None) => return Ok(FillOutcome::Reached),
                    Err(error) => break error,
                }
            };
            if partial.length <= furthest || !knows_ranges {
                return Err(self.failure(&cut));
            }
            furthest = partial.length;
        }
    }

    /// Reads an object through, and keeps none of it.
    pub(super) async fn holds(&self, digest: Digest) -> Result<bool> {
        let mut hasher = Hashing::new(std::io::sink());
        let mut chunks = self
            .store
            .get(&self.key_of(digest))
            .await
            .map_err(|error| self.failure(&error))?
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
    if disk.blocks() > 0 && size.saturating_sub(partial.length) > free {
        return Err(Error::failed(format!(
            "there is no space for {} of {}",
            indicatif::HumanBytes(size),
            partial.path.display()
        ))
        .hint("free some, and pull again"));
    }
    Ok(())
}
