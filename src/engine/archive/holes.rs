//! Sparse files, in GNU tar's format 1.0: an entry's data is a map of the parts that hold bytes,
//! and then those.

use super::limits::MAX_BYTES;
use cap_std::fs::{Metadata, MetadataExt};
use nix::errno::Errno;
use nix::unistd::{Whence, lseek};
use std::fmt::Write;
use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom};

/// The key of the extended header that makes an entry a sparse file, and gives the file's length.
pub const LENGTH_KEY: &str = "GNU.sparse.realsize";
pub const VERSION: [(&str, &[u8]); 2] = [("GNU.sparse.major", b"1"), ("GNU.sparse.minor", b"0")];

/// As many blocks as the largest archive has.
const MAX_PARTS: u64 = MAX_BYTES / 4096;
const BLOCK_BYTES: usize = 512;

#[derive(Clone, Copy)]
pub struct Part {
    pub start: u64,
    pub length: u64,
}

/// The parts of a file that hold bytes. Absent if the file has no hole.
pub fn parts_of(file: &File, meta: &Metadata) -> io::Result<Option<Vec<Part>>> {
    if meta.blocks().saturating_mul(512) >= meta.len() {
        return Ok(None);
    }

    let mut parts = Vec::new();
    let mut end = 0;
    while end < meta.len() {
        let start = match lseek(file, end as i64, Whence::SeekData) {
            Ok(start) if (start as u64) < meta.len() => start as u64,
            Ok(_) | Err(Errno::ENXIO) => break,
            Err(error) => return Err(error.into()),
        };
        end = meta.len();
        if parts.len() as u64 + 2 < MAX_PARTS {
            end = end.min(lseek(file, start as i64, Whence::SeekHole)? as u64);
        }
        parts.push(Part {
            start,
            length: end - start,
        });
    }

    // A file system that compresses takes few blocks for a file without holes.
    if parts.first().is_some_and(|part| part.length == meta.len()) {
        return Ok(None);
    }
    // GNU tar ends the file where the last part ends.
    parts.push(Part {
        start: meta.len(),
        length: 0,
    });
    Ok(Some(parts))
}

pub fn map_of(parts: &[Part]) -> Vec<u8> {
    let mut text = format!("{}\n", parts.len());
    for part in parts {
        let _ = writeln!(text, "{}\n{}", part.start, part.length);
    }

    let mut map = text.into_bytes();
    map.resize(map.len().next_multiple_of(BLOCK_BYTES), 0);
    map
}

/// Gives exactly the bytes that `parts` promise, even of a file that has shrunk since.
pub struct PartReader<'a> {
    file: &'a File,
    parts: std::slice::Iter<'a, Part>,
    rest: Part,
}

impl<'a> PartReader<'a> {
    pub fn new(file: &'a File, parts: &'a [Part]) -> Self {
        Self {
            file,
            parts: parts.iter(),
            rest: Part {
                start: 0,
                length: 0,
            },
        }
    }
}

impl Read for PartReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.rest.length == 0 {
            let Some(part) = self.parts.next() else {
                return Ok(0);
            };
            self.rest = *part;
        }

        let wanted = self.rest.length.min(buffer.len() as u64) as usize;
        let buffer = &mut buffer[..wanted];
        let mut length = std::os::unix::fs::FileExt::read_at(self.file, buffer, self.rest.start)?;
        if length == 0 {
            buffer.fill(0);
            length = wanted;
        }

        self.rest.start += length as u64;
        self.rest.length -= length as u64;
        Ok(length)
    }
}

/// Fills an empty file from an entry's data.
pub fn write(data: &mut dyn Read, length: u64, file: &mut File) -> io::Result<()> {
    let mut data = io::BufReader::new(data);
    let mut map_bytes = 0;
    let count = read_number(&mut data, &mut map_bytes)?;
    if count > MAX_PARTS {
        return Err(damaged());
    }
    let mut parts = Vec::new();
    for _ in 0..count {
        parts.push(Part {
            start: read_number(&mut data, &mut map_bytes)?,
            length: read_number(&mut data, &mut map_bytes)?,
        });
    }
    let padding = map_bytes.next_multiple_of(BLOCK_BYTES) - map_bytes;
    data.read_exact(&mut [0; BLOCK_BYTES][..padding])?;

    for part in parts {
        file.seek(SeekFrom::Start(part.start))?;
        if io::copy(&mut (&mut data).take(part.length), file)? != part.length {
            return Err(damaged());
        }
    }
    file.set_len(length)
}

/// Reads one line of a map, and adds its length to `map_bytes`.
fn read_number(data: &mut impl BufRead, map_bytes: &mut usize) -> io::Result<u64> {
    let mut line = String::new();
    *map_bytes += data.take(21).read_line(&mut line)?;
    line.trim_end().parse().map_err(|_| damaged())
}

fn damaged() -> io::Error {
    io::Error::other("the map of a sparse file is damaged")
}
