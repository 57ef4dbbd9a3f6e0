//! What `build` does only on a terminal.

use super::kit::*;
use crate::support::{Lab, Ran};
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;

/// Builds with stdin and stderr on a terminal, at which `typed` has been typed.
fn build_on_terminal(lab: &Lab, flags: &[&str], typed: &str) -> Ran {
    let open = |path: &str| {
        File::options()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NOCTTY)
            .open(path)
            .unwrap()
    };
    let mut keyboard = open("/dev/ptmx");
    let (descriptor, mut number) = (
        std::os::fd::AsRawFd::as_raw_fd(&keyboard),
        0 as libc::c_uint,
    );
    // SAFETY: the descriptor is open, and `TIOCGPTN` writes one unsigned integer.
    assert!(unsafe {
        libc::unlockpt(descriptor) == 0 && libc::ioctl(descriptor, libc::TIOCGPTN, &mut number) == 0
    });
    let terminal = open(&format!("/dev/pts/{number}"));
    keyboard.write_all(typed.as_bytes()).unwrap();
    let child = {
        let mut command = lab.command(&[&["build"], flags].concat());
        command
            .env("TERM", "xterm")
            .stdin(terminal.try_clone().unwrap())
            .stderr(terminal)
            .spawn()
            .unwrap()
    };
    // Reading ends in an error once the other side is closed.
    let mut screen = Vec::new();
    let _ = keyboard.read_to_end(&mut screen);
    Ran {
        stderr: String::from_utf8_lossy(&screen).into_owned(),
        ..Ran::wait(child)
    }
}

#[test]
fn a_terminal_gets_live_progress_and_is_asked_before_measured_cells_are_superseded() {
    let lab = Lab::new();
    let first = build_on_terminal(&lab, &[], "n\n")
        .exits(0)
        .complains("tok/s")
        .complains("\u{1b}[");
    assert!(!first.stderr.contains("supersedes"));

    lab.edit(PROMPT, "blue", "red");
    build_on_terminal(&lab, &[], "\n")
        .exits(1)
        .complains("supersedes 2 measured cells")
        .complains("prompt.md");
    assert_eq!(lab.cohort()["raw"], 2);
    build_on_terminal(&lab, &[], "y\n").exits(0);
    assert_eq!(lab.cohort()["raw"], 0);

    lab.edit(PROMPT, "red", "navy blue");
    build_on_terminal(&lab, &["--yes"], "n\n").exits(0);
    assert_eq!(lab.cohort()["raw"], 2);
}
