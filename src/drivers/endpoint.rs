//! A server that runs already. It is pinned only by what it tells.

use super::driver::Driver;
use crate::serve::launch::Launch;

pub struct Endpoint;

impl Driver for Endpoint {
    fn keys(&self) -> &'static [&'static str] {
        &["urls"]
    }

    fn command_line(&self, _: &Launch, _: &str, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn starts_server(&self) -> bool {
        false
    }
}
