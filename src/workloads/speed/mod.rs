//! Speed: benchmarks, and the trials that select a topology.

pub mod bench;
mod samples;
pub mod topology;
mod workload;

pub use workload::Speed;
