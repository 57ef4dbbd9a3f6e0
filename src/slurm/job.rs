//! One job as its submitter sees it. It is a lease: a keeper cancels it however mmbt ends.

use super::line::{self, Down, Up};
use super::queue;
use super::settings::Settings;
use super::worker::VERB;
use crate::base::keeper::{self, KeeperOptions};
use crate::base::log::Log;
use crate::base::{Error, Result, console, privacy};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

/// How long `srun` may take to leave once its job is cancelled.
const GRACE: Duration = Duration::from_secs(5);
/// How long a worker may take to stop its server.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(30);
/// The controller is shared by a whole cluster, so a long wait asks it ever less often.
const POLLS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];
/// In the log of a node that cannot run this binary.
const CANNOT_EXECUTE: &str = "execve():";
const WITHDRAWN: &str = "was cancelled while it was pending";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// Slurm's id of the job.
    pub id: String,
    pub node: String,
}

struct End {
    why: String,
    /// Another job like it may fare better.
    is_eviction: bool,
}

pub struct Job {
    name: String,
    /// What it is for, in messages.
    label: String,
    log: Log,
    outbox: mpsc::UnboundedSender<Down>,
    awaited: Mutex<HashMap<u64, oneshot::Sender<Result<Json>>>>,
    next_id: AtomicU64,
    place: OnceLock<Place>,
    end: OnceLock<End>,
    started: CancellationToken,
    dismissed: CancellationToken,
    ended: CancellationToken,
    /// Nothing of it is left here, and its log is complete.
    gone: CancellationToken,
}

/// Tells the worker when nobody waits for an answer any more.
struct Question<'a> {
    job: &'a Job,
    id: u64,
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        if self.job.awaited.lock().remove(&self.id).is_some() {
            let _ = self.job.outbox.send(Down::Enough(self.id));
        }
    }
}

fn with_state(what: String, standing: Option<queue::Standing>) -> String {
    match standing {
        Some(standing) if !["RUNNING", "COMPLETING"].contains(&standing.state.as_str()) => {
            format!("{what} ({})", standing.state)
        }
        _ => what,
    }
}

fn this_binary() -> Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(path
        .to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
        .map(PathBuf::from)
        .unwrap_or(path))
}

async fn send_to_worker(mut stdin: ChildStdin, mut outbox: mpsc::UnboundedReceiver<Down>) {
    // Nothing reads these while the job waits, so they start with the first request.
    let mut next = outbox.recv().await;
    while let Some(message) = next {
        if stdin.write_all(&line::encode(&message)).await.is_err() {
            return;
        }
        next = timeout(line::PULSE, outbox.recv())
            .await
            .unwrap_or(Some(Down::Pulse));
    }
}

impl Job {
    /// `log` gets what `srun` and the worker print. `chunks` is raised by the output that the node
    /// receives.
    pub fn submit(
        settings: &Settings,
        label: String,
        folder: &Path,
        log: &Path,
        chunks: &'static AtomicU64,
    ) -> Result<Arc<Self>> {
        let plain = label.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let name = format!("mmbt-{plain}-{:08x}", fastrand::u32(..));
        let cancel = Some(queue::cancellation(&name));
        let options = KeeperOptions {
            grace: GRACE,
            dismissal: cancel.clone(),
            cleanup: cancel,
            ..KeeperOptions::default()
        };
        let mut command = keeper::command("srun", &options);
        let (log, stderr) = Log::open(Some(log))?;
        queue::clean(&mut command);
        command
            .args(settings.flags(&name))
            .arg(this_binary()?)
            .arg(VERB)
            .arg(settings.patience().as_secs().to_string())
            .current_dir(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr);
        let mut keeper = tokio::process::Command::from(command).spawn()?;
        let pipes = keeper.stdin.take().zip(keeper.stdout.take());
        let (stdin, stdout) = pipes.ok_or_else(|| Error::failed("srun has no pipes"))?;

        let (outbox, unsent) = mpsc::unbounded_channel();
        let job = Arc::new(Self {
            name,
            label,
            log,
            outbox,
            awaited: Mutex::default(),
            next_id: AtomicU64::new(0),
            place: OnceLock::new(),
            end: OnceLock::new(),
            started: CancellationToken::new(),
            dismissed: CancellationToken::new(),
            ended: CancellationToken::new(),
            gone: CancellationToken::new(),
        });
        tokio::spawn(send_to_worker(stdin, unsent));
        tokio::spawn(job.clone().follow(
            keeper,
            BufReader::new(stdout),
            settings.patience(),
            chunks,
        ));
        Ok(job)
    }

    async fn show_why_it_waits(&self) -> std::convert::Infallible {
        let mut pause = POLLS[0];
        loop {
            tokio::time::sleep(pause).await;
            pause = pause.mul_f64(1.5).min(POLLS[1]);
            let Some(standing) = queue::standing(&self.name).await else {
                continue;
            };
            if standing.state != "PENDING" {
                continue;
            }

            let why = format!("job {} is pending: {}", standing.id, standing.reason);
            let is_news = queue::set_pending(&self.name, Some(&why));
            if is_news && standing.is_hopeless() {
                console::warn(format_args!(
                    "{}: {why}; it cannot start under the cluster's limits, \
                     so `mmbt stop` and change `serve.slurm`",
                    self.label
                ));
            } else if is_news {
                console::say(format_args!("{}: {why}", self.label));
            }
        }
    }

    /// Passes answers on for as long as the worker speaks. Returns what is wrong with it, if Slurm
    /// cannot tell.
    async fn listen(
        &self,
        stdout: &mut BufReader<ChildStdout>,
        patience: Duration,
        chunks: &AtomicU64,
    ) -> Option<End> {
        let first = tokio::select! {
            first = line::next(stdout) => first?,
            never = self.show_why_it_waits() => match never {},
            () = self.dismissed.cancelled() => return None,
        };
        let Up::Hello {
            version,
            job,
            node,
            host,
        } = first
        else {
            return None;
        };
        privacy::register_host(&host);
        queue::set_pending(&self.name, None);
        if version != env!("CARGO_PKG_VERSION") {
            let why = format!("found mmbt {version} on {node}, and not this version");
            return Some(End {
                why,
                is_eviction: false,
            });
        }
        console::say(format_args!("{}: job {job} runs on {node}", self.label));
        let _ = self.place.set(Place { id: job, node });
        self.started.cancel();
        self.pass_answers_on(stdout, patience, chunks).await
    }

    async fn pass_answers_on(
        &self,
        stdout: &mut BufReader<ChildStdout>,
        patience: Duration,
        chunks: &AtomicU64,
    ) -> Option<End> {
        let mut counted = 0;
        loop {
            let Ok(message) = timeout(patience, line::next(stdout)).await else {
                let why = with_state(
                    format!("was silent for {} s", patience.as_secs()),
                    queue::standing(&self.name).await,
                );
                return Some(End {
                    why,
                    is_eviction: true,
                });
            };
            match message? {
                Up::Pulse(total) => {
                    chunks.fetch_add(total.saturating_sub(counted), Ordering::Relaxed);
                    counted = total;
                }
                Up::Answer(id, answer) => {
                    if let Some(asker) = self.awaited.lock().remove(&id) {
                        let _ = asker.send(answer);
                    }
                }
                Up::Hello { .. } => return None,
            }
        }
    }

    async fn end_by_slurm(&self) -> End {
        let standing = queue::standing(&self.name).await;
        // Slurm hands out a dead node until it has noticed.
        let has_had_a_node = standing.as_ref().is_some_and(|job| job.has_had_a_node);
        let is_cancelled = standing
            .as_ref()
            .is_some_and(|job| job.state == "CANCELLED");
        let has_started = self.place.get().is_some();
        let is_eviction =
            has_started || (has_had_a_node && !self.log.tail().contains(CANNOT_EXECUTE));

        let why = if has_started {
            with_state("ended".to_owned(), standing)
        } else if is_cancelled && !has_had_a_node {
            WITHDRAWN.to_owned()
        } else {
            with_state("did not start".to_owned(), standing)
        };
        End { why, is_eviction }
    }

    async fn follow(
        self: Arc<Self>,
        mut keeper: Child,
        mut stdout: BufReader<ChildStdout>,
        patience: Duration,
        chunks: &'static AtomicU64,
    ) {
        let overdue = async {
            self.dismissed.cancelled().await;
            tokio::time::sleep(SHUTDOWN_LIMIT).await;
        };
        let found = tokio::select! {
            found = self.listen(&mut stdout, patience, chunks) => found,
            () = overdue => None,
        };
        let end = match found {
            _ if self.dismissed.is_cancelled() => End {
                why: "was given back".to_owned(),
                is_eviction: false,
            },
            Some(end) => end,
            None => self.end_by_slurm().await,
        };
        queue::set_pending(&self.name, None);
        let _ = self.end.set(end);
        self.ended.cancel();
        keeper::end(&mut keeper).await;
        self.log.finish().await;
        self.gone.cancel();
    }

    fn why_ended(&self) -> Error {
        let job = match self.place.get() {
            Some(place) => format!("job {} on {}", place.id, place.node),
            None => "the job".to_owned(),
        };
        Error::failed(format!(
            "{job} {}",
            self.end.get().map_or("ended", |end| &end.why)
        ))
    }

    /// Waits for as long as the job is in the queue.
    pub async fn place(&self) -> Result<&Place> {
        tokio::select! {
            () = self.started.cancelled() => {}
            () = self.gone.cancelled() => {}
        }
        self.place.get().ok_or_else(|| {
            if self.end.get().is_some_and(|end| end.why == WITHDRAWN) {
                return self.why_ended().hint("build again to submit another");
            }
            Error::failed(format!("{}{}", self.why_ended(), self.log.tail())).hint(
                "check `serve.slurm`, \
                 and that the nodes see mmbt and the project at the same paths",
            )
        })
    }

    /// Once `enough` fires, the worker is to cut its work short and answer.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        request: &impl Serialize,
        enough: &CancellationToken,
    ) -> Result<T> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, mut answer) = oneshot::channel();
        self.awaited.lock().insert(id, sender);
        let _question = Question { job: self, id };
        let _ = self
            .outbox
            .send(Down::Ask(id, serde_json::to_value(request)?));
        let answered = async {
            if let Some(answer) = enough.run_until_cancelled(&mut answer).await {
                return answer;
            }
            let _ = self.outbox.send(Down::Enough(id));
            timeout(GRACE, answer)
                .await
                .unwrap_or(Ok(Err(Error::interrupted())))
        };
        tokio::select! {
            biased;
            Ok(answer) = answered => Ok(serde_json::from_value(answer?)?),
            () = self.ended.cancelled() => Err(self.why_ended()),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    /// It was preempted, timed out, lost its node or was otherwise taken away.
    pub fn eviction(&self) -> Option<Error> {
        if !self.end.get()?.is_eviction {
            return None;
        }
        Some(self.why_ended())
    }

    pub fn log_tail(&self) -> String {
        self.log.tail()
    }

    /// Returns once the job is over or cancelled.
    pub async fn give_back(&self) {
        self.dismissed.cancel();
        let _ = self.outbox.send(Down::Goodbye);

        self.gone.cancelled().await;
    }
}
