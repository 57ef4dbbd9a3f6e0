//! Any server, started by the pipeline's own shell command. It is pinned by that text.

use super::driver::{Driver, words};
use crate::base::text::shell_word;
use crate::serve::launch::Launch;

pub struct ShellCommand;

impl Driver for ShellCommand {
    fn keys(&self) -> &'static [&'static str] {
        &["command"]
    }

    fn command_line(&self, launch: &Launch, port: &str, _: &str) -> Vec<String> {
        let fill_in = |text: &str, model: &str| {
            text.replace("{port}", port)
                .replace("{slots}", &launch.slots.to_string())
                .replace("{context}", &launch.context.unwrap_or_default().to_string())
                .replace("{model}", model)
        };

        let mut text = fill_in(launch.program.trim_end(), &shell_word(&launch.model_path));
        for argument in &launch.arguments {
            text.push(' ');
            text += &shell_word(&fill_in(argument, &launch.model_path));
        }
        words(["sh", "-c", &text])
    }
}
