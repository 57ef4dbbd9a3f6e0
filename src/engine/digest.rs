//! SHA-256 names content, because model hubs and `sha256sum` speak it.
//! `ring` computes it with OpenSSL's assembly, which is fast without the processor's SHA extensions
//! too.

use ring::digest::{Context, SHA256};
use serde::Serialize;
use std::io::{self, Read, Write};
use std::sync::mpsc;

/// From this size on, a file is read and hashed at the same time.
const OVERLAPPED_BYTES: u64 = 64 << 20;
const BLOCK_BYTES: usize = 1 << 20;
const BLOCKS_IN_HAND: usize = 4;

/// Reads 64 lower-case digits: one spelling only, so that equal values are equal bytes. It has no
/// branch for each digit, since a campaign's files hold some hundred thousand digests.
fn from_hex(digits: &str) -> Option<[u8; 32]> {
    let digits: &[u8; 64] = digits.as_bytes().try_into().ok()?;
    let value = |digit: u8| (digit & 0xf) + 9 * (digit >> 6);
    let is_valid = digits.iter().fold(true, |so_far, digit| {
        so_far & (digit.is_ascii_digit() | (b'a'..=b'f').contains(digit))
    });
    if !is_valid {
        return None;
    }
    Some(std::array::from_fn(|index| {
        value(digits[2 * index]) << 4 | value(digits[2 * index + 1])
    }))
}

pub(super) fn to_hex(bytes: &[u8; 32]) -> [u8; 64] {
    std::array::from_fn(|index| {
        b"0123456789abcdef"[usize::from(bytes[index / 2] >> (4 - index % 2 * 4) & 0xf)]
    })
}

/// Adds a field to bytes that will be hashed. Its length comes first, so no two lists encode alike.
pub(super) fn push_field(encoded: &mut Vec<u8>, field: &[u8]) {
    encoded.extend((field.len() as u64).to_le_bytes());
    encoded.extend(field);
}

/// Reads this prefix and the digits after it.
pub(super) struct Spelling(pub &'static str);

impl serde::de::Visitor<'_> for Spelling {
    type Value = [u8; 32];

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "`{}` and 64 hex digits", self.0)
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<[u8; 32], E> {
        let parsed = text.strip_prefix(self.0).and_then(from_hex);
        parsed.ok_or_else(|| E::custom(format!("`{text}` is not `{}` and 64 hex digits", self.0)))
    }
}

/// Defines a 32-byte identity that is written as `PREFIX:HEX`.
macro_rules! hash_type {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub [u8; 32]);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(concat!($prefix, ":"))?;
                let digits = $crate::engine::digest::to_hex(&self.0);
                f.write_str(std::str::from_utf8(&digits).unwrap_or_default())
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
                writer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
                let spelling = $crate::engine::digest::Spelling(concat!($prefix, ":"));
                reader.deserialize_str(spelling).map(Self)
            }
        }
    };
}
pub(super) use hash_type;

hash_type!(
    /// What came out: the identity of some bytes.
    Digest,
    "sha256"
);

impl Digest {
    pub fn from_hex(digits: &str) -> Option<Self> {
        from_hex(digits).map(Self)
    }

    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::from_ring(ring::digest::digest(&SHA256, bytes.as_ref()))
    }

    fn from_ring(digest: ring::digest::Digest) -> Self {
        let mut bytes = [0; ring::digest::SHA256_OUTPUT_LEN];
        bytes.copy_from_slice(digest.as_ref());
        Self(bytes)
    }

    /// The digest of a setting: of its compact JSON, so that the way it was typed does not count.
    pub fn of_json(value: &impl Serialize) -> Self {
        let mut hasher = Hashing::new(io::sink());
        // Settings are plain data with text for keys, and a sink accepts every byte.
        let _ = serde_json::to_writer(&mut hasher, value);
        hasher.digest()
    }

    /// `size_hint` only chooses the way: most files are tiny, and a few are enormous.
    pub fn of_reader(mut reader: impl Read, size_hint: u64) -> io::Result<Self> {
        if size_hint >= OVERLAPPED_BYTES {
            return Self::of_long_reader(reader);
        }
        let mut hasher = Context::new(&SHA256);
        let mut buffer = vec![0; size_hint.clamp(512, 256 << 10) as usize];
        loop {
            match reader.read(&mut buffer) {
                Ok(0) => return Ok(Self::from_ring(hasher.finish())),
                Ok(length) => hasher.update(&buffer[..length]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// This thread fills blocks, and another hashes them and hands them back.
    fn of_long_reader(mut reader: impl Read) -> io::Result<Self> {
        let (fill, filled) = mpsc::channel::<Vec<u8>>();
        let (hand_back, spare) = mpsc::channel();
        let hashing = std::thread::Builder::new().spawn(move || {
            let mut hasher = Context::new(&SHA256);
            for block in filled {
                hasher.update(&block);
                let _ = hand_back.send(block);
            }
            Self::from_ring(hasher.finish())
        })?;

        let fresh = (0..BLOCKS_IN_HAND).map(|_| Vec::with_capacity(BLOCK_BYTES));
        for mut block in fresh.chain(spare) {
            block.clear();
            let length = reader
                .by_ref()
                .take(BLOCK_BYTES as u64)
                .read_to_end(&mut block)?;
            if length == 0 || fill.send(block).is_err() {
                break;
            }
        }
        drop(fill);
        hashing
            .join()
            .map_err(|_| io::Error::other("the hashing thread failed"))
    }

    pub fn hex(&self) -> String {
        hex::encode(self.0)
    }

    pub fn short(&self) -> String {
        hex::encode(&self.0[..8])
    }
}

/// Hashes whatever passes through a reader or a writer.
#[derive(Clone)]
pub struct Hashing<T> {
    inner: T,
    hasher: Context,
}

impl<T: Default> Default for Hashing<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Hashing<T> {
    pub fn new(inner: T) -> Self {
        Self {
            inner,
            hasher: Context::new(&SHA256),
        }
    }

    pub fn digest(self) -> Digest {
        Digest::from_ring(self.hasher.finish())
    }
}

impl<T: Write> Write for Hashing<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..length]);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

impl<T: Read> Read for Hashing<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.hasher.update(&buffer[..length]);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_reader_has_the_digest_of_its_bytes_or_its_error() {
        let mut bytes = vec![0; (BLOCKS_IN_HAND + 2) * BLOCK_BYTES + 7];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        for part in [0, 1, BLOCK_BYTES, bytes.len()].map(|length| &bytes[..length]) {
            assert_eq!(
                Digest::of_reader(part, OVERLAPPED_BYTES).unwrap(),
                Digest::of(part)
            );
        }
        let unreadable = std::fs::File::open("/").unwrap();
        assert!(Digest::of_reader(bytes.as_slice().chain(unreadable), OVERLAPPED_BYTES).is_err());
    }
}
