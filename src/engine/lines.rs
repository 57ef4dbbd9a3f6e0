//! A large file of JSON lines, read a line at a time and in any order.

use super::folder::Opened;
use super::{Digest, Folder};
use crate::base::{Context, Error, Result, json};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use std::io::{BufRead, Cursor, Read, SeekFrom};

pub struct Lines {
    shown: String,
    /// With its position, since a seek throws its buffer away.
    reader: Mutex<(Box<dyn Opened>, u64)>,
    /// Where each line starts, and where the last ends.
    bounds: Vec<u64>,
}

impl Lines {
    /// Opens a published file, once it is known to hold what was recorded.
    pub fn open(folder: &Folder, file: &str, digest: Digest) -> Result<Self> {
        Self::new(folder.shown(file), folder.open_checked(file, digest)?)
    }

    pub fn of_bytes(shown: String, bytes: Vec<u8>) -> Result<Self> {
        Self::new(shown, Box::new(Cursor::new(bytes)))
    }

    pub fn new(shown: String, mut reader: Box<dyn Opened>) -> Result<Self> {
        reader.rewind().context(&shown)?;
        let mut bounds = vec![0];
        let mut end = 0;
        loop {
            let length = reader.skip_until(b'\n').context(&shown)?;
            if length == 0 {
                break;
            }
            end += length as u64;
            bounds.push(end);
        }
        Ok(Self {
            shown,
            reader: Mutex::new((reader, end)),
            bounds,
        })
    }

    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    /// With its line end. Lines are numbered from 0.
    pub fn bytes(&self, line: usize) -> Result<Vec<u8>> {
        if line >= self.count() {
            return Err(Error::failed(format!("{} is too short", self.shown)));
        }
        let start = self.bounds[line];
        let end = self.bounds[line + 1];

        let (reader, position) = &mut *self.reader.lock();
        if *position != start {
            reader.seek(SeekFrom::Start(start)).context(&self.shown)?;
        }
        *position = u64::MAX;
        let mut bytes = vec![0; (end - start) as usize];
        reader.read_exact(&mut bytes).context(&self.shown)?;
        *position = end;
        Ok(bytes)
    }

    pub fn parse<T: DeserializeOwned>(&self, line: usize) -> Result<T> {
        json::parse(&self.bytes(line)?).context(format_args!("{}:{}", self.shown, line + 1))
    }
}
