//! What the verbs that name a cell do for a data set's item.

pub mod exclude;
mod find;
mod grades;
mod history;
pub mod show;

pub use find::{find, find_in};
