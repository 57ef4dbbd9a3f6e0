//! Compresses a large archive on a second thread, while the first goes on reading files.

use crate::base::Result;
use parking_lot::Mutex;
use std::io::{self, Write};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{Scope, ScopedJoinHandle};

/// A smaller archive is not worth a thread.
const MIN_SHARED_BYTES: usize = 1 << 20;
const MAX_WAITING_WRITES: usize = 16;

/// Lets `fill` write to `out`, and returns both. `out` gets the same writes as it would directly,
/// since a compressor's output may depend on how its input is cut.
pub fn with_overlapped<W: Write + Send, T>(
    out: W,
    fill: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<(T, W)> {
    let out = Mutex::new(out);
    let filled: Result<T> = std::thread::scope(|scope| {
        let mut writer = Overlapped {
            scope,
            out: &out,
            written: 0,
            helper: None,
        };
        let filled = fill(&mut writer)?;
        writer.wait_for_helper()?;
        Ok(filled)
    });
    Ok((filled?, out.into_inner()))
}

struct Helper<'scope> {
    writes: SyncSender<Vec<u8>>,
    thread: ScopedJoinHandle<'scope, io::Result<()>>,
}

struct Overlapped<'scope, 'env, W> {
    scope: &'scope Scope<'scope, 'env>,
    out: &'env Mutex<W>,
    /// Since the start, or since a thread was last asked for.
    written: usize,
    helper: Option<Helper<'scope>>,
}

impl<W: Write + Send> Overlapped<'_, '_, W> {
    /// If no thread can be had, this one goes on writing.
    fn start_helper(&mut self) {
        let (writes, waiting) = mpsc::sync_channel::<Vec<u8>>(MAX_WAITING_WRITES);
        let out = self.out;
        let started = std::thread::Builder::new().spawn_scoped(self.scope, move || {
            for bytes in waiting {
                out.lock().write_all(&bytes)?;
            }
            Ok(())
        });
        self.helper = started.ok().map(|thread| Helper { writes, thread });
        self.written = 0;
    }

    fn wait_for_helper(&mut self) -> io::Result<()> {
        let Some(Helper { writes, thread }) = self.helper.take() else {
            return Ok(());
        };
        drop(writes);
        thread
            .join()
            .map_err(|_| io::Error::other("the archive could not be compressed"))?
    }
}

impl<W: Write + Send> Write for Overlapped<'_, '_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(helper) = &self.helper {
            // The helper only stops listening when a write has failed.
            if helper.writes.send(bytes.to_vec()).is_err() {
                self.wait_for_helper()?;
            }
            return Ok(bytes.len());
        }

        self.out.lock().write_all(bytes)?;
        self.written += bytes.len();
        if self.written >= MIN_SHARED_BYTES {
            self.start_helper();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.wait_for_helper()?;
        self.out.lock().flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(out: &mut dyn Write) -> Result<()> {
        for number in 0..100u8 {
            out.write_all(&[number; 30_000])?;
        }
        Ok(())
    }

    #[test]
    fn every_byte_arrives_in_order() {
        let mut direct = Vec::new();
        fill(&mut direct).unwrap();
        let ((), overlapped) = with_overlapped(Vec::new(), fill).unwrap();
        assert!(overlapped == direct);
    }

    #[test]
    fn a_write_that_fails_is_reported_however_late_it_comes() {
        for room in [0, 2_000_000, 2_999_999] {
            let mut bytes = vec![0; room];
            assert!(with_overlapped(&mut bytes[..], fill).is_err(), "{room}");
        }
    }
}
