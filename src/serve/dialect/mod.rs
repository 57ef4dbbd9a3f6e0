//! How servers differ in the requests that they take, and the settings that they pass over.

mod dropped;
pub mod ollama;
pub mod ollama_reply;
pub mod openai;

pub use dropped::{confirm_honoured, dropped_as_given, refused_keys};
