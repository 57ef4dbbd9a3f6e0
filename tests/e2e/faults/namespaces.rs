//! Mounts and a host name that only one test sees.

use crate::support::Ran;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const INSIDE: &str = "MMBT_TEST_IN_NAMESPACES";

/// Runs the test of this name again, in a process that may mount.
pub fn in_namespaces(name: &str, test: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let unshare = || {
        let mut command = Command::new("unshare");
        command
            .args(["--user", "--map-root-user", "--mount", "--uts"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    };
    if !unshare()
        .arg("true")
        .output()
        .is_ok_and(|output| output.status.success())
    {
        // Written past the test runner's capture, which would hide it.
        let _ = writeln!(
            std::io::stderr(),
            "skipped {name}: `unshare` cannot make namespaces here"
        );
        return;
    }
    let mut again = unshare();
    again
        .arg(std::env::current_exe().unwrap())
        .args(["--include-ignored", name])
        .env(INSIDE, "1");
    Ran::of(&mut again).exits(0).says("ok. 1 passed");
}

pub struct Mount(pub PathBuf);

impl Mount {
    fn new(arguments: &[&str], source: &Path, folder: &Path) -> Self {
        assert!(
            std::env::var_os(INSIDE).is_some(),
            "this mount would be the whole machine's"
        );
        let mut mount = Command::new("mount");
        assert!(
            mount
                .arg("--no-mtab")
                .args(arguments)
                .args([source, folder])
                .status()
                .unwrap()
                .success()
        );
        Self(folder.to_owned())
    }

    pub fn tmpfs(folder: &Path, bytes: u64) -> Self {
        Self::new(
            &["-t", "tmpfs", "-o", &format!("size={bytes}")],
            "tmpfs".as_ref(),
            folder,
        )
    }

    pub fn read_only(folder: &Path) -> Self {
        Self::new(&["--bind", "-o", "ro"], folder, folder)
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        let _ = Command::new("umount")
            .args(["--no-mtab", "--lazy"])
            .arg(&self.0)
            .status();
    }
}
