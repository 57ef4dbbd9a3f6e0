//! One file for each stage of a campaign that all workloads share.
//! `docs/architecture.md` has the picture.

pub mod arm;
pub mod audit;
pub mod bundle;
pub mod claims;
pub mod compare;
pub mod deploy;
pub mod item_bundle;
pub mod lease;
pub mod pin;
pub mod preflight;
pub mod prepare;
pub mod publish;
pub mod regrade;
pub mod report;
pub mod scorecard;
pub mod seal;
pub mod step;
pub mod warmup;
