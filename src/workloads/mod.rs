//! One folder or file for each kind of measurement.

pub mod cells;
mod imported;
pub mod items;
pub mod preflight;
pub mod receipts;
mod retry;
pub mod speed;
pub mod workload;

use crate::base::Result;
use crate::engine::Folder;
use crate::plan::Plan;
use workload::{Measurements, Workload};

/// The only list of them. A workload that a plan does not ask for adds nothing.
pub const ALL: [&dyn Workload; 4] = [
    &speed::Speed,
    &cells::Cells,
    &items::Items,
    &imported::Imported,
];

/// What each workload finds of a plan in a published folder.
pub fn read<'a>(folder: &'a Folder, plan: &'a Plan) -> Result<Vec<Box<dyn Measurements + 'a>>> {
    ALL.iter()
        .map(|workload| workload.read(folder, plan))
        .collect()
}
