//! The folder that a check's programs find at `$MMBT_GUARD`: the library that keeps the key from
//! the model's programs, the check's text, and a pipe for notes that the model's programs cannot
//! reach.

pub mod limits;
pub mod need;

use crate::base::Result;
use crate::base::files::Scratch;
use crate::base::text::shell_word;
use nix::sys::stat::Mode;
use std::collections::BTreeSet;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

pub const VARIABLE: &str = "MMBT_GUARD";

/// The C files beside this one, as `build.rs` compiles them.
const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/guard.so"));
const MAX_NOTES: usize = 10_000;
/// The kinds of note that can grow without bound.
const LISTS: [&str; 3] = ["given ", "keyless ", "model "];

const PRELUDE: &str = concat!(
    "\n",
    r#"mmbt_note() { echo "$*" >"$MMBT_GUARD/notes"; }"#,
    "\n",
    r#"command_not_found_handle() { mmbt_note "missing $1"; "#,
    r#"echo "bash: $1: command not found" >&2; return 127; }"#,
    "\n",
    "export MMBT_RUN=$MMBT_GUARD/run\n",
);
const CONFIRM_LOADED: &str = "[[ $MMBT_GUARD_LOADED == yes ]] && mmbt_note loaded || exit 126\n";
const EVALUATE: &str = r#"eval "$(<"$MMBT_GUARD/check.sh")""#;

#[derive(Clone, Copy, PartialEq)]
pub enum Watch {
    /// The check starts no program that could be the model's, or the sandbox confines nothing.
    Nothing,
    /// Only what the check starts with `$MMBT_RUN` loses the key.
    OnRequest,
    /// Each program is judged as it starts.
    Everything,
    /// The same, but there is no key, so a kernel that cannot hide one is no obstacle.
    EverythingWithoutKey,
}

pub struct Guard {
    folder: Scratch,
    watch: Watch,
    reader: pipe::Receiver,
    /// Keeps the pipe from reading as ended between two writers.
    _writer: pipe::Sender,
    unfinished: Vec<u8>,
    notes: BTreeSet<String>,
}

/// Python's own user folder is below `/tmp`, where the model's program could leave code for the
/// grader to load.
fn write_user_site(base: &Path) -> Result<()> {
    fs_err::create_dir_all(base.join("lib/site-packages"))?;
    fs_err::write(
        base.join("lib/site-packages/usercustomize.py"),
        include_str!("usercustomize.py"),
    )?;
    for minor in 8..20 {
        fs_err::os::unix::fs::symlink(".", base.join(format!("lib/python3.{minor}")))?;
    }
    Ok(())
}

impl Guard {
    pub fn new(text: &str, watch: Watch, temp_folder: &Path) -> Result<Self> {
        let folder = Scratch::new_in(temp_folder)?;
        fs_err::write(folder.path().join("check.sh"), text)?;
        fs_err::write(folder.path().join("run"), include_str!("run.sh"))?;
        fs_err::set_permissions(folder.path().join("run"), Permissions::from_mode(0o755))?;
        if watch != Watch::Nothing {
            fs_err::write(folder.path().join("guard.so"), LIBRARY)?;
        }
        if watch == Watch::Everything {
            write_user_site(&folder.path().join("python"))?;
            fs_err::write(folder.path().join("node.cjs"), include_str!("node.cjs"))?;
        }

        let notes = folder.path().join("notes");
        nix::unistd::mkfifo(&notes, Mode::S_IRWXU)?;
        let reader = pipe::OpenOptions::new().open_receiver(&notes)?;
        let writer = pipe::OpenOptions::new().open_sender(&notes)?;
        Ok(Self {
            folder,
            watch,
            reader,
            _writer: writer,
            unfinished: Vec::new(),
            notes: BTreeSet::new(),
        })
    }

    pub fn has_key(&self) -> bool {
        self.watch == Watch::Everything
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// What the sandbox must run, so that the check's text runs after `functions`.
    pub fn command(&self, functions: &str) -> String {
        let flag = match self.watch {
            Watch::Nothing | Watch::OnRequest => return format!("{PRELUDE}{functions}{EVALUATE}"),
            Watch::Everything => {
                "PYTHONUSERBASE=$MMBT_GUARD/python \
                 NODE_OPTIONS=--require=$MMBT_GUARD/node.cjs${NODE_OPTIONS:+ $NODE_OPTIONS}"
            }
            Watch::EverythingWithoutKey => "MMBT_GUARD_EMPTY=1",
        };
        let inner = shell_word(&format!("{PRELUDE}{CONFIRM_LOADED}{functions}{EVALUATE}"));
        let variables =
            "LD_PRELOAD=$MMBT_GUARD/guard.so MMBT_GUARD_WATCH=$BASH MMBT_GUARD_LOADED=no";
        format!("{flag} {variables} exec bash -c {inner} bash")
    }

    fn take_in(&mut self, bytes: &[u8]) {
        for byte in bytes {
            if *byte != b'\n' {
                self.unfinished.push(*byte);
                continue;
            }
            let note = String::from_utf8_lossy(&std::mem::take(&mut self.unfinished))
                .trim_end()
                .to_owned();
            let is_listed = LISTS.iter().any(|kind| note.starts_with(kind));
            if self.notes.len() < MAX_NOTES || !is_listed {
                self.notes.insert(note);
            }
        }
    }

    /// Reads notes while `work` runs, so that no writer waits for room in the pipe.
    pub async fn listen<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        let mut buffer = [0; 4096];
        let outcome = loop {
            tokio::select! {
                outcome = &mut work => break outcome,
                length = self.reader.read(&mut buffer) => self.take_in(&buffer[..length?]),
            }
        };

        // Straight from the pipe, and no more than it holds: a background process may still write.
        for _ in 0..256 {
            let Ok(length) = nix::unistd::read(&self.reader, &mut buffer) else {
                break;
            };
            self.take_in(&buffer[..length]);
        }
        outcome
    }

    /// Why the key could not be kept from the model's programs, if it could not.
    pub fn obstacle(&self) -> Option<&'static str> {
        let needs_library = matches!(self.watch, Watch::Everything | Watch::EverythingWithoutKey);
        if needs_library && self.notes("loaded").is_empty() {
            return Some(
                "the sandbox's bash does not load the library that hides the key, so it may be \
                 static",
            );
        }
        if !self.notes("unconfined").is_empty() {
            return Some("hiding the key in this sandbox needs Linux 5.19 or later, with Landlock");
        }
        None
    }

    /// The programs that lost the key, the model's first, each with its first argument.
    pub fn keyless(&self) -> Vec<&str> {
        [self.notes("model"), self.notes("keyless")].concat()
    }

    /// What follows the first word of each note of one kind.
    pub fn notes(&self, kind: &str) -> Vec<&str> {
        let mut found = Vec::new();
        for note in &self.notes {
            let (first, rest) = note.split_once(' ').unwrap_or((note, ""));
            if first == kind {
                found.push(rest);
            }
        }
        found
    }
}
