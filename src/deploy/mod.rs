//! A campaign's servers: what they need, starting them, and proving that they are what is pinned.

pub mod campaign;
pub mod context;
pub mod probes;
pub mod running;
pub mod runtime;
pub mod weights;
