//! One conversation with a server, and the one place that decides who caused an ending.
//!
//! `ask` gets a reply. `failure` looks into a request that failed, and sends it again if it
//! generated nothing. `check` looks into a reply that came, since a server can also mislead without
//! an error.

mod ask;
mod check;
mod conversation;
mod ending;
mod failure;
pub mod growth;

pub use conversation::{Session, Settings};
pub use ending::{Ending, ModelEnding, UnscoredEnding};
