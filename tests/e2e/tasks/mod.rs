//! Writing and running tasks: containers, runaways, scaffolding and imports.

mod checkout;
mod containers;
mod grading;
pub mod harbor;
pub mod images;
mod layout;
mod runaways;
mod scaffold;
mod upstream;
mod vllm;

use crate::building::kit;
