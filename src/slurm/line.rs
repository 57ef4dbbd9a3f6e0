//! What a submitter and a worker say to each other: one line of JSON at a time.

use crate::base::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::time::Duration;
use tokio::io::{AsyncBufRead, AsyncBufReadExt};

/// Tells these lines from what a site's prolog prints.
const MARK: &[u8] = b"\x1emmbt ";

/// How often each side shows that it is alive.
pub const PULSE: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub enum Down {
    Pulse,
    Ask(u64, Json),
    /// The request is to end as soon as it can. It is still answered.
    Enough(u64),
    Goodbye,
}

#[derive(Serialize, Deserialize)]
pub enum Up {
    Hello {
        version: String,
        job: String,
        node: String,
        /// The machine's own name, which is masked in what is published.
        #[serde(default)]
        host: String,
    },
    /// With the chunks of output that the node has received so far.
    Pulse(u64),
    Answer(u64, Result<Json>),
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    [
        MARK,
        &serde_json::to_vec(message).unwrap_or_default(),
        b"\n",
    ]
    .concat()
}

/// Nothing once the line has ended, or is garbled.
pub async fn next<T: DeserializeOwned>(reader: &mut (impl AsyncBufRead + Unpin)) -> Option<T> {
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line).await.ok()? > 0 {
        if let Some(at) = memchr::memmem::find(&line, MARK) {
            return serde_json::from_slice(&line[at + MARK.len()..]).ok();
        }
        line.clear();
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn other_output_is_passed_over_and_half_a_line_is_an_end() {
        let pulse = encode(&Up::Pulse(7));
        let bytes = [
            b"Welcome to the cluster\nno line end",
            &pulse[..],
            &pulse[..pulse.len() - 3],
        ]
        .concat();
        let mut reader = &bytes[..];
        assert!(matches!(next(&mut reader).await, Some(Up::Pulse(7))));
        assert!(next::<Up>(&mut reader).await.is_none());
    }
}
