//! Scorecards and comparisons as words, tables and pages. Their data is in `results`.

pub mod bundle;
pub mod caveats;
pub mod datasets;
pub mod escape;
pub mod findings;
pub mod html;
pub mod markdown;
pub mod operation;
pub mod rewards;
pub mod score_tables;
pub mod table;
pub mod terminal;
