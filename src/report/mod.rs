//! Scorecards and comparisons: their data, and how they are shown.

pub mod bundle;
pub mod caveats;
pub mod findings;
pub mod html;
pub mod markdown;
pub mod operation;
pub mod rewards;
pub mod table;
pub mod terminal;
