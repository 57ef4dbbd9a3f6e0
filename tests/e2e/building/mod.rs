//! Measuring and grading: the graph, the agent, the sandbox and the files that users write.

mod caches;
mod checks;
mod crashes;
mod downloads;
mod faults;
mod graph;
mod hub;
mod incremental;
pub mod kit;
mod limits;
mod litter;
mod pins;
mod sandbox;
mod servers;
mod shells;
mod shortcuts;
mod slips;
mod slots;
mod streams;
mod terminal;
mod verbs;
mod yaml;
