//! What a sandbox shows, and at which paths.

use crate::base::files::Scratch;
use std::path::PathBuf;
use std::sync::Arc;

/// Where the workspace is, as the model sees it.
pub const WORKSPACE: &str = "/workspace";

/// The version of what a sandbox shows and allows. It is the whole of bubblewrap's pin.
pub const POLICY: u32 = 1;

/// Where commands and their output pass in and out, as a confined shell sees it.
pub const CONTROL: &str = "/run/mmbt";

/// Where the folder that a variable names is mounted.
pub fn folder_path(variable: &str) -> String {
    format!(
        "/mmbt/{}",
        variable.trim_start_matches("MMBT_").to_lowercase()
    )
}

/// The files of `/etc` that name a sandbox's one user.
pub fn accounts(user: u32, group: u32) -> [(&'static str, String); 2] {
    [
        (
            "passwd",
            format!("agent:x:{user}:{group}::/tmp:/bin/bash\n"),
        ),
        ("group", format!("agent:x:{group}:\n")),
    ]
}

/// What a sandbox may reach besides its workspace.
#[derive(Clone, Default)]
pub struct Access {
    pub network: bool,
    /// Read-only: the path inside, and the one on the host.
    pub mounts: Vec<(String, PathBuf)>,
    /// Variables that name a folder of the host, which is mounted read-only for them.
    pub folders: Vec<(&'static str, PathBuf)>,
    /// Kept out of sight even where they lie below a system folder.
    pub hidden: Vec<PathBuf>,
    /// Holds the mounts and folders that were unpacked for this sandbox.
    pub unpacked: Option<Arc<Scratch>>,
}
