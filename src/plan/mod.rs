//! A campaign's plan: all that decides its numbers, and nothing that belongs to one machine.
//!
//! The plan is published with the rule files that it names. Stages work from those copies, so a
//! file that is edited during a build cannot change a result, and a stranger needs nothing else.

mod as_typed;
mod cell;
pub mod claims;
pub mod compare;
pub mod dataset;
pub mod decisions;
mod design;
pub mod diff;
pub mod harbor;
pub mod host_folder;
pub mod import;
pub mod lock;
pub mod masking;
mod names;
mod nodes;
mod order;
pub mod paths;
pub mod pins;
pub mod pipeline;
pub mod record;
pub mod replicas;
mod rule_paths;
pub mod rules;
mod setup;
pub mod speed;
mod step;
pub mod table;
mod task;
pub mod told;
mod whole;

pub use cell::{Cell, MAX_CELLS, MAX_REPLICATES};
pub use design::{Design, EXCLUSION_POLICY, Suite};
pub use names::{NAME_RULE, is_name};
pub use nodes::{
    ask_node, cell_run_at, is_ask, is_run, is_scored, item_asked, replicate_asked, run_node,
};
pub use order::in_order;
pub use setup::{Probe, Setup};
pub use step::{RuleFile, Step};
pub use task::{BuildsOn, Correction, Grader, Mount, Task};
pub use whole::Plan;
