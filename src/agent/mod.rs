//! The agent: one conversation between a model and a sandbox, until it ends.

mod clock;
mod facts;
pub mod limits;
pub mod tools;
pub mod transcript;
mod watch;

pub use facts::{Facts, Finish, REVISION};

use crate::base::{Error, Result, round};
use crate::sandbox::Sandbox;
use crate::serve::deployment::Slot;
use crate::serve::reply::{Call, Reply};
use crate::serve::session::{self, Ending, ModelEnding, Session};
use clock::Clock;
use limits::{Limit, Limits, Usage};
use serde_json::{Map, Value as Json};
use std::time::Duration;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tools::Action;
use transcript::Entry;

/// The version of all that a model can feel of the agent: messages, tools and their answers.
/// A lock keeps the version that it began with, so a later one must be added beside this, not over
/// it.
pub const PROTOCOL: u32 = 1;

/// A cell with less time than this still waits this long before it calls a server silent.
const MIN_SILENCE: Duration = Duration::from_secs(20);

/// How long a server may be silent in a cell that has this limit of time.
pub fn silence_within(silence: Duration, wall_s: Option<u64>) -> Duration {
    let time = wall_s.map_or(Duration::MAX, Duration::from_secs);
    silence.min(time.max(MIN_SILENCE))
}

#[async_trait::async_trait]
pub trait Gate: Sync {
    /// What keeps the work from being done.
    async fn missing(&self) -> Result<Vec<String>>;
}

pub struct Assignment<'a> {
    pub gate: &'a dyn Gate,
    pub dependency_failure: Option<String>,
    pub system: Option<&'a str>,
    pub prompt: &'a str,
    pub spool: std::path::PathBuf,
    pub sampling: Map<String, Json>,
    pub limits: &'a Limits,
    pub slot: &'a Slot,
    pub silence: Duration,
    pub cancel: &'a CancellationToken,
}

/// Why a conversation is over.
enum End {
    Result(Finish, Option<String>),
    /// By anything but the model.
    Cut(Error),
}

impl From<Error> for End {
    fn from(error: Error) -> Self {
        Self::Cut(error)
    }
}

enum Decision {
    Perform(Action),
    /// With the answer that the model gets.
    Refuse(String),
}

struct Conversation<'a> {
    assignment: &'a Assignment<'a>,
    sandbox: &'a mut Sandbox,
    tools: &'static Json,
    transcript: transcript::Writer,
    session: Session<'a>,
    facts: Facts,
    clock: Clock,
    progress: watch::Progress,
}

/// An error means that the attempt is no result: the server, the sandbox or the disk failed.
pub async fn converse(
    assignment: &Assignment<'_>,
    sandbox: &mut Sandbox,
    transcript: transcript::Writer,
) -> Result<Facts> {
    let prepared = crate::base::unless_interrupted(assignment.cancel, sandbox.prepare())
        .await
        .flatten();
    let tools = tools::definitions(sandbox.environment().is_some());
    let wall_s = assignment.limits.get(Limit::WallS);
    let session = Session::new(session::Settings {
        slot: assignment.slot,
        tools: Some(tools),
        sampling: &assignment.sampling,
        spool: assignment.spool.clone(),
        silence: silence_within(assignment.silence, wall_s),
        patience: assignment.silence,
    });

    let mut conversation = Conversation {
        facts: Facts::new(Usage {
            limits: assignment.limits.clone(),
            ..Usage::default()
        }),
        clock: Clock::new(wall_s),
        progress: watch::Progress::new(sandbox),
        session,
        tools,
        assignment,
        sandbox,
        transcript,
    };

    let Err(end) = conversation.run(prepared).await;
    let Conversation {
        mut facts,
        mut transcript,
        clock,
        ..
    } = conversation;
    match end {
        End::Result(finish, detail) => {
            transcript.push(Entry::End {
                finish: Some(finish),
                detail,
            })?;
            facts.usage.need(Limit::WallS, clock.used().as_secs() + 1);
            Ok(Facts {
                finish,
                wall_s: round(clock.used().as_secs_f64(), 3),
                context: assignment.slot.replica.context(),
                model_s: round(facts.model_s, 3),
                ..facts
            })
        }
        End::Cut(error) => {
            let _ = transcript.push(Entry::End {
                finish: None,
                detail: Some(error.message.clone()),
            });
            Err(error)
        }
    }
}

impl Conversation<'_> {
    fn limit(&self, limit: Limit) -> Option<u64> {
        self.assignment.limits.get(limit)
    }

    fn hit(&mut self, limit: Limit, finish: Finish) -> End {
        self.facts.usage.record_hit(limit);
        End::Result(
            finish,
            Some(format!(
                "limits.{} is {}",
                limit.name(),
                self.limit(limit).unwrap_or_default()
            )),
        )
    }

    /// Ends the conversation if `count` has reached a limit.
    fn count(&mut self, limit: Limit, count: u64, finish: Finish) -> Result<(), End> {
        self.facts.usage.need(limit, count + 1);
        if self.limit(limit).is_some_and(|most| count >= most) {
            Err(self.hit(limit, finish))
        } else {
            Ok(())
        }
    }

    fn time_left(&mut self) -> Result<Duration, End> {
        match self.clock.left() {
            Duration::ZERO => Err(self.hit(Limit::WallS, Finish::TimeLimit)),
            left => Ok(left),
        }
    }

    /// Begins the transcript, and gives the model its task.
    fn open(&mut self, prepared: Result<()>) -> Result<(), End> {
        let Assignment {
            prompt,
            sampling,
            slot,
            ..
        } = self.assignment;
        let tools = serde_json::value::to_raw_value(self.tools).map_err(Error::from)?;
        self.transcript.push(Entry::Start {
            format: Default::default(),
            model: slot.client.model.clone(),
            sampling: sampling.clone(),
            tools,
        })?;
        prepared?;

        if let Some(system) = self.assignment.system {
            self.transcript.push(Entry::System {
                content: system.to_owned(),
            })?;
            self.session.tell("system", system)?;
        }
        self.transcript.push(Entry::User {
            content: prompt.to_string(),
        })?;
        self.session.tell("user", prompt)?;
        Ok(())
    }

    async fn run(&mut self, prepared: Result<()>) -> Result<std::convert::Infallible, End> {
        self.open(prepared)?;
        if let Some(why) = &self.assignment.dependency_failure {
            return Err(End::Result(Finish::DependencyFailure, Some(why.clone())));
        }

        loop {
            // Where no limit asks for it the workspace is not watched, and every turn may have been
            // idle.
            let idle = if self.limit(Limit::IdleTurns).is_some() {
                self.progress.idle_turns().await?
            } else {
                self.facts.turns
            };
            self.count(Limit::IdleTurns, idle, Finish::Loop)?;
            self.count(Limit::Turns, self.facts.turns, Finish::TurnLimit)?;
            self.count(
                Limit::Tokens,
                self.facts.completion_tokens,
                Finish::TokenLimit,
            )?;
            self.time_left()?;

            let reply = self.next_reply().await?;
            if reply.tool_calls.is_empty() {
                return Err(End::Result(Finish::Stopped, None));
            }
            self.session.add_reply(&reply)?;
            for call in &reply.tool_calls {
                self.answer(call).await?;
            }
        }
    }

    /// A reply whose calls may be run.
    async fn next_reply(&mut self) -> Result<Reply, End> {
        let left = self
            .limit(Limit::Tokens)
            .map(|most| (most - self.facts.completion_tokens, Limit::Tokens));
        let per_reply = self
            .limit(Limit::ReplyTokens)
            .map(|most| (most, Limit::ReplyTokens));
        let cap = [left, per_reply].into_iter().flatten().min();

        let mut reply = Reply::default();
        let asked = self
            .session
            .ask(cap.map(|(tokens, _)| tokens), self.clock.left(), &mut reply);
        let outcome = self.assignment.cancel.run_until_cancelled(asked).await;

        self.add_to_facts(&reply);
        if matches!(outcome, Some(Ok(()))) || reply.tokens() > 0 || reply.finish_reason.is_some() {
            self.transcript
                .push(Entry::Assistant(Box::new(reply.clone())))?;
        }
        let _ = std::fs::remove_file(&self.assignment.spool);
        match outcome.ok_or_else(Error::interrupted)? {
            Ok(()) => Ok(reply),
            Err(ending) => Err(self.end_of(ending, &reply, cap.map(|(_, limit)| limit))),
        }
    }

    fn add_to_facts(&mut self, reply: &Reply) {
        self.clock.add(Duration::from_secs_f64(reply.seconds));
        let facts = &mut self.facts;
        facts.turns += 1;
        facts.model_s += reply.seconds;
        facts.completion_tokens = facts.completion_tokens.saturating_add(reply.tokens());
        facts.no_seed |= reply.no_seed;
        facts.tokens_estimated |= reply.completion_tokens.is_none() && reply.chunks > 0;
        facts
            .usage
            .need(Limit::ReplyTokens, reply.tokens().saturating_add(1));
        facts
            .usage
            .need(Limit::Tokens, facts.completion_tokens.saturating_add(1));

        if let Some(name) = self.assignment.slot.other_name_in(reply) {
            facts.answered_as = Some(name.into());
        }
    }

    /// `cap` is the limit that set the request's allowance.
    fn end_of(&mut self, ending: Ending, reply: &Reply, cap: Option<Limit>) -> End {
        let (ending, said) = match ending {
            Ending::Model(ending, said) => (ending, said),
            Ending::Cut(error) => return End::Cut(error),
            Ending::Unscored(ending, said) => return End::Result(ending.into(), Some(said)),
            Ending::Refused(said) => {
                let error = Error::setup(format!(
                    "the server refuses this task's first request: {said}"
                ));
                return End::Cut(
                    error.hint("mend the server or its chat template, and build again"),
                );
            }
        };

        let finish = match (ending, cap) {
            (ModelEnding::OutOfTime, _) => return self.hit(Limit::WallS, Finish::TimeLimit),
            (ModelEnding::AllowanceUsed, Some(limit)) => {
                return self.hit(limit, Finish::TokenLimit);
            }
            // Where the server counts no tokens, the allowance may be what it cut the reply at.
            (ModelEnding::ReplyCut, Some(limit)) if reply.is_cut() => {
                return self.hit(limit, Finish::TokenLimit);
            }
            (ModelEnding::AllowanceUsed | ModelEnding::ReplyCut, _) => Finish::TokenLimit,
            (ModelEnding::ContextFull, _) => Finish::ContextFull,
            (ModelEnding::PromptCut, _) => {
                self.facts.history_dropped = true;
                Finish::ContextFull
            }
            (ModelEnding::MalformedCall, _) => {
                // A call that the limit cut in half can be what the server failed to parse.
                if let Some(limit) = cap {
                    self.facts.usage.record_hit(limit);
                }
                Finish::MalformedCall
            }
        };
        End::Result(finish, Some(said))
    }

    /// What to do about a call. A `done` that comes too early is refused.
    async fn decide(&self, call: &Call) -> Result<Decision> {
        const LISTED: usize = 30;
        match Action::of(call) {
            Ok(Action::Done) => {}
            Ok(action) => return Ok(Decision::Perform(action)),
            Err(refusal) => return Ok(Decision::Refuse(refusal)),
        }

        let missing =
            crate::base::unless_interrupted(self.assignment.cancel, self.assignment.gate.missing())
                .await??;
        if missing.is_empty() {
            return Ok(Decision::Perform(Action::Done));
        }

        let mut refusal = "error: the task is not done yet:".to_owned();
        for reason in missing.iter().take(LISTED) {
            refusal += &format!("\n- {}", crate::base::text::shorten(reason, 500));
        }
        if missing.len() > LISTED {
            refusal += &format!("\n- and {} more", missing.len() - LISTED);
        }
        Ok(Decision::Refuse(refusal))
    }

    async fn answer(&mut self, call: &Call) -> Result<(), End> {
        let time_left = self.time_left()?;
        let timeout = self
            .limit(Limit::CommandS)
            .map_or(time_left, |most| Duration::from_secs(most).min(time_left));
        self.progress.before(call).await?;
        let decision = self.decide(call).await?;

        let began = Instant::now();
        let answer = match &decision {
            Decision::Perform(action) => {
                let performed = self.assignment.cancel.run_until_cancelled(tools::perform(
                    action,
                    self.sandbox,
                    timeout,
                ));
                performed.await.ok_or_else(Error::interrupted)??
            }
            Decision::Refuse(refusal) => refusal.clone().into(),
        };
        self.clock.add(began.elapsed());
        self.facts
            .usage
            .need(Limit::CommandS, began.elapsed().as_secs() + 1);
        if answer.timed_out && timeout < time_left {
            self.facts.usage.record_hit(Limit::CommandS);
        }

        let seconds = round(began.elapsed().as_secs_f64(), 3);
        let content = answer.text;
        let repeats = self.progress.repeats(call, &content).await?;
        self.session.add_result(&call.id, &content)?;
        self.transcript.push(Entry::Tool {
            call_id: call.id.clone(),
            name: call.name.clone(),
            content,
            seconds,
        })?;

        if matches!(decision, Decision::Perform(Action::Done)) {
            return Err(End::Result(Finish::Done, None));
        }
        self.time_left()?;
        self.count(Limit::Repeats, repeats, Finish::Loop)
    }
}
