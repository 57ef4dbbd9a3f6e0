//! Remotes: places that hold evidence by its digest, so that git need not. `docs/remotes.md` is the
//! manual.
//!
//! A remote is never trusted. Nothing that it sends gets a name before it has the digest that was
//! asked for.

mod checksum;
mod client;
mod download;
pub mod evidence;
mod image_archive;
pub mod images;
pub mod location;
mod partial;
mod s3;
pub mod settings;
mod tally;
pub mod transfers;
mod upload;
mod wire;

pub use client::Remote;
pub use tally::Tally;
