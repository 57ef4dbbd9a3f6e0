//! Speed: benchmarks, and the trials that select a topology.

mod batches;
pub mod bench;
mod samples;
pub mod topology;
mod workload;

pub use workload::Speed;
