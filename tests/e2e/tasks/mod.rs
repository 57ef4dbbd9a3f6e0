//! Writing and running tasks: containers, runaways, scaffolding and imports.

mod checkout;
mod containers;
mod images;
#[allow(dead_code, clippy::duplicate_mod)]
#[path = "../building/kit.rs"]
mod kit;
mod layout;
mod runaways;
mod scaffold;
mod upstream;
mod vllm;
