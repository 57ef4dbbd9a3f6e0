//! What an endpoint is pinned by, and how a change in it or in an executable is noticed.

mod changes;
mod kinds;
mod older_locks;
pub mod stand_ins;

const LOCK: &str = "pipelines/demo.lock";
