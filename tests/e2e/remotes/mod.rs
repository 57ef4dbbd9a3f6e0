//! Evidence on remotes: `push`, `pull`, what git is spared, and clones that have yet to pull.

mod clones;
mod credentials;
mod folders;
mod images;
pub mod kit;
mod line;
mod partial;
mod policy;
mod restricted;
mod s3;
mod seaweed;
mod web;
