//! The ledger's file while it is written. Lines that wait at the same time share one sync.

use crate::base::{Context, Error, Result, files};
use parking_lot::Mutex;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct LedgerFile {
    path: PathBuf,
    file: File,
    /// The length of the whole lines, or why no more can follow.
    written: Mutex<Result<u64>>,
    /// The length that is on the disk. It is held during a sync.
    synced: Mutex<u64>,
}

/// A line that is in the file, and may not be on the disk yet.
#[must_use]
pub struct Unsynced {
    file: Arc<LedgerFile>,
    end: u64,
}

impl LedgerFile {
    /// Cuts off whatever follows the first `length` bytes.
    pub fn open(path: &Path, length: u64) -> Result<Arc<Self>> {
        let folder = path.parent().unwrap_or(Path::new("."));
        files::create_folders_synced(folder)?;
        let file = File::options().create(true).append(true).open(path)?;
        file.set_len(length)?;
        files::sync_folder(folder)?;
        Ok(Arc::new(Self {
            path: path.to_owned(),
            file,
            written: Mutex::new(Ok(length)),
            synced: Mutex::new(length),
        }))
    }

    pub fn write(self: &Arc<Self>, line: &[u8]) -> Result<Unsynced> {
        let mut written = self.written.lock();
        let start = written.clone()?;
        if let Err(error) = (&self.file).write_all(line) {
            // No line may follow half of one.
            *written = self
                .file
                .set_len(start)
                .map(|()| start)
                .map_err(Error::from);
            return Err(error.into());
        }
        let end = start + line.len() as u64;
        *written = Ok(end);
        Ok(Unsynced {
            file: self.clone(),
            end,
        })
    }

    fn sync_to(&self, end: u64) -> Result<()> {
        let mut synced = self.synced.lock();
        if *synced >= end {
            return Ok(());
        }
        let length = self.written.lock().clone()?;
        if let Err(error) = self.file.sync_data().map_err(Error::from) {
            // The kernel may have dropped these lines, and later ones would be chained to them.
            *self.written.lock() = Err(error.clone());
            let _ = self.file.set_len(*synced);
            return Err(error);
        }
        *synced = length;
        Ok(())
    }
}

impl Unsynced {
    pub fn sync(self) -> Result<()> {
        self.file
            .sync_to(self.end)
            .context(format_args!("cannot write {}", self.file.path.display()))
    }
}
