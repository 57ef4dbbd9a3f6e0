//! A small process that sits between mmbt and a program, so that the program cannot outlive mmbt.
//!
//! The kernel can signal a child when its parent dies, but not the child's own children, and
//! servers are often started through a shell. The keeper adopts every orphan below it and ends them
//! all when mmbt dies, when it is told to, or when the program exits.

use super::process::{descendants, in_own_session, signal, this_program};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

/// The first argument that makes this binary a keeper.
pub const VERB: &str = "__keep";

const POLL: Duration = Duration::from_millis(50);

/// How long a program may take to leave by itself once nobody waits for it.
const ORPHAN_GRACE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct KeeperOptions {
    /// How long the program gets to leave by itself.
    pub grace: Duration,
    /// A file on which to hold a shared lock until everything is gone.
    pub presence: Option<PathBuf>,
    /// A shell command that asks the program to leave, in place of SIGTERM.
    pub dismissal: Option<String>,
    /// A shell command for what is no process of the tree, such as a container.
    pub cleanup: Option<String>,
}

/// A command that runs `program` under a keeper. SIGTERM to the child ends the whole tree.
pub fn command(program: impl AsRef<OsStr>, options: &KeeperOptions) -> Command {
    let mut command = this_program();
    command
        .arg(VERB)
        .arg(std::process::id().to_string())
        .arg(options.grace.as_millis().to_string());
    command
        .arg(options.presence.clone().unwrap_or_default())
        .args(
            [&options.dismissal, &options.cleanup]
                .map(|command| command.clone().unwrap_or_default()),
        )
        .arg(program);
    in_own_session(&mut command);
    command
}

/// Tells a keeper to end its tree, and waits until it has.
pub async fn end(keeper: &mut tokio::process::Child) {
    if let Some(pid) = keeper.id() {
        signal(pid, Signal::SIGTERM);
    }
    let _ = keeper.wait().await;
}

/// The keeper's `main`. Its exit status is the program's.
pub fn main(arguments: &[OsString]) -> u8 {
    let number = |text: &OsString| text.to_str().and_then(|text| text.parse::<u64>().ok());
    let [
        parent,
        grace,
        presence,
        dismissal,
        cleanup,
        program,
        arguments @ ..,
    ] = arguments
    else {
        return 2;
    };
    let (Some(parent), Some(grace)) = (number(parent), number(grace)) else {
        return 2;
    };
    let orphaned = || u64::from(std::os::unix::process::parent_id()) != parent;

    let signals = SigSet::from_iter([
        Signal::SIGTERM,
        Signal::SIGINT,
        Signal::SIGHUP,
        Signal::SIGCHLD,
    ]);
    let _ = signals.thread_block();
    let _ = prctl::set_child_subreaper(true);
    let _ = prctl::set_name(c"keeper");
    let _presence =
        std::fs::File::open(PathBuf::from(presence)).inspect(|file| drop(file.lock_shared()));
    if orphaned() {
        return 1;
    }

    let child = match spawn(program, arguments, signals) {
        Ok(child) => child.id(),
        Err(error) => {
            super::console::say(format_args!("cannot start {}: {error}", program.display()));
            return 127;
        }
    };

    let mut status = None;
    while status.is_none() && !orphaned() && !is_told_to_end(&signals) {
        reap(child, &mut status);
    }

    let is_dismissed = status.is_none() && run_if_given(dismissal);
    let mut grace = Duration::from_millis(grace);
    if orphaned() && !is_dismissed {
        grace = grace.min(ORPHAN_GRACE);
    }
    end_tree(grace, is_dismissed);
    run_if_given(cleanup);
    status.unwrap_or(143)
}

/// Starts the program in a group of its own, and unblocks the keeper's signals in it.
fn spawn(program: &OsStr, arguments: &[OsString], blocked: SigSet) -> std::io::Result<Child> {
    let mut command = Command::new(program);
    let prepare = move || {
        blocked.thread_unblock()?;
        Ok(prctl::set_pdeathsig(Signal::SIGKILL)?)
    };
    // SAFETY: both calls are single system calls that allocate nothing.
    unsafe { command.args(arguments).process_group(0).pre_exec(prepare) };
    command.spawn()
}

/// Says whether a shell ran the command, whatever its exit status.
fn run_if_given(command: &OsStr) -> bool {
    !command.is_empty()
        && Command::new("/bin/sh")
            .arg("-c")
            .arg(command)
            .status()
            .is_ok()
}

fn is_told_to_end(signals: &SigSet) -> bool {
    let timeout = libc::timespec {
        tv_sec: 0,
        tv_nsec: POLL.subsec_nanos().into(),
    };
    // SAFETY: the set and the timeout outlive the call, and no signal information is asked for.
    let received = unsafe { libc::sigtimedwait(signals.as_ref(), std::ptr::null_mut(), &timeout) };
    received > 0 && received != libc::SIGCHLD
}

/// Collects the children that have ended, and says whether any are left.
fn reap(program: u32, status: &mut Option<u8>) -> bool {
    loop {
        let (pid, code) = match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::Exited(pid, code)) => (pid, code),
            Ok(WaitStatus::Signaled(pid, signal, _)) => (pid, 128 + signal as i32),
            Ok(_) => return true,
            Err(_) => return false,
        };
        if pid.as_raw() as u32 == program {
            *status = Some(code as u8);
        }
    }
}

fn signal_all(sent: Signal) {
    for pid in descendants(std::process::id()) {
        signal(pid, sent);
    }
}

fn end_tree(grace: Duration, is_dismissed: bool) {
    let deadline = Instant::now() + grace;
    if !grace.is_zero() && !is_dismissed {
        signal_all(Signal::SIGTERM);
    }
    while reap(0, &mut None) {
        if Instant::now() >= deadline {
            signal_all(Signal::SIGKILL);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}
