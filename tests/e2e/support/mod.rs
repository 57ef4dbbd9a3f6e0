//! A project in a temporary folder, and a stand-in for a model server.

mod lab;
pub mod server;

pub use lab::*;
