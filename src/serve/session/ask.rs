//! Getting the model's next reply, through as many tries as it takes.

use super::conversation::Session;
use super::ending::{Ending, ModelEnding};
use super::failure::{Next, Retries};
use crate::base::{Result, console};
use crate::serve::identity;
use crate::serve::reply::Reply;
use std::time::Duration;

impl Session<'_> {
    /// Gets the model's next reply. `reply` is filled as it arrives, so that the caller keeps what
    /// came before an ending. `reply.seconds` is the model's time, and `time_left` bounds that
    /// alone.
    pub async fn ask(
        &mut self,
        max_tokens: Option<u64>,
        time_left: Duration,
        reply: &mut Reply,
    ) -> Result<(), Ending> {
        if self.needs_single_calls
            && let Some(single) = self.history.with_single_calls()?
        {
            self.history = single;
        }

        let mut retries = Retries::new(self, max_tokens);
        let outcome = loop {
            *reply = Reply::spooled_to(self.settings.spool.clone());
            let Err(fault) = self.send(&retries.form, time_left, reply).await else {
                break Ok(());
            };
            match retries.after(self, &fault, reply).await {
                Ok(Next::SendAgain) => {}
                Ok(Next::End(ending)) => break Err(ending),
                Err(error) => break Err(error.into()),
            }
        };

        if outcome.is_ok() {
            self.keep_what_worked(&mut retries);
        }
        reply.sent_again.splice(..0, retries.causes);

        if !matches!(outcome, Err(Ending::Cut(_))) {
            identity::confirm_source(&self.settings.slot.replica, reply).await?;
        }

        self.check_model(reply).await?;
        // A context that is not the one asked for is the set-up's fault, also when it overflows.
        if matches!(outcome, Err(Ending::Model(ModelEnding::ContextFull, _))) {
            self.settings.slot.learn_context().await?;
        }
        outcome?;
        self.has_replied = true;
        self.check(reply, max_tokens).await
    }

    /// Later requests start in the form that the server has just taken.
    fn keep_what_worked(&mut self, retries: &mut Retries) {
        if let Some(single) = retries.form.single_calls.take() {
            self.history = single;
            self.needs_single_calls = true;
        }

        if retries.was_crowded_out() {
            let is_first_time = self.settings.slot.replica.traffic.go_one_at_a_time();
            if is_first_time {
                console::warn(
                    "the server has no room for several requests at once, so they go one at a \
                     time; lower `serve.slots`, or give each of its slots a context of its own \
                     (llama-server: --parallel)",
                );
            }
        }
    }
}
