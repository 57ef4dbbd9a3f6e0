//! SGLang, as an executable or in a container. The executable is pinned by the packages it imports.

use super::driver::{Driver, Installation, OwnSetting, words};
use super::{image, python};
use crate::base::Result;
use crate::plan::pins::Files;
use crate::serve::launch::Launch;

/// Its Python package has the same name.
const EXECUTABLE: &str = "sglang";

pub struct Sglang;

impl Driver for Sglang {
    fn keys(&self) -> &'static [&'static str] {
        &["binary", "image"]
    }

    fn command_line(&self, launch: &Launch, port: &str, container: &str) -> Vec<String> {
        let mut line = image::program(launch, EXECUTABLE, container);
        line.extend(words(["serve", "--model-path", &launch.model_path]));
        line.extend(words(["--served-model-name", &launch.model_name]));
        line.extend(words(["--max-running-requests", &launch.slots.to_string()]));
        line.extend(words(["--host", "127.0.0.1", "--port", port]));
        // Without it, the usage does not say how much of a prompt was cached.
        line.extend(words(["--enable-cache-report"]));
        if let Some(context) = launch.context {
            line.extend(words(["--context-length", &context.to_string()]));
        }
        line.extend(launch.arguments.iter().cloned());
        line
    }

    fn executable_name(&self) -> Option<&'static str> {
        Some(EXECUTABLE)
    }

    fn own_flags(&self) -> &'static [OwnSetting] {
        &[
            (&["--model-path", "--model"], "the key `model`"),
            (&["--context-length", "--context-len"], "`serve.context`"),
            (&["--max-running-requests"], "`serve.slots`"),
            (&["--served-model-name"], "`model.name`"),
            (
                &["--allow-auto-truncate"],
                "a larger `serve.context`: a prompt must not be cut in silence",
            ),
        ]
    }

    fn pinned_files(&self, installation: &Installation) -> Result<Files> {
        python::pinned_files(installation, EXECUTABLE)
    }

    fn departure(&self, installation: &Installation, pinned: &Files) -> Result<Option<String>> {
        python::departure(installation, EXECUTABLE, pinned)
    }

    fn version(&self, installation: &Installation) -> Option<String> {
        python::version(installation, EXECUTABLE)
    }

    fn unpinned_part(&self, pinned: &Files) -> Option<String> {
        python::unpinned_part(EXECUTABLE, pinned)
    }

    fn reads_beside_model(&self) -> bool {
        true
    }

    /// What follows a colon would name an adapter.
    fn served_name(&self, name: &str) -> String {
        name.replace(':', "-")
    }
}
