//! What belongs to the machine and not to a project: its production service and its GPUs.

mod energy;
pub mod gpu;
pub mod guardian;
pub mod journal;
pub mod production;
pub mod restore;
mod state;
pub mod telemetry;
