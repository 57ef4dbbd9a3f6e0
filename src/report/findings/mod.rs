//! A comparison in words and tables, written once for the terminal, Markdown and the report.

mod breakdowns;
mod caveats;
mod documents;
mod grounds;
mod tables;
mod unanswered;
mod verdicts;
mod words;

pub use breakdowns::breakdowns;
pub use caveats::caveats;
pub use documents::{for_markdown, for_terminal};
pub use grounds::{grounds, label_sentence, labels};
pub use tables::{heading, of_differences, of_seals, of_speed, of_standings};
pub use verdicts::{headline, verdict};
pub use words::points;
