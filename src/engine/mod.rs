//! The build graph: keys, scheduling, and the stores that make work reusable.
//!
//! Nothing here knows about models. `docs/architecture.md` gives the reasoning.

pub mod archive;
mod checked;
pub mod derive;
pub mod digest;
pub mod digests;
pub mod evidence;
pub mod folder;
pub mod format;
pub mod graph;
mod index_file;
pub mod intact;
pub mod kept_out;
pub mod key;
pub mod ledger;
mod ledger_file;
pub mod lines;
pub mod litter;
pub mod look;
pub mod nodes;
pub mod outcome;
mod output_record;
pub mod scheduler;
pub mod seal;
pub mod stat_cache;
pub mod store;
mod tags;
pub mod tree;

pub use digest::Digest;
pub use folder::Folder;
pub use graph::{Graph, Job, Kind, Node, NodeId, Output, Recall, Value, Values, Work};
pub use key::{Inputs, Key, Stamp};
