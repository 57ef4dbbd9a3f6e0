//! The process that a job runs on its node. It answers its submitter, and does not outlive it.

use super::line::{self, Down, Up};
use crate::base::{Result, privacy};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use serde_json::Value as Json;
use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// The first argument that makes this binary a job's worker.
pub const VERB: &str = "__node";

#[async_trait::async_trait]
pub trait Service: Send + Sync + 'static {
    /// Once `enough` fires, it is to return as soon as it can.
    async fn answer(self: Arc<Self>, request: Json, enough: CancellationToken) -> Result<Json>;

    /// Called once, after the last request has been abandoned.
    async fn close(&self);
}

/// Set once Slurm has signalled the job. A model may have felt that, so no answer counts from then
/// on.
static IS_DISTURBED: AtomicBool = AtomicBool::new(false);

/// On a thread of its own, so that a stalled `srun` cannot keep the worker from noticing its
/// silence.
fn send_to_submitter(mut output: File, unsent: &std::sync::mpsc::Receiver<Up>, chunks: &AtomicU64) {
    let mut last_pulse = std::time::Instant::now();
    loop {
        let message = match last_pulse.elapsed() {
            waited if waited < line::PULSE => unsent.recv_timeout(line::PULSE - waited).ok(),
            _ => None,
        };
        let message = message.unwrap_or_else(|| {
            std::thread::sleep(line::PULSE.saturating_sub(last_pulse.elapsed()));
            last_pulse = std::time::Instant::now();
            Up::Pulse(chunks.load(Ordering::Relaxed))
        });
        if IS_DISTURBED.load(Ordering::SeqCst) || output.write_all(&line::encode(&message)).is_err()
        {
            return;
        }
    }
}

/// Slurm sends SIGCONT before it ends a job, and when it resumes one whose clocks ran on meanwhile.
fn disturbance() -> Result<impl Future<Output = ()>> {
    let mut resumed = signal(SignalKind::from_raw(libc::SIGCONT))?;
    let mut ended = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = resumed.recv() => {}
            _ = ended.recv() => {}
        }
        IS_DISTURBED.store(true, Ordering::SeqCst);
    })
}

/// Moves stdin and stdout to where no child inherits them.
fn take_stdio() -> Result<(pipe::Receiver, File)> {
    let input = std::io::stdin().as_fd().try_clone_to_owned()?;
    let output = std::io::stdout().as_fd().try_clone_to_owned()?;
    nix::unistd::dup2_stdin(File::open("/dev/null")?)?;
    nix::unistd::dup2_stdout(std::io::stderr())?;
    fcntl(&input, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok((
        pipe::Receiver::from_owned_fd_unchecked(input)?,
        output.into(),
    ))
}

fn cancel_own_job() {
    let mut command = std::process::Command::new("scancel");
    super::queue::clean(&mut command);
    let _ = command.args(std::env::var_os("SLURM_JOB_ID")).status();
}

pub fn node_name() -> String {
    std::env::var("SLURMD_NODENAME").unwrap_or_else(|_| privacy::host_name())
}

/// Returns the exit status. `chunks` counts the output that this process has received from its
/// server.
pub async fn serve(
    service: Arc<impl Service>,
    patience: Duration,
    chunks: &'static AtomicU64,
) -> Result<u8> {
    let mut disturbed = std::pin::pin!(disturbance()?);
    let (input, output) = take_stdio()?;
    let (outbox, unsent) = std::sync::mpsc::channel();
    let job = std::env::var("SLURM_JOB_ID").unwrap_or_default();
    let version = env!("CARGO_PKG_VERSION").to_owned();
    let _ = outbox.send(Up::Hello {
        version,
        job,
        node: node_name(),
        host: privacy::host_name(),
    });
    std::thread::Builder::new().spawn(move || send_to_submitter(output, &unsent, chunks))?;

    let (heard, mut inbox) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        let mut stdin = tokio::io::BufReader::new(input);
        while let Ok(Some(message)) =
            tokio::time::timeout(patience, line::next::<Down>(&mut stdin)).await
        {
            let _ = heard.send(message);
        }
    });

    let mut working = JoinSet::new();
    let mut cancellations = HashMap::new();
    let (status, is_orphaned) = loop {
        tokio::select! {
            biased;
            () = &mut disturbed => break (1, false),
            Some(done) = working.join_next() => {
                let Ok((id, answer)) = done else { break (1, false) };
                cancellations.remove(&id);
                let _ = outbox.send(Up::Answer(id, answer));
            }
            message = inbox.recv() => match message {
                Some(Down::Pulse) => {}
                Some(Down::Ask(id, request)) => {
                    let enough: &CancellationToken = cancellations.entry(id).or_default();
                    let answer = service.clone().answer(request, enough.clone());
                    working.spawn(async move { (id, answer.await) });
                }
                Some(Down::Enough(id)) => {
                    if let Some(enough) = cancellations.get(&id) {
                        enough.cancel();
                    }
                }
                Some(Down::Goodbye) => break (0, false),
                None => break (1, true),
            },
        }
    };
    working.shutdown().await;
    service.close().await;
    // With its `srun` gone, the job would hold its GPUs until its time is up.
    if is_orphaned {
        cancel_own_job();
    }
    Ok(status)
}
