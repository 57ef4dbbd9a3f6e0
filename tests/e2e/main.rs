//! Drives the real binary, in a project of its own for each test.

#![allow(clippy::unwrap_used)]

mod audits;
mod building;
mod cluster;
mod comparing;
mod datasets;
mod endings;
mod engines;
mod exports;
mod faults;
mod operating;
mod privacy;
mod publishing;
mod remotes;
mod support;
mod tasks;
