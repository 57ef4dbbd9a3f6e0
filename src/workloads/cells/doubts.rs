//! Results that an earlier mmbt stored, and that show signs of a fault that it had. They stay
//! results: only their author can have them measured again.

use super::run::Planned;
use crate::agent::limits::Limit;
use crate::agent::transcript::{self, Entry};
use crate::agent::{Facts, Finish, tools};
use crate::base::{Result, secrets};
use crate::deploy::context;
use crate::drivers;
use crate::engine::Folder;
use crate::engine::ledger::Attempt;
use crate::plan::is_run;
use crate::plan::{Cell, Plan};
use crate::serve::fault::{Meaning, ServerError};
use crate::serve::reply::Reply;
use crate::serve::session::growth::Growth;
use crate::serve::{dialect, identity, unparsed};
use rayon::prelude::*;
use regex::Regex;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

/// The results for each cause. A cause completes the sentence "It may be that ...".
pub type Doubts = BTreeMap<&'static str, Vec<(Cell, Arc<Attempt>)>>;

const DROPPED_SETTING: &str = "the server ignored a setting of `sampling`";
const SHARED_CACHE: &str =
    "other cells had filled the server's cache, and the prompt itself fitted";
const CACHED_TOKENS: &str = "the server left cached tokens out of its count, and dropped nothing";
const CUT_PROMPT: &str = "the server cut the prompt without saying so";
const OTHER_MODEL: &str = "another model answered";
const PARSER_OR_FILTER: &str = "the server's parser or filter, or another request, ended the reply";
const CUT_CALL: &str = "a call was run although the token limit had cut it";
const REPEATED_CALL: &str = "a call that the server sent twice was run twice";
const MASKED_CALL: &str = "a call was run with part of it masked";
const RETRIED: &str =
    "one failed request discarded an earlier attempt, which favours short attempts";
const OTHER_CONTEXT: &str = "the context was not that of the campaign's latest cells";
const OWN_TIME: &str = "mmbt's own work used up the time";
const SANDBOX: &str = "the sandbox broke a toolchain, or another cell had used up the machine";
const LOST_METADATA: &str =
    "the grader needed file times, folder modes or links, which the archive lacks";
const LOST_FILES: &str = "the archive lacks files that the grader needed";

struct Signs {
    /// In a tool's answer.
    broken_sandbox: Regex,
    /// In a command of the model's or of a check.
    uses_metadata: Regex,
    /// Among a task's programs.
    needs_settings: Regex,
}

#[allow(
    clippy::unwrap_used,
    reason = "the patterns are constants, and the tests compile them"
)]
static SIGNS: LazyLock<Signs> = LazyLock::new(|| Signs {
    broken_sandbox: Regex::new(concat!(
        r"java\.security|m2\.conf|/etc/R/|could not find function|Call to undefined function|",
        r"^wrote /(app|home|root)/|",
        r"fork: (retry|Resource)|[Cc]annot fork|Cannot allocate memory|No space left on device",
    ))
    .unwrap(),
    uses_metadata: Regex::new(concat!(
        r"\b(make|cmake|ninja|cargo|rsync|ln|umask|stat|mkfifo)\b|",
        r"mkdir -\w*m|chmod [0-7]00| -(nt|ot|ef) ",
    ))
    .unwrap(),
    needs_settings: Regex::new(r"\b(java|javac|mvn|gradle|Rscript|php|\w*latex)\b").unwrap(),
});

fn is_by_earlier_mmbt(attempt: &Attempt) -> bool {
    let facts = attempt
        .ending
        .as_ref()
        .and_then(|ending| ending.facts.as_ref());
    is_run(&attempt.node) && facts.is_some_and(|facts| !facts.get().contains("\"revision\""))
}

/// Reads a transcript from its start.
struct TranscriptReader<'a> {
    planned: &'a Planned,
    facts: &'a Facts,
    is_endpoint: bool,
    model: String,
    growth: Growth,
    tokens: u64,
    seconds: f64,
    has_seen_a_reason: bool,
}

impl TranscriptReader<'_> {
    fn doubt_in(&mut self, entry: Entry) -> Option<&'static str> {
        match entry {
            Entry::Start { model, .. } => self.model = model,
            Entry::System { content } | Entry::User { content } => self.growth.add(&content),
            Entry::Assistant(reply) => return self.doubt_in_reply(&reply),
            Entry::Tool { content, .. } if SIGNS.broken_sandbox.is_match(&content) => {
                return Some(SANDBOX);
            }
            Entry::Tool {
                content, seconds, ..
            } => {
                self.growth.add(&content);
                self.seconds += seconds;
            }
            Entry::End { detail, .. } => return self.doubt_in_end(&detail.unwrap_or_default()),
        }
        None
    }

    fn doubt_in_reply(&mut self, reply: &Reply) -> Option<&'static str> {
        if self.is_endpoint
            && !reply.model.is_empty()
            && !identity::is_same_name(&reply.model, &self.model)
        {
            return Some(OTHER_MODEL);
        }

        // Ollama's contexts are powers of two, and it cuts a prompt to all or half of one.
        let count = reply.prompt_tokens.unwrap_or_default();
        let is_round = self.is_endpoint
            && count >= 1024
            && (0..=2).any(|kept| (count - kept).is_power_of_two());
        if !self.facts.history_dropped && (is_round || self.growth.falls_short(reply)) {
            return Some(CUT_PROMPT);
        }
        self.growth.count_in(reply);
        self.tokens = self.tokens.saturating_add(reply.tokens());
        self.seconds += reply.seconds;

        if reply.tool_calls.is_empty() {
            let is_normal = reply
                .finish_reason
                .as_deref()
                .map_or(!self.has_seen_a_reason, |reason| reason == "stop");
            let is_odd = !is_normal || unparsed::has_call_in_text(reply, &tools::DEFINITIONS);
            if self.facts.finish == Finish::Stopped && is_odd {
                return Some(PARSER_OR_FILTER);
            }
            return None;
        }
        self.has_seen_a_reason |= reply.finish_reason.is_some();
        if reply.is_cut() {
            None
        } else {
            self.doubt_in_calls(reply)
        }
    }

    fn has_reached(&self, limit: Limit, tokens: u64) -> bool {
        let most = self.facts.usage.limits.get(limit);
        most.is_some_and(|most| tokens >= most)
    }

    fn doubt_in_calls(&self, reply: &Reply) -> Option<&'static str> {
        if self.has_reached(Limit::ReplyTokens, reply.tokens())
            || self.has_reached(Limit::Tokens, self.tokens)
        {
            return Some(CUT_CALL);
        }

        let task = &self.planned.cell.task;
        for (position, call) in reply.tool_calls.iter().enumerate() {
            if call.arguments.contains(secrets::MASK) {
                return Some(MASKED_CALL);
            }
            // The second of two calls with one id got an id of mmbt's.
            let has_made_id = call
                .id
                .strip_prefix('c')
                .is_some_and(|rest| rest.len() == 8 && rest.parse::<u32>().is_ok());
            let mut earlier = reply.tool_calls[..position].iter();
            if has_made_id
                && earlier.any(|other| other.name == call.name && other.arguments == call.arguments)
            {
                return Some(REPEATED_CALL);
            }
            let is_graded_by_programs = !task.has_own_container() && task.grader.runs_programs();
            if is_graded_by_programs
                && call.name == "bash"
                && SIGNS
                    .uses_metadata
                    .is_match(&call.arguments.replace("\\n", " "))
            {
                return Some(LOST_METADATA);
            }
        }
        None
    }

    fn doubt_in_end(&self, detail: &str) -> Option<&'static str> {
        match self.facts.finish {
            _ if self.facts.history_dropped => Some(CACHED_TOKENS),
            _ if self.facts.not_archived > 0 => Some(LOST_FILES),
            Finish::ContextFull if ServerError::new(None, detail).meaning == Meaning::NoRoom => {
                Some(SHARED_CACHE)
            }
            Finish::TimeLimit if self.seconds < 0.95 * self.facts.wall_s => Some(OWN_TIME),
            _ => self.doubt_in_grader(),
        }
    }

    fn doubt_in_grader(&self) -> Option<&'static str> {
        let task = &self.planned.cell.task;
        if task.has_own_container() {
            return None;
        }

        let checks = task.grader.checks.iter();
        let mut commands = checks.filter_map(|check| check.run.as_ref().or(check.grader.as_ref()));
        if commands.any(|command| SIGNS.uses_metadata.is_match(command)) {
            return Some(LOST_METADATA);
        }
        // A regrade mends the grader's own use of a toolchain, but not the model's.
        let mut programs = task.programs.iter();
        if programs.any(|program| SIGNS.needs_settings.is_match(program)) {
            return Some(SANDBOX);
        }
        None
    }
}

fn doubt_in_transcript(
    folder: &Folder,
    attempt: &Attempt,
    mut reader: TranscriptReader,
) -> Result<Option<&'static str>> {
    let file = folder.open_checked(
        &attempt.path_of(transcript::FILE),
        attempt.digest_of(transcript::FILE)?,
    )?;
    for line in transcript::read(file) {
        if let Some(doubt) = reader.doubt_in(line?.entry) {
            return Ok(Some(doubt));
        }
    }
    Ok(None)
}

fn was_retried(folder: &Folder, result: &Attempt) -> bool {
    let starts = [
        "the server answered",
        "the server sent an error",
        "the server cannot be reached",
        "the stream ended",
    ];
    let ledger = folder.ledger();
    let mut earlier = ledger
        .attempts_at(&result.node)
        .filter(|attempt| attempt.key == result.key && attempt.invalidation.is_none());
    earlier.any(|attempt| {
        attempt
            .exclusion()
            .is_some_and(|why| starts.iter().any(|start| why.starts_with(start)))
    })
}

/// Whether an earlier mmbt sent this plan's settings in a form that its server passes over.
pub fn had_dropped_setting(plan: &Plan) -> bool {
    let (Some(setup), Some(pins)) = (&plan.design.setup, &plan.design.pins) else {
        return false;
    };
    !dialect::dropped_as_given(pins.server_kind(), &setup.sampling.fields(0)).is_empty()
}

/// `expected_context` is absent where no cell's context can differ from the others'.
fn doubt_in_cell(
    folder: &Folder,
    planned: &Planned,
    is_endpoint: bool,
    expected_context: Option<u64>,
) -> Result<Option<&'static str>> {
    let Some((attempt, facts)) = &planned.result else {
        return Ok(None);
    };
    if facts.revision != 0 {
        return Ok(None);
    }

    if let Some(expected) = expected_context
        && context::of_run(folder, attempt)?.is_some_and(|context| context != expected)
    {
        return Ok(Some(OTHER_CONTEXT));
    }
    if was_retried(folder, attempt) {
        return Ok(Some(RETRIED));
    }

    let reader = TranscriptReader {
        planned,
        facts,
        is_endpoint,
        model: String::new(),
        growth: Growth::default(),
        tokens: 0,
        seconds: 0.0,
        has_seen_a_reason: false,
    };
    doubt_in_transcript(folder, attempt, reader)
}

pub fn of(folder: &Folder, plan: &Plan) -> Result<Doubts> {
    let mut doubts = Doubts::new();
    if !folder
        .ledger()
        .attempts()
        .iter()
        .any(|attempt| attempt.is_valid() && is_by_earlier_mmbt(attempt))
    {
        return Ok(doubts);
    }

    let planned = super::run::planned(plan, &folder.ledger())?;
    let is_endpoint = plan
        .design
        .setup
        .as_ref()
        .is_some_and(|setup| !drivers::of(setup.engine).starts_server());
    let results = planned.iter().filter_map(|planned| planned.result.as_ref());
    let latest = results.max_by_key(|(attempt, _)| attempt.begun_at_line);
    let latest_context = latest
        .map(|(attempt, _)| context::of_run(folder, attempt))
        .transpose()?
        .flatten();
    let could_differ =
        latest_context.is_some() && context::a_run_of_each_deployment(folder).len() > 1;
    let expected_context = if could_differ { latest_context } else { None };

    let found = planned
        .par_iter()
        .map(|planned| doubt_in_cell(folder, planned, is_endpoint, expected_context))
        .collect::<Result<Vec<_>>>()?;
    let had_dropped_setting = had_dropped_setting(plan);
    for (planned, mut doubt) in planned.iter().zip(found) {
        let is_earlier = planned
            .result
            .as_ref()
            .is_some_and(|(_, facts)| facts.revision == 0);
        if is_earlier && had_dropped_setting {
            doubt = Some(DROPPED_SETTING);
        }
        if let Some(cause) = doubt
            && let Some((attempt, _)) = &planned.result
        {
            doubts
                .entry(cause)
                .or_default()
                .push((planned.cell.clone(), attempt.clone()));
        }
    }
    Ok(doubts)
}
