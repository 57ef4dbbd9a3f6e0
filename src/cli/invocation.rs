//! What every verb is given: how to answer, and when to stop.

use crate::base::{Result, console};
use crate::engine::scheduler::{Control, Mode};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// A verb's exit status.
pub type Status = u8;

pub struct Invocation {
    pub json: bool,
    pub cancel: CancellationToken,
    /// `mmbt stop` was typed.
    pub drain: CancellationToken,
}

impl Invocation {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            cancel: CancellationToken::new(),
            drain: CancellationToken::new(),
        }
    }

    pub fn control(&self, mode: Mode) -> Control {
        Control {
            mode,
            cancel: self.cancel.clone(),
            drain: self.drain.clone(),
        }
    }

    /// Prints the verb's result in the form that was asked for.
    pub fn answer(&self, document: &impl serde::Serialize, text: impl FnOnce() -> String) {
        if self.json {
            console::json(document)
        } else {
            console::result(text().trim_end())
        }
    }

    /// For work that holds no lease, and so can simply be dropped.
    pub async fn unless_interrupted<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        crate::base::unless_interrupted(&self.cancel, work).await?
    }

    pub fn heed_signals(&self) -> Result<()> {
        let mut stops = signal(SignalKind::user_defined1())?;
        let drain = self.drain.clone();
        tokio::spawn(async move {
            stops.recv().await;
            console::say("stopping after the cells in flight");
            drain.cancel();
        });

        let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
        // Under `nohup` a hang-up is ignored, and must stay so.
        if !is_ignored(SignalKind::hangup()) {
            kinds.push(SignalKind::hangup());
        }
        for kind in kinds {
            let mut signals = signal(kind)?;
            let cancel = self.cancel.clone();
            tokio::spawn(async move {
                while signals.recv().await.is_some() {
                    console::say("interrupted; cleaning up");
                    cancel.cancel();
                }
            });
        }
        Ok(())
    }
}

fn is_ignored(kind: SignalKind) -> bool {
    // SAFETY: with a null new action, `sigaction` only reads the current one into a zeroed struct.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(kind.as_raw_value(), std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
