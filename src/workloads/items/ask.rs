//! Asks the model one item.

use super::log::Entry;
use crate::agent::limits::{self, Limit, Limits};
use crate::agent::{self, Finish};
use crate::base::Error;
use crate::plan::dataset::Question;
use crate::serve::deployment::Slot;
use crate::serve::reply::Reply;
use crate::serve::session::{self, Ending, ModelEnding, Session};
use serde_json::{Map, Value as Json};
use std::path::PathBuf;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

pub struct Order<'a> {
    pub question: &'a Question,
    pub sampling: &'a Map<String, Json>,
    pub limits: &'a Limits,
    pub silence: Duration,
    pub spool: PathBuf,
    pub cancel: &'a CancellationToken,
}

pub enum Outcome {
    /// The item's result.
    Ended,
    /// The server takes other requests, and not this one.
    Refused,
    Cut(Error),
}

async fn exchange(slot: &Slot, order: &Order<'_>, reply: &mut Reply) -> Result<(), Ending> {
    let question = order.question;
    let wall_s = order.limits.get(Limit::WallS);
    let mut session = Session::new(session::Settings {
        slot,
        tools: Some(&question.tools).filter(|tools| !tools.is_null()),
        sampling: order.sampling,
        spool: order.spool.clone(),
        silence: agent::silence_within(order.silence, wall_s),
        patience: order.silence,
    });
    session.open_with(&question.messages)?;

    let time = Duration::from_secs(wall_s.unwrap_or(limits::MAX));
    let asked = session.ask(order.limits.get(Limit::ReplyTokens), time, reply);
    let outcome = order.cancel.run_until_cancelled(asked).await;
    outcome.ok_or_else(Error::interrupted)??;

    // A reply that comes in one piece cannot be cut on its way.
    if reply.last_token_s.is_some_and(|at| at > time.as_secs_f64()) {
        return Err(Ending::Model(ModelEnding::OutOfTime, String::new()));
    }
    Ok(())
}

/// The finish, and the limit that brought it about.
fn finish_of(ending: ModelEnding, reply: &Reply) -> (Finish, Option<Limit>) {
    let tokens = Some(Limit::ReplyTokens);
    let has_stopped = reply.finish_reason.as_deref() == Some("stop") && reply.tool_calls.is_empty();
    match ending {
        ModelEnding::OutOfTime => (Finish::TimeLimit, Some(Limit::WallS)),
        // Its last allowed token was its own end.
        ModelEnding::AllowanceUsed if has_stopped => (Finish::Done, tokens),
        ModelEnding::AllowanceUsed | ModelEnding::ReplyCut => (Finish::TokenLimit, tokens),
        ModelEnding::ContextFull | ModelEnding::PromptCut => (Finish::ContextFull, None),
        // A call that the limit cut in half can be what the server failed to parse.
        ModelEnding::MalformedCall => (Finish::MalformedCall, tokens),
    }
}

pub async fn ask(slot: &Slot, order: Order<'_>) -> (Entry, Outcome) {
    let mut reply = Reply::default();
    let ending = exchange(slot, &order, &mut reply).await.err();
    let _ = std::fs::remove_file(&order.spool);

    let history_dropped = matches!(ending, Some(Ending::Model(ModelEnding::PromptCut, _)));
    let mut hit = None;
    let (finish, detail, outcome) = match ending {
        None => (Some(Finish::Done), String::new(), Outcome::Ended),
        Some(Ending::Model(ending, said)) => {
            let (finish, limit) = finish_of(ending, &reply);
            hit = limit;
            (Some(finish), said, Outcome::Ended)
        }
        Some(Ending::Unscored(ending, said)) => (Some(ending.into()), said, Outcome::Ended),
        Some(Ending::Refused(said)) => (Some(Finish::ServerError), said, Outcome::Refused),
        Some(Ending::Cut(error)) => (None, error.message.clone(), Outcome::Cut(error)),
    };
    let entry = Entry {
        item: order.question.id.clone(),
        question: order.question.digest,
        finish,
        detail: Some(detail).filter(|detail| !detail.is_empty()),
        hit,
        history_dropped,
        answered_as: slot.other_name_in(&reply),
        job: None,
        reply,
    };
    (entry, outcome)
}
