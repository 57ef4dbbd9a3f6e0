//! A file that is still arriving. It outlasts a cut, and is read back whole before anything relies on it.

use crate::base::{Context, Error, Result, blocking, files};
use crate::engine::Digest;
use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

pub struct Partial {
    pub path: PathBuf,
    file: File,
    pub length: u64,
}

impl Partial {
    pub fn open(path: PathBuf) -> Result<Self> {
        let open = || {
            let mut options = File::options();
            let file = options
                .create(true)
                .read(true)
                .append(true)
                .custom_flags(libc::O_NOFOLLOW)
                .open(&path)?;
            match (file.metadata()?, files::try_lock(&file)?) {
                (meta, true) if meta.is_file() => Ok((file, meta.len())),
                (_, true) => Err(Error::failed("it is not a regular file").hint("delete it")),
                (_, false) => Err(Error::failed("another mmbt is writing it")
                    .hint("try again when that one is done")),
            }
        };
        let (file, length) = open().context(format_args!("cannot open {}", path.display()))?;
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
        let (mut file, length) = (self.file.try_clone()?, self.length);
        let check = blocking(move || {
            file.rewind()?;
            Ok(Digest::of_reader(&file, length)? == digest && file.sync_all().map(|()| true)?)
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
