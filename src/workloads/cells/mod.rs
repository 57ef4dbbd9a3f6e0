//! Cells: an agent works on a task in a sandbox, and a grader judges what it left.

pub mod attempt;
mod audit;
pub mod doubts;
pub mod gate;
pub mod grade;
mod grade_node;
pub mod harbor;
pub mod kind;
pub mod kinds;
pub mod mended;
pub mod preflight;
pub mod review;
pub mod run;
mod run_node;
pub mod runner;
pub mod sandboxes;
mod scales;
pub mod score;
mod workload;
mod workspace_task;

pub use harbor::nodes::{ImagePins, add_image_pins};
pub use workload::Cells;
