//! Authors with large evidence, their clones, and commands that cannot leave loopback.

pub use crate::publishing::fixtures::*;
pub use crate::support::{Lab, Ran, wait_until};
pub use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const SETTINGS: &str = "remote.yaml";
pub const KEY_ID: &str = "authorskeyid";
pub const SECRET_KEY: &str = "authors/secret+key";

/// `demo`, not built yet, each of whose cells leaves a workspace of about this size.
pub fn bulky(bytes: usize, replicates: u32) -> Lab {
    let lab = Lab::empty();
    let prompt = format!("bash head -c {bytes} /dev/urandom > data.bin\nwrite answer.txt blue");
    lab.task("own/hello", &prompt, "{file: answer.txt, contains: blue}");
    lab.pipeline(&format!(
        "sandbox: none\nsuites: {{own: {{n: {replicates}}}}}"
    ));
    lab
}

/// Two cells that are built, with their workspaces kept out of git, and a folder beside the project as the remote.
pub fn author() -> Lab {
    let lab = bulky(200_000, 2);
    lab.write(
        SETTINGS,
        format!("url: {}\nmax_in_git: 100 kB\n", json!(store(&lab))),
    );
    lab.build();
    lab
}

pub fn store(lab: &Lab) -> PathBuf {
    lab.outer.path().join("the store")
}

pub fn workspace(lab: &Lab, replicate: usize) -> String {
    format!("{}/workspace.tar.gz", result_of(lab, replicate))
}

/// The name that one of the lab's files has on a remote.
pub fn key_of(lab: &Lab, file: &str) -> String {
    let hex = sha256(std::fs::read(lab.path(file)).unwrap());
    format!("v1/sha256/{}/{hex}", &hex[..2])
}

/// Commits all that git takes, and clones it.
pub fn clone_of(author: &Lab) -> Lab {
    git(author, &["init", "--initial-branch", "main"]).exits(0);
    commit(author);
    let clone = Lab::empty();
    git(&clone, &["clone", author.root.to_str().unwrap(), "."]).exits(0);
    clone
}

#[track_caller]
pub fn assert_same_folders(one: &Lab, other: &Lab) {
    assert_eq!(
        sums(&one.path("benchmarks"), &[]),
        sums(&other.path("benchmarks"), &[])
    );
}

/// Every S3 test goes through this. Both addresses are set, so that not even a broken guard can reach a cloud's.
pub fn without_keys(lab: &Lab, endpoint_port: u16, arguments: &[&str]) -> Command {
    let mut command = lab.command(arguments);
    command.env(
        "AWS_ENDPOINT_URL",
        format!("http://127.0.0.1:{endpoint_port}"),
    );
    command.env(
        "AWS_EC2_METADATA_SERVICE_ENDPOINT",
        format!("http://127.0.0.1:{}", lab.server.port),
    );
    // Should mmbt ever ignore those two, what it sends ends at the stand-in.
    command.env("ALL_PROXY", format!("http://127.0.0.1:{}", lab.server.port));
    command
}

pub fn with_keys(lab: &Lab, endpoint_port: u16, arguments: &[&str]) -> Command {
    let mut command = without_keys(lab, endpoint_port, arguments);
    command
        .env("AWS_ACCESS_KEY_ID", KEY_ID)
        .env("AWS_SECRET_ACCESS_KEY", SECRET_KEY);
    command
}

#[track_caller]
pub fn assert_in_no_file(folder: &Path, secret: &str) {
    for file in files_in(folder) {
        assert_lacks(
            &String::from_utf8_lossy(&std::fs::read(folder.join(file)).unwrap()),
            secret,
        );
    }
}
