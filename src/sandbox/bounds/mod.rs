//! Keeps a sandbox within its bounds on memory, processes and disk, so that it cannot harm its
//! neighbours.
//!
//! mmbt watches from outside, since no limit of the kernel's holds for every user: root is exempt
//! from the one on processes, the one on address space breaks a JVM, and few users may make a
//! cgroup.

mod defaults;
mod disk;
mod inspector;
mod processes;

use super::kind::Kind;
use super::output::{Ending, Output};
use super::spec::Spec;
use crate::base::{Error, Result, blocking};
use inspector::{Bound, Inspector, Overrun};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(10);

pub struct Watch {
    inspector: Arc<Mutex<Inspector>>,
    /// The thread that inspects ends when this is dropped. Most commands are over before they need
    /// one.
    poller: Option<mpsc::Sender<()>>,
    command_began: Instant,
    hit: BTreeMap<&'static str, u64>,
}

impl Watch {
    /// What `folders` hold by now does not count. Absent for the kinds of sandbox that mmbt does
    /// not bound.
    pub fn new(spec: &Spec, folders: [PathBuf; 2]) -> Option<Self> {
        if spec.kind == Kind::None || spec.environment.is_some() {
            return None;
        }
        let inspector = Arc::new(Mutex::new(Inspector::new(spec, folders)));
        Some(Self {
            inspector,
            poller: None,
            command_began: Instant::now(),
            hit: BTreeMap::new(),
        })
    }

    /// Says whether a bound has ended the shell, which must then not get the command.
    pub async fn before_command(&mut self) -> Result<bool> {
        self.command_began = Instant::now();
        if self.poller.is_none() {
            return Ok(self.inspector.lock().begin_command());
        }
        let inspector = self.inspector.clone();
        blocking(move || Ok(inspector.lock().begin_command())).await
    }

    /// `shell` is the process that mmbt started for the sandbox, and `is_new` says that it has had
    /// no command yet.
    pub async fn during<T>(
        &mut self,
        shell: u32,
        is_new: bool,
        command: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        if is_new {
            self.inspector.lock().attach(shell)?;
        }

        if self.poller.is_some() {
            return command.await;
        }

        let grace = self.inspector.lock().grace();
        let mut command = std::pin::pin!(command);
        if let Ok(output) = tokio::time::timeout(grace, &mut command).await {
            return output;
        }
        self.start_poller()?;
        command.await
    }

    /// Adds a line to `output` for each bound that was passed since the last command.
    pub async fn after_command(&mut self, output: &mut Output) -> Result<()> {
        let overruns = self.settle().await?;
        for overrun in &overruns {
            output.stderr.push(format!("{}\n", overrun.note).as_bytes());
        }

        // There may be room again by now, but the command failed through no fault of its own.
        let has_filled_it = overruns.iter().any(|overrun| overrun.bound == Bound::Disk);
        if inspector::was_disk_full_since(self.command_began)
            && !has_filled_it
            && may_have_lacked_room(output)
        {
            return Err(
                Error::failed("there was no space left on the disk while a command ran")
                    .hint("free some, and try again"),
            );
        }
        Ok(())
    }

    /// Once the sandbox's processes are gone.
    pub async fn finish(&mut self) {
        if self.poller.is_some() {
            let _ = self.settle().await;
            self.poller = None;
        }
    }

    /// Takes a last look, and keeps a poller only if something still runs.
    async fn settle(&mut self) -> Result<Vec<Overrun>> {
        let is_quiet = self.poller.is_none() && self.inspector.lock().is_quiet();
        if is_quiet {
            return Ok(Vec::new());
        }

        let inspector = self.inspector.clone();
        let (overruns, is_busy) = blocking(move || {
            let mut inspector = inspector.lock();
            inspector.inspect_at_end();
            Ok((inspector.take_overruns(), inspector.has_processes()))
        })
        .await?;

        if is_busy {
            self.start_poller()?;
        } else {
            self.poller = None;
        }
        for overrun in &overruns {
            self.hit.insert(overrun.bound.key(), overrun.value);
        }
        Ok(overruns)
    }

    /// The value of each bound that was passed, by its key in a pipeline.
    pub fn hit(&self) -> &BTreeMap<&'static str, u64> {
        &self.hit
    }

    fn start_poller(&mut self) -> Result<()> {
        if self.poller.is_some() {
            return Ok(());
        }

        let (sender, receiver) = mpsc::channel();
        let inspector = self.inspector.clone();
        std::thread::Builder::new()
            .name("bounds".to_owned())
            .spawn(move || {
                while receiver.recv_timeout(Duration::ZERO) == Err(RecvTimeoutError::Timeout) {
                    inspector.lock().inspect();
                    std::thread::sleep(TICK);
                }
            })?;
        self.poller = Some(sender);
        Ok(())
    }
}

fn may_have_lacked_room(output: &Output) -> bool {
    let says_so = [&output.stdout, &output.stderr]
        .iter()
        .any(|stream| stream.text().contains("No space left"));
    says_so || output.ending != Ending::Exited(0)
}
