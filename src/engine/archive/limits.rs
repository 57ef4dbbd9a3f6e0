//! How large an archive may be.

use crate::base::{Error, Result};
use std::path::Path;

pub const MAX_BYTES: u64 = 16 << 30;
pub const MAX_ENTRIES: usize = 1_000_000;

/// Leaves room under the system's limit for the folder that an archive is unpacked in.
pub const MAX_PATH_BYTES: usize = 3000;

pub(super) fn refuse_long_path(path: &Path) -> Result<()> {
    if path.as_os_str().len() <= MAX_PATH_BYTES {
        return Ok(());
    }
    let start = crate::base::text::shorten(&path.to_string_lossy(), 100);
    Err(Error::failed(format!(
        "the path {start} is over an archive's limit of {MAX_PATH_BYTES} bytes"
    )))
}
