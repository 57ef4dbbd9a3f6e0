//! Notices a model that goes round in circles.

use super::tools::Action;
use crate::base::{Result, blocking};
use crate::engine::Digest;
use crate::engine::stat_cache::StatCache;
use crate::engine::tree::Tree;
use crate::sandbox::Sandbox;
use crate::sandbox::environment::Environment;
use crate::serve::reply::Call;
use std::path::PathBuf;
use std::sync::Arc;

/// Larger files count by their size alone.
const MAX_HASHED_BYTES: u64 = 8 << 20;
const COMPARED_CHARS: usize = 300;

pub struct Progress {
    workspace: PathBuf,
    /// All of it is the workspace, where there is one.
    environment: Option<Arc<Environment>>,
    stats: Arc<StatCache>,
    last_call: String,
    /// The workspace before the call in hand, known only if that call is like the last.
    before_call: Option<Digest>,
    /// Every call's arguments, and every masked answer.
    seen: std::collections::HashSet<Digest>,
    repeats: u64,
    after_last_turn: Option<Digest>,
    idle_turns: u64,
}

/// With each run of digits as one `0`.
fn masked(text: &str) -> impl Iterator<Item = char> {
    let mut in_number = false;
    text.chars().filter_map(move |c| {
        let was_in_number = std::mem::replace(&mut in_number, c.is_ascii_digit());
        if !in_number {
            Some(c)
        } else if was_in_number {
            None
        } else {
            Some('0')
        }
    })
}

impl Progress {
    pub fn new(sandbox: &Sandbox) -> Self {
        Self {
            workspace: sandbox.workspace().to_owned(),
            environment: sandbox.environment().cloned(),
            stats: Arc::default(),
            last_call: String::new(),
            before_call: None,
            seen: Default::default(),
            repeats: 0,
            after_last_turn: None,
            idle_turns: 0,
        }
    }

    async fn glance(&self) -> Result<Digest> {
        if let Some(environment) = &self.environment {
            return Ok(environment.glance().await);
        }
        let workspace = self.workspace.clone();
        let stats = self.stats.clone();
        blocking(move || Ok(Tree::glance(&workspace, &stats, MAX_HASHED_BYTES).digest())).await
    }

    pub async fn before(&mut self, call: &Call) -> Result<()> {
        let likeness = format!(
            "{} {}",
            call.name,
            masked(&call.arguments)
                .take(COMPARED_CHARS)
                .collect::<String>()
        );
        self.before_call = if likeness == self.last_call {
            Some(self.glance().await?)
        } else {
            None
        };
        self.last_call = likeness;
        Ok(())
    }

    /// How many like calls in a row have now got nowhere. Reading numbered files gets somewhere:
    /// each call is another one, and its answer says something new.
    pub async fn repeats(&mut self, call: &Call, answer: &str) -> Result<u64> {
        // A command's digits may be a clock or a counter. A file's are its content, but an error
        // names its path.
        let news = match Action::of(call) {
            Ok(Action::Read(path)) => answer.replace(&path, ""),
            _ => masked(answer).collect(),
        };
        let is_new_call = self.seen.insert(Digest::of(&call.arguments));
        let is_new_answer = self.seen.insert(Digest::of(&news));

        let is_repeat = self.before_call.is_some()
            && !(is_new_call && is_new_answer)
            && self.before_call == Some(self.glance().await?);
        self.repeats = if is_repeat { self.repeats + 1 } else { 1 };
        Ok(self.repeats)
    }

    /// How many turns in a row have now changed nothing. The first call only sets the start.
    pub async fn idle_turns(&mut self) -> Result<u64> {
        let now = Some(self.glance().await?);
        if self.after_last_turn == now {
            self.idle_turns += 1;
        } else {
            self.idle_turns = 0;
        }
        self.after_last_turn = now;
        Ok(self.idle_turns)
    }
}
