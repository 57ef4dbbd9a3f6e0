//! Tasks in Harbor's format, which bring their own image and tests.

mod findings;
mod image;
pub mod kind;
pub mod nodes;
mod task;

pub use task::{HarborTask, TestSubject};
