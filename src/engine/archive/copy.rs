//! Copies a workspace by way of an archive.

use super::pack::pack_workspace;
use super::unpack::unpack_workspace;
use crate::base::{Error, Result};
use std::io;
use std::path::Path;

/// Copies a workspace as it would be archived, so that the copy is the one that a grader would get.
pub fn copy_workspace(from: &Path, to: &Path) -> Result<()> {
    let from = fs_err::canonicalize(from)?;
    let (mut reader, writer) = io::pipe()?;

    std::thread::scope(|scope| {
        let packing =
            std::thread::Builder::new().spawn_scoped(scope, || pack_workspace(&from, writer))?;
        let unpacked = unpack_workspace(&mut reader, to);
        io::copy(&mut reader, &mut io::sink())?;

        packing
            .join()
            .map_err(|_| Error::failed("the workspace could not be read"))??;
        unpacked
    })
}
