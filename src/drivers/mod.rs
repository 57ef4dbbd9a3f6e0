//! One file for each engine: the keys that it reads, what pins it, and how it is started.

mod command;
mod driver;
mod endpoint;
mod gguf;
mod image;
pub mod llama_config;
mod llama_cpp;
pub mod ollama;
mod python;
mod sglang;
mod version;
mod vllm;

pub use driver::{Driver, Installation, OwnSetting};

use crate::serve::launch::Engine;
use strum::VariantArray;

pub fn of(engine: Engine) -> &'static dyn Driver {
    match engine {
        Engine::LlamaCpp => &llama_cpp::LlamaCpp,
        Engine::Vllm => &vllm::Vllm,
        Engine::Sglang => &sglang::Sglang,
        Engine::Ollama => &ollama::Ollama,
        Engine::Command => &command::ShellCommand,
        Engine::Endpoint => &endpoint::Endpoint,
    }
}

pub fn executable_names() -> impl Iterator<Item = &'static str> {
    Engine::VARIANTS
        .iter()
        .filter_map(|engine| of(*engine).executable_name())
}
