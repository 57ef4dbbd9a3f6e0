//! A transcript, or its start and its end. The page parses the lines, so nothing here does.

use serde::Serialize;
use std::io::{self, Read, Seek, SeekFrom};

const HEAD_BYTES: u64 = 128 << 10;
const TAIL_BYTES: u64 = 64 << 10;

#[derive(Serialize)]
pub struct Excerpt {
    bytes: u64,
    omitted_bytes: u64,
    head: String,
    tail: String,
}

fn text_of(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

fn starts_character(byte: &u8) -> bool {
    byte & 0xc0 != 0x80
}

/// It is cut between lines, unless that would lose more than half of an end.
pub fn of(mut file: impl Read + Seek) -> io::Result<Excerpt> {
    let bytes = file.seek(SeekFrom::End(0))?;
    let mut read = |start: u64, length: u64| {
        let mut part = vec![0; length as usize];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut part).map(|()| part)
    };
    if bytes <= HEAD_BYTES + TAIL_BYTES {
        return Ok(Excerpt {
            bytes,
            omitted_bytes: 0,
            head: text_of(read(0, bytes)?),
            tail: String::new(),
        });
    }

    let mut head = read(0, HEAD_BYTES)?;
    let mut tail = read(bytes - TAIL_BYTES, TAIL_BYTES)?;

    let line_end = memchr::memrchr(b'\n', &head)
        .map(|at| at + 1)
        .filter(|end| *end > head.len() / 2);
    head.truncate(
        line_end
            .or_else(|| head.iter().rposition(starts_character))
            .unwrap_or(0),
    );

    let line_start = memchr::memchr(b'\n', &tail[..tail.len() / 2]).map(|at| at + 1);
    tail.drain(
        ..line_start
            .or_else(|| tail.iter().position(starts_character))
            .unwrap_or(0),
    );

    let omitted_bytes = bytes - (head.len() + tail.len()) as u64;
    Ok(Excerpt {
        bytes,
        omitted_bytes,
        head: text_of(head),
        tail: text_of(tail),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt_of(text: &str) -> Excerpt {
        let excerpt = of(io::Cursor::new(text)).unwrap();
        assert!(text.starts_with(&excerpt.head) && text.ends_with(&excerpt.tail));
        assert_eq!(
            excerpt.head.len() + excerpt.omitted_bytes as usize + excerpt.tail.len(),
            text.len()
        );
        excerpt
    }

    #[test]
    fn a_short_transcript_is_whole() {
        assert_eq!(
            excerpt_of(&"x".repeat((HEAD_BYTES + TAIL_BYTES) as usize)).omitted_bytes,
            0
        );
    }

    #[test]
    fn a_long_one_is_cut_between_lines() {
        let Excerpt {
            head,
            tail,
            omitted_bytes,
            ..
        } = excerpt_of(&"{a line}\n".repeat(50_000));
        assert!(omitted_bytes > 0 && head.ends_with("}\n") && tail.starts_with('{'));
    }

    #[test]
    fn a_long_line_is_cut_between_characters() {
        for padding in ["", "x", "xx"] {
            let Excerpt { head, tail, .. } =
                excerpt_of(&format!("{padding}\n{}\n{padding}", "€".repeat(100_000)));
            assert!(head.len() as u64 >= HEAD_BYTES - 3 && tail.len() as u64 >= TAIL_BYTES - 3);
        }
    }
}
