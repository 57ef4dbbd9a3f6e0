//! The `format` field of a stored file. Each kind of file has a version of its own.

use serde::{Deserialize, Serialize};

/// Reads the versions from 1 to `NEWEST`, and refuses what a later mmbt wrote.
///
/// Write the lowest version that can hold the content, so that an unchanged file keeps its digest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Format<const NEWEST: u32>(u32);

impl<const NEWEST: u32> Format<NEWEST> {
    pub const FIRST: Self = Self(1);
}

impl Format<2> {
    pub const SECOND: Self = Self(2);
}

impl<const NEWEST: u32> Default for Format<NEWEST> {
    fn default() -> Self {
        Self::FIRST
    }
}

impl<'de, const NEWEST: u32> Deserialize<'de> for Format<NEWEST> {
    fn deserialize<D: serde::Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let version = u32::deserialize(reader)?;
        if (1..=NEWEST).contains(&version) {
            return Ok(Self(version));
        }
        Err(serde::de::Error::custom(format!(
            "this is format {version}, and this mmbt reads format {NEWEST}; \
             a newer mmbt may read it"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_whose_version_was_raised_still_reads_the_earlier_ones() {
        for (text, is_read) in [("0", false), ("1", true), ("2", true), ("3", false)] {
            let format = serde_json::from_str::<Format<2>>(text);
            assert_eq!(format.is_ok(), is_read, "{text}");
            if let Ok(format) = format {
                assert_eq!(serde_json::to_string(&format).unwrap(), text);
            }
        }
    }
}
