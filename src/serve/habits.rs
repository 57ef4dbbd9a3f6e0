//! What one server has been seen to do, which all requests to it share.

use super::dialect::openai::Refused;
use parking_lot::Mutex;
use std::sync::atomic::AtomicBool;
use tokio::sync::OnceCell;

#[derive(Default)]
pub struct Habits {
    /// It closes connections that it had offered to keep, as llama-server does after a stream.
    pub closes_connections: AtomicBool,
    pub gives_finish_reasons: AtomicBool,
    /// It gave none even for a request that nothing could interrupt.
    pub omits_finish_reasons: AtomicBool,
    pub refused: Mutex<Refused>,
    pub ignores_seed: OnceCell<bool>,
}

impl Habits {
    pub fn remember(&self, more: Refused) {
        let mut refused = self.refused.lock();
        *refused = refused.and(more);
    }
}
