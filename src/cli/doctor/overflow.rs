//! What a server does with a prompt that is longer than its context.

use super::chat::{Chat, PATIENCE, Question};
use super::report::Report;
use super::told::way_to_more_context;
use super::trials::is_inconclusive;
use crate::serve::ServerKind;
use crate::serve::fault::{Fault, Meaning};
use crate::serve::filler;
use crate::serve::reply::Reply;
use std::time::Duration;

const TOPIC: &str = "too long a prompt";

/// A server that cuts a prompt still reads a whole context of it, which takes time or money.
const LARGEST_CHEAP_CONTEXT: u64 = 8192;

/// For a server that does not tell its context: the largest of the usual small defaults.
const USUAL_CONTEXT: u64 = 4096;

/// Bounds the prompt, whatever a server claims.
const LARGEST_CONTEXT: u64 = 1 << 21;

const LONG_PATIENCE: Duration = Duration::from_secs(1200);

fn leave_untried(kind: ServerKind, report: &mut Report) {
    report.fact(
        TOPIC,
        "not tried, to stay quick and cheap; --long-prompt tries it",
    );
    if matches!(kind, ServerKind::Ollama | ServerKind::LmStudio) {
        report.note(
            &format!(
                "{} may cut such a prompt without saying so; mmbt ends that cell",
                kind.name()
            ),
            "give it a context that holds your longest task",
        );
    }
}

/// Each of the `words` is at least one token.
fn judge_reply(reply: &Reply, words: u64, kind: ServerKind, report: &mut Report) {
    match reply.whole_prompt_tokens().filter(|tokens| *tokens > 0) {
        Some(tokens) if tokens < words => {
            report.fact(
                TOPIC,
                &format!("cut in silence, from over {words} tokens to {tokens}"),
            );
            report.problem(
                &format!("it silently cuts a long prompt to {tokens} tokens"),
                way_to_more_context(kind),
            );
        }
        Some(tokens) if report.context.is_some_and(|context| tokens > context) => {
            report.fact(TOPIC, &format!("answered, at {tokens} tokens"));
            report.problem(
                "it answers a prompt that is longer than the context it tells",
                "set `serve.context`, and start the server so that it refuses longer prompts",
            );
        }
        Some(tokens) => report.fact(TOPIC, &format!("not known: it took all {tokens} tokens")),
        None => report.fact(TOPIC, "not known: it answered, and counted no tokens"),
    }
}

fn judge_fault(fault: &Fault, kind: ServerKind, report: &mut Report) {
    if is_inconclusive(fault) {
        return report.fact(TOPIC, &format!("not known: {fault}"));
    }
    if fault.is_refusal() || matches!(fault.meaning(), Meaning::Overflow | Meaning::NoRoom) {
        return report.fact(TOPIC, "refused with an error, as it should be");
    }
    report.fact(TOPIC, &format!("fails: {fault}"));
    report.problem(
        "it fails on a long prompt without saying that the context is full",
        way_to_more_context(kind),
    );
}

pub async fn try_long_prompt(chat: &Chat, is_asked: bool, may_be_paid: bool, report: &mut Report) {
    let kind = chat.client.kind;
    let is_cheap = match report.context {
        Some(context) => context <= LARGEST_CHEAP_CONTEXT,
        None => !may_be_paid,
    };
    if !is_cheap && !is_asked {
        return leave_untried(kind, report);
    }

    let context = report.context.unwrap_or(USUAL_CONTEXT).min(LARGEST_CONTEXT);
    let words = context + context / 8;
    let prompt = filler::words(words as usize);
    let question = Question {
        patience: if is_asked { LONG_PATIENCE } else { PATIENCE },
        // Some hosted models refuse fewer.
        ..Question::greedy(&prompt, 16)
    };
    match chat.ask(&question).await {
        Ok(reply) => judge_reply(&reply, words, kind, report),
        // A refusal comes at once.
        Err(fault @ (Fault::Silent(_) | Fault::OutOfTime)) if kind == ServerKind::Ollama => {
            report.fact(TOPIC, &format!("not known: {fault}"));
            report.problem(
                &format!("Ollama did not refuse a prompt of over {context} tokens, so it cuts it"),
                way_to_more_context(kind),
            );
        }
        Err(fault) => judge_fault(&fault, kind, report),
    }
}
