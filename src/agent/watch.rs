//! Notices a model that goes round in circles, and a server that forgets the conversation's start.

use crate::base::{Result, blocking};
use crate::engine::Digest;
use crate::engine::stat_cache::StatCache;
use crate::engine::tree::Tree;
use crate::serve::reply::Call;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Larger files count by their size alone.
const MAX_HASHED_BYTES: u64 = 8 << 20;
const COMPARED_CHARS: usize = 300;

pub struct Progress {
    workspace: PathBuf,
    stats: Arc<StatCache>,
    last_call: String,
    /// The workspace before the call in hand, known only if that call is like the last.
    before_call: Option<Digest>,
    repeats: u64,
    after_last_turn: Option<Digest>,
    idle_turns: u64,
}

impl Progress {
    pub fn new(workspace: &Path) -> Self {
        let (workspace, stats) = (workspace.to_owned(), Arc::default());
        Self {
            workspace,
            stats,
            last_call: String::new(),
            before_call: None,
            repeats: 0,
            after_last_turn: None,
            idle_turns: 0,
        }
    }

    async fn glance(&self) -> Result<Digest> {
        let (workspace, stats) = (self.workspace.clone(), self.stats.clone());
        blocking(move || Ok(Tree::glance(&workspace, &stats, MAX_HASHED_BYTES).digest())).await
    }

    pub async fn before(&mut self, call: &Call) -> Result<()> {
        let mut masked: Vec<_> =
            call.arguments.chars().take(4 * COMPARED_CHARS).map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
        masked.dedup_by(|a, b| *a == '0' && *b == '0');
        let likeness = call.name.chars().chain(masked.into_iter().take(COMPARED_CHARS)).collect::<String>();
        self.before_call = if likeness == self.last_call { Some(self.glance().await?) } else { None };
        self.last_call = likeness;
        Ok(())
    }

    /// How many like calls in a row have now got nowhere.
    pub async fn repeats(&mut self) -> Result<u64> {
        let is_repeat = self.before_call.is_some() && self.before_call == Some(self.glance().await?);
        self.repeats = if is_repeat { self.repeats + 1 } else { 1 };
        Ok(self.repeats)
    }

    /// How many turns in a row have now changed nothing. The first call only sets the start.
    pub async fn idle_turns(&mut self) -> Result<u64> {
        let now = Some(self.glance().await?);
        self.idle_turns =
            if std::mem::replace(&mut self.after_last_turn, now) == now { self.idle_turns + 1 } else { 0 };
        Ok(self.idle_turns)
    }
}

/// History only grows, so the server's count of it must grow too.
#[derive(Default)]
pub struct Memory {
    prompt_tokens: u64,
    new_words: u64,
}

impl Memory {
    /// No context is smaller, so a count below this has not been capped.
    const SMALLEST_CONTEXT: u64 = 1000;

    pub fn sent(&mut self, text: &str) {
        self.new_words += text.split_whitespace().count() as u64;
    }

    /// Says how the server's count shows that it dropped messages, if it does.
    pub fn loss(&mut self, prompt_tokens: Option<u64>) -> Option<String> {
        let now = prompt_tokens.filter(|tokens| *tokens > 0)?;
        let (before, words) = (std::mem::replace(&mut self.prompt_tokens, now), std::mem::take(&mut self.new_words));
        // A word is at least one token in common tokenisers. Half of that leaves a wide margin.
        let is_short = now < before || (now >= Self::SMALLEST_CONTEXT && now - before < (words / 2).max(1));
        is_short.then(|| {
            format!("the server dropped part of the conversation without saying so: its prompt went from {before} to {now} tokens when {words} words were added")
        })
    }
}
