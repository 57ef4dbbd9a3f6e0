//! A reply that came without an error: whether it is this model's, to the whole prompt, and whole
//! itself.

use super::conversation::{Form, Session};
use super::ending::{Ending, ModelEnding, UnscoredEnding};
use crate::base::{Error, Result};
use crate::serve::fault::Meaning;
use crate::serve::reply::Reply;
use crate::serve::{ServerKind, identity, unparsed};

/// Servers keep a few tokens of the context back.
const MARGIN: u64 = 8;

/// Of the servers that cut prompts, for when one does not tell its own.
const SMALLEST_DEFAULT_CONTEXT: u64 = 2048;

/// In tokens. An empty reply of fewer may be only the template's own markers.
const SHORTEST_CALL: u64 = 16;

impl Session<'_> {
    pub(super) async fn check_model(&self, reply: &Reply) -> Result<()> {
        let slot = self.settings.slot;
        identity::confirm_author(&slot.client, &slot.replica, &reply.model).await
    }

    /// `allowance` is the most tokens that the reply may have.
    pub(super) async fn check(
        &mut self,
        reply: &Reply,
        allowance: Option<u64>,
    ) -> Result<(), Ending> {
        let slot = self.settings.slot;
        slot.learn_context().await?;
        if self.was_prompt_cut(reply).await? {
            let how = self.growth.describe(reply);
            let said =
                format!("the server dropped part of the conversation without saying so: {how}");
            return Err(Ending::Model(ModelEnding::PromptCut, said));
        }
        self.growth.count_in(reply);

        self.check_length(reply, allowance)?;
        self.check_finish(reply)
    }

    /// Whether the reason for the finish is a normal one, and fits what the reply holds.
    fn check_finish(&self, reply: &Reply) -> Result<(), Ending> {
        let unscored = |ending, said: &str| Err(Ending::Unscored(ending, said.to_owned()));
        let tools = self.settings.tools;
        let shown_tokens = reply.tokens().saturating_sub(reply.hidden_tokens);
        let has_calls = !reply.tool_calls.is_empty();
        let reason = reply.finish_reason.as_deref().unwrap_or_default();
        match reason.to_lowercase().as_str() {
            reason if is_filter(reason) => unscored(
                UnscoredEnding::Filtered,
                &format!("the server ended the reply with `{reason}`"),
            ),
            "tool_calls" | "tool_call" | "tool_use" | "function_call" if !has_calls => unscored(
                UnscoredEnding::UnparsedCall,
                "the server said that the model called a tool, and sent no call",
            ),
            "malformed_function_call" => Err(Ending::Model(
                ModelEnding::MalformedCall,
                "the server could not parse the call".to_owned(),
            )),
            _ if has_calls => Ok(()),
            _ if tools.is_some_and(|tools| unparsed::has_call_in_text(reply, tools)) => unscored(
                UnscoredEnding::UnparsedCall,
                "the server passed a well-formed tool call on as text",
            ),
            _ if reply.chunks == 0 && shown_tokens >= SHORTEST_CALL => unscored(
                UnscoredEnding::UnparsedCall,
                "the server counted the model's tokens, and passed none of them on",
            ),
            reason if is_normal_end(reason) => Ok(()),
            reason => unscored(
                UnscoredEnding::ServerError,
                &format!("the server ended the reply with `{reason}`"),
            ),
        }
    }

    /// A server's parser can close a call that was cut, so the counts decide as well as the reason
    /// for the finish.
    fn check_length(&self, reply: &Reply, allowance: Option<u64>) -> Result<(), Ending> {
        let replica = &self.settings.slot.replica;
        let held = reply
            .whole_prompt_tokens()
            .unwrap_or_default()
            .saturating_add(reply.tokens());
        let is_full = match self.settings.slot.context() {
            Some(context) if reply.is_cut() => held.saturating_add(MARGIN) >= context,
            Some(context) if replica.context().is_some() => held >= context,
            Some(context) => held == context,
            None => false,
        };

        let (ending, said) = if allowance.is_some_and(|allowance| reply.tokens() >= allowance) {
            (ModelEnding::AllowanceUsed, String::new())
        } else if is_full {
            (
                ModelEnding::ContextFull,
                format!("the reply filled the context at {held} tokens"),
            )
        } else if reply.is_cut() && reply.completion_tokens == Some(0) {
            (
                ModelEnding::ContextFull,
                "the prompt left no room for a reply".to_owned(),
            )
        } else if reply.is_cut() {
            (
                ModelEnding::ReplyCut,
                "the server cut the reply at a limit of its own".to_owned(),
            )
        } else {
            return Ok(());
        };
        Err(Ending::Model(ending, said))
    }

    /// Whether the counts leave room for a cut. `count` is the server's, of the prompt.
    fn may_be_cut(&self, reply: &Reply, count: u64) -> bool {
        let slot = self.settings.slot;
        let most = self.growth.most(&Reply::default());
        let is_known_to_cut = slot.replica.cuts_prompts()
            || matches!(slot.client.kind, ServerKind::Ollama | ServerKind::LmStudio);
        let Some(context) = slot.replica.context() else {
            return (is_known_to_cut && most >= SMALLEST_DEFAULT_CONTEXT)
                || self.growth.falls_short(reply);
        };

        // A prompt is cut to all of the context or half, and a template can add to it at will.
        let is_at = |size: u64| count.abs_diff(size) <= MARGIN;
        if is_known_to_cut {
            return most >= context || is_at(context) || is_at(context / 2);
        }
        is_at(context) || self.growth.falls_short(reply)
    }

    /// Counts raise the doubt. Then a few words are added to the prompt: a server that cuts it
    /// counts no more.
    async fn was_prompt_cut(&self, reply: &Reply) -> Result<bool> {
        let Some(count) = reply.whole_prompt_tokens().filter(|count| *count > 0) else {
            return Ok(false);
        };
        if !self.may_be_cut(reply, count) {
            return Ok(false);
        }

        let history = self.history.padded()?;
        let tools = self.settings.tools;
        match self
            .experiment(&history, tools, &Form::plain(Some(1)))
            .await
        {
            Ok(padded) => Ok(padded
                .whole_prompt_tokens()
                .is_none_or(|padded| padded <= count)),
            Err(fault) if fault.meaning() == Meaning::Busy => Err(Error::failed(fault)),
            // A server that refuses a prompt does not cut it.
            Err(fault) if fault.is_refusal() => Ok(false),
            Err(fault) => Err(Error::failed(fault)),
        }
    }
}

fn is_filter(reason: &str) -> bool {
    [
        "filter",
        "safety",
        "recitation",
        "blocklist",
        "prohibited",
        "guardrail",
        "sensitive",
        "moderation",
    ]
    .iter()
    .any(|word| reason.contains(word))
}

fn is_normal_end(reason: &str) -> bool {
    reason.is_empty()
        || ["stop", "eos", "end", "complete", "refusal"]
            .iter()
            .any(|word| reason.contains(word))
}
