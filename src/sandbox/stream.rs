//! Reads a command's output from a FIFO, which background processes may keep open.

use super::capture::Captured;
use crate::base::{Error, Result};
use std::path::Path;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

/// The most that a pipe can hold, and so the most that a finished command can have left in one.
const PIPE_BYTES: usize = 1 << 20;

/// One of a command's two outputs.
pub struct Stream {
    reader: pipe::Receiver,
    /// Keeps the pipe from reading as ended before the command has opened it.
    writer: pipe::Sender,
    captured: Captured,
    buffer: Vec<u8>,
}

impl Stream {
    pub fn open(path: &Path, max_bytes: usize) -> Result<Self> {
        nix::unistd::mkfifo(path, nix::sys::stat::Mode::S_IRWXU)?;
        let options = pipe::OpenOptions::new();
        let reader = options.open_receiver(path)?;
        let writer = options.open_sender(path)?;
        Ok(Self {
            reader,
            writer,
            captured: Captured::new(max_bytes),
            buffer: vec![0; 32 << 10],
        })
    }

    pub async fn collect(&mut self) -> Error {
        loop {
            match self.reader.read(&mut self.buffer).await {
                Ok(length) => self.captured.push(&self.buffer[..length]),
                Err(error) => return error.into(),
            }
        }
    }

    pub fn finish(self) -> Captured {
        let Self {
            mut reader,
            writer,
            mut captured,
            mut buffer,
        } = self;
        drop(writer);

        let mut taken = 0;
        // Straight from the pipe: the runtime may not have heard yet of what is in it.
        while taken < PIPE_BYTES {
            match nix::unistd::read(&reader, &mut buffer) {
                Ok(0) => return captured,
                Ok(length) => {
                    captured.push(&buffer[..length]);
                    taken += length;
                }
                Err(_) => break,
            }
        }

        // A background process still holds the pipe, and would die of writing to a closed one.
        tokio::spawn(async move { tokio::io::copy(&mut reader, &mut tokio::io::sink()).await });
        captured
    }
}
