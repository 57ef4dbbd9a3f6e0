//! TODO

pub mod attempt;
pub mod doubts;
pub mod gate;
pub mod grade;
pub mod harbor;
pub mod mended;
pub mod review;
pub mod run;
pub mod sandboxes;
