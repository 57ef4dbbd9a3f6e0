//! What `report.html` loads when a cell is opened: scripts, since a page on a disk cannot fetch.

pub mod excerpt;
pub mod grade;
pub mod item;
pub mod listing;

use crate::base::Result;
use crate::engine::Stamp;
use serde::Serialize;

/// Where all of the report but its page is published.
pub const FOLDER: &str = "report/";

/// Of one task. What each cell adds is bounded, and so a bundle is.
pub const REPLICATES: u32 = 25;

/// The stamp is on the second line, as it is in a page.
pub fn script(
    stamp: &Stamp,
    items: impl Iterator<Item = Result<impl Serialize>>,
) -> Result<Vec<u8>> {
    let mut bytes = b"document.currentScript.stamp =\n".to_vec();
    serde_json::to_writer(&mut bytes, stamp)?;
    bytes.extend(b"\ndocument.currentScript.bundle = [\n");
    for item in items {
        serde_json::to_writer(&mut bytes, &item?)?;
        bytes.extend(b",\n");
    }
    bytes.extend(b"];\n");
    Ok(bytes)
}

/// Of a page or a bundle.
pub fn stamp_in(bytes: &[u8]) -> Option<Stamp> {
    serde_json::from_slice(bytes.split(|byte| *byte == b'\n').nth(1)?).ok()
}
