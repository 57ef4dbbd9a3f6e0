//! A request that failed: whether to send it again, in what form, and who is to blame if none
//! succeeds.

use super::conversation::{Form, Session};
use super::ending::{Ending, ModelEnding, UnscoredEnding};
use crate::base::{Error, Result, console, privacy};
use crate::serve::backoff::{self, Backoff};
use crate::serve::fault::{Fault, Meaning};
use crate::serve::history::History;
use crate::serve::reply::Reply;
use crate::serve::{ServerKind, filler, identity};
use std::time::Duration;

/// How long a server may fail every request. mmbt can restart its own, so it waits less for those.
const ENDPOINT_OUTAGE: Duration = Duration::from_secs(90);
const HOSTED_OUTAGE: Duration = Duration::from_secs(5);

/// A transcript lists no more of the causes for which one request was sent again.
const MAX_CAUSES: usize = 10;

pub enum Next {
    SendAgain,
    End(Ending),
}

/// What is tried after a failure that the server's words do not explain, in this order.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Repeat,
    Pause,
    /// Whether the server fails every request, and not only this one.
    CheckServer,
    /// vLLM and SGLang refuse an allowance that would not fit, although the prompt itself does.
    DropAllowance,
    SingleCalls,
    /// Some servers say what is wrong only if no stream has begun.
    Unstream,
    Alone,
}

const STEPS: [Step; 7] = [
    Step::Repeat,
    Step::Pause,
    Step::CheckServer,
    Step::DropAllowance,
    Step::SingleCalls,
    Step::Unstream,
    Step::Alone,
];

/// The tries at one request.
pub struct Retries {
    pub form: Form,
    pub causes: Vec<String>,
    allowance: Option<u64>,
    steps_taken: Vec<Step>,
    was_silent: bool,
    busy: Backoff,
    outage: Backoff,
}

fn model_ending(ending: ModelEnding, fault: &Fault) -> Next {
    Next::End(Ending::Model(ending, fault.to_string()))
}

fn unexplained(fault: &Fault) -> Next {
    Next::End(Ending::Unscored(
        UnscoredEnding::ServerError,
        fault.to_string(),
    ))
}

fn cut(error: Error) -> Next {
    Next::End(Ending::Cut(error))
}

/// No wait that a build can afford will help, and every other cell would meet the same.
fn stop_campaign(session: &Session<'_>, error: Error) -> Next {
    session.settings.slot.stop_campaign(&error);
    cut(error)
}

/// vLLM and SGLang refuse an allowance above the context, which the context makes needless.
fn allowance_to_send(session: &Session<'_>, allowance: Option<u64>) -> Option<u64> {
    let slot = session.settings.slot;
    let refuses = matches!(slot.client.kind, ServerKind::Vllm | ServerKind::Sglang);
    match slot.replica.context() {
        Some(context) if refuses => allowance.filter(|tokens| *tokens < context),
        _ => allowance,
    }
}

/// Asks the server something that any working one answers. Returns the fault if it does not.
async fn fault_of_simple_request(session: &Session<'_>) -> Result<Option<Fault>> {
    let history = History::of_prompt(filler::SIMPLE_PROMPT)?;
    let mut answer = session
        .experiment(&history, None, &Form::plain(Some(16)))
        .await;
    // Some hosted models refuse the allowance itself.
    if answer.as_ref().is_err_and(Fault::is_refusal) {
        answer = session.experiment(&history, None, &Form::plain(None)).await;
    }
    Ok(answer.err())
}

impl Retries {
    pub fn new(session: &Session, allowance: Option<u64>) -> Self {
        let settings = &session.settings;
        let allowance = allowance_to_send(session, allowance);
        let outage = if settings.slot.replica.is_endpoint() {
            ENDPOINT_OUTAGE
        } else {
            HOSTED_OUTAGE
        };
        Self {
            form: Form::plain(allowance),
            causes: Vec::new(),
            allowance,
            steps_taken: Vec::new(),
            was_silent: false,
            busy: Backoff::new(settings.patience),
            outage: Backoff::new(outage.min(settings.patience)),
        }
    }

    /// `reply` is what had come before the fault.
    pub async fn after(
        &mut self,
        session: &Session<'_>,
        fault: &Fault,
        reply: &Reply,
    ) -> Result<Next> {
        let next = self.decide(session, fault, reply).await?;
        let cause = privacy::mask(&fault.to_string());
        if matches!(next, Next::SendAgain)
            && self.causes.len() < MAX_CAUSES
            && !self.causes.contains(&cause)
        {
            self.causes.push(cause);
        }
        Ok(next)
    }

    async fn decide(
        &mut self,
        session: &Session<'_>,
        fault: &Fault,
        reply: &Reply,
    ) -> Result<Next> {
        let has_generated = reply.chunks > 0;
        Ok(match (fault, fault.meaning()) {
            (Fault::OutOfTime, _) => model_ending(ModelEnding::OutOfTime, fault),
            (Fault::Endless, _) => model_ending(ModelEnding::ReplyCut, fault),
            (Fault::Interrupted, _) if self.may_be_own_interruption(session) => {
                self.go_alone_for_good(session)
            }
            (_, Meaning::Exhausted) => stop_campaign(session, fault.as_exhaustion()),
            (_, Meaning::MalformedCall) => model_ending(ModelEnding::MalformedCall, fault),
            (_, Meaning::Overflow) if !has_generated && self.form.max_tokens.is_some() => {
                self.form.max_tokens = None;
                Next::SendAgain
            }
            (_, Meaning::Overflow) => model_ending(ModelEnding::ContextFull, fault),
            (_, Meaning::NoRoom) => self.after_no_room(session, fault, reply).await?,
            _ if session.settings.slot.has_lost_its_server().await => cut(Error::failed(fault)),
            _ if has_generated => after_output(session, fault).await?,
            (Fault::Silent(_), _) => self.after_silence(session, fault).await?,
            (_, Meaning::Busy) => self.wait_until_free(session, fault).await,
            _ => self.next_step(session, fault).await?,
        })
    }

    /// llama-cpp-python ends the reply in hand when another request arrives.
    fn may_be_own_interruption(&self, session: &Session<'_>) -> bool {
        let slot = session.settings.slot;
        slot.client.kind == ServerKind::Other
            && !self.form.is_alone
            && slot.replica.traffic.has_overlapped()
    }

    fn go_alone_for_good(&mut self, session: &Session<'_>) -> Next {
        if session.settings.slot.replica.traffic.never_overlap_again() {
            console::warn(
                "the server ends a reply when another request arrives, so they go one at a time; \
                 set `serve.slots: 1`",
            );
        }
        self.form.is_alone = true;
        Next::SendAgain
    }

    async fn wait_until_free(&mut self, session: &Session<'_>, fault: &Fault) -> Next {
        let traffic = &session.settings.slot.replica.traffic;
        if fault.status() == Some(429) {
            let wait = fault.retry_after().unwrap_or(backoff::FIRST_WAIT);
            if wait > session.settings.patience {
                let error = Error::setup(format!(
                    "the API's rate limit is used up for {} s, which is longer than \
                     `serve.silence_s`: {fault}",
                    wait.as_secs()
                ));
                return stop_campaign(session, error.hint("build again then, or raise that"));
            }
            traffic.pause(wait);
        }

        let is_long =
            self.busy.elapsed() + fault.retry_after().unwrap_or_default() > Duration::from_secs(5);
        if is_long && traffic.is_time_to_tell_of_a_wait() {
            let patience = session.settings.patience.as_secs();
            console::say(format_args!(
                "{fault}; waiting up to {patience} s for it (`serve.silence_s` sets this)"
            ));
        }
        if self.busy.wait(fault.retry_after()).await {
            return Next::SendAgain;
        }
        cut(Error::server_stuck(format!(
            "{fault}, and stayed busy for longer than `serve.silence_s`"
        )))
    }

    async fn after_silence(&mut self, session: &Session<'_>, fault: &Fault) -> Result<Next> {
        let is_first = !self.was_silent;
        self.was_silent = true;
        if is_first && fault_of_simple_request(session).await?.is_none() {
            return Ok(Next::SendAgain);
        }
        Ok(cut(Error::server_stuck(fault)))
    }

    /// Slots that share one cache fill it together, so only a request that fails alone is too long.
    async fn after_no_room(
        &mut self,
        session: &Session<'_>,
        fault: &Fault,
        reply: &Reply,
    ) -> Result<Next> {
        let slot = session.settings.slot;
        if !self.form.is_alone {
            self.form.is_alone = true;
            return Ok(Next::SendAgain);
        }
        if reply.chunks == 0 && self.form.max_tokens.is_some() {
            self.form.max_tokens = None;
            return Ok(Next::SendAgain);
        }

        // Other clients of an endpoint can fill the cache too.
        let could_overflow = slot
            .context()
            .is_none_or(|context| session.growth.most(reply) >= context);
        let has_other_words_for_overflow = reply.chunks == 0
            && self
                .fault_of_oversized(session)
                .await?
                .is_some_and(|other| other.meaning() == Meaning::Overflow);
        if could_overflow && !has_other_words_for_overflow {
            return Ok(model_ending(ModelEnding::ContextFull, fault));
        }
        if self.outage.wait(None).await {
            return Ok(Next::SendAgain);
        }
        Ok(cut(Error::failed(format!(
            "{fault}, although the request fits; another client may be using the server"
        ))))
    }

    /// Whether the request has been taken alone, after the server had no room for it among others.
    pub fn was_crowded_out(&self) -> bool {
        self.form.is_alone && self.steps_taken.is_empty() && self.form.max_tokens == self.allowance
    }

    async fn next_step(&mut self, session: &Session<'_>, fault: &Fault) -> Result<Next> {
        for step in STEPS {
            if self.steps_taken.contains(&step) {
                continue;
            }
            self.steps_taken.push(step);
            match step {
                Step::Repeat => {}
                Step::Pause if fault.is_refusal() => continue,
                Step::Pause => tokio::time::sleep(Duration::from_secs(1)).await,
                Step::CheckServer => match fault_of_simple_request(session).await? {
                    None => continue,
                    Some(general) => return self.wait_out_outage(session, fault, general).await,
                },
                Step::DropAllowance if self.form.max_tokens.is_none() => continue,
                Step::DropAllowance => self.form.max_tokens = None,
                Step::SingleCalls => match session.history.with_single_calls()? {
                    Some(single) => self.form.single_calls = Some(single),
                    None => continue,
                },
                Step::Unstream if fault.meaning() != Meaning::Vague => continue,
                Step::Unstream => self.form.is_streamed = false,
                Step::Alone => self.form.is_alone = true,
            }
            return Ok(Next::SendAgain);
        }
        self.blame(session, fault).await
    }

    /// `general` is how the server failed a simple request.
    async fn wait_out_outage(
        &mut self,
        session: &Session<'_>,
        fault: &Fault,
        mut general: Fault,
    ) -> Result<Next> {
        let slot = session.settings.slot;
        loop {
            if general.is_refusal() && general.meaning() != Meaning::Busy {
                let error = Error::setup(format!("the server refuses every request: {general}"));
                return Ok(cut(
                    error.hint("mend the server, its key or `sampling`, and build again")
                ));
            }
            if slot.replica.is_endpoint() && slot.replica.traffic.is_time_to_tell_of_a_wait() {
                console::say(format_args!(
                    "{fault}; waiting up to {} s for it",
                    ENDPOINT_OUTAGE.as_secs()
                ));
            }
            if slot.has_lost_its_server().await || !self.outage.wait(None).await {
                return Ok(cut(Error::server_stuck(fault)));
            }
            match fault_of_simple_request(session).await? {
                None => break,
                Some(again) => general = again,
            }
        }

        // What came back may be another model.
        identity::confirm_unchanged(&slot.client, &slot.replica).await?;
        self.form = Form::plain(self.allowance);
        self.steps_taken.clear();
        Ok(Next::SendAgain)
    }

    /// How the server refuses a prompt of plain words that is at least as long as this one.
    async fn fault_of_oversized(&self, session: &Session<'_>) -> Result<Option<Fault>> {
        let history = session.history.oversized()?;
        Ok(self.try_out(session, &history).await.err())
    }

    async fn try_out(&self, session: &Session<'_>, history: &History) -> Result<Reply, Fault> {
        let form = Form {
            max_tokens: Some(1),
            single_calls: None,
            ..self.form
        };
        session
            .experiment(history, session.settings.tools, &form)
            .await
    }

    /// The size is the cause if plain words of that size fail in the same way, and a short copy
    /// does not fail.
    async fn is_too_long(&self, session: &Session<'_>, fault: &Fault) -> Result<bool> {
        let oversized = self.fault_of_oversized(session).await?;
        if !oversized.is_some_and(|other| other.is_like(fault)) {
            return Ok(false);
        }

        let history = self.form.single_calls.as_ref().unwrap_or(&session.history);
        Ok(self.try_out(session, &history.shortened()?).await.is_ok())
    }

    /// The server answers other requests, and fails this one in every form.
    async fn blame(&self, session: &Session<'_>, fault: &Fault) -> Result<Next> {
        if fault.meaning() == Meaning::Crash {
            return Ok(cut(Error::failed(fault)));
        }

        let could_be_the_context = match session.settings.slot.context() {
            Some(context) => session.growth.most(&Reply::default()) >= context,
            // A proxy limits bytes.
            None => fault.status() != Some(413),
        };
        if could_be_the_context && self.is_too_long(session, fault).await? {
            return Ok(model_ending(ModelEnding::ContextFull, fault));
        }

        Ok(match fault {
            Fault::Error(_) if session.has_replied => unexplained(fault),
            Fault::Error(_) => Next::End(Ending::Refused(fault.to_string())),
            _ => cut(Error::failed(fault)),
        })
    }
}

/// The model had begun its reply, so sending the request again would roll that reply again.
async fn after_output(session: &Session<'_>, fault: &Fault) -> Result<Next> {
    if matches!(fault, Fault::Silent(_)) {
        return Ok(cut(Error::server_stuck(fault)));
    }
    // Words that name no failure of the server's, from one that still works, may be about what the
    // model wrote.
    if fault.meaning() == Meaning::Unknown && fault_of_simple_request(session).await?.is_none() {
        return Ok(unexplained(fault));
    }
    Ok(cut(Error::failed(fault)))
}
