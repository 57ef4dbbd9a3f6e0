//! Sends one file, from where an earlier try stopped. The bytes are hashed as they go, and only the
//! right ones become an object.

use super::client::{LAYOUT, Remote};
use super::location::Location;
use super::partial::Partial;
use super::tally::TransferOutcome;
use crate::base::{Context, Error, Result, blocking, console, files};
use crate::engine::digest::Hashing;
use crate::engine::{Digest, store};
use futures_util::{TryStreamExt, stream};
use object_store::ObjectStoreExt;
use object_store::aws::AmazonS3;
use object_store::multipart::{MultipartStore, PartId};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

const PARTS_OF_ONE_FILE: usize = 4;
const PART_BYTES: u64 = 8 << 20;
/// S3's limit.
const MAX_PARTS: u64 = 10_000;

/// An upload in parts that the server has begun and not finished.
#[derive(Serialize, Deserialize)]
struct Journal {
    id: String,
    /// By index: what was sent, and the server's name for it.
    parts: BTreeMap<usize, ([u8; 32], String)>,
}

/// Whether the server no longer knows an upload or one of its parts. Only S3's own codes tell.
fn is_forgotten(error: &Error) -> bool {
    error.message.contains("NoSuchUpload") || error.message.contains("InvalidPart")
}

async fn read_part<R: Read + Send + 'static>(mut reader: R, length: u64) -> Result<(R, Vec<u8>)> {
    blocking(move || {
        let mut part = Vec::with_capacity(length as usize);
        reader.by_ref().take(length).read_to_end(&mut part)?;
        Ok((reader, part))
    })
    .await
}

impl Remote {
    /// Makes sure that the remote has the object. With `check`, by its bytes and not by its size
    /// alone.
    pub(super) async fn offer(
        &self,
        digest: Digest,
        file: Option<&Path>,
        shown_as: &str,
        check: bool,
    ) -> Result<TransferOutcome> {
        let key = self.key_of(digest);
        let remote = &self.location;
        let opened = file
            .map(files::open_with_metadata)
            .transpose()
            .context(format_args!("cannot read {shown_as}"))?;
        let theirs = self.size_of(&key).await?;
        let is_alike =
            theirs.is_some_and(|size| opened.as_ref().is_none_or(|(_, meta)| meta.len() == size));
        if is_alike && (!check || self.holds(digest).await?) {
            return Ok(TransferOutcome::AlreadyThere);
        }
        let Some((file, size)) = opened.map(|(file, meta)| (file, meta.len())) else {
            let state = if theirs.is_some() {
                "holds a wrong object for it"
            } else {
                "lacks it too"
            };
            let error = Error::failed(format!("{shown_as} is missing, and {remote} {state}"));
            return Ok(TransferOutcome::Refused(
                error.hint("push from the machine that has it"),
            ));
        };

        let is_right = match (remote, &self.bucket) {
            (Location::Folder(root), _) => self.copy_into(root, digest, file).await?,
            (_, Some(bucket)) if size > PART_BYTES => {
                self.send_in_parts(bucket, digest, file, size).await?
            }
            _ => self.send_whole(digest, file, size).await?,
        };
        if !is_right {
            let error = Error::failed(format!(
                "{shown_as} differs from what was recorded, and was not pushed"
            ));
            return Ok(TransferOutcome::Refused(
                error.hint("put it back: from git, or delete it and pull"),
            ));
        }
        if self.size_of(&key).await? != Some(size) {
            return Err(
                Error::failed(format!("{remote} took {shown_as}, and does not hold it"))
                    .hint("check that the credentials may read there too, and push again"),
            );
        }
        if theirs.is_some() {
            console::warn(format_args!(
                "{remote} held a wrong object for {shown_as}; it is replaced"
            ));
        }
        Ok(TransferOutcome::Copied(size))
    }

    async fn send_whole(&self, digest: Digest, file: File, size: u64) -> Result<bool> {
        let _buffer = self.buffers.acquire().await;
        let (reader, bytes) = read_part(Hashing::new(file), size).await?;
        if reader.digest() != digest {
            return Ok(false);
        }
        self.store
            .put(&self.key_of(digest), bytes.into())
            .await
            .map_err(|error| self.failure(&error))?;
        self.bar.inc(size);
        Ok(true)
    }

    /// By hand, since object_store cannot go on with a file that another process began.
    async fn copy_into(&self, root: &Path, digest: Digest, mut file: File) -> Result<bool> {
        let arriving = root.join(LAYOUT).join("partial");
        let named = root.join(self.key_of(digest).as_ref());
        fs_err::create_dir_all(&arriving)?;
        let mut partial = Partial::open(arriving.join(digest.hex()))?;

        // What an earlier try left may be wrong, so the copy then starts once more from nothing.
        let tries = if partial.length > 0 { 2 } else { 1 };
        for _ in 0..tries {
            let bar = self.bar.clone();
            (file, partial) = blocking(move || {
                file.seek(SeekFrom::Start(partial.length))?;
                let mut block = vec![0; 256 << 10];
                while let length @ 1.. = file.read(&mut block)? {
                    partial.append(&block[..length])?;
                    bar.inc(length as u64);
                }
                Ok((file, partial))
            })
            .await?;
            if partial.has(digest).await? {
                return blocking(move || {
                    let folder = named.parent().unwrap_or(&named);
                    files::create_folders_synced(folder)?;
                    fs_err::rename(&partial.path, &named)?;
                    files::sync_folder(folder).map(|()| true)
                })
                .await;
            }
            partial.clear()?;
        }
        Ok(false)
    }

    async fn send_in_parts(
        &self,
        bucket: &AmazonS3,
        digest: Digest,
        file: File,
        size: u64,
    ) -> Result<bool> {
        let key = self.key_of(digest);
        let path = self
            .transfers
            .path(Digest::of(format!("{} {digest}", self.location)), "upload");
        let mut earlier = store::read_checked::<Journal>(&path);
        loop {
            let is_resumed = earlier.is_some();
            let journal = match earlier.take() {
                Some(journal) => journal,
                None => {
                    let id = bucket
                        .create_multipart(&key)
                        .await
                        .map_err(|error| self.failure(&error))?;
                    Journal {
                        id,
                        parts: BTreeMap::new(),
                    }
                }
            };
            store::write_checked(&path, &journal)?;
            let id = journal.id.clone();
            let sent = self
                .send_parts(bucket, digest, file.try_clone()?, size, journal, &path)
                .await;
            match sent {
                Err(error) if !is_forgotten(&error) => return Err(error),
                Ok(true) => {}
                _ => {
                    let _ = bucket.abort_multipart(&key, &id).await;
                }
            }
            fs_err::remove_file(&path)?;
            // The server has dropped the earlier parts, as a bucket's rules may after some days.
            if sent.is_ok() || !is_resumed {
                return sent;
            }
        }
    }

    async fn send_parts(
        &self,
        bucket: &AmazonS3,
        digest: Digest,
        mut file: File,
        size: u64,
        journal: Journal,
        path: &Path,
    ) -> Result<bool> {
        file.rewind()?;
        let key = &self.key_of(digest);
        let id = &journal.id.clone();
        let journal = &Mutex::new(journal);
        let whole = &Mutex::new(None);
        let length = PART_BYTES.max(size.div_ceil(MAX_PARTS));
        let parts = stream::try_unfold((Hashing::new(file), 0), |(reader, index)| async move {
            if index as u64 * length >= size {
                *whole.lock() = Some(reader.digest());
                return Ok(None);
            }
            let buffer = self.buffers.acquire().await;
            let (reader, bytes) = read_part(reader, length).await?;
            Ok::<_, Error>(Some(((index, bytes, buffer), (reader, index + 1))))
        });
        parts
            .try_for_each_concurrent(PARTS_OF_ONE_FILE, |(index, bytes, buffer)| async move {
                let hash = *blake3::hash(&bytes).as_bytes();
                let length = bytes.len() as u64;
                let is_sent = journal
                    .lock()
                    .parts
                    .get(&index)
                    .is_some_and(|(sent, _)| *sent == hash);
                if is_sent {
                    return Ok(());
                }
                // The server may take this part even if its answer never comes.
                if journal.lock().parts.remove(&index).is_some() {
                    store::write_checked(path, &*journal.lock())?;
                }
                let part = bucket
                    .put_part(key, id, index, bytes.into())
                    .await
                    .map_err(|error| self.failure(&error))?;
                drop(buffer);
                self.bar.inc(length);
                journal.lock().parts.insert(index, (hash, part.content_id));
                store::write_checked(path, &*journal.lock())
            })
            .await?;
        if *whole.lock() != Some(digest) {
            return Ok(false);
        }

        let parts = journal
            .lock()
            .parts
            .values()
            .take(size.div_ceil(length) as usize)
            .map(|(_, name)| PartId {
                content_id: name.clone(),
            })
            .collect();
        bucket
            .complete_multipart(key, id, parts)
            .await
            .map(|_| true)
            .map_err(|error| self.failure(&error))
    }
}
