//! Model servers: fetching weights, starting servers, and talking to them.

mod backoff;
pub mod client;
pub mod deployment;
pub mod dialect;
pub mod download;
pub mod environment;
mod exchange;
mod facts;
pub mod fault;
pub mod filler;
mod habits;
mod history;
pub mod http;
pub mod hub;
pub mod identity;
mod kind;
pub mod launch;
pub mod port;
mod rate_limit;
mod reasoning;
pub mod relay;
pub mod replica;
pub mod reply;
mod request;
pub mod retry;
pub mod sampling;
pub mod session;
pub mod speed;
mod sse;
pub mod stream;
mod traffic;
pub mod unparsed;

pub use http::{http_client, status_of};
pub use kind::ServerKind;
