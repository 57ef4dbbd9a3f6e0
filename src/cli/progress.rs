//! What a build says while it runs: a live line on a terminal, plain lines anywhere, and its status
//! file.

use super::watch::BuildStatus;
use crate::base::process::Identity;
use crate::base::{Error, console};
use crate::engine::outcome::{Observer, Outcome, Status};
use crate::engine::{Kind, Node, Value};
use crate::serve::client::CHUNKS_RECEIVED;
use crate::stages::{pin, preflight};
use crate::workloads::cells::{grade, run};
use crate::workloads::items::ask_node::{ITEMS_ASKED, ITEMS_WANTED};
use crate::workloads::items::batch::ASK;
use indicatif::{HumanDuration, ProgressBar};
use parking_lot::Mutex;
use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

const TICK: Duration = Duration::from_millis(500);
/// The live rate is over this many ticks.
const RATE_TICKS: usize = 20;
const MIN_PAUSE_BETWEEN_LINES: Duration = Duration::from_secs(30);
/// When a server is lost, thousands of cells fail in the same words.
const SHOWN_ALIKE: usize = 3;
/// They may read all of the weights.
const SLOW_STAGES: [&str; 2] = [pin::STAGE.name, preflight::STAGE.name];

/// A moment, and the chunks received by then.
type Mark = (Instant, u64);

fn now() -> Mark {
    (Instant::now(), CHUNKS_RECEIVED.load(Ordering::Relaxed))
}

#[derive(Default)]
struct Tally {
    status: BuildStatus,
    /// Where the status is posted, until the build has ended.
    path: Option<PathBuf>,
    /// When the first cell started.
    began: Option<Mark>,
    bar: Option<ProgressBar>,
    /// When a line last told of the items, and how many were asked by then.
    told: Option<(Instant, usize)>,
}

/// How many items this build has asked, and how many it has set out to.
fn items() -> (usize, usize) {
    (
        ITEMS_ASKED.load(Ordering::Relaxed),
        ITEMS_WANTED.load(Ordering::Relaxed),
    )
}

impl Tally {
    /// Where there is no bar, a slow data set gets a line for each tenth of its items.
    fn tell_of_items(&mut self) {
        let Some((began, _)) = self.began else { return };
        let (asked, wanted) = items();
        let (told_at, told) = self.told.unwrap_or((began, 0));
        let is_due = (asked - told) * 10 >= wanted && told_at.elapsed() > MIN_PAUSE_BETWEEN_LINES;
        if is_due && asked < wanted && !console::is_live() {
            self.told = Some((Instant::now(), asked));
            console::say(self.line(None));
        }
    }

    fn line(&self, since: Option<Mark>) -> String {
        let BuildStatus {
            cells,
            done,
            passes,
            ..
        } = self.status;
        let (asked, wanted) = items();
        let mut line = match (cells, wanted) {
            (_, 0) => format!("{done}/{cells} cells, {passes} passed"),
            (0, _) => format!("{asked}/{wanted} items"),
            _ => format!("{done}/{cells} cells, {passes} passed, {asked}/{wanted} items"),
        };
        // A cell takes far longer than an item, so the two give no joint pace.
        let (done, cells) = if cells == 0 {
            (asked, wanted)
        } else {
            (done, cells)
        };
        if let Some((then, chunks)) = since.or(self.began) {
            line += &format!(
                ", {:.0} tok/s",
                (now().1 - chunks) as f64 / then.elapsed().as_secs_f64().max(0.001)
            );
        }
        if let Some((began, _)) = self.began
            && (1..cells).contains(&done)
        {
            line += &format!(
                ", {} left",
                HumanDuration(began.elapsed().mul_f64((cells - done) as f64 / done as f64))
            );
        }
        match &self.status.pending[..] {
            [] => line,
            [only] => format!("{line}; {only}"),
            [first, others @ ..] => format!("{line}; {first} (and {} more)", others.len()),
        }
    }

    fn show(&mut self, since: Option<Mark>) {
        self.status.pending = crate::cluster::pending_jobs();
        self.status.progress = self.line(since);
        if let Some(path) = &self.path {
            self.status.post(path);
        }
        if let Some(bar) = &self.bar {
            let (asked, wanted) = items();
            bar.set_length((self.status.cells + wanted) as u64);
            bar.set_position((self.status.done + asked) as u64);
            bar.set_message(self.status.progress.clone());
        }
    }
}

#[derive(Default)]
pub struct Progress {
    tally: Arc<Mutex<Tally>>,
    /// How each cell that was measured in this build ended, until it is graded.
    ungraded: HashMap<String, Arc<str>>,
    errors: HashMap<String, usize>,
}

impl Progress {
    /// One that `status` can follow.
    pub fn posted_at(path: PathBuf, drain: CancellationToken) -> Self {
        let status = BuildStatus {
            process: Identity::of(std::process::id()),
            since: crate::base::now(),
            ..BuildStatus::default()
        };
        let tally = Arc::new(Mutex::new(Tally {
            status,
            path: Some(path),
            ..Tally::default()
        }));
        tally.lock().show(None);

        let watched = Arc::downgrade(&tally);
        tokio::spawn(async move {
            let mut recent = VecDeque::from([now()]);
            loop {
                tokio::time::sleep(TICK).await;
                let Some(tally) = watched.upgrade() else {
                    return;
                };
                let mut tally = tally.lock();
                tally.status.stopping = drain.is_cancelled();
                tally.show(recent.front().copied());
                tally.tell_of_items();
                recent.push_back(now());
                recent.drain(..recent.len().saturating_sub(RATE_TICKS));
            }
        });
        Self {
            tally,
            ..Self::default()
        }
    }

    pub fn finish(self, exit_status: u8) {
        let mut tally = self.tally.lock();
        tally.status.exit_status = Some(exit_status);
        tally.show(None);
        tally.path = None;
        if let Some(bar) = tally.bar.take() {
            bar.finish_and_clear();
        }
    }

    fn report_error(&mut self, node: &Node, error: &Error) {
        let alike = self.errors.entry(error.message.clone()).or_default();
        *alike += 1;
        if *alike <= SHOWN_ALIKE {
            console::error(&Error {
                message: format!("{}: {}", node.id, error.message),
                ..error.clone()
            });
        }
    }
}

impl Observer for Progress {
    fn found_stale(&mut self, node: &Node) {
        self.tally.lock().status.cells += usize::from(node.stage.name == run::STAGE.name);
    }

    fn started(&mut self, node: &Node) {
        let mut tally = self.tally.lock();
        tally.status.working_on.push(node.id.clone());
        if [run::STAGE.name, ASK.name].contains(&node.stage.name) {
            tally.began.get_or_insert_with(now);
            if tally.bar.is_none() && console::is_live() {
                tally.bar = Some(console::bar(0, "[{bar:24}] {wide_msg}"));
            }
        } else if node.stage.kind != Kind::Derive || SLOW_STAGES.contains(&node.stage.name) {
            console::say(&node.id);
        }
    }

    fn ended(&mut self, node: &Node, outcome: &Outcome, value: Option<&Value>) {
        if outcome.status == Status::Fresh {
            return;
        }
        if let Some(error) = &outcome.error {
            self.report_error(node, error);
        }

        let tag = value.and_then(|value| value.tag.clone());
        let mut tally = self.tally.lock();
        tally.status.working_on.retain(|id| *id != node.id);
        if node.stage.name == run::STAGE.name
            && matches!(outcome.status, Status::Built | Status::Failed)
        {
            tally.status.done += 1;
            if let Some(finish) = tag {
                let grade_node = node.id.replacen(":run/", ":grade/", 1);
                self.ungraded.insert(grade_node, finish);
            }
        } else if node.stage.name == grade::STAGE.name
            && let Some(finish) = self.ungraded.remove(&node.id)
            && let Some(verdict) = tag
        {
            tally.status.passes += usize::from(&*verdict == "pass");
            let standing = if console::is_live() {
                String::new()
            } else {
                format!("  [{}]", tally.line(None))
            };
            console::say(format_args!(
                "{} {verdict} ({finish}){standing}",
                node.id.replacen(":grade/", ":", 1)
            ));
        }
    }
}
