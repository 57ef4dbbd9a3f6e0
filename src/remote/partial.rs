//! A file that is still arriving. It outlasts a cut, and is read back whole before anything relies
//! on it.

use crate::base::{Context, Error, Result, blocking, files};
use crate::engine::Digest;
use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

pub struct Partial {
    pub path: PathBuf,
    file: File,
    pub length: u64,
}

/// Also returns the file's length.
fn open_locked(path: &Path) -> Result<(File, u64)> {
    let file = File::options()
        .create(true)
        .read(true)
        .append(true)
        .custom_flags(libc::O_NOFOLLOW)
        .open(path)?;
    let meta = file.metadata()?;
    if !files::try_lock(&file)? {
        return Err(
            Error::failed("another mmbt is writing it").hint("try again when that one is done")
        );
    }
    if !meta.is_file() {
        return Err(Error::failed("it is not a regular file").hint("delete it"));
    }
    Ok((file, meta.len()))
}

impl Partial {
    pub fn open(path: PathBuf) -> Result<Self> {
        let (file, length) =
            open_locked(&path).context(format_args!("cannot open {}", path.display()))?;
        Ok(Self { path, file, length })
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file
            .write_all(bytes)
            .context(format_args!("cannot write {}", self.path.display()))?;
        self.length += bytes.len() as u64;
        Ok(())
    }

    pub fn clear(&mut self) -> Result<()> {
        self.length = 0;
        Ok(self.file.set_len(0)?)
    }

    /// Once this says yes, the bytes are on the disk too.
    pub async fn has(&self, digest: Digest) -> Result<bool> {
        let mut file = self.file.try_clone()?;
        let length = self.length;
        let check = blocking(move || {
            file.rewind()?;
            if Digest::of_reader(&file, length)? != digest {
                return Ok(false);
            }
            file.sync_all()?;
            Ok(true)
        });
        check.await.context(self.path.display())
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        if self.length == 0 {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}
