//! How one request failed, and what a server's error says. `session` decides whose doing it was.

use super::rate_limit;
use crate::base::Error;
use crate::base::text::{one_line, shorten};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::sync::LazyLock;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    /// The server answered with an error.
    Error(ServerError),
    /// No connection could be made.
    Unreachable(String),
    /// The answer was missing, cut, or no reply of the chat API.
    Broken(String),
    /// The stream was closed in good order, before the reply had a finish.
    Interrupted,
    /// For this many seconds.
    Silent(u64),
    /// The cell's time ran out while the model was still writing.
    OutOfTime,
    /// The reply is larger than mmbt keeps.
    Endless,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerError {
    /// Absent for an error that came inside a 200.
    pub status: Option<u16>,
    pub message: String,
    pub meaning: Meaning,
    pub retry_after: Option<Duration>,
}

/// What an error's status and words say. Where they leave a doubt, an experiment decides.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Meaning {
    /// The same request may succeed later.
    Busy,
    /// The account has no quota or credit left.
    Exhausted,
    /// This request is too long for the context.
    Overflow,
    /// There is no room for it, which other requests may be the cause of.
    NoRoom,
    /// The server could not parse what the model wrote.
    MalformedCall,
    /// The engine or its machine failed.
    Crash,
    /// It says only that something went wrong.
    Vague,
    Unknown,
}

/// Errors quote the model's text after their own words, and that could hold any phrase.
const OWN_WORDS: usize = 240;

/// Each is a set of alternatives, matched without regard to case.
struct Wordings {
    busy: Regex,
    malformed: Regex,
    parser: Regex,
    shared_cache: Regex,
    overflow: Regex,
    too_long: Regex,
    size: Regex,
    crash: Regex,
    vague: Regex,
    unknown_field: Regex,
}

#[allow(
    clippy::unwrap_used,
    reason = "the patterns are constants, and the tests compile them"
)]
static WORDINGS: LazyLock<Wordings> = LazyLock::new(|| {
    let any_of = |patterns: &[&str]| Regex::new(&format!("(?i){}", patterns.join("|"))).unwrap();
    Wordings {
        busy: any_of(&[
            "rate.?limit|too many (concurrent )?requests",
            "per (minute|second|day)|overloaded|\\bbusy\\b",
            "loading model|model is (still )?loading|queue is full",
            "no slot available|(try again|retry) later",
        ]),
        malformed: any_of(&[
            // llama.cpp and Ollama
            "failed to parse (input at pos|tool call)|invalid diff",
            "does not match the expected|error parsing tool call",
            // gpt-oss's message format
            "in message header|harmony",
            "unexpected (token|eos).* while (expecting|waiting)|unknown channel",
            "tool_use_failed|failed to call a function",
        ]),
        parser: any_of(&[
            "(pars|decod|extract|malformed|invalid|unexpected|unterminated).*\
             (tool|function).?(call|argument|name|use)",
            "(tool|function).?(call|argument|use).*(pars|decod|malformed|invalid|not valid)",
            "(pars|decod).*(model|generated|assistant)('s)? (output|response|message|text)",
            "tool.?parser",
        ]),
        shared_cache: any_of(&["context size has been exceeded|kv.?cache"]),
        overflow: any_of(&[
            "exceed_context_size|exceeds the available context size|context_length_exceeded",
            "maximum context length|model's context length|longer than the maximum model length",
            "input length exceeds the context length",
            "prompt is longer than the context length",
            // LM Studio
            "trying to keep the first|cannot truncate prompt|tokens to keep from the initial",
            "max_(completion_|new_)?tokens.? must be at least 1, got (-|0)",
        ]),
        too_long: any_of(&[
            "exceed|too (long|large|big|many)",
            "(longer|larger|greater|more) than|overflow|over the limit",
            "must (be|have) (<|less|at most)|not fit|reduce the length|\\bfull\\b",
        ]),
        size: any_of(&[
            "context|\\btokens\\b|prompt|(input|sequence|seq).?len",
            "n_ctx|max_model_len|input is too long",
        ]),
        crash: any_of(&[
            "out of memory|\\boom\\b|alloc|cuda|nccl|cublas",
            "\\b(hip|rocm|metal|vulkan|gpu|device|compute)\\b",
            "engine|worker|runner|backend|scheduler|upstream|connection|broken pipe|unexpected eof",
            "crash|\\bdied\\b|\\bdead\\b|killed|segmentation",
            "terminated|shut(ting )?down|restart|abort|timed? ?out",
        ]),
        vague: any_of(&["internal.?(server.?)?error|server had an error|unknown error|^\\s*$"]),
        unknown_field: any_of(&[
            "unsupported|not support|unknown|unrecogni|unexpected|deprecated|instead",
            "extra|not (permitted|allowed)",
        ]),
    }
});

/// Whether an HTTP status says that the same request may succeed later.
fn is_busy(status: u16) -> bool {
    matches!(status, 408 | 425 | 429 | 502..=504 | 520..=529)
}

fn has_figure(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_digit())
        .any(|digits| digits.len() >= 3)
}

/// `kind` is the error's type or code, as text.
fn meaning_of(status: Option<u16>, message: &str, kind: &str) -> Meaning {
    let wordings = &*WORDINGS;
    let message = shorten(message, OWN_WORDS);
    let said = format!("{message} {kind}");
    let is_too_long = wordings.too_long.is_match(&message) && wordings.size.is_match(&message);
    // A 4xx turns a request away, so a complaint about a call in it is one about the history.
    let is_refusal = matches!(status, Some(400..500));

    if status.is_some_and(is_busy) {
        Meaning::Busy
    } else if wordings.malformed.is_match(&said) {
        Meaning::MalformedCall
    } else if wordings.busy.is_match(&said) {
        Meaning::Busy
    } else if wordings.shared_cache.is_match(&message) {
        Meaning::NoRoom
    } else if wordings.overflow.is_match(&said) {
        Meaning::Overflow
    } else if !is_refusal && wordings.parser.is_match(&message) {
        Meaning::MalformedCall
    } else if !is_refusal && wordings.crash.is_match(&message) {
        Meaning::Crash
    } else if is_too_long && has_figure(&message) {
        Meaning::Overflow
    } else if is_too_long {
        Meaning::NoRoom
    } else if wordings.vague.is_match(&message) {
        Meaning::Vague
    } else {
        Meaning::Unknown
    }
}

/// An error's words. OpenAI names the field at fault apart, and OpenRouter its provider's words.
fn message_in(parsed: &Json, error: &Json, body: &str) -> String {
    let places = [&error["message"], &parsed["error"], &parsed["detail"]];
    let mut message = one_line(places.into_iter().find_map(Json::as_str).unwrap_or(body));
    for more in [&error["param"], &error["metadata"]["raw"]] {
        if let Some(more) = more.as_str().filter(|more| !message.contains(more)) {
            message += &format!(" ({})", one_line(more));
        }
    }
    message
}

impl ServerError {
    pub fn new(status: Option<u16>, body: &str) -> Self {
        let parsed = serde_json::from_str::<Json>(body).unwrap_or_default();
        // Gemini puts its error in a list.
        let parsed = parsed.get(0).unwrap_or(&parsed);
        let error = if parsed["error"].is_object() {
            &parsed["error"]
        } else {
            parsed
        };
        let message = message_in(parsed, error, body);
        let kind = [&error["type"], &error["code"]]
            .map(|field| field.as_str().unwrap_or_default())
            .join(" ");
        // An error inside a 200 often names the status that it would have had.
        let code = error["code"]
            .as_u64()
            .and_then(|code| u16::try_from(code).ok());

        let mut meaning = meaning_of(
            status.or(code.filter(|code| is_busy(*code))),
            &message,
            &kind,
        );
        let said = format!("{} {kind}", shorten(&message, OWN_WORDS));
        if meaning != Meaning::MalformedCall
            && rate_limit::is_exhausted(status.or(code), &said, body)
        {
            meaning = Meaning::Exhausted;
        }

        let retry_after = if meaning == Meaning::Busy {
            rate_limit::wait_in(body)
        } else {
            None
        };
        Self {
            status,
            meaning,
            message: shorten(&crate::base::secrets::redact(&message), 500),
            retry_after,
        }
    }
}

impl Fault {
    pub fn meaning(&self) -> Meaning {
        match self {
            Self::Error(error) => error.meaning,
            _ => Meaning::Vague,
        }
    }

    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Error(error) => error.status,
            _ => None,
        }
    }

    /// Whether the server wants a key, or another one.
    pub fn is_unauthorized(&self) -> bool {
        matches!(self.status(), Some(401 | 403))
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Error(error) => error.retry_after,
            _ => None,
        }
    }

    /// The server turned the request away as a wrong one, and did not fail on it.
    pub fn is_refusal(&self) -> bool {
        matches!(self.status(), Some(400..500))
    }

    /// A refusal of what the request holds, and not of its size, its key or its moment.
    pub fn is_rejection(&self) -> bool {
        matches!(self.status(), Some(400 | 422))
            && !matches!(
                self.meaning(),
                Meaning::Busy | Meaning::Exhausted | Meaning::Overflow | Meaning::MalformedCall
            )
    }

    /// Whether it is a rejection that names this field, for its value or for being there at all.
    pub fn rejects_setting(&self, field: &str) -> bool {
        let said = self.to_string().to_lowercase();
        let mut words = said.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        self.is_rejection() && words.any(|word| word == field)
    }

    /// Whether it says that the server does not take this field at all.
    pub fn refuses_field(&self, field: &str) -> bool {
        self.rejects_setting(field) && WORDINGS.unknown_field.is_match(&self.to_string())
    }

    /// For a quota or a credit that is used up.
    pub fn as_exhaustion(&self) -> Error {
        Error::setup(format!("the API's quota or credit is used up: {self}"))
            .hint("add credit or wait for the quota, and build again; finished cells are kept")
    }

    /// Whether both say the same, apart from their figures and ids.
    pub fn is_like(&self, other: &Self) -> bool {
        self.status() == other.status()
            && self.words_without_digits() == other.words_without_digits()
    }

    fn words_without_digits(&self) -> Vec<String> {
        self.to_string()
            .split_whitespace()
            .filter(|word| !word.contains(|c: char| c.is_ascii_digit()))
            .map(str::to_owned)
            .collect()
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Error(ServerError {
                status: Some(status),
                message,
                ..
            }) => {
                write!(f, "the server answered {status}: {message}")
            }
            Self::Error(ServerError { message, .. }) => {
                write!(f, "the server sent an error: {message}")
            }
            Self::Unreachable(said) | Self::Broken(said) => f.write_str(said),
            Self::Interrupted => f.write_str("the stream ended before the reply did"),
            Self::Silent(seconds) => write!(f, "the server was silent for {seconds} s"),
            Self::OutOfTime => f.write_str("the time ran out during a reply"),
            Self::Endless => write!(
                f,
                "one reply grew past {} MiB",
                super::reply::MAX_BYTES >> 20
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_s_words_are_read_for_what_they_say() {
        use Meaning::*;
        let cases = [
            (
                400,
                "Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens)",
                Overflow,
            ),
            (400, "max_tokens must be at least 1, got -808", Overflow),
            (
                400,
                "max_tokens=1124 cannot be greater than max_model_len=1024",
                Overflow,
            ),
            (
                400,
                "Requested tokens (1134) exceed context window of 1024",
                Overflow,
            ),
            (
                400,
                "prompt is too long: 210000 tokens > 200000 maximum",
                Overflow,
            ),
            (
                422,
                "`inputs` must have less than 4096 tokens. Given: 5000",
                Overflow,
            ),
            (
                400,
                "the prompt is longer than the context length currently available to the model",
                Overflow,
            ),
            (
                400,
                "max_completion_tokens is too large: 5000.This model supports at most 1024 \
                 completion tokens.",
                Overflow,
            ),
            (
                500,
                "Cannot truncate prompt with n_keep (5) >= n_ctx (4)",
                Overflow,
            ),
            (
                400,
                "Your credit balance is too low to access the API",
                Exhausted,
            ),
            (402, "This request requires more credits", Exhausted),
            (500, "Context size has been exceeded.", NoRoom),
            (
                413,
                "Request too large on tokens per minute (TPM): Limit 6000, Requested 9000",
                Busy,
            ),
            (503, "maximum context length", Busy),
            (
                500,
                "unexpected tokens remaining in message header: [\"to=functions\"]",
                MalformedCall,
            ),
            (
                500,
                "Failed to parse input at pos 3: the context length is 100 tokens too long",
                MalformedCall,
            ),
            (
                500,
                "Could not decode the arguments of a tool call",
                MalformedCall,
            ),
            (400, "Invalid tool call id in the history", Unknown),
            (
                400,
                "This model only supports single tool-calls at once!",
                Unknown,
            ),
            (
                400,
                "Invalid 'function.name': string too long. Expected a maximum length of 128",
                Unknown,
            ),
            (
                500,
                "EngineCore encountered an issue. See stack trace (above) for the root cause.",
                Crash,
            ),
            (
                500,
                "CUDA out of memory while processing a prompt of more than 9000 tokens",
                Crash,
            ),
            (500, "Internal Server Error", Vague),
        ];
        for (status, message, meaning) in cases {
            let body = serde_json::json!({"error": {"message": message}}).to_string();
            assert_eq!(
                ServerError::new(Some(status), &body).meaning,
                meaning,
                "{message}"
            );
        }
    }
}
