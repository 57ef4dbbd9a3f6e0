//! A campaign's servers: what they need, starting them, and proving that they are what is pinned.

pub mod campaign;
pub mod changes;
pub mod context;
pub mod endpoint;
pub mod gpus;
pub mod launches;
mod pinned_folder;
pub mod pins;
pub mod preflight;
pub mod prepare;
pub mod prober;
pub mod probes;
pub mod running;
pub mod runtime;
mod server;
mod settings;
pub mod weights;

/// The node whose attempts are deployments.
pub const NODE: &str = "deploy";
