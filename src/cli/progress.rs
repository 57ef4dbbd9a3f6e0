//! What a build says while it runs: a live line on a terminal, and plain lines anywhere.

use crate::base::{Error, console};
use crate::engine::outcome::{Observer, Outcome, Status};
use crate::engine::{Kind, Node, Value};
use crate::serve::client::CHUNKS_RECEIVED;
use crate::stages::{grade, pin, preflight, run};
use indicatif::{HumanDuration, ProgressBar};
use parking_lot::Mutex;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(500);
/// The live rate is over this many ticks.
const RATE_TICKS: usize = 20;
/// When a server is lost, thousands of cells fail in the same words.
const SHOWN_ALIKE: usize = 3;
/// They may read all of the weights.
const SLOW_STAGES: [&str; 2] = [pin::STAGE.name, preflight::STAGE.name];

#[derive(Default)]
struct Tally {
    cells: usize,
    done: usize,
    passes: usize,
    /// When the first cell started, and the chunks received by then.
    began: Option<(Instant, u64)>,
}

impl Tally {
    fn line(&self, since: Option<(Instant, u64)>) -> String {
        let mut line = format!("{}/{} cells, {} passed", self.done, self.cells, self.passes);
        if let Some((then, chunks)) = since.or(self.began) {
            let rate =
                (CHUNKS_RECEIVED.load(Ordering::Relaxed) - chunks) as f64 / then.elapsed().as_secs_f64().max(0.001);
            line += &format!(", {rate:.0} tok/s");
        }
        if let Some((began, _)) = self.began.filter(|_| (1..self.cells).contains(&self.done)) {
            line += &format!(
                ", {} left",
                HumanDuration(began.elapsed().mul_f64((self.cells - self.done) as f64 / self.done as f64))
            );
        }
        line
    }
}

#[derive(Default)]
pub struct Progress {
    tally: Arc<Mutex<Tally>>,
    live: Option<(ProgressBar, tokio::task::JoinHandle<()>)>,
    /// How each cell that was measured in this build ended, until it is graded.
    ungraded: HashMap<String, Arc<str>>,
    errors: HashMap<String, usize>,
}

fn now() -> (Instant, u64) {
    (Instant::now(), CHUNKS_RECEIVED.load(Ordering::Relaxed))
}

impl Progress {
    fn go_live(&mut self) {
        let bar = console::bar(0, "[{bar:24}] {wide_msg}");
        let (shown, tally) = (bar.clone(), self.tally.clone());
        let ticker = tokio::spawn(async move {
            let mut recent = VecDeque::new();
            loop {
                recent.push_back(now());
                recent.drain(..recent.len().saturating_sub(RATE_TICKS));
                let (cells, done, line) = {
                    let tally = tally.lock();
                    (tally.cells, tally.done, tally.line(recent.front().copied()))
                };
                shown.set_length(cells as u64);
                shown.set_position(done as u64);
                shown.set_message(line);
                tokio::time::sleep(TICK).await;
            }
        });
        self.live = Some((bar, ticker));
    }

    fn report_error(&mut self, node: &Node, error: &Error) {
        let alike = self.errors.entry(error.message.clone()).or_default();
        *alike += 1;
        if *alike <= SHOWN_ALIKE {
            console::error(&Error { message: format!("{}: {}", node.id, error.message), ..error.clone() });
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((bar, ticker)) = &self.live {
            ticker.abort();
            bar.finish_and_clear();
        }
    }
}

impl Observer for Progress {
    fn found_stale(&mut self, node: &Node) {
        self.tally.lock().cells += usize::from(node.stage.name == run::STAGE.name);
    }

    fn started(&mut self, node: &Node) {
        if node.stage.name == run::STAGE.name {
            self.tally.lock().began.get_or_insert_with(now);
            if self.live.is_none() && console::is_live() {
                self.go_live();
            }
        } else if node.stage.kind != Kind::Derive || SLOW_STAGES.contains(&node.stage.name) {
            console::say(&node.id);
        }
    }

    fn ended(&mut self, node: &Node, outcome: &Outcome, value: Option<&Value>) {
        if let Some(error) = &outcome.error {
            self.report_error(node, error);
        }
        let tag = value.and_then(|value| value.tag.clone());
        if node.stage.name == run::STAGE.name && matches!(outcome.status, Status::Built | Status::Failed) {
            self.tally.lock().done += 1;
            self.ungraded.extend(tag.map(|finish| (node.id.replacen(":run/", ":grade/", 1), finish)));
        } else if node.stage.name == grade::STAGE.name
            && let Some((finish, verdict)) = self.ungraded.remove(&node.id).zip(tag)
        {
            let mut tally = self.tally.lock();
            tally.passes += usize::from(&*verdict == "pass");
            let standing = if console::is_live() { String::new() } else { format!("  [{}]", tally.line(None)) };
            drop(tally);
            console::say(format_args!("{} {verdict} ({finish}){standing}", node.id.replacen(":grade/", ":", 1)));
        }
    }
}
