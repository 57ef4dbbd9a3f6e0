//! Scorecards: their data, and how they are shown.

pub mod caveats;
pub mod markdown;
pub mod scorecard;
pub mod table;
pub mod terminal;
