//! Seeded faults at any moment of a build, input past the limits, and the stored format. See docs/testing.md.

mod campaign;
pub mod namespaces;
mod rounds;
mod tripwire;

mod bounds;
mod caches;
mod disks;
mod kills;
mod limits;
mod meddling;
mod outputs;
mod servers;
pub mod stored;
mod storing;
mod toolchains;
mod workspaces;

use crate::building::kit;
