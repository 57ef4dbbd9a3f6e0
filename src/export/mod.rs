//! A published folder in other tools' formats.
//! An export is a function of the folder's bytes and its flags.
//!
//! No export holds a raw control character, so the same bytes suit a file, a pipe and a terminal.

pub mod atif;
mod csv;
pub mod destination;
mod document;
mod eee;
mod in_toto;
mod items;
mod json;
mod junit;
mod options;
mod pr;
mod render;
mod source;

pub use options::{Format, Options};
pub use render::{Export, of};
pub use source::Source;
