//! The Agent Trajectory Interchange Format, ATIF.

mod item;
mod parts;
mod task;
mod trajectory;

pub use trajectory::{Trajectory, select};
